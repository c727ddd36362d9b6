"""Write every view of a run into its folder."""

import base64
import json
import warnings
from collections.abc import Iterator
from pathlib import Path

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from svmrepro.report import drawing, markup
from svmrepro.report.charts import CHARTS
from svmrepro.report.record import Record, write_csv
from svmrepro.report.style import RC
from svmrepro.storage import replacing, write_text


def _figures(record: Record, table: pd.DataFrame) -> Iterator[tuple[str, Figure | None]]:
    for name in record.config["figures"]:
        if name in CHARTS:
            yield name, CHARTS[name](table)
        elif "drawing" in record.rows:
            rows = record.rows.join(record.cells[["method", "label"]], on="cell").dropna(subset="drawing")
            scenes = [(row.label, json.loads(row.drawing)) for row in rows[rows["method"] == name].itertuples()]
            yield name, drawing.figure_of(scenes) if scenes else None


def _page(record: Record, document: markup.Document, images: dict[str, str]) -> str:
    environment = jinja2.Environment(autoescape=True)
    environment.tests["bold"] = lambda cell: isinstance(cell, markup.Bold)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    config = json.dumps(record.config, indent=2, ensure_ascii=False)
    return template.render(document=document, provenance=record.provenance, images=images, config=config)


def write_views(record: Record, table: pd.DataFrame, document: markup.Document, folder: Path) -> None:
    with replacing(folder / "table.csv") as partial:
        write_csv(table, partial)
    write_text(folder / "table.md", markup.markdown(document))
    write_text(folder / "table.tex", markup.latex(document))
    images = {}
    with matplotlib.rc_context(RC), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, figure in _figures(record, table):
            if figure is None:
                continue
            with replacing(folder / f"{name}.png") as partial:
                figure.savefig(partial)
                images[name] = base64.b64encode(partial.read_bytes()).decode()
            figure.set_layout_engine("none")  # it has just been laid out
            with replacing(folder / f"{name}.pdf") as partial:
                figure.savefig(partial, metadata={"CreationDate": None})
    write_text(folder / "report.html", _page(record, document, images))
