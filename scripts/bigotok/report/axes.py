"""What the figures share: their size, their colours and markers, their axes and their legends."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

# Okabe and Ito's palette, which survives the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#555555"
SHAPES = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "*", "d")
_LETTERS = "ABCEFGHJKLMNRSTUWYZ"  # which are markers too, since further shapes would look alike
DASHES = ("-", "--", "-.", ":")
FILLS = ("full", "none", "left", "bottom", "right", "top")  # which tell models apart in grey
COLUMN_INCHES = 3.3
MIN_POINTS = 5  # an axis of accuracy spans at least this many points
_PANEL_INCHES = 2.0
_PANELS_IN_A_COLUMN = 3
_LEGEND_ROW_INCHES = 0.17
_HANDLE_INCHES = 0.4
_CHARACTER_INCHES = 0.056
_PANEL_POINTS = (200, 105)  # about the width and height of a panel's axes
_LABEL: dict[str, Any] = {"size": 5.5, "ha": "center", "va": "center", "zorder": 4, "in_layout": False}
_LABEL_CHARACTER_POINTS = 3.2
_ROOM_POINTS = 7  # from which a label is clear of a point or another label


def markers() -> Iterator[str | MarkerStyle]:
    """Yield different markers, and start again when there are no more."""
    yield from SHAPES
    for letter in _LETTERS:
        outline = TextPath((0, 0), letter, size=1)
        centre = outline.get_extents().get_points().mean(axis=0)
        centred = outline.transformed(Affine2D().translate(*-centre))
        yield MarkerStyle(centred, transform=Affine2D().scale(1.3))
    yield from markers()


def label_points(axes: Axes, labels: Sequence[tuple[float, float, str, str]]) -> None:
    """Write each (x, y, text, colour) beside its point, on the side where it is farthest from the rest.

    The axes' scales and limits must be final.
    """
    if not labels:
        return
    to_fractions = axes.transScale + axes.transLimits
    points = to_fractions.transform([label[:2] for label in labels]) * _PANEL_POINTS
    taken = list(points)
    for point, (x, y, text, colour) in zip(points, labels, strict=True):
        half_width = _LABEL_CHARACTER_POINTS * len(text) / 2
        offsets = np.array([(side * (half_width + 4), rise) for rise in (0, 5, -5) for side in (1, -1)])
        room = np.linalg.norm((point + offsets)[:, None] - np.array(taken), axis=2).min(axis=1).clip(max=_ROOM_POINTS)
        sticks_out = np.abs(point[0] + offsets[:, 0] - _PANEL_POINTS[0] / 2) + half_width > _PANEL_POINTS[0] / 2
        offset = offsets[np.where(sticks_out, -1, room).argmax()]
        taken.append(point + offset)
        axes.annotate(text, (x, y), tuple(offset), textcoords="offset points", color=colour, **_LABEL)


def panel_axes(count: int, inches_below: float = 0.0) -> tuple[Figure, list[Axes]]:
    """Make a figure with this many panels. Up to three take one column of a two-column page."""
    columns = 1 if count <= _PANELS_IN_A_COLUMN else 2
    rows = math.ceil(count / columns)
    size = (COLUMN_INCHES * columns, (_PANEL_INCHES + inches_below) * rows + 0.2)
    figure = Figure(figsize=size, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place) for place in range(1, count + 1)]


def frame_axes(axes: Axes, title: str, cost_label: str, score_label: str) -> None:
    """Label the axes, and choose their scales once the data is drawn."""
    axes.set(xscale="log", xlabel=cost_label, ylabel=score_label)
    axes.set_title(title, wrap=True)
    _scale_cost_axis(axes)
    _limit_accuracy_axis(axes)


def _scale_cost_axis(axes: Axes) -> None:
    """Keep the axis logarithmic unless its range is narrow, and give it a few round ticks."""
    low, high = axes.get_xlim()
    if high / low < 5:
        axes.set_xscale("linear")
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        ticks_in_a_decade = (1, 2, 5) if high / low < 60 else (1,)
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=ticks_in_a_decade))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def _limit_accuracy_axis(axes: Axes) -> None:
    """Widen the axis to MIN_POINTS, and let it reach only a little below 0 and above 100%."""
    bottom, top = axes.get_ylim()
    margin = max(0, MIN_POINTS - (top - bottom)) / 2
    bottom -= margin
    top += margin
    axes.set_ylim(max(bottom, -0.03 * top), min(top, 103))


def add_legend(figure: Figure, keys: Mapping[str, Mapping[str, Any]], place: Any = "outside lower center") -> None:
    """Add a legend in as many rows as its labels need, and make the figure taller by as much."""
    width, height = figure.get_size_inches()
    labels = list(keys)
    rows = 1
    while _legend_inches(labels, rows) > width and rows != len(labels):
        rows += 1
    figure.legend(
        handles=[Line2D([], [], markersize=4.5, label=label, **style) for label, style in keys.items()],
        loc=place,
        ncols=math.ceil(len(keys) / rows),
        frameon=False,
        columnspacing=0.8,
        handletextpad=0.3,
        labelspacing=0.3,
    )
    figure.set_size_inches(width, height + _LEGEND_ROW_INCHES * rows)


def _legend_inches(labels: Sequence[str], rows: int) -> float:
    """Estimate the width of a legend of this many rows. Matplotlib fills its columns evenly, one after another."""
    columns = np.array_split([len(label) for label in labels], math.ceil(len(labels) / rows))
    return float(sum(_HANDLE_INCHES + _CHARACTER_INCHES * column.max() for column in columns))
