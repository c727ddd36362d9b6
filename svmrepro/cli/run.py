"""One run: build its cells, fit what is missing, write its folder, log it.

The heavy imports are inside the functions: the logger starts first, and loads MLflow meanwhile.
"""

import platform
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

import svmrepro
from svmrepro.cli.configuration import Job, options_of, packaged
from svmrepro.cli.outcome import INCOMPLETE, INTERRUPTED, NOT_LOGGED
from svmrepro.errors import InputError
from svmrepro.report import provenance
from svmrepro.storage import digest
from svmrepro.tracking.destination import Destination
from svmrepro.tracking.logger import Logger

if TYPE_CHECKING:
    import pandas as pd

    from svmrepro.study.series import Series

READING_KEYS = ("missing", "encoding")  # how a new file is read for a saved model, unless its command says otherwise


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Two identical commands take turns, and the second finds the work done."""
    (locks := folder.parent / ".locks").mkdir(parents=True, exist_ok=True)
    lock = FileLock(locks / folder.name)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        print("Waiting for an identical command to finish.", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def describe(job: Job, series: "list[Series]") -> dict[str, Any]:
    """The run's provenance. Its name changes with anything that could change its table."""
    from svmrepro.report.published import read_published
    from svmrepro.study.fingerprint import NUMERICAL_LIBRARIES, own_code, versions

    settings, file = job.settings, job.settings.published.file
    published = (
        read_published(packaged(file.removeprefix("svmrepro:")) if file.startswith("svmrepro:") else Path(file))
        if file
        else []
    )
    cells = [cell.labels | {"planned": each.trials} for each in series for cell in each.cells]
    hashes = {
        " ".join(filter(None, map(each.cells[0].labels.get, ("dataset", "part")))): each.data_hash
        for each in series
        if each.data_hash
    }
    choices = job.choices if settings.study == "fits" else {"solver": job.choices["solver"]}
    if len(names := {cell.get("dataset") for cell in cells} - {None}) == 1:
        choices = choices | {"dataset": str(names.pop())}
    words = re.sub(
        r"[^A-Za-z0-9_]+", "-", "-".join(word[:30] for word in dict.fromkeys([settings.name, *choices.values()]))
    ).strip("-")
    keys = [cell.key for each in series for cell in each.cells]
    return {
        "format": provenance.FORMAT,
        "run": f"{words}-{digest(job.config, keys, published)[:10]}",
        "command": job.command,
        "date": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "commit": provenance.commit(),
        "code_hash": own_code(),
        "data_hashes": hashes,
        "versions": {"svmrepro": svmrepro.__version__, "python": platform.python_version()}
        | versions(*NUMERICAL_LIBRARIES, "pandas", "hydra-core", "mlflow"),
        "config": job.config,
        "choices": choices,
        "plug_ins": [str(folder) for folder in job.plug_ins],
        "mlflow_experiment": settings.tracking.experiment,
        "notes": list(dict.fromkeys(note for each in series for note in each.notes)),
        "published": published,
        "cells": cells,
    }


def _save_winner(job: Job, series: Any, table: "pd.DataFrame", folder: Path) -> None:
    from svmrepro.tracking.model import save_model

    if table["rank"].isna().all():
        raise InputError("No method has a fit on every split, so there is no winner to save.")
    winner, dataset = int(table["rank"].idxmin()), options_of(job.settings.dataset, "")[0][1]
    predictor = series.refit(winner)
    reading = {key: dataset[key] for key in READING_KEYS if key in dataset} | {
        "layout": list(series.splitter.data.layout)
    }
    save_model(predictor, folder / "model", reading, job.plug_ins)
    print(f"Refitted {table['label'][winner]} on all rows. To use it: svmrepro predict {shlex.quote(str(folder))} FILE")


def _fit_and_report(job: Job, series: "list[Series]", about: dict[str, Any], folder: Path) -> int:
    from svmrepro.report import markup
    from svmrepro.report.layout import document_of
    from svmrepro.report.record import Record
    from svmrepro.report.summary import incomplete_cells, summarise
    from svmrepro.study.runner import fit_missing, stored_rows
    from svmrepro.study.store import Store

    store, code = Store(job.results_dir, job.settings.recompute), 0
    try:
        fit_missing(series, store, job.settings, job.plug_ins)
    except KeyboardInterrupt:
        code = INTERRUPTED
    except OSError as error:
        print(f"svmrepro: the run had to stop: {error}. The fits so far are stored.", file=sys.stderr)
        code = INCOMPLETE
    record = Record(about, stored_rows(series, store))
    table = summarise(record)
    document, complete = document_of(record, table), not incomplete_cells(table)
    try:
        print(f"\n{markup.terminal(document)}\n")
    finally:  # the files matter more than a closed pipe
        from svmrepro.report.folder import write_views

        if complete or not (folder / "provenance.json").exists() or not job.settings.recompute:
            folder.mkdir(exist_ok=True)
            write_views(record, table, document, folder)
            record.save(folder)
    print(f"Results: {folder}  (open report.html)")
    if job.settings.save_model and not code and complete:
        _save_winner(job, series[0], table, folder)
    return code or (0 if complete else INCOMPLETE)


def run(job: Job) -> int:
    settings, logger = job.settings, None
    with ExitStack() as stack:
        if settings.tracking.enabled:
            logger = Logger(Destination(job.results_dir, settings.tracking.uri), settings.tracking.experiment)
            stack.callback(logger.stop)
        from svmrepro.cli.building import series_of

        series = series_of(job)
        if settings.save_model and (len(series) > 1 or settings.study != "fits"):
            raise InputError("save_model=true needs a comparison on one data set.")
        about = describe(job, series)
        folder = job.results_dir / about["run"]
        print(*about["notes"], sep="\n")
        stack.enter_context(locked(folder))
        if logger:
            logger.prepare()
        code = _fit_and_report(job, series, about, folder)
        if not logger or code == INTERRUPTED:
            return code
        if problem := logger.log(folder):
            command = shlex.join(["svmrepro", "send", str(folder), "--uri", logger.destination.shown])
            print(
                f"svmrepro: MLflow did not get this run ({problem}). It is safe on disk; send "
                f"it later with:\n  {command}",
                file=sys.stderr,
            )
            return code or NOT_LOGGED
        print(f"MLflow:  {logger.destination.how_to_look()}")
        return code
