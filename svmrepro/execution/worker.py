"""The inside of a worker process."""

import faulthandler
import gc
import math
import os
import pickle
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing
from enum import Enum, auto
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from joblib import parallel_config
from joblib._parallel_backends import SequentialBackend, ThreadingBackend
from threadpoolctl import ThreadpoolController

from svmrepro.errors import InputError
from svmrepro.execution.loading import Watcher, changed_since, ignore_bytecode
from svmrepro.execution.store import Record
from svmrepro.execution.work import Work, located

BETWEEN_HEARTBEATS = 0.1  # seconds, at least: each wakes the parent, which takes a core from a fit
IDLE_SECONDS = 30  # a worker left without a task ends; it is started again if needed
SPARE_SECONDS = 600  # how long a fresh interpreter waits for another run


class Event(Enum):
    WANTS_PARCEL = auto()
    READY = auto()
    DIED = auto()


class Limits(NamedTuple):
    threads: int
    timeout: float
    watch: bool  # whether each record says what code its fit loaded


class Surroundings(NamedTuple):
    folder: str
    import_path: list[str]
    environment: dict[str, str]

    @classmethod
    def here(cls, first_on_path: Sequence[str] = ()) -> "Surroundings":
        return cls(os.getcwd(), [*first_on_path, *sys.path], dict(os.environ))

    def enter(self) -> None:
        os.chdir(self.folder)
        sys.path[:] = self.import_path
        sys.path_importer_cache.clear()
        os.environ.clear()
        os.environ.update(self.environment)


class _Share(ThreadingBackend):
    """Holds an estimator's own `n_jobs` to this worker's cores. Threads, unlike processes, end with the worker."""

    def __init__(self, threads: int, pools: ThreadpoolController) -> None:
        super().__init__(nesting_level=0)
        self._threads, self._pools = threads, pools

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return min(super().effective_n_jobs(n_jobs), self._threads)

    def get_nested_backend(self) -> tuple[Any, None]:
        return SequentialBackend(nesting_level=1), None

    def retrieval_context(self) -> AbstractContextManager[Any]:
        return self._pools.limit(limits=1)


class _Watchdog:
    """Ends the process a little after `timeout`: a last resort, for a hang that holds the GIL after the parent died."""

    def __init__(self, timeout: float) -> None:
        self._seconds, self._started = min(timeout + 5, 1e6), -math.inf
        self._nowhere = os.open(os.devnull, os.O_WRONLY)

    def restart(self) -> None:
        if time.monotonic() > self._started + 1:  # each start makes a thread, which costs as much as a small fit
            faulthandler.dump_traceback_later(self._seconds, exit=True, file=self._nowhere)
            self._started = time.monotonic()

    def pause(self) -> None:
        faulthandler.cancel_dump_traceback_later()
        self._started = -math.inf

    def close(self) -> None:
        self.pause()
        os.close(self._nowhere)


def forked(connection: Connection, works: Sequence[Work], limits: Limits) -> None:
    gc.freeze()  # looking for garbage among the parent's objects would copy all their memory
    _limit_libraries_yet_to_load(limits.threads)
    ignore_bytecode()
    _run_tasks(connection, works, limits, Watcher() if limits.watch else None)


def fresh(connection: Connection) -> None:
    """Serves one run after another, for as long as it holds no code of the user's and none that has changed."""
    started, watcher = time.time(), None
    ignore_bytecode()
    while True:
        connection.send(Event.WANTS_PARCEL)
        if not connection.poll(SPARE_SECONDS):
            return
        parcel, limits, surroundings = connection.recv()
        if watcher and changed_since(started):
            return
        surroundings.enter()
        _limit_libraries_yet_to_load(limits.threads)
        try:
            works = parcel.unpack()
        except InputError as error:
            return connection.send(error)
        del parcel
        watcher = watcher or Watcher()
        if not _run_tasks(connection, works, limits, watcher) or watcher.has_seen_users_code():
            return
        del works
        gc.collect()


def _limit_libraries_yet_to_load(threads: int) -> None:
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT"):
        os.environ[name] = str(threads)


def _run_tasks(connection: Connection, works: Sequence[Work], limits: Limits, watcher: Watcher | None) -> bool:
    """Returns whether the run has ended, which the parent says by sending None."""
    for library in (pools := ThreadpoolController()).lib_controllers:
        if library.num_threads != limits.threads:  # after a fork, any setting starts OpenBLAS's threads spinning
            library.set_num_threads(limits.threads)
    watcher = watcher if limits.watch else None
    connection.send(Event.READY)
    with closing(_Watchdog(limits.timeout)) as watchdog, parallel_config(_Share(limits.threads, pools), n_jobs=1):
        while connection.poll(IDLE_SECONDS):
            if not (task := connection.recv()):
                return True
            work, sent = works[task.work], time.monotonic()
            if watcher:
                watcher.begin(work.batches[task.entries[0]])
            for message in _messages(work, task.split, task.entries, watcher):
                watchdog.restart()
                if message is not ... and (message or time.monotonic() > sent + BETWEEN_HEARTBEATS):
                    connection.send_bytes(pickle.dumps(message))  # `send` builds a pickler each time
                    sent = time.monotonic()
            if not connection.poll(1):  # usually the next task follows at once
                watchdog.pause()
    return False


def _messages(work: Work, split: int, entries: Sequence[int], watcher: Watcher | None) -> Iterator[object]:
    """First an ellipsis, before any work is done. Then records and heartbeats, or the text of an error."""
    yield ...
    try:
        for outcome in work.run(split, entries):
            yield Record.of(split, outcome, watcher.loaded() if watcher else None) if outcome else None
    except Exception as error:  # outside any fit, so the remaining entries need a fresh start
        yield located(error)
