"""Where a run came from, in `provenance.json`."""

import json
import subprocess
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any

from svmrepro.errors import InputError

FORMAT = 1  # of a run's folder


def commit() -> str | None:
    """svmrepro's own commit: of the checkout that it runs from, or of the git URL that it was installed from."""
    root = Path(__file__).parents[2]
    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    with suppress(PackageNotFoundError):
        return (
            json.loads(distribution("svmrepro").read_text("direct_url.json") or "{}")
            .get("vcs_info", {})
            .get("commit_id")
        )
    return None


def read_provenance(folder: Path) -> dict[str, Any]:
    try:
        provenance = json.loads((folder / "provenance.json").read_text(encoding="utf-8"))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InputError(
            f"{folder} has no readable provenance.json. Name the folder that a run printed, or repeat its command."
        ) from None
    if provenance["format"] > FORMAT:
        raise InputError(
            f"{folder} was written by a later svmrepro (format {provenance['format']}). Upgrade to read it."
        )
    return provenance
