"""Accuracy against cost along sweeps and along pools of chains, at the width of a column."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.costs import summary_costs
from bigotok.analysis.outcomes import read_outcomes
from bigotok.analysis.summary import PAIR, Summary, SummaryRow
from bigotok.decision.frontier import ON_FRONTIER, statuses
from bigotok.decision.intervals import wilson_bounds
from bigotok.decision.pool import Pool, largest_votes, pool_curve
from bigotok.errors import LeftOutError
from bigotok.files.paths import Paths
from bigotok.report.axes import COLOURS, DASHES, FILLS, GREY, add_legend, frame_axes, markers, panel_axes
from bigotok.report.titles import benchmark_title, strategy_title

MAX_POOLS = 2  # of one model in a panel
_FRONTIER: dict[str, Any] = {"color": "#D5D5D5", "linewidth": 4}
_LONE_CELL: dict[str, Any] = {"color": GREY, "marker": "x", "linestyle": ""}
_VARIES = {"p": "by p", "think": "by budget", "effort": "by effort"}


class _Line(NamedTuple):
    model: str
    title: str
    points: pd.DataFrame  # with cost, accuracy, low and high


def sweeps_figure(summary: Summary, rule_name: str) -> Figure:
    """A line for each sweep, with its interval, over the frontier of all cells."""
    rule = RULES[rule_name]
    cells = summary.cells.assign(cost=summary_costs(summary.cells)[rule_name] * rule.scale).query("cost > 0")
    if cells.empty:
        raise LeftOutError(f"no cell's cost in {rule.unit} is known")
    cells = _with_bounds(cells)
    lines = {benchmark: list(_sweeps(panel)) for benchmark, panel in cells.groupby("benchmark", sort=False)}
    every_line = [line for panel in lines.values() for line in panel]
    if not every_line:
        raise LeftOutError("no strategy was swept over p, a budget of thinking or another size")

    styles = _Styles(every_line)
    figure, all_axes = panel_axes(len(lines))
    has_lone_cells = False
    for axes, (benchmark, panel_lines) in zip(all_axes, lines.items(), strict=True):
        panel = cells[cells.benchmark == benchmark]
        # Tokens of different models are no common cost, so each model then has a frontier of its own.
        for _, rivals in panel.groupby("benchmark" if rule.compares_models else "model"):
            _draw_frontier(axes, rivals)
        for line in panel_lines:
            _draw_line(axes, line.points, styles.of(line))
        lone = panel.drop([index for line in panel_lines for index in line.points.index])
        for model, of_model in lone.groupby("model", sort=False):
            axes.plot(of_model.cost, of_model.accuracy, markersize=3.5, **_LONE_CELL | styles.of_model(str(model)))
        has_lone_cells |= not lone.empty
        label = f"{rule.unit} per item" if rule.compares_models else f"Tokens per item ({summary.method['unit']})"
        frame_axes(axes, benchmark_title(str(benchmark)), label, summary.worded("Accuracy (%)"))
    add_legend(
        figure, styles.keys() | ({"Other cells": _LONE_CELL} if has_lone_cells else {}) | {"Frontier": _FRONTIER}
    )
    return figure


def curves_figure(summary: Summary, paths: Paths | None) -> Figure:
    """The vote of p and pass@p against tokens, for the largest pools of chains."""
    curves = _curves(summary, paths) if paths else {}
    if not curves:
        raise LeftOutError("it needs a run with a vote, or imported `ballots`")
    styles = _Styles([line for lines in curves.values() for line in lines], dashes=("-",))
    figure, all_axes = panel_axes(len(curves))
    for axes, (benchmark, lines) in zip(all_axes, curves.items(), strict=True):
        for line in lines:
            for score, dashes in (("accuracy", "-"), ("pass_at_p", ":")):
                columns = {score: "accuracy", f"{score}_low": "low", f"{score}_high": "high", "cost_total": "cost"}
                points = line.points[list(columns)].rename(columns=columns)
                _draw_line(axes, points, styles.of(line) | {"linestyle": dashes, "markevery": [0, -1]})
        label = f"Tokens per item ({summary.method['unit']})"
        frame_axes(axes, benchmark_title(benchmark), label, summary.worded("Accuracy (%)"))
    kinds = {"Vote of p": {"color": GREY, "linestyle": "-"}, "pass@p": {"color": GREY, "linestyle": ":"}}
    add_legend(figure, styles.keys() | kinds)
    return figure


def _curves(summary: Summary, paths: Paths) -> dict[str, list[_Line]]:
    curves: dict[str, list[_Line]] = {}
    for benchmark, cells in summary.cells.dropna(subset="tokens_total").groupby("benchmark", sort=False):
        votes = [cell for _, of_model in cells.groupby("model", sort=False) for cell in _pools_to_draw(of_model)]
        for cell in votes:
            if paths.cell(cell.id).exists() and (pool := Pool.of(cell.strategy, read_outcomes(paths, cell.id))):
                line = _Line(cell.model, strategy_title(cell.strategy, without=["p"]), pool_curve(pool, ["total"]))
                curves.setdefault(str(benchmark), []).append(line)
    return curves


def _pools_to_draw(cells: pd.DataFrame) -> list[SummaryRow]:
    """One model's largest pools. Of those as large, the cheapest and the most expensive show the range."""
    votes = sorted(largest_votes(cells), key=lambda cell: (cell.p, cell.tokens_total))
    largest = [cell for cell in votes if cell.p == votes[-1].p]
    return [largest[0], largest[-1]] if len(largest) > MAX_POOLS else votes[-MAX_POOLS:]


def _with_bounds(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells with `low` and `high`: Wilson's 95% interval, or two standard errors if the items are not counted."""
    low, high = wilson_bounds(cells.accuracy.to_numpy(float), cells.n_items.to_numpy(float, na_value=np.nan))
    reach = 2 * cells.stderr.fillna(0)
    return cells.assign(
        low=np.where(np.isnan(low), cells.accuracy - reach, low),
        high=np.where(np.isnan(high), cells.accuracy + reach, high),
    )


def _sweeps(cells: pd.DataFrame) -> Iterator[_Line]:
    """Yield the sweeps among one benchmark's cells, along p first. A cell is on one line at most."""
    for _, left in cells.groupby([*PAIR, "base"], sort=False):
        sizes = dict.fromkeys(name for point in left.point for name in point if name != "k")  # k has Figure 3
        for variable in dict.fromkeys(["p", "think", "effort", *sizes]):
            others = left.settings.fillna("").str.replace(rf"\b{variable}=\S+ ?", "", regex=True)
            has_variable = left.settings.fillna("").str.contains(rf"\b{variable}=")
            for _, sweep in left[has_variable].groupby(others[has_variable], sort=False):
                if len(sweep) > 1:
                    name = sweep.pool.iloc[0] if variable == "p" else sweep.strategy.iloc[0]
                    title = f"{strategy_title(name, without=[variable])}, {_VARIES.get(variable, f'by {variable}')}"
                    yield _Line(sweep.model.iloc[0], title, sweep.sort_values("cost"))
                    left = left.drop(sweep.index)


class _Styles:
    """A marker and a dash for each title, and a colour and a fill for each model. All can be told apart in grey."""

    def __init__(self, lines: Sequence[_Line], dashes: Sequence[str] = DASHES) -> None:
        self._models = list(dict.fromkeys(line.model for line in lines))
        titles = list(dict.fromkeys(line.title for line in lines))
        colours = COLOURS if len(self._models) == 1 else [GREY]
        looks = zip(itertools.cycle(colours), markers(), itertools.cycle(dashes))
        self._by_title = {
            title: {"color": colour, "marker": marker, "linestyle": dash}
            for title, (colour, marker, dash) in zip(titles, looks, strict=False)
        }
        paints = zip(self._models, itertools.cycle(COLOURS), itertools.cycle(FILLS))
        self._by_model = {model: {"color": colour, "fillstyle": fill} for model, colour, fill in paints}

    def of(self, line: _Line) -> dict[str, Any]:
        return self._by_title[line.title] | self.of_model(line.model)

    def of_model(self, model: str) -> dict[str, Any]:
        return self._by_model.get(model, {}) if len(self._models) > 1 else {}

    def keys(self) -> dict[str, dict[str, Any]]:
        """The legend's entries."""
        models = {model: paint | {"marker": "o"} for model, paint in self._by_model.items()}
        return self._by_title | (models if len(self._models) > 1 else {})


def _draw_line(axes: Axes, points: pd.DataFrame, style: dict[str, Any]) -> None:
    axes.fill_between(points.cost, points.low, points.high, color=style["color"], alpha=0.1, linewidth=0)
    sns.lineplot(
        points,
        x="cost",
        y="accuracy",
        estimator=None,
        legend=False,
        ax=axes,
        linewidth=1,
        markersize=4,
        markeredgewidth=0.7,
        markeredgecolor="auto",
        **style,
    )


def _draw_frontier(axes: Axes, cells: pd.DataFrame) -> None:
    on_frontier = np.array(statuses(cells.cost.to_numpy(), cells.accuracy.to_numpy())) == ON_FRONTIER
    frontier = cells[on_frontier].sort_values("cost")
    axes.plot(frontier.cost, frontier.accuracy, solid_capstyle="round", zorder=1, **_FRONTIER)
