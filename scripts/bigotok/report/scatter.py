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
from matplotlib.transforms import offset_copy

from bigotok.analysis.trend import fit_trend

# Okabe and Ito's palette, which survives the common kinds of colour blindness.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "*", "d", "h", "H", "8")
_DASHES = ("-", "--", "-.", ":")
_GREY = "#555555"
_FILLS = ("full", "none", "left", "bottom", "right", "top")  # which tell models apart in grey
COLUMN_INCHES, _PANEL_INCHES, _PANELS_IN_A_COLUMN = 3.3, 2.0, 3
MIN_POINTS = 5  # of accuracy on an axis


def scatter(cells: pd.DataFrame, models: Sequence[str], unit: str, score_label: str) -> Figure:
    """Draw the cells, which need `panel` and `mark` columns. A model's colour follows its place in `models`.

    With one model, colour goes to the marks instead. Up to three panels take one column of a two-column page.
    """
    panels, marks = list(cells.panel.unique()), list(cells.mark.unique())
    shown = [model for model in models if model in set(cells.model)]
    hue = "model" if len(shown) > 1 else "mark"
    colours = dict(zip(models if hue == "model" else marks, itertools.cycle(_COLOURS)))
    markers = dict(zip(marks, itertools.cycle(_MARKERS)))
    dashes = dict(zip(models, itertools.cycle(_DASHES)))

    fills = dict(zip(models if hue == "model" else shown, itertools.cycle(_FILLS)))
    columns = 1 if len(panels) <= _PANELS_IN_A_COLUMN else 2
    rows = math.ceil(len(panels) / columns)
    height = (_PANEL_INCHES + 0.15 * math.ceil(len(shown) / 3)) * rows + 0.2
    figure = Figure(figsize=(COLUMN_INCHES * columns, height), layout="constrained")
    for place, panel in enumerate(panels, 1):
        axes, own = figure.add_subplot(rows, columns, place), cells[cells.panel == panel]
        _points(axes, own, hue, colours, markers, fills)
        for model, points in own.groupby("model", sort=False):
            _trend(axes, points, colours[model] if hue == "model" else _GREY, dashes[str(model)])
        _frame(axes, panel, unit, score_label)
    keys = {m: {"color": colours[m] if hue == "mark" else _GREY, "marker": markers[m], "ls": ""} for m in marks}
    _legend(figure, keys, "outside lower center")
    if hue == "model":
        _legend(
            figure,
            {m: {"color": colours[m], "ls": dashes[m], "marker": "o", "fillstyle": fills[m]} for m in shown},
            "outside upper center",
        )
    else:
        figure.suptitle(shown[0], size="medium")
    return figure


def _legend(figure: Figure, keys: Mapping[str, Mapping[str, Any]], place: Any) -> None:
    """Add a legend in as many rows as its labels need, and make the figure taller by as much."""
    width, height = figure.get_size_inches()
    rows = math.ceil(len(keys) / max(1, int(width / (0.45 + 0.056 * max(map(len, keys))))))
    handles = [Line2D([], [], markersize=4.5, label=label, **style) for label, style in keys.items()]
    figure.legend(
        handles=handles,
        loc=place,
        ncols=math.ceil(len(keys) / rows),
        frameon=False,
        columnspacing=0.8,
        handletextpad=0.3,
    )
    figure.set_size_inches(width, height + 0.17 * rows)


def _points(
    axes: Axes, cells: pd.DataFrame, hue: str, colours: dict[str, str], markers: dict[str, str], fills: dict[str, Any]
) -> None:
    for key, own in cells.groupby(hue, sort=False):
        axes.vlines(own.tokens_total, own.accuracy - own.stderr, own.accuracy + own.stderr, colours[str(key)], lw=0.6)
    for model, own in cells.groupby("model", sort=False):
        # A line plot with no line, since a scatter plot cannot fill half of a marker.
        sns.lineplot(
            own,
            x="tokens_total",
            y="accuracy",
            hue=hue,
            palette=colours,
            style="mark",
            markers=markers,
            dashes=False,
            estimator=None,
            legend=False,
            ax=axes,
            linewidth=0,
            fillstyle=fills[str(model)],
            markersize=4.5,
            markeredgewidth=0.7,
            markeredgecolor="auto",
            zorder=3,
        )


def _trend(axes: Axes, cells: pd.DataFrame, colour: str, dash: str) -> None:
    if trend := fit_trend(cells):
        tokens = np.geomspace(max(cells.tokens_total.min(), 1.1), cells.tokens_total.max(), 100)
        style = {"color": colour, "linestyle": dash, "linewidth": 0.9, "label": f"R² = {trend.r2:.2f}"}
        sns.lineplot(x=tokens, y=trend.at(tokens), estimator=None, legend=False, ax=axes, **style)


def _frame(axes: Axes, title: str, unit: str, score_label: str) -> None:
    axes.set(xscale="log", xlabel=f"Tokens per item ({unit})", ylabel=score_label)
    axes.set_title(title, wrap=True)
    low, high = axes.get_xlim()
    if high / low < 5:
        axes.set_xscale("linear")
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high / low < 60 else (1,)))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    bottom, top = axes.get_ylim()
    margin = max(0, MIN_POINTS - (top - bottom)) / 2
    axes.set_ylim(max(bottom - margin, -0.03 * (top + margin)), min(top + margin, 103))
    if axes.get_legend_handles_labels()[0]:
        below = offset_copy(axes.transAxes, axes.get_figure(root=True), y=-22, units="points")
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=3, frameon=False, fontsize=7,
            handlelength=1.8, handletextpad=0.4, columnspacing=0.9,
        )  # fmt: skip
