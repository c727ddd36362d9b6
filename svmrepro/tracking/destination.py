"""Where runs are logged, and how to speak of that place without its credentials."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from filelock import FileLock

from svmrepro.storage import replacing

_USER = re.compile(r"(?<=://)(?!/)([^\s]*)@")  # up to the last @: passwords are often typed unquoted
_QUERY_SECRET = re.compile(r"(?i)\b(\w*(?:password|passwd|pwd|token|secret|key|sig)\w*)=([^&\s'\"]+)")


def without_credentials(uri: str) -> str:
    address, mark, query = _USER.sub("", uri).partition("?")
    return address + mark + _QUERY_SECRET.sub(r"\1=***", query)


def _sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(path.absolute().as_posix(), safe='/:')}"


@dataclass(frozen=True)
class Destination:
    results_dir: Path
    given: str | None = None

    @property
    def uri(self) -> str:
        return self.given or os.environ.get("MLFLOW_TRACKING_URI") or _sqlite_uri(self.results_dir / "mlflow.db")

    @property
    def shown(self) -> str:
        return without_credentials(self.uri)

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://", "databricks"))

    @property
    def database(self) -> Path | None:
        return (
            Path(unquote(self.uri.removeprefix("sqlite:///").partition("?")[0]))
            if self.uri.startswith("sqlite:///")
            else None
        )

    @property
    def artifacts(self) -> str | None:
        """A server chooses its own place. Otherwise MLflow would use the working folder."""
        home = self.database.parent if self.database else self.results_dir
        return None if self.is_server else (home.absolute() / "mlartifacts").as_uri()

    def how_to_look(self) -> str:
        if self.is_server:
            return self.shown
        program = Path(sys.executable).with_name("mlflow")
        command = "mlflow" if shutil.which("mlflow") == str(program) or not program.exists() else str(program)
        return "MLFLOW_DISABLE_TELEMETRY=true " + shlex.join([command, "ui", "--backend-store-uri", self.shown])

    def explain(self, error: BaseException) -> str:
        """A short account of an error. Libraries quote URIs and headers, so secrets are struck out."""
        secrets = [
            value
            for name, value in os.environ.items()
            if re.fullmatch(r"(MLFLOW|AWS|DATABRICKS)_.*(PASSWORD|TOKEN|KEY)", name)
        ]
        secrets += [user.partition(":")[2] or user for user in _USER.findall(self.uri)]
        secrets += [value for _, value in _QUERY_SECRET.findall(self.uri)]
        text = _USER.sub("", str(error))
        for secret in filter(None, {form for each in secrets for form in (each, unquote(each), quote(each, safe=""))}):
            text = text.replace(secret, "***")
        if re.search("Connection refused|timed out|NameResolution|Connection aborted|Connection reset", text):
            return "the server does not answer"
        return " ".join(text.split())[:240] or type(error).__name__

    def client(self, create: bool = True) -> Any:
        from mlflow import MlflowClient

        uri = self.uri
        if self.is_server and (user := _USER.search(uri)):  # MLflow copies its URI into artifact locations
            name, _, password = user[1].partition(":")
            os.environ.update(MLFLOW_TRACKING_USERNAME=unquote(name), MLFLOW_TRACKING_PASSWORD=unquote(password))
            uri = _USER.sub("", uri)
        if self.database and not self.database.exists():
            if not create:
                raise FileNotFoundError("there is no such store. Name one with --results-dir or --uri")
            _create(self.database)
        return MlflowClient(uri)


def _create(database: Path) -> None:
    """MLflow's own creation is ruined by a second creator or an interrupt, so build elsewhere and move into place."""
    from mlflow import MlflowClient

    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{database}.lock"):
        if database.exists():
            return
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, replacing(database) as partial:
            fresh = Path(folder, "mlflow.db")
            MlflowClient(_sqlite_uri(fresh)).search_experiments(max_results=1)
            shutil.copyfile(fresh, partial)
