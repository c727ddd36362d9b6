"""The one process that writes MLflow during a run. Importing MLflow and creating its store overlap the fits."""

import sys
from multiprocessing.connection import Connection
from pathlib import Path

from svmrepro.processes import Child
from svmrepro.tracking.destination import Destination
from svmrepro.tracking.sending import experiment_id, send

SECONDS_BETWEEN_CHECKS = 3


def _serve(connection: Connection, destination: Destination, experiment: str) -> None:
    import mlflow  # noqa: F401

    connection.recv()  # nothing is created until the run is known to be valid
    warned = False
    while True:
        try:
            experiment_id(destination.client(), destination, experiment)
        except Exception as error:
            if not warned:
                reason = destination.explain(error)
                print(
                    f"\nMLflow at {destination.shown}: {reason}. The run goes on; its results stay on disk.",
                    file=sys.stderr,
                )
            warned = True
        if connection.poll(SECONDS_BETWEEN_CHECKS if destination.is_server else None):
            break
    folder = connection.recv()
    try:
        send(destination.client(), destination, folder)
        connection.send(None)
    except Exception as error:
        connection.send(destination.explain(error))


class Logger(Child):
    def __init__(self, destination: Destination, experiment: str) -> None:
        super().__init__(_serve, destination, experiment)
        self.destination = destination

    def prepare(self) -> None:
        self.connection.send(None)

    def log(self, folder: Path) -> str | None:
        """Returns what went wrong, if anything."""
        try:
            self.connection.send(folder)
            return self.connection.recv()
        except (EOFError, OSError):
            return "the logging process died"
