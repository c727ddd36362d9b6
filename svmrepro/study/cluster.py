"""Trials on a Dask cluster whose workers have svmrepro installed, and share no folder with the client."""

import itertools
import multiprocessing
import pickle
import sys
import tempfile
import threading
import time
import uuid
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from svmrepro.errors import InputError
from svmrepro.study.fingerprint import own_source, python_files
from svmrepro.study.series import Series, Task, failure
from svmrepro.study.workers import Result, Workers

SECONDS_WITHOUT_WORKERS = 60


@dataclass(frozen=True)
class _Parcel:
    """All that a worker needs. It travels to each one once."""

    name: str
    series: bytes
    plug_ins: dict[str, bytes]
    source_hash: str
    timeout: float

    def unpack(self, folder: str) -> list[Series]:
        for name, source in self.plug_ins.items():
            (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source)
        sys.path.append(folder)
        return pickle.loads(self.series)


_thread = threading.local()


def _keep(parcel: _Parcel) -> _Parcel:
    return parcel


def _run_task(parcel: _Parcel, task: Task) -> list[Result]:
    """Fits run in a child of the Dask worker: it can be stopped when one hangs, and holds no older plug-in."""
    if parcel.source_hash != own_source():
        raise InputError("A Dask worker has another version of svmrepro. Install the same one on every machine.")
    if getattr(_thread, "name", None) != parcel.name:
        if hasattr(_thread, "workers"):
            _thread.workers.close()
        multiprocessing.current_process().daemon = False  # or it may have no children; ours end with it
        _thread.name, _thread.folder = parcel.name, tempfile.TemporaryDirectory(prefix="svmrepro-")
        _thread.workers = Workers(partial(parcel.unpack, _thread.folder.name), 1, 1, parcel.timeout, "spawn")
    return list(_thread.workers.run(iter([task])))


class Cluster:
    def __init__(self, address: str, series: list[Series], plug_in_dirs: list[Path], timeout: float) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("scheduler= needs Dask: pip install distributed") from None
        try:
            self._client = distributed.Client(address, timeout=5, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(f"No Dask scheduler answers at {address}. Start one, or leave out scheduler=.") from None
        sources = {
            str(path.relative_to(root)): path.read_bytes() for root in plug_in_dirs for path in python_files(root)
        }
        parcel = _Parcel(uuid.uuid4().hex, pickle.dumps(series), sources, own_source(), timeout)
        with warnings.catch_warnings():
            # Dask advises `scatter` for large data, but scattered data is lost with the workers that hold it.
            warnings.filterwarnings("ignore", "Sending large graph")
            self._parcel = self._client.submit(_keep, parcel, key=f"svmrepro-parcel-{parcel.name}")

    def run(self, tasks: Iterator[Task]) -> Iterator[Result]:
        finished: SimpleQueue[Any] = SimpleQueue()
        running: dict[Any, Task] = {}
        threads, counted, staffed = 0, 0.0, time.monotonic()
        while True:
            if time.monotonic() > counted + 2:
                threads, counted = self._threads(), time.monotonic()
                staffed = counted if threads else staffed
                if counted > staffed + SECONDS_WITHOUT_WORKERS:
                    raise ConnectionError("The Dask cluster has no workers. Start some")
            for task in itertools.islice(tasks, max(0, 4 * threads + 4 - len(running))):
                future = self._client.submit(_run_task, self._parcel, task, pure=False)
                running[future] = task
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=2)
                results = future.result(timeout=SECONDS_WITHOUT_WORKERS)
            except Empty:
                continue
            except InputError:
                raise
            except Exception as error:
                task = running[future]
                results = [(task.series, task.trial, cell, failure(f"Dask: {error!r}")) for cell in task.cells]
            del running[future]
            yield from results

    def _threads(self) -> int:
        if self._client.status != "running":
            raise ConnectionError("The Dask scheduler went away. Start it again")
        return sum(self._client.nthreads().values())

    def close(self) -> None:
        self._client.close()
