"""Charts of a run's table. Each returns None where the table has nothing for it to show."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from svmrepro.report.layout import SYMBOLS, figure, name_of, setting, varying
from svmrepro.report.style import legend_below, literal, panels, pen


def _whole(table: pd.DataFrame) -> pd.DataFrame:
    """Cells with a fit on every split, so that no chart shows a partial mean."""
    return table[table["trials"] == table["planned"]]


def _curve(ax: Any, x: Any, cells: pd.DataFrame, label: str, number: int) -> None:
    error = (cells["std"] / np.sqrt(cells["trials"])).fillna(0)
    ax.errorbar(x, cells["mse"], error, label=literal(label), capsize=2, linewidth=1.2, **pen(number))
    ax.set_ylabel("test MSE ± standard error")


def mse_by_parameter(table: pd.DataFrame) -> Figure | None:
    whole = _whole(table)
    if "mse" not in whole or whole.empty or table["dataset"].nunique() > 1:
        return losses_by_method(table)
    methods = [(varying(cells), cells) for _, cells in whole.groupby(["method", "kernel"], sort=False)]
    axes_for = [name for name in SYMBOLS if any(across == [name] for across, _ in methods)]
    if not axes_for:
        return losses_by_method(table)
    chart, axes = panels(len(axes_for), 4.4, 3.5, sharey=True)
    for name, ax in zip(axes_for, axes, strict=True):
        for number, (across, cells) in enumerate(methods):
            label, colour = name_of(cells.iloc[0], table), pen(number)["color"]
            if not across:
                ax.axhline(cells["mse"].iloc[0], color=colour, linestyle=":", label=literal(label))
            elif across == [name]:
                doubled = name == "nu" and cells["method"].iloc[0] == "rc_svr"
                _curve(ax, cells[name] * (1 + doubled), cells, label + " (at 2ν)" * doubled, number)
                if cells["published_mse"].notna().any():
                    style = pen(number) | {"fillstyle": "none", "linestyle": "--", "linewidth": 0.8}
                    ax.plot(cells[name], cells["published_mse"], label=literal(f"{label}, published"), **style)
        ax.set(xlabel=SYMBOLS[name], xscale="log" if name == "C" else "linear", title=literal(table["dataset"].iloc[0]))
        ax.legend()
    return chart


def losses_by_method(table: pd.DataFrame) -> Figure | None:
    sets = list(_whole(table).groupby("dataset", sort=False))[:12]
    if not sets or (tallest := max(len(cells) for _, cells in sets)) > 60:
        return None
    chart, axes = panels(len(sets), 4.2 if len(sets) > 1 else 5.5, 1.1 + 0.27 * tallest, across=3)
    for (dataset, cells), ax in zip(sets, axes, strict=True):
        loss, places = cells["loss"].iloc[0], np.arange(len(cells))
        factor, tied = 1 if loss == "mse" else 100, cells["tied_with_best"].eq(True).to_numpy()
        for chosen, label, number in ((tied, "cannot be told from the best", 0), (~tied, "others", 1)):
            if chosen.any():
                mean, std = factor * cells[loss][chosen], factor * cells["std"][chosen].fillna(0)
                ax.errorbar(mean, places[chosen], xerr=std, linestyle="", capsize=2, label=label, **pen(number))
        names = [", ".join(filter(None, [name_of(cell, table), setting(cell)])) for _, cell in cells.iterrows()]
        ax.set_yticks(places, map(literal, names))
        ax.set(ylim=(len(cells) - 0.5, -0.5), xlim=(0, None), title=literal(str(dataset)))
        ax.set_xlabel("test MSE ± std" if loss == "mse" else "test error, % ± std")
    if table["tied_with_best"].notna().any():
        legend_below(chart, 2)
    return chart


def _by_setting(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The same cell in each part of an experiment."""
    names = [
        ", ".join(filter(None, [name_of(cell, table), setting(cell, ["nu", "epsilon"])]))
        for _, cell in table.iterrows()
    ]
    return [(str(name), cells) for name, cells in table.groupby(pd.Series(names, table.index, dtype=str), sort=False)]


def width_by_noise(table: pd.DataFrame) -> Figure | None:
    whole = _whole(table)
    if whole.empty or not {"noise", "tube_half_width"} <= set(whole):
        return None
    chart, (width, error) = panels(2, 4.4, 3.6)
    for number, (name, cells) in enumerate(_by_setting(whole)):
        width.plot(cells["noise"], cells["tube_half_width"], label=literal(name), **pen(number))
        width.plot(cells["noise"], cells["published_tube_half_width"], "x", color=pen(number)["color"], markersize=10)
        error.plot(cells["noise"], cells["mse"] - cells["noise"] ** 2, **pen(number))
    width.plot([], [], "kx", markersize=8, label="published (one draw)")
    width.set(xlabel="noise σ", ylabel="tube half-width")
    error.set(xlabel="noise σ", ylabel="test MSE less the noise's variance")
    width.legend()
    return chart


def mse_by_epsilon(table: pd.DataFrame) -> Figure | None:
    grid = _whole(table).query("part == 'grid'")
    if grid.empty:
        return None
    chart, (ax,) = panels(1, 5.5, 3.8)
    for number, (_, cells) in enumerate(grid.groupby(["method", "nu"], dropna=False, sort=False)):
        _curve(
            ax,
            cells["epsilon"],
            cells,
            ", ".join(filter(None, [cells["label"].iloc[0], setting(cells.iloc[0], ["nu"])])),
            number,
        )
    ax.set_xlabel("ε")
    ax.legend()
    return chart


def epsilon_nu_map(table: pd.DataFrame) -> Figure | None:
    cells = table.query("part == 'grid' and method == 'rc_svr'")
    if _whole(cells).empty:
        return None
    mse = cells.assign(mse=_whole(cells)["mse"]).pivot_table("mse", "nu", "epsilon", dropna=False)
    chart, (ax,) = panels(1, 6, 3.4)
    norm = LogNorm()
    image = ax.imshow(mse, cmap="cividis_r", norm=norm, origin="lower", aspect="auto")
    for (line, column), value in np.ndenumerate(mse):
        shade = "white" if norm(value) > 0.5 else "black"
        ax.text(column, line, figure(value) or "not\nwhole", ha="center", va="center", color=shade, fontsize=8)
    ax.set_xticks(range(mse.shape[1]), [f"{value:g}" for value in mse.columns])
    ax.set_yticks(range(mse.shape[0]), [f"{value:g}" for value in mse.index])
    ax.set(xlabel="ε", ylabel="ν", title="RC-SVR")
    bar = chart.colorbar(image, label="test MSE", format="%g")
    bar.ax.yaxis.set_minor_formatter("{x:g}")
    return chart


def mse_by_outliers(table: pd.DataFrame) -> Figure | None:
    whole = _whole(table).query("part != 'grid'")
    if whole.empty:
        return None
    chart, (ax,) = panels(1, 5.5, 3.8)
    for number, (name, cells) in enumerate(_by_setting(whole)):
        _curve(
            ax,
            100 * cells["outliers"],
            cells,
            name + ", ε from the data" * bool(cells["epsilon"].isna().all() and cells["C"].isna().all()),
            number,
        )
    ax.set(xlabel="outliers among the training targets, %", yscale="log")
    legend_below(chart, 2)
    return chart


CHARTS = {
    chart.__name__: chart
    for chart in (mse_by_parameter, losses_by_method, width_by_noise, mse_by_epsilon, epsilon_nu_map, mse_by_outliers)
}
