"""The commands that work on finished runs."""

import argparse
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from svmrepro.cli.outcome import INCOMPLETE
from svmrepro.errors import InputError
from svmrepro.report.provenance import read_provenance
from svmrepro.tracking.destination import Destination


@contextmanager
def _client(destination: Destination, create: bool) -> Iterator[Any]:
    try:
        yield destination.client(create)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"MLflow at {destination.shown}: {destination.explain(error)}.") from None


def runs(options: argparse.Namespace) -> int:
    """List the runs in MLflow."""
    from svmrepro.report.markup import WRITERS
    from svmrepro.tracking.history import listing

    with _client(Destination(options.results_dir, options.uri), create=False) as client:
        document = listing(client)
    print(WRITERS[options.format](document))
    return 0


def diff(options: argparse.Namespace) -> int:
    """Set MLflow runs side by side, with their differences from the first."""
    from svmrepro.report.markup import WRITERS
    from svmrepro.tracking.history import side_by_side

    with _client(Destination(options.results_dir, options.uri), create=False) as client:
        document = side_by_side(client, options.runs, options.metric)
    print(WRITERS[options.format](document))
    return 0


def send(options: argparse.Namespace) -> int:
    """Log the runs that MLflow has not received, or has received in part."""
    from svmrepro.cli.run import locked
    from svmrepro.tracking import sending

    folders = options.folders or sorted(path.parent for path in options.results_dir.glob("*/provenance.json"))
    if not folders:
        raise InputError(f"{options.results_dir} holds no runs. Name their folders, or give --results-dir.")
    for folder in folders:
        read_provenance(folder)
        destination = Destination(folder.absolute().parent, options.uri)
        with locked(folder.absolute()), _client(destination, create=True) as client:
            print(f"{folder}: {'sent' if sending.send(client, destination, folder) else 'already there'}")
    return 0


def report(options: argparse.Namespace) -> int:
    """Make a run's tables, figures and page again from its rows, without fitting."""
    from svmrepro.cli.run import locked
    from svmrepro.report import markup
    from svmrepro.report.folder import write_views
    from svmrepro.report.layout import document_of
    from svmrepro.report.record import Record
    from svmrepro.report.summary import incomplete_cells, summarise

    record = Record.load(options.folder)
    table = summarise(record)
    document = document_of(record, table)
    with locked(options.folder.absolute()):
        write_views(record, table, document, options.folder)
    print(markup.WRITERS[options.format](document))
    return INCOMPLETE if incomplete_cells(table) else 0


def rerun(options: argparse.Namespace) -> int:
    """Fit a stored run again from its provenance, and say whether the numbers are the same."""
    from svmrepro.cli.building import series_of
    from svmrepro.cli.configuration import Job, settings_from
    from svmrepro.cli.run import describe
    from svmrepro.report.record import Record
    from svmrepro.report.reproduction import differences
    from svmrepro.study.runner import fit_missing, stored_rows
    from svmrepro.study.store import Store

    stored = Record.load(options.folder)
    with tempfile.TemporaryDirectory() as scratch:
        circumstances = {"results_dir": scratch, "recompute": False, "n_jobs": options.n_jobs, "fit_timeout": 1e6}
        settings = settings_from(stored.config, circumstances, {"scheduler": None, "tracking": {}, "save_model": False})
        plug_ins = (
            [options.config_dir.absolute()] if options.config_dir else list(map(Path, stored.provenance["plug_ins"]))
        )
        job = Job(settings, stored.provenance["choices"], plug_ins, stored.provenance["command"])
        series, store = series_of(job), Store(Path(scratch))
        fit_missing(series, store, settings, plug_ins)
        same, lines = differences(stored, Record(describe(job, series), stored_rows(series, store)))
    print(*lines, sep="\n")
    return 0 if same else INCOMPLETE


def predict(options: argparse.Namespace) -> int:
    """Predict the rows of a file with a saved winner. Columns are matched by name."""
    import pandas as pd

    from svmrepro.data.files import read_features
    from svmrepro.report.record import write_csv
    from svmrepro.tracking.model import load_model

    if options.output and options.output.exists() and options.file.exists() and options.output.samefile(options.file):
        raise InputError("--output names the file to be read, which would be lost. Choose another.")
    if options.output and (
        options.output.suffix in (".xls", ".xlsx", ".parquet") or not options.output.parent.is_dir()
    ):
        raise InputError("--output must name a CSV file, in a folder that exists.")
    warnings.showwarning = lambda message, *_, **__: print(f"svmrepro: {message}", file=sys.stderr)
    predictor, reading = load_model(options.folder)
    for each in options.reading:
        key, _, value = each.removeprefix("dataset.").partition("=")
        if key not in ("missing", "sheet", "header", "separator", "decimal", "encoding"):
            raise InputError(
                f"{each!r} is not an option for reading. Give one run and one file, then keys such as dataset.sheet=1."
            )
        reading[key] = value if key in ("separator", "decimal") else yaml.safe_load(value)
    is_text = {name: known is not None for name, known in predictor.categories.items()}
    X = read_features(options.file, is_text, target=predictor.target, **reading)
    write_csv(pd.DataFrame({predictor.target: predictor.predict(X)}), options.output or sys.stdout)
    return 0


def _parser() -> argparse.ArgumentParser:
    def path(text: str) -> Path:
        return Path(text).expanduser()

    parser = argparse.ArgumentParser("svmrepro")
    chooser, parsers = parser.add_subparsers(required=True), {}
    for command in (runs, diff, send, report, rerun, predict):
        parsers[command] = chooser.add_parser(command.__name__, description=command.__doc__)
        parsers[command].set_defaults(command=command)
    for command in (runs, diff, send):
        parsers[command].add_argument(
            "--results-dir", type=path, default=Path("results/runs"), help="default: %(default)s"
        )
        parsers[command].add_argument(
            "--uri", help="the tracking URI; default: MLFLOW_TRACKING_URI, or mlflow.db in the results"
        )
    for command in (runs, diff, report):
        parsers[command].add_argument("--format", choices=("terminal", "markdown", "latex"), default="terminal")
    for command in (report, rerun, predict):
        parsers[command].add_argument("folder", type=path, help="a run's folder")
    parsers[diff].add_argument("runs", nargs="+", help="ids or names, as `svmrepro runs` shows them")
    parsers[diff].add_argument("--metric", help="default: mse, or error for classes")
    parsers[send].add_argument("folders", nargs="*", type=path, help="default: every run in the results")
    parsers[rerun].add_argument("--n-jobs", type=int, default=-1)
    parsers[rerun].add_argument("--config-dir", type=path, help="where the plug-ins are now, if they have moved")
    parsers[predict].add_argument("file", type=path)
    parsers[predict].add_argument("reading", nargs="*", help="such as dataset.separator=';' or dataset.missing=-200")
    parsers[predict].add_argument("-o", "--output", type=path, help="a CSV file; default: standard output")
    return parser


def run(arguments: list[str]) -> int:
    # People type the keys that a run takes.
    flags = {"results_dir": "--results-dir", "tracking.uri": "--uri", "n_jobs": "--n-jobs"}
    options = _parser().parse_args(
        [re.sub(r"^[\w.]+(?==)", lambda key: flags.get(key[0], key[0]), each) for each in arguments]
    )
    return options.command(options)
