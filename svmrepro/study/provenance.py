"""Where a run came from, in `provenance.json`."""

import json
import platform
import re
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any

import svmrepro
from svmrepro.errors import InputError
from svmrepro.execution.keys import own_code, versions
from svmrepro.storage import digest

FORMAT = 2  # of a run's folder
LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "cvxopt", "clarabel", "pandas", "hydra-core", "mlflow")


def commit() -> str | None:
    """svmrepro's own commit: of the checkout that it runs from, or of the git URL that it was installed from."""
    root = Path(__file__).parents[2]
    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    with suppress(PackageNotFoundError):
        origin = json.loads(distribution("svmrepro").read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None


@cache
def _library_versions() -> dict[str, str]:
    return versions(*LIBRARIES)


def new_provenance(about: dict[str, Any], identity: Any, **more: Any) -> dict[str, Any]:
    """`about` overrides the defaults below. The run's name changes with its config, and with `identity`."""
    found: dict[str, Any] = {
        "format": FORMAT,
        "name": "compare",  # of the experiment
        "title": "Comparison",
        "command": None,  # None, like `config`, if it was called from Python
        "config": None,
        "choices": {},  # the names of the data set, kernel and solver
        "seed": 0,
        "date": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "started": time.time(),
        "seconds": 0.0,
        "commit": commit(),
        "code_hash": own_code(),
        "data_hashes": {},
        "versions": {"svmrepro": svmrepro.__version__, "python": platform.python_version()} | _library_versions(),
        "plug_ins": [],
        "mlflow_experiment": None,  # None leaves it to MLFLOW_EXPERIMENT_NAME, and then to `name`
        "charts": None,  # name → config with a `_target_`; None for the usual ones
        "reference": None,  # the method that wins, ties and losses are counted against
        "notes": [],
        "assumptions": [],
        "published": [],
    }
    found |= about | more
    words = "-".join(word[:30] for word in dict.fromkeys([found["name"], *found["choices"].values()]))
    hashed = digest(found["config"], identity, found["published"])[:10]
    return found | {"run": f"{re.sub(r'[^A-Za-z0-9_]+', '-', words).strip('-')}-{hashed}"}


def read_provenance(folder: Path) -> dict[str, Any]:
    """In today's format, whichever it was written in."""
    try:
        provenance = json.loads((folder / "provenance.json").read_text(encoding="utf-8"))
        is_later = provenance["format"] > FORMAT
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder} has no readable provenance.json. Name the folder that a run printed, or repeat its command."
        ) from None
    if is_later:
        raise InputError(
            f"{folder} was written by a later svmrepro (format {provenance['format']}). Upgrade to read it."
        )
    if provenance["format"] == 1:
        from svmrepro.migrations.runs import provenance_from_format_1

        return provenance_from_format_1(provenance)
    return provenance
