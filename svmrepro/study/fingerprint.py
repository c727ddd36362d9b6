"""Hashes of the code that a fit depends on."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from svmrepro.storage import digest

PACKAGE = Path(__file__).parents[1]
NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "cvxopt", "clarabel")


def versions(*names: str) -> dict[str, str]:
    found = {}
    for name in names:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def python_files(folder: Path) -> Iterator[Path]:
    """The Python files under a folder, without hidden folders and virtual environments."""
    for root, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and not Path(root, name, "pyvenv.cfg").exists())
        yield from (Path(root, name) for name in sorted(files) if name.endswith(".py"))


def _source(folder: Path, without: tuple[str, ...] = ()) -> str:
    paths = (path.relative_to(folder) for path in python_files(folder))
    return digest(
        *(digest(path.as_posix(), (folder / path).read_bytes()) for path in paths if path.parts[0] not in without)
    )


@cache
def own_source() -> str:
    """Reports only look at rows, so a change to them costs no refit."""
    return _source(PACKAGE, without=("report",))


@cache
def own_code() -> str:
    return digest(own_source(), versions(*NUMERICAL_LIBRARIES))


@cache
def plug_in_code(package: str) -> str:
    """The source of an imported top-level module, and of the user's files beside it, which it may import."""
    file = getattr(sys.modules.get(package), "__file__", None)
    folders = list(getattr(sys.modules.get(package), "__path__", []))
    if package in ("svmrepro", "sklearn") or not (file or folders):
        return ""
    home = Path(folders[0] if folders else str(file)).parent
    if home.name not in ("site-packages", "dist-packages"):
        return _source(home)
    return digest(*(_source(Path(folder)) for folder in folders)) if folders else digest(Path(str(file)).read_bytes())
