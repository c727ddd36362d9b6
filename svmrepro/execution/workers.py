"""Worker processes that send back each fit as it is finished.

multiprocessing's and joblib's pools can neither stop one fit that hangs nor say which fit a dead worker held.
"""

import math
import os
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

from threadpoolctl import threadpool_limits

from svmrepro.errors import InputError
from svmrepro.execution.parcel import Parcel
from svmrepro.execution.store import Record
from svmrepro.execution.work import Task, Work, failure
from svmrepro.execution.worker import BETWEEN_HEARTBEATS, Event, Limits, Surroundings, forked, fresh
from svmrepro.processes import Child

Result = tuple[int, int, int, Record]  # work, split, entry and what came of it
STARTING_SECONDS = 300


class _Worker(Child):
    task: Task | None = None
    deadline = math.inf
    ready = False  # for this run
    has_served = False

    def send(self, message: object) -> None:
        with suppress(ConnectionError):  # it has just died, which the next read will show
            self.connection.send(message)

    def receive(self) -> Any:
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            return Event.DIED


# Fresh interpreters that have finished a run, by their number of threads. They make a notebook's next call quick.
_spares: defaultdict[int, list[_Worker]] = defaultdict(list)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_spares.clear)


class Workers:
    """Runs tasks. A fit that kills its worker is tried once more; one that hangs is not.

    Given the works themselves it forks. Given a parcel it uses fresh interpreters, which import from `folder` first.
    """

    def __init__(self, works: Sequence[Work] | Parcel, count: int, limits: Limits, folder: str | None = None) -> None:
        self._works, self._count, self._limits, self._timeout = works, count, limits, limits.timeout
        self._surroundings = Surroundings.here([folder] if folder else [])
        self._spares = _spares[limits.threads] if isinstance(works, Parcel) and not folder else None
        self._workers: list[_Worker] = []
        self._false_starts = 0
        # A forked worker inherits this limit on threads, which is cheaper than setting its own.
        self._thread_limit = None if isinstance(works, Parcel) else threadpool_limits(limits.threads)

    def run(self, tasks: Iterator[Task]) -> Iterator[Result]:
        again: deque[Task] = deque()
        suspects = set()
        while True:
            while (len(self._workers) < self._count or any(not worker.task for worker in self._workers)) and (
                task := again.popleft() if again else next(tasks, None)
            ):
                self._assign(task)
            busy = [worker for worker in self._workers if worker.task]
            if not busy:
                return
            patience = min(worker.deadline for worker in busy) - time.monotonic()
            ready = wait([worker.connection for worker in busy], min(max(0.0, patience), 60))
            for worker in busy:
                assert worker.task
                work, split, entries = task = worker.task
                if worker.connection in ready:
                    message = self._receive(worker)
                elif time.monotonic() > worker.deadline and not worker.connection.poll():
                    message = (
                        f"The fit took over {self._timeout:g} s and was stopped. Raise fit_timeout if it needs longer."
                    )
                else:
                    continue
                if message is None:
                    continue
                rest = Task(work, split, entries[1:]) if entries[1:] else None
                if isinstance(message, Record):
                    worker.task = rest
                    yield work, split, entries[0], message
                    continue
                self._dismiss(worker)
                if not worker.ready or (message is Event.DIED and task not in suspects):
                    suspects |= {task} if worker.ready else set()
                    again.append(task)
                    continue
                again.extend([rest] if rest else [])
                died = (
                    f"The worker died twice on this fit (exit code {worker.process.exitcode}). It "
                    "may have run out of memory."
                )
                yield work, split, entries[0], Record.of(split, failure(died if message is Event.DIED else message))

    def _receive(self, worker: _Worker) -> Any:
        """The worker's next message, or None if it has been dealt with here."""
        message = worker.receive()
        if isinstance(message, InputError):
            raise message
        if message is Event.WANTS_PARCEL:
            return worker.send((self._works, self._limits, self._surroundings))
        worker.deadline = self._next_deadline()
        if message is Event.READY:
            worker.ready, self._false_starts = True, 0
            return worker.send(worker.task)
        return message

    def _next_deadline(self) -> float:
        """A fit may begin just after a heartbeat, with none of its own."""
        return time.monotonic() + self._timeout + BETWEEN_HEARTBEATS

    def _assign(self, task: Task) -> None:
        if self._false_starts > 2 * self._count + 1:
            raise ChildProcessError("The workers end before they can start. They may have run out of memory")
        for worker in [worker for worker in self._workers if not (worker.task or worker.process.is_alive())]:
            self._dismiss(worker)
        if idle := next((worker for worker in self._workers if not worker.task), None):
            idle.task, idle.deadline = task, self._next_deadline()
            return idle.send(task)
        self._workers.append(worker := self._start())
        worker.task, worker.deadline = task, time.monotonic() + STARTING_SECONDS

    def _start(self) -> _Worker:
        if not isinstance(self._works, Parcel):
            return _Worker(forked, self._works, self._limits, fork=True)
        with suppress(IndexError):
            while self._spares is not None:
                if (spare := self._spares.pop()).process.is_alive():
                    return spare
                spare.stop()
        return _Worker(fresh, fork=False)

    def _dismiss(self, worker: _Worker) -> None:
        worker.stop()
        self._workers.remove(worker)
        self._false_starts += not (worker.ready or worker.has_served)

    def close(self) -> None:
        for worker in list(self._workers):
            if worker.task or self._spares is None:
                worker.kill()
            else:
                worker.send(None)
                worker.ready, worker.has_served = False, True
                self._spares.append(worker)
                self._workers.remove(worker)
        while self._workers:
            self._workers.pop().stop()
        if self._thread_limit:
            self._thread_limit.restore_original_limits()
