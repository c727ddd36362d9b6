"""One look for every figure."""

from typing import Any

from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under colour blindness. Markers repeat what colour says.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, "#000000")
MARKERS = "os^Dv<>"

RC = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": 150,
}


def panels(count: int, width: float = 3.0, height: float = 2.9, across: int = 4, **shared: bool) -> tuple[Figure, list]:
    columns = min(count, across)
    lines = -(-count // columns)
    figure = Figure((max(4.6, width * columns), height * lines), layout="constrained")
    axes = list(figure.subplots(lines, columns, squeeze=False, **shared).flat)  # type: ignore[call-overload]
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def legend_below(figure: Any, columns: int) -> None:
    """One legend for all the panels, with each label once."""
    entries = {
        label: handle for ax in figure.axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)


def pen(number: int) -> dict[str, str]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def literal(text: str) -> str:
    """Text that matplotlib will not read as mathematics."""
    return text.replace("$", r"\$")
