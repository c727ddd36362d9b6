"""numba, configured once."""

import gc
import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from numba import njit
from numba.core import event
from numba.extending import intrinsic, register_jitable

# Reordering lets loops vectorise. Infinities and NaNs keep their meaning, so a failure stays visible.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
_njit = partial(njit, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)

# For functions that only compiled code calls. They need no wrapper for Python, and so compile sooner.
helper = _njit(no_cpython_wrapper=True)
# The same, without reference counting, for those that neither make nor return an array.
in_place = _njit(no_cpython_wrapper=True, _nrt=False)
# For functions that both Python and compiled code call.
also_compiled = register_jitable(no_cfunc_wrapper=True, **_OPTIONS)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call, and cache it on disk. It may call helpers from its own file only.

    It returns only numbers, and writes arrays that it is given: numba can crash if Ctrl-C arrives while it builds
    an array or a named tuple to return.
    """
    try:
        return _njit(cache=True)(function)
    except RuntimeError:  # neither the install nor the home folder can hold the cache
        return _njit(function)


def compiled_with(*modules: ModuleType) -> Callable[[Callable[..., Any]], Any]:
    """`compiled`, for functions that use these other modules, whose changes numba's cache would not notice."""
    digest = hashlib.sha256("".join(map(inspect.getsource, modules)).encode()).hexdigest()[:8]

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{digest}"  # which names the cache's files
        return compiled(function)

    return decorate


def emitted(function: Callable[..., Any]) -> Any:
    """An operation that writes its own LLVM code. Compiled functions call it without its first argument."""
    return intrinsic(function)


class _Pause(event.Listener):
    """Says why there is a pause, the first time that a process compiles one of our loops, and keeps it short."""

    explained = False
    collects_after: Any = None  # the loop whose end turns the garbage collector on again

    def on_start(self, started: Any) -> None:
        loop = started.data["dispatcher"]
        if not str(loop.py_func.__module__).startswith("svmrepro."):
            return
        if not self.explained:
            self.explained = True
            fate = "Later runs reuse them." if loop.stats.cache_path else "To keep them, set NUMBA_CACHE_DIR."
            print(f"svmrepro: compiling the loops that this work is the first to need. {fate}", file=sys.stderr)
        if gc.isenabled():  # it would take an eighth of the time
            gc.disable()
            self.collects_after = loop

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self.collects_after:
            gc.enable()
            self.collects_after = None


event.register("numba:compile", _Pause())
