"""One run: build the arguments, call `compare`, and hand its results to the views.

The heavy imports are inside the functions: the logger starts first, and loads MLflow meanwhile.
"""

import shlex
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from svmrepro.cli.garbage import collect_as_usual
from svmrepro.cli.job import Job, make_importable
from svmrepro.cli.outcome import INCOMPLETE, INTERRUPTED, NOT_LOGGED
from svmrepro.cli.settings import members
from svmrepro.errors import FailedFitsWarning, InputError
from svmrepro.storage import locked
from svmrepro.tracking.destination import Destination
from svmrepro.tracking.logger import Logger

READING_KEYS = ("missing", "encoding")  # how a new file is read for a saved model, unless its command says otherwise


def execute(
    job: Job, store: Path | None, before_fitting: Callable[[Any], None] | None = None
) -> tuple[Any, dict[str, Any]]:
    """The job's Results or Demonstration, and the arguments that made it."""
    from svmrepro.api import compare
    from svmrepro.cli import building

    collect_as_usual()
    make_importable(job.plug_ins, (settings := job.settings).name)
    if settings.study != "fits":
        from svmrepro.study.demonstration import demonstrate

        shared, trials = building.solver_settings(settings), settings.protocol.trials or 10
        return demonstrate(
            settings.study, settings.figures or [], trials, settings.seed, shared, job.about, settings.n_jobs
        ), {}
    arguments = building.arguments_of(job)
    if settings.save_model and len(arguments["data"]) > 1:
        raise InputError("save_model=true needs a comparison on one data set.")
    limits = {name: getattr(settings, name) for name in ("recompute", "n_jobs", "fit_timeout")}
    with warnings.catch_warnings(action="ignore", category=FailedFitsWarning):  # the table says so
        return compare(
            **arguments, **limits, store=store, client=settings.scheduler, before_fitting=before_fitting
        ), arguments


def show(
    record: Any,
    folder: Path | None,
    charts: dict[str, Any] | None,
    form: str = "terminal",
    reference: str | None = None,
) -> None:
    """Print the table, and write the views into `folder`."""
    from svmrepro.report import demonstration, layout
    from svmrepro.report.document import WRITERS
    from svmrepro.report.folder import write_views

    is_comparison = hasattr(record, "entries")
    document = (
        layout.document_of(record, reference or record.provenance["reference"])
        if is_comparison
        else demonstration.document_of(record)
    )
    try:
        print(f"\n{WRITERS[form](document)}\n" if form == "terminal" else WRITERS[form](document))
    finally:  # the files matter more than a closed pipe
        if folder and is_comparison:
            write_views(record, folder, document, charts or None)
        elif folder:
            demonstration.write_views(record, folder)


def _save_winner(job: Job, results: Any, data: Any, folder: Path) -> None:
    from svmrepro.tracking.model import save_model

    node, predictor = members(job.settings.dataset)[0][1], results.best_model()
    reading = {key: node[key] for key in READING_KEYS if key in node} | {"layout": list(getattr(data, "layout", ()))}
    reading |= {"sparse_columns": data.sparse_columns} if getattr(data, "sparse_columns", None) else {}
    save_model(predictor, folder / "model", reading)
    label = results.entries[results.summary["rank"].idxmin()].label
    print(f"Refitted {label} on all training rows. To use it: svmrepro predict {shlex.quote(str(folder))} FILE")


def _log(logger: Logger, record: Any, folder: Path) -> int:
    if problem := logger.log(record, folder):
        command = shlex.join(["svmrepro", "send", str(folder), "--uri", logger.destination.shown])
        print(
            f"svmrepro: MLflow did not get this run ({problem}). It is safe on disk; send it later with:\n  {command}",
            file=sys.stderr,
        )
        return NOT_LOGGED
    print(f"MLflow:  {logger.how_to_look()}")
    return 0


def run(job: Job) -> int:
    settings, logger, charts, code = job.settings, None, dict[str, Any](), 0
    if settings.save_model and settings.study != "fits":
        raise InputError("save_model=true needs a comparison on one data set.")
    with ExitStack() as stack:
        if settings.tracking.enabled:
            logger = Logger(
                Destination(job.results_dir, settings.tracking.uri), settings.tracking.experiment, settings.name
            )
            stack.callback(logger.stop)

        def begin(planned: Any) -> None:
            if settings.study == "fits":
                from svmrepro.cli.building import charts_from, check_charts

                charts.update(charts_from(settings.figures or []))
                check_charts(charts if job.own_figures else {}, planned)
                print(*planned.provenance["notes"], sep="\n")
            stack.enter_context(locked(job.results_dir / planned.provenance["run"]))
            if logger:
                logger.prepare()

        try:
            record, arguments = execute(job, job.results_dir, begin)
        except (KeyboardInterrupt, OSError) as stop:
            if (record := getattr(stop, "results", None)) is None:
                raise
            code = INTERRUPTED if isinstance(stop, KeyboardInterrupt) else INCOMPLETE
            print(
                f"svmrepro: the run had to stop: {str(stop) or 'interrupted'}. The fits so far are stored.",
                file=sys.stderr,
            )
        if settings.study != "fits":
            begin(record)
        folder = job.results_dir / record.provenance["run"]
        keeps_older = not record.complete and settings.recompute and (folder / "provenance.json").exists()
        try:
            if not keeps_older:
                _save_record(record, folder)
        except OSError:
            show(record, None, charts)
            raise
        is_logged = code != INTERRUPTED and not keeps_older
        if logger and is_logged:
            logger.begin(record, folder)
        show(record, None if keeps_older else folder, charts)
        print(f"Results: {folder}  (open report.html)")
        if settings.save_model and not code and record.complete:
            _save_winner(job, record, arguments["data"][0].data, folder)
        code = code or (0 if record.complete else INCOMPLETE)
        logged = _log(logger, record, folder) if logger and is_logged else 0
        return code or logged


def _save_record(record: Any, folder: Path) -> None:
    from svmrepro.study.folder import save

    save(record, folder) if hasattr(record, "entries") else record.save(folder)
