"""The forest plot of a claim: a row for each model and benchmark, and the pooled row, at the width of a column."""

import math
from collections.abc import Sequence

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bigotok.decision.claim import Claim
from bigotok.decision.pooling import Bounds
from bigotok.report.axes import COLOURS, COLUMN_INCHES, GREY
from bigotok.report.titles import benchmark_title, model_title, strategy_title

_ROW_INCHES = 0.17
_Entry = tuple[int, float, Bounds]  # a row, its value and its interval


def forest(claim: Claim) -> Figure:
    """Draw the difference in accuracy beside the ratio of tokens. Each benchmark is a heading above its models."""
    labels: list[str] = []
    places = []
    for place, cell in enumerate(claim.mine):
        if not place or cell.benchmark != claim.mine[place - 1].benchmark:
            labels.append(benchmark_title(cell.benchmark))
        places.append(len(labels))
        labels.append(model_title(cell))
    places.append(len(labels))
    labels.append("Pooled")
    effects = list(zip(places, [*claim.effects, claim.pooled], strict=True))

    size = (COLUMN_INCHES, _ROW_INCHES * len(labels) + 0.75)
    figure = Figure(figsize=size, dpi=250, layout="constrained")  # at a lower dpi, long labels measure too short
    left, right = figure.subplots(1, 2, sharey=True)
    _draw_panel(left, [(place, each.difference, each.difference_bounds) for place, each in effects], no_change=0)
    _draw_panel(right, [(place, each.token_ratio, each.token_ratio_bounds) for place, each in effects], no_change=1)
    left.set_xlabel(f"{claim.terms.accuracy.capitalize()}\n(difference, points)")
    right.set_xlabel("Tokens\n(ratio)")
    right.set_xlim(0, 1.08 * right.get_xlim()[1])
    left.set_yticks(range(len(labels)), labels)
    left.set_ylim(len(labels) - 0.4, -0.6)
    for place, label in enumerate(left.get_yticklabels()):
        label.set_fontweight("normal" if place in places[:-1] else "bold")
    title = f"{strategy_title(claim.mine[0])} against {strategy_title(claim.base[0])}"
    figure.suptitle(title, size="medium", wrap=True)
    return figure


def _draw_panel(axes: Axes, entries: Sequence[_Entry], no_change: float) -> None:
    """Draw the rows, of which the last is the pooled one."""
    axes.axvline(no_change, color=GREY, linewidth=0.7)
    for entry in entries:
        place, value, (low, high) = entry
        is_pooled = entry is entries[-1]
        colour = COLOURS[1] if is_pooled else COLOURS[0]
        if not math.isnan(low):
            axes.plot([low, high], [place, place], color=colour, linewidth=1.6 if is_pooled else 1)
        axes.plot(value, place, color=colour, marker="D" if is_pooled else "s", markersize=4 if is_pooled else 3)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(3, steps=[1, 2, 5, 10], min_n_ticks=3))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.grid(False, axis="y")
