"""Child processes that never outlive their parent."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

# Forking shares the parent's imports, compiled code and data. Only Linux does it safely.
DEFAULT_START = "fork" if sys.platform == "linux" else "spawn"


def _live(job: Callable[..., None], connection: Connection, *arguments: Any) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
    job(connection, *arguments)


class Child:
    """Runs `job(connection, *arguments)` in a new process."""

    def __init__(self, job: Callable[..., None], *arguments: Any, start: str = DEFAULT_START) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        context: Any = multiprocessing.get_context(start)
        self.process = context.Process(target=_live, args=(job, theirs, *arguments), daemon=True)
        self.process.start()
        theirs.close()

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()
