"""Our own threads, over single-threaded BLAS.

We use as many threads as BLAS was allowed. joblib and threadpoolctl lower that number in their workers,
so `n_jobs` never oversubscribes the machine.
"""

import math
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  loads the BLAS that compiled code calls, so that it is found below
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

# Work is counted in nanoseconds of one core, roughly.
WORTH_A_THREAD = 2e5
WORTH_BLAS_THREADS = 3e7
LONGEST_CHUNK = 3e7  # Ctrl-C is noticed between chunks


@cache
def _machine() -> tuple[list[Any], int]:
    return ThreadpoolController().select(user_api="blas").lib_controllers, cpu_count()


def _asked_of_openmp() -> int:
    """OMP_NUM_THREADS, for a BLAS that threadpoolctl cannot see. It may list a number for each level of nesting."""
    first = re.match(r"\s*(\d+)", os.environ.get("OMP_NUM_THREADS", ""))
    return int(first[1]) if first else 0


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_machine()[1], thread_name_prefix="svmrepro")


class _Cores:
    """While entered, BLAS runs on one thread and `count` says how many cores it had. Entries may nest."""

    def __init__(self) -> None:
        self._lock, self._depth, self.count = threading.Lock(), 0, 1
        self._allowed: list[int] = []

    def __enter__(self) -> int:
        with self._lock:
            if self._depth == 0:
                libraries, cores = _machine()
                self._allowed = [library.num_threads for library in libraries]
                self.count = min(cores, max(self._allowed or [_asked_of_openmp() or cores]))
                self._set([1] * len(libraries) * self._is_threaded)
            self._depth += 1
        return self.count

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self._set(self._allowed * self._is_threaded)

    @property
    def _is_threaded(self) -> bool:
        return max(self._allowed, default=1) > 1

    @contextmanager
    def lent_to_blas(self, work: float) -> Iterator[None]:
        """Let one long BLAS call use every core. After a short one, its spinning threads cost more than they gave."""
        if work <= WORTH_BLAS_THREADS:
            yield
            return
        with self:
            self._set(self._allowed)
            try:
                yield
            finally:
                self._set([1] * len(self._allowed))

    @staticmethod
    def _set(counts: list[int]) -> None:
        for library, count in zip(_machine()[0], counts, strict=False):
            library.set_num_threads(count)


cores = _Cores()
_thread = threading.local()  # `busy` while its job is one of enough to fill the cores, so that it shares out no more
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_parallel(job: Callable[[slice], object], items: int, work_each: float, most: int | None = None) -> None:
    """Call `job` on slices that cover `range(items)`, each of at most `most` items, on all cores if that pays."""
    work = items * work_each
    if work < WORTH_A_THREAD and items <= (most or items):
        job(slice(0, items))
        return
    with cores as count:
        was_busy = getattr(_thread, "busy", False)
        count = 1 if was_busy else count
        longest = max(1, min(int(LONGEST_CHUNK / work_each), most or items))
        chunks_a_core = math.ceil(items / (count * longest))
        size = math.ceil(items / (count * chunks_a_core))
        chunks = iter([slice(start, min(start + size, items)) for start in range(0, items, size)])

        def drain() -> None:
            _thread.busy = was_busy or (work >= WORTH_A_THREAD and items > size * (count - 1))
            try:
                for chunk in chunks:
                    job(chunk)
            finally:
                _thread.busy = was_busy

        helpers = [_pool().submit(drain) for _ in range((count - 1) * (work >= WORTH_A_THREAD))]
        try:
            drain()
        finally:
            deque(chunks, maxlen=0)  # after an interrupt, leave the helpers nothing to start
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
