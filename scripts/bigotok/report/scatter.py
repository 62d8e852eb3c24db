"""Accuracy against tokens, a panel for each group of cells: the form of the paper's Figures 1, 3 and 4."""

import itertools
import math
from collections.abc import Sequence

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
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "<", ">", "p", "h", "d", "H", "8")
_DASHES = ("-", "--", "-.", ":")
_GREY = "#555555"
_PANELS_IN_A_ROW = 3


def scatter(cells: pd.DataFrame, models: Sequence[str], unit: str) -> Figure:
    """`cells` has `panel` and `mark` columns. A model's colour follows its place in `models`.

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
    keys = [_key(m, colours[m] if hue == "mark" else _GREY, markers[m], "") for m in marks]
    model_keys = [_key(m, colours[m], "", dashes[m]) for m in shown] if hue == "model" else []
    fit = [
        max(1, int(width / (0.75 + 0.075 * max(len(k.get_label()) for k in group))))
        for group in (keys, model_keys or keys)
    ]
    legend_rows = math.ceil(len(keys) / fit[0]) + math.ceil(len(model_keys) / fit[1])
    panel_height = 3.3 + 0.2 * math.ceil(len(shown) / 3)
    figure = Figure(figsize=(width, panel_height * rows + 0.25 * legend_rows + 0.2), layout="constrained")

    for place, panel in enumerate(panels, 1):
        axes, own = figure.add_subplot(rows, columns, place), cells[cells.panel == panel]
        _points(axes, own, hue, colours, markers)
        for model, points in own.groupby("model", sort=False):
            _trend(axes, points, colours[model] if hue == "model" else _GREY, dashes[str(model)])
        _frame(axes, panel if hue == "model" else f"{shown[0]}: {panel}", unit)
    for group, place, most in ((keys, "lower", fit[0]), (model_keys, "upper", fit[1])):
        if group:
            balanced = math.ceil(len(group) / math.ceil(len(group) / most))
            figure.legend(handles=group, loc=f"outside {place} center", ncols=balanced, frameon=False)
    return figure


def _key(label: str, colour: str, marker: str, dash: str) -> Line2D:
    return Line2D([], [], color=colour, marker=marker, linestyle=dash, markersize=7, label=label)


def _points(
    axes: Axes, cells: pd.DataFrame, hue: str, colours: dict[str, str], markers: dict[str, str]
) -> None:
    for key, own in cells.groupby(hue, sort=False):
        axes.errorbar(
            own.tokens_total, own.accuracy, own.stderr, fmt="none", color=colours[str(key)], capsize=2, lw=0.9
        )
    sns.scatterplot(
        cells, x="tokens_total", y="accuracy", hue=hue, style="mark", palette=colours, markers=markers, s=38, alpha=0.85,
        linewidth=0.5, zorder=3, legend=False, ax=axes,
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
    axes.set_ylim(max(bottom, -3), min(top, 103))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=3, frameon=False, fontsize=8, handlelength=1.8,
            handletextpad=0.4, columnspacing=0.9,
        )  # fmt: skip
