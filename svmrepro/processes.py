"""Child processes that never outlive their parent."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

# The parent alone decides what these mean: Ctrl-C, and the signals by which a job is asked to queue itself again.
_PARENTS_SIGNALS = {getattr(signal, name) for name in ("SIGINT", "SIGUSR1", "SIGUSR2") if hasattr(signal, name)}
_EXITING = 4  # a flag in /proc/PID/stat; see proc_pid_stat(5)
_one_at_a_time = threading.Lock()  # Dask's threads start children side by side


def _hold_signals(hold: bool) -> None:
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK if hold else signal.SIG_UNBLOCK, {*_PARENTS_SIGNALS, signal.SIGTERM})


@contextmanager
def _starting_a_child() -> Iterator[None]:
    """Signals wait meanwhile, so that the child never runs its parent's handlers."""
    _hold_signals(True)
    try:
        with warnings.catch_warnings():  # Python 3.12 warns of any thread, even of those that `can_fork` allows
            warnings.filterwarnings("ignore", ".*is multi-threaded", DeprecationWarning)
            yield
    finally:
        _hold_signals(False)


def can_fork() -> bool:
    """Whether this process can be forked safely, which shares its imports, compiled code and data with the child.

    A child has none of its parent's threads, and would wait for ever on OpenMP's, or on a lock that one of them held.
    """
    ours = sum(thread.name.startswith("svmrepro_") for thread in threading.enumerate())  # idle between two fits
    if sys.platform != "linux" or threading.active_count() > 1 + ours:
        return False
    with _starting_a_child():
        if not (trial := os.fork()):  # OpenBLAS ends its threads at a fork, so that only the unprepared are left
            os._exit(0)
    os.waitpid(trial, 0)
    left = 0
    for thread in Path("/proc/self/task").glob("*/stat"):
        with suppress(OSError):  # it has just ended
            name, _, fields = thread.read_text().rpartition(")")
            left += not (name.endswith("jemalloc_bg_thd") or int(fields.split()[6]) & _EXITING)  # Arrow's allocator
    return left == 1 + ours


def _live(job: Callable[..., None], lifeline: Connection, inherited: list[Connection], *arguments: Any) -> None:
    def end_with_parent() -> None:
        wait([lifeline])
        os._exit(1)

    for number in _PARENTS_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _hold_signals(False)
    for connection in inherited:
        connection.close()
    multiprocessing.current_process().daemon = False  # so that it may have children
    threading.Thread(target=end_with_parent, daemon=True).start()
    job(*arguments)


class Child:
    """Runs `job(connection, *arguments)` in a new process.

    It is forked if `fork` says so, by default when that is safe. Otherwise it is a fresh interpreter, which does not
    run the user's script again.
    """

    def __init__(self, job: Callable[..., None], *arguments: Any, fork: bool | None = None) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        lifeline, self._lifeline = multiprocessing.Pipe(duplex=False)
        if fork := can_fork() if fork is None else fork:
            context: Any = multiprocessing.get_context("fork")
        else:
            from joblib.externals.loky.backend import get_context

            context = get_context("loky")
        inherited = [self._lifeline] if fork else []
        self.process = context.Process(target=_live, args=(job, lifeline, inherited, theirs, *arguments), daemon=True)
        parent = multiprocessing.current_process()
        with nullcontext() if fork else _one_at_a_time, _starting_a_child():
            daemon, parent.daemon = parent.daemon, False  # a daemon may have no children, lest they be orphaned
            try:
                self.process.start()
            finally:
                parent.daemon = daemon
        theirs.close()
        lifeline.close()

    def kill(self) -> None:
        """Unlike `stop`, it does not wait, so that several children can free their memory side by side."""
        if self.process.is_alive():
            os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def stop(self) -> None:
        self.kill()
        self.process.join()
        self.connection.close()
        self._lifeline.close()
