"""Log a run's folder: a parent run, and a child for each cell. Sending it again repairs and never duplicates."""

import csv
import json
import math
import re
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from svmrepro.report.provenance import read_provenance
from svmrepro.tracking.destination import Destination

FORMAT = "1"  # of our tags, parameters and metrics
RUN, CELL, CONTENT = "svmrepro.run", "svmrepro.cell", "svmrepro.content"
ABANDONED_AFTER = 600  # seconds. Our runs are open only while they are being written, which takes moments.


def all_runs(client: Any, experiments: list[str], query: str) -> Iterator[Any]:
    token = None
    while experiments:
        page = client.search_runs(experiments, query, max_results=1000, page_token=token)
        yield from page
        if not (token := page.token):
            return


def experiment_id(client: Any, destination: Destination, name: str) -> str:
    """A deleted experiment keeps its name. Restoring it would bring back its runs, so take the next name."""
    for number in count(1):
        candidate = name if number == 1 else f"{name}-{number}"
        if (found := client.get_experiment_by_name(candidate)) is None:
            try:
                return client.create_experiment(
                    candidate, destination.artifacts, {"mlflow.experimentKind": "custom_model_development"}
                )
            except Exception:  # another run may have created it just now
                if (found := client.get_experiment_by_name(candidate)) is None:
                    raise
        if found.lifecycle_stage == "active":
            return found.experiment_id
    raise AssertionError


def _flat(value: Any, prefix: str = "") -> dict[str, str]:
    if isinstance(value, dict):
        return {name: text for key, each in value.items() for name, text in _flat(each, f"{prefix}{key}.").items()}
    return {} if value in (None, "", []) else {re.sub(r"[^\w.\- ]", "_", prefix[:-1])[:250]: str(value)[:6000]}


def _metrics(summary: dict[str, str], labels: dict[str, Any]) -> dict[str, float]:
    numbers = {}
    for name, text in summary.items():
        if name not in labels and re.fullmatch(r"-?\d[\d.e+-]*", text) and math.isfinite(float(text)):
            numbers[name] = float(text)
    return numbers


def _best_losses(summaries: list[dict[str, str]]) -> dict[str, float]:
    """Each method's least loss, so that a chart of the parent runs says something."""
    best: dict[str, float] = {}
    for cell in summaries:
        if cell.get("rank") and cell["dataset"] == summaries[0]["dataset"] and cell["part"] == summaries[0]["part"]:
            name = re.sub(r"\W", "_", f"best_{cell['loss']}_{cell['method']}")
            best[name] = min(best.get(name, math.inf), float(cell[cell["loss"]]))
    return best


def _cell_name(labels: dict[str, Any]) -> str:
    given = [f"{name}={labels[name]}" for name in ("nu", "epsilon", "C") if labels.get(name) is not None]
    return " ".join([labels["label"], *given, *filter(None, [labels.get("parameters")])])


def _write(client: Any, run: Any, params: dict[str, str], metrics: dict[str, float], tags: dict[str, str]) -> None:
    from mlflow.entities import Metric, Param, RunTag

    now = int(1000 * time.time())
    client.log_batch(
        run.info.run_id,
        [Metric(name, value, now, 0) for name, value in metrics.items()],
        [Param(name, value) for name, value in params.items() if name not in run.data.params],
        [RunTag(name, value) for name, value in tags.items()],
    )


def send(client: Any, destination: Destination, folder: Path) -> bool:
    """Returns whether there was anything to send. The caller holds the folder's lock."""
    provenance = read_provenance(folder)
    config, name = provenance["config"], provenance["run"]
    experiment = experiment_id(client, destination, provenance["mlflow_experiment"])
    stale = (
        "tags.`svmrepro.format` != '' and status = 'RUNNING' and start_time < "
        f"{int(1000 * (time.time() - ABANDONED_AFTER))}"
    )
    for run in list(all_runs(client, [experiment], stale)):
        client.set_terminated(run.info.run_id, "KILLED")

    known = {run.data.tags.get(CELL): run for run in all_runs(client, [experiment], f"tags.`{RUN}` = '{name}'")}
    content = provenance["rows_sha256"] + "+model" * (folder / "model").exists()
    if None in known and known[None].data.tags.get(CONTENT) == content and len(known) > len(provenance["cells"]):
        return False
    tags = {RUN: name, "svmrepro.format": FORMAT, "mlflow.source.name": "svmrepro"}
    tags |= {"mlflow.source.git.commit": provenance["commit"]} if provenance["commit"] else {}
    parent = known.get(None) or client.create_run(experiment, tags=tags, run_name=name)
    client.set_terminated(parent.info.run_id, "KILLED")  # what it must show if we never get to the end

    with (folder / "table.csv").open(encoding="utf-8", newline="") as file:
        summaries = list(csv.DictReader(file))
    shared = {"experiment": config["name"], "seed": config["seed"], **provenance["choices"]}
    for number, (labels, summary) in enumerate(zip(provenance["cells"], summaries, strict=True)):
        own = tags | {CELL: str(number), "mlflow.parentRunId": parent.info.run_id}
        child = known.get(str(number)) or client.create_run(experiment, tags=own, run_name=_cell_name(labels))
        words = {key: summary[key] for key in ("status", "verdict", "usual_choice") if summary.get(key)}
        params = _flat(shared | {key: value for key, value in labels.items() if key != "published_protocol"})
        _write(client, child, params, _metrics(summary, labels), words | {"mlflow.parentRunId": parent.info.run_id})
        client.set_terminated(child.info.run_id, "FAILED" if summary["status"].startswith("incomplete") else "FINISHED")

    lacking = sum(summary["status"].startswith("incomplete") for summary in summaries)
    metrics = {"cells": len(summaries), "incomplete_cells": lacking, **_best_losses(summaries)}
    about = {key: json.dumps(provenance[key]) for key in ("versions", "data_hashes")} | {
        "command": provenance["command"]
    }
    params = _flat({key: value for key, value in config.items() if key not in ("assumptions", "title", "published")})
    _write(client, parent, _flat(shared) | params, metrics, _flat(about))
    for path in sorted(folder.glob("[!.]*")):
        client.log_artifacts(parent.info.run_id, path, path.name) if path.is_dir() else client.log_artifact(
            parent.info.run_id, path
        )
    client.set_terminated(parent.info.run_id, "FAILED" if lacking else "FINISHED")
    client.set_tag(parent.info.run_id, CONTENT, content)
    return True
