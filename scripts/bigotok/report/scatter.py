"""Accuracy against tokens, a panel for each group of cells: the form of the paper's Figures 1, 3 and 4."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from bigotok.analysis.trend import fit_trend
from bigotok.report.axes import COLOURS, DASHES, FILLS, GREY, SHAPES, add_legend, frame_axes, label_points, panel_axes

_FITS_IN_A_ROW = 3


def scatter(cells: pd.DataFrame, models: Sequence[str], unit: str, score_label: str) -> Figure:
    """Draw the cells, which need `panel` and `mark` columns. A model's colour follows its place in `models`.

    With one model, colour goes to the marks instead. If the marks outnumber the shapes, each is a number beside its
    point, and the shapes go to the models.
    """
    drawn_models = [model for model in models if model in set(cells.model)]
    styles = _Styles(list(cells.mark.unique()), models, drawn_models)
    panels = list(cells.panel.unique())
    rows_of_fits = math.ceil(len(drawn_models) / _FITS_IN_A_ROW)
    figure, all_axes = panel_axes(len(panels), inches_below=0.15 * rows_of_fits)
    for axes, panel in zip(all_axes, panels, strict=True):
        for model, points in cells[cells.panel == panel].groupby("model", sort=False):
            _draw_points(axes, points, styles, str(model))
            _draw_trend(axes, points, styles.of_model(str(model)))
        frame_axes(axes, panel, f"Tokens per item ({unit})", score_label)
        _number_points(axes, cells[cells.panel == panel], styles)
        _list_fits(axes)
    add_legend(figure, styles.legend_of_marks())
    if len(drawn_models) > 1:
        keys = {model: styles.key_of_model(model) for model in drawn_models}
        add_legend(figure, keys, "outside upper center")
    else:
        figure.suptitle(drawn_models[0], size="medium")
    return figure


class _Styles:
    """A marker for each mark, and a dash and a fill for each model. Colour tells models apart, or else marks."""

    def __init__(self, marks: Sequence[str], models: Sequence[str], drawn_models: Sequence[str]) -> None:
        self.numbers = {mark: str(number) for number, mark in enumerate(marks, 1) if len(marks) > len(SHAPES)}
        self.shaped = "model" if self.numbers else "mark"  # the column that shape follows
        if len(drawn_models) > 1 or self.numbers:
            self.hue = "model"  # the column that colour follows
            self.colours = dict(zip(models, itertools.cycle(COLOURS)))
            self.fills = dict(zip(models, itertools.cycle(FILLS)))
        else:
            self.hue = "mark"
            self.colours = dict(zip(marks, itertools.cycle(COLOURS)))
            self.fills = dict(zip(drawn_models, itertools.cycle(FILLS)))
        self.markers = dict(zip(drawn_models if self.numbers else marks, itertools.cycle(SHAPES)))
        self._dashes = dict(zip(models, itertools.cycle(DASHES)))

    def legend_of_marks(self) -> dict[str, dict[str, Any]]:
        if self.numbers:
            return {f"{number}  {mark}": {"linestyle": ""} for mark, number in self.numbers.items()}
        return {mark: self._of_mark(mark) for mark in self.markers}

    def key_of_model(self, model: str) -> dict[str, Any]:
        marker = self.markers[model] if self.numbers else "o"
        return self.of_model(model) | {"marker": marker, "fillstyle": self.fills[model]}

    def _of_mark(self, mark: str) -> dict[str, Any]:
        colour = self.colours[mark] if self.hue == "mark" else GREY
        return {"color": colour, "marker": self.markers[mark], "linestyle": "", "markeredgewidth": 0.4}

    def of_model(self, model: str) -> dict[str, Any]:
        return {"color": self.colours[model] if self.hue == "model" else GREY, "linestyle": self._dashes[model]}


def _draw_points(axes: Axes, cells: pd.DataFrame, styles: _Styles, model: str) -> None:
    """Draw one model's cells, each with a bar of one standard error."""
    colours = cells[styles.hue].map(styles.colours)
    axes.vlines(cells.tokens_total, cells.accuracy - cells.stderr, cells.accuracy + cells.stderr, list(colours), lw=0.6)
    # A line plot with no line, since a scatter plot cannot fill half of a marker.
    sns.lineplot(
        cells,
        x="tokens_total",
        y="accuracy",
        hue=styles.hue,
        palette=styles.colours,
        style=styles.shaped,
        markers=styles.markers,
        dashes=False,
        estimator=None,
        legend=False,
        ax=axes,
        linewidth=0,
        fillstyle=styles.fills[model],
        markersize=4.5,
        markeredgewidth=0.7,
        markeredgecolor="auto",
        zorder=3,
    )


def _number_points(axes: Axes, cells: pd.DataFrame, styles: _Styles) -> None:
    if styles.numbers:
        numbers = cells.mark.map(styles.numbers)
        colours = cells.model.map(styles.colours)
        label_points(axes, list(zip(cells.tokens_total, cells.accuracy, numbers, colours, strict=True)))


def _draw_trend(axes: Axes, cells: pd.DataFrame, style: dict[str, Any]) -> None:
    if trend := fit_trend(cells):
        tokens = np.geomspace(max(cells.tokens_total.min(), 1.1), cells.tokens_total.max(), 100)
        label = f"R² = {trend.r2:.2f}"
        sns.lineplot(
            x=tokens, y=trend.at(tokens), estimator=None, legend=False, ax=axes, label=label, linewidth=0.9, **style
        )


def _list_fits(axes: Axes) -> None:
    """Put each trend line's R² below the panel."""
    handles, _ = axes.get_legend_handles_labels()
    if handles:
        axes.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=offset_copy(axes.transAxes, axes.get_figure(root=True), y=-22, units="points"),
            ncols=_FITS_IN_A_ROW,
            frameon=False,
            fontsize=7,
            handlelength=1.8,
            handletextpad=0.4,
            columnspacing=0.9,
        )
