"""The loss over the parameters that a search tried."""

import json
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from svmrepro.report.charts.common import WIDE, Unsuited, captioned, columns_for, first_of, picked, stacked, wrapped
from svmrepro.report.style import legend_below, literal, pen_of
from svmrepro.report.view import View, value_text
from svmrepro.study.metrics import NOISE_FREE, metric_from
from svmrepro.study.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PARAMETERS = 8
MOST_DOTS = 400  # for one method in one panel
REACH = 4  # the axis spans this many times the usual distance of a value's score from the best


def _profiles(tried: pd.DataFrame, greater_is_better: bool) -> dict[str, pd.Series]:
    """For each parameter, by value and split, the best score over the other parameters."""
    codes, texts = pd.factorize(tried["candidate"])
    parameters = pd.DataFrame([json.loads(text) for text in texts], dtype=object)  # NaN where one lacks a parameter
    found = {}
    for name, values in parameters.items():
        values = values.map(lambda value: "None" if value is None else value)
        numeric = all(isinstance(value, Real) and not isinstance(value, bool) for value in values.dropna())
        values = (
            values.map("{:.3g}".format, na_action="ignore").astype(float)
            if numeric
            else values.map(value_text, na_action="ignore")
        )
        if values.nunique() > 1:
            scores = tried["score"].groupby([values.to_numpy()[codes], tried["split"].to_numpy()])
            found[str(name)] = scores.max() if greater_is_better else scores.min()
    return found


def _panel(ax: Any, view: View, profiles: dict[int, pd.Series]) -> None:
    values = pd.concat(profiles.values()).index.get_level_values(0)
    numeric = pd.api.types.is_numeric_dtype(values)
    for n, profile in profiles.items():
        pen = pen_of(view.entries[n].label)
        profile = profile if numeric else profile.rename(lambda value: wrapped(value_text(value), 12), level=0)
        dots = profile.sample(min(len(profile), MOST_DOTS), random_state=0).sort_index()
        ax.plot(dots.index.get_level_values(0), dots, ".", color=pen["color"], alpha=0.25, markeredgewidth=0)
        by_value = profile.groupby(level=0)
        line = by_value.median()[2 * by_value.size() > by_value.size().max()]
        ax.plot(line.index, line, label=wrapped(view.names[n], 24), linewidth=1.2 * numeric, markersize=3.5, **pen)
    if numeric and values.min() > 0 and values.max() > WIDE * values.min():
        ax.set_xscale("log")
        ax.xaxis.get_major_locator().set_params(numticks=5)
        ax.minorticks_off()
    elif numeric:  # a panel is too narrow for more labels, if they are as long as 0.0025
        ax.locator_params(axis="x", nbins=4, steps=[1, 2, 5, 10], integer=bool((values % 1 == 0).all()))


def search(record: Record, dataset: str | None = None, method: str | None = None) -> "Figure | None":
    """The validation score against each parameter that was searched, on one data set.

    Parameters
    ----------
    dataset : which to show; by default the first.
    method : which to show; by default all that were tuned.
    """
    view = View(record)
    wanted = [n for n in picked(view, dataset, method) if view.entries[n].tuned]
    if not wanted:
        raise Unsuited("The chart needs a method that is tuned. Set tuning.enabled=true, or choose another chart.")
    if record.candidates.empty:
        return None
    tried = record.candidates[record.candidates["entry"].isin(wanted) & np.isfinite(record.candidates["score"])]
    if tried.empty:
        return None
    block = next(block for block in view.blocks if tried["entry"].min() in block)
    metric = record.metrics[view.entries[block[0]].scoring[0]]
    if metric.noise_free:  # a search sees only the noisy targets
        metric = metric_from(metric.name.removesuffix(NOISE_FREE))
    tried = tried[tried["entry"].isin(block)].assign(
        score=lambda frame: frame["score"] * (100 if metric.percent else 1)
    )
    by_name: dict[str, dict[int, pd.Series]] = {}
    for n, each in tried.groupby("entry"):
        for name, profile in _profiles(each, metric.greater_is_better).items():
            by_name.setdefault(name, {})[n] = profile
    names, left_out = first_of(list(by_name), "parameters", MOST_PARAMETERS)
    if not names:
        return None
    figure, axes = stacked(len(names), 1.7 if len(names) > 2 else 2.6, 2, sharey=True)
    for name, ax in zip(names, axes, strict=True):
        _panel(ax, view, by_name[name])
        ax.set_xlabel(literal(name))
    sign = -1 if metric.greater_is_better else 1
    profiles = [sign * profile for name in names for profile in by_name[name].values()]
    losses = np.concatenate(profiles)
    best = losses.min()
    reach = max(
        REACH * (np.median(losses) - best), *(1.2 * (each.groupby(level=0).median().min() - best) for each in profiles)
    )
    if clipped := 0 < reach < losses.max() - best:
        axes[0].set_ylim(sorted([sign * (best - 0.05 * reach), sign * (best + reach)]))
    figure.suptitle(wrapped(view.title(block)))
    figure.supylabel(literal(f"validation {metric.label}{', %' * metric.percent}"))
    legend_below(figure, columns_for(view.names[n] for n in tried["entry"].unique()))
    caption = (
        f"The search inside the training rows. A dot is one split's best {metric.label} at that value, over the other "
        "parameters. Lines join the medians of the values that most splits tried. If the search standardised the "
        "target, these values refer to that, and differ from those in the table."
    )
    others = " Other data sets are not shown." * any(n not in block for n in wanted)
    return captioned(
        figure, "choices", caption + " Far worse scores are off the scale." * bool(clipped) + left_out + others
    )
