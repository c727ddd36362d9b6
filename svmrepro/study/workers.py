"""Worker processes that send back each row as it is finished.

multiprocessing's and joblib's pools can neither stop one fit that hangs nor say which fit a dead worker held.
"""

import faulthandler
import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from threadpoolctl import threadpool_limits

from svmrepro.processes import DEFAULT_START, Child
from svmrepro.study.series import Row, Series, Task, failure, located

Result = tuple[int, int, int, Row]  # series, trial, cell and row
IDLE_SECONDS = 30  # a worker left without work ends; it is started again if needed
STARTING_SECONDS = 120


def _work(connection: Connection, load: Callable[[], list[Series]], threads: int, timeout: float) -> None:
    series = load()
    threadpool_limits(threads)
    connection.send(None)
    with open(os.devnull, "w") as nowhere:
        while connection.poll(IDLE_SECONDS):
            task, armed = connection.recv(), -math.inf
            rows = series[task.series].run(task.trial, task.cells)
            while True:
                if time.monotonic() > armed + 1:  # a last resort, for a hang that holds the GIL after the parent died
                    faulthandler.dump_traceback_later(timeout + 5, exit=True, file=nowhere)
                    armed = time.monotonic()
                try:
                    connection.send(next(rows))
                except StopIteration:
                    break
                except Exception as error:  # outside any fit, so the remaining cells need a fresh start
                    connection.send(located(error))
                    break
            faulthandler.cancel_dump_traceback_later()


class _Worker(Child):
    task: Task | None = None
    deadline = math.inf


class Workers:
    """`load` gives a worker the series. A fit that kills its worker is tried once more; one that hangs is not."""

    def __init__(
        self, load: Callable[[], list[Series]], count: int, threads: int, timeout: float, start: str = DEFAULT_START
    ) -> None:
        self._arguments, self._count, self._timeout, self._start = (load, threads, timeout), count, timeout, start
        self._workers: list[_Worker] = []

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
            ready = wait([worker.connection for worker in busy], max(0.0, patience))
            for worker in busy:
                assert worker.task
                series, trial, cells = task = worker.task
                if worker.connection in ready:
                    message = _receive(worker)
                    worker.deadline = time.monotonic() + self._timeout
                elif time.monotonic() > worker.deadline:
                    message = (
                        f"The fit took over {self._timeout:g} s and was stopped. Raise fit_timeout if it needs longer."
                    )
                else:
                    continue
                if message is None:
                    continue
                rest = Task(series, trial, cells[1:]) if cells[1:] else None
                if isinstance(message, dict):
                    worker.task = rest
                    yield series, trial, cells[0], message
                    continue
                self._dismiss(worker)
                if message is EOFError and task not in suspects:
                    suspects.add(task)
                    again.append(task)
                    continue
                again.extend([rest] if rest else [])
                died = (
                    f"The worker died twice on this fit (exit code {worker.process.exitcode}). It "
                    "may have run out of memory."
                )
                yield series, trial, cells[0], failure(died if message is EOFError else message)

    def _assign(self, task: Task) -> None:
        for worker in [worker for worker in self._workers if not (worker.task or worker.process.is_alive())]:
            self._dismiss(worker)
        idle = next((worker for worker in self._workers if not worker.task), None)
        worker = idle or _Worker(_work, *self._arguments, start=self._start)
        self._workers += [] if idle else [worker]
        worker.task, worker.deadline = task, time.monotonic() + (self._timeout if idle else STARTING_SECONDS)
        with suppress(ConnectionError):  # it has just died, which the next read will show
            worker.connection.send(task)

    def _dismiss(self, worker: _Worker) -> None:
        worker.stop()
        self._workers.remove(worker)

    def close(self) -> None:
        while self._workers:
            self._dismiss(self._workers[0])


def _receive(worker: _Worker) -> Any:
    try:
        return worker.connection.recv()
    except (EOFError, OSError):
        return EOFError
