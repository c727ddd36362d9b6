"""What the benchmarks share: running the command as a user would, and writing a table."""

import os
import platform
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import psutil
from joblib import cpu_count


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the whole process tree, with shared pages counted once where the system tells


def _memory(root: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            info = process.memory_full_info()
            total += getattr(info, "pss", info.rss)
    return total


def measure(*arguments: Any, **environment: str) -> Usage:
    """Run Python with these arguments."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, env=os.environ | environment
    )
    while process.poll() is None:
        peak = max(peak, _memory(process))
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.5):
                raise SystemExit(f"failed: {arguments}")
    return Usage(time.perf_counter() - began, peak / 1e6)


def command(results: Path, *overrides: Any) -> Usage:
    return measure("-m", "svmrepro", f"results_dir={results}", *overrides)


def table_of(results: Path, name: str = "table.csv") -> pd.DataFrame:
    return pd.read_csv(next(results.glob(f"*/{name}")))


def publish(path: Path, title: str, *tables: pd.DataFrame, notes: str = "") -> None:
    machine = f"{cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}."
    written = (
        table.astype(object).where(table.notna(), None).to_markdown(index=False, floatfmt=".4g") for table in tables
    )
    text = "\n\n".join([f"# {title}", f"{machine} {notes}".strip(), *written]) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    print(text)
