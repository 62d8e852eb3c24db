"""Accuracy against tokens, a panel for each group of cells: the form of the paper's Figures 1, 3 and 4."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bigotok.analysis.trend import fit_trend

# Okabe and Ito's palette, which survives the common kinds of colour blindness.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "*", "d", "h", "H", "8")
_DASHES = ("-", "--", "-.", ":")
_GREY = "#555555"
_PANELS_IN_A_ROW = 3
MIN_POINTS = 5  # of accuracy on an axis


def scatter(cells: pd.DataFrame, models: Sequence[str], unit: str) -> Figure:
    """Draw the cells, which need `panel` and `mark` columns. A model's colour follows its place in `models`.

    With one model, colour goes to the marks instead.
    """
    panels, marks = list(cells.panel.unique()), list(cells.mark.unique())
    shown = [model for model in models if model in set(cells.model)]
    hue = "model" if len(shown) > 1 else "mark"
    colours = dict(zip(models if hue == "model" else marks, itertools.cycle(_COLOURS)))
    markers = dict(zip(marks, itertools.cycle(_MARKERS)))
    dashes = dict(zip(models, itertools.cycle(_DASHES)))

    columns = min(len(panels), _PANELS_IN_A_ROW)
    rows, width = math.ceil(len(panels) / columns), max(5.5, 3.6 * columns)
    figure = Figure(figsize=(width, (3.3 + 0.2 * math.ceil(len(shown) / 3)) * rows + 0.2), layout="constrained")
    for place, panel in enumerate(panels, 1):
        axes, own = figure.add_subplot(rows, columns, place), cells[cells.panel == panel]
        _points(axes, own, hue, colours, markers)
        for model, points in own.groupby("model", sort=False):
            _trend(axes, points, colours[model] if hue == "model" else _GREY, dashes[str(model)])
        _frame(axes, panel, unit)
    keys = {m: {"color": colours[m] if hue == "mark" else _GREY, "marker": markers[m], "ls": ""} for m in marks}
    _legend(figure, keys, "outside lower center")
    if hue == "model":
        _legend(figure, {m: {"color": colours[m], "ls": dashes[m]} for m in shown}, "outside upper center")
    else:
        figure.suptitle(shown[0], size="medium")
    return figure


def _legend(figure: Figure, keys: Mapping[str, Mapping[str, Any]], place: Any) -> None:
    """Add a legend in as many rows as its labels need, and make the figure taller by as much."""
    width, height = figure.get_size_inches()
    rows = math.ceil(len(keys) / max(1, int(width / (0.7 + 0.07 * max(map(len, keys))))))
    handles = [Line2D([], [], markersize=7, label=label, **style) for label, style in keys.items()]
    figure.legend(handles=handles, loc=place, ncols=math.ceil(len(keys) / rows), frameon=False, columnspacing=1.2)
    figure.set_size_inches(width, height + 0.25 * rows)


def _points(axes: Axes, cells: pd.DataFrame, hue: str, colours: dict[str, str], markers: dict[str, str]) -> None:
    for key, own in cells.groupby(hue, sort=False):
        axes.errorbar(
            own.tokens_total, own.accuracy, own.stderr, fmt="none", color=colours[str(key)], capsize=2, lw=0.9
        )
    sns.scatterplot(
        cells, x="tokens_total", y="accuracy", hue=hue, style="mark", palette=colours, markers=markers, s=38,
        alpha=0.85, linewidth=0.5, zorder=3, legend=False, ax=axes,
    )  # fmt: skip


def _trend(axes: Axes, cells: pd.DataFrame, colour: str, dash: str) -> None:
    if trend := fit_trend(cells):
        tokens = np.geomspace(max(cells.tokens_total.min(), 1.1), cells.tokens_total.max(), 100)
        axes.plot(tokens, trend.at(tokens), color=colour, ls=dash, lw=1.2, label=f"R² = {trend.r2:.2f}")


def _frame(axes: Axes, title: str, unit: str) -> None:
    axes.set(xscale="log", xlabel=f"Tokens per item ({unit})", ylabel="Accuracy (%)")
    axes.set_title(title, wrap=True)
    low, high = axes.get_xlim()
    if high / low < 5:
        axes.set_xscale("linear")
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    else:
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high / low < 100 else (1,)))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    bottom, top = axes.get_ylim()
    margin = max(0, MIN_POINTS - (top - bottom)) / 2
    axes.set_ylim(max(bottom - margin, -0.03 * (top + margin)), min(top + margin, 103))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=3, frameon=False, fontsize=8, handlelength=1.8,
            handletextpad=0.4, columnspacing=0.9,
        )  # fmt: skip
