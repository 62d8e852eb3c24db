"""Accuracy against cost along sweeps and along pools of chains, at the width of a column."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bigotok.analysis.bounds import Z, wilson_bounds
from bigotok.analysis.calls import read_rows
from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.summary import PAIR, Summary, rows_of
from bigotok.analysis.summary_row import SummaryRow
from bigotok.calls.thinking import THINK_ON
from bigotok.decision.frontier import ON_FRONTIER, statuses
from bigotok.decision.pool import Pool, largest_votes, pool_curve
from bigotok.errors import LeftOutError
from bigotok.files.paths import Paths
from bigotok.report.axes import COLOURS, DASHES, FILLS, GREY, add_legend, frame_axes, label_points, markers, panel_axes
from bigotok.report.titles import benchmark_title, model_title, strategy_title

MAX_POOLS = 4  # of one model in a panel
_MAX_LABELS = 24  # in a panel; with more points, only the ends of its lines are labelled
_FRONTIER: dict[str, Any] = {"color": "#D5D5D5", "linewidth": 4}
_LONE_CELL: dict[str, Any] = {"color": GREY, "marker": "x", "linestyle": ""}
_BEST_CELL: dict[str, Any] = {"color": GREY, "marker": "*", "linestyle": ""}
_VARIES = {"p": "by p", "think": "by budget", "effort": "by effort"}


class _Line(NamedTuple):
    """One line of a figure: a sweep, or the curve of a pool of chains."""

    model: str
    title: str
    points: pd.DataFrame  # with cost, accuracy, low, high, and as `label` the value that varies along the line


def sweeps_figure(summary: Summary, rule_name: str) -> Figure:
    """Draw a panel for each benchmark, with a line for each sweep over the frontier of all cells."""
    rule = RULES[rule_name]
    costs = [rule.of_summary(cell) * rule.scale for cell in rows_of(summary.cells)]
    models = list(map(model_title, rows_of(summary.cells)))
    cells = summary.cells.assign(cost=costs, model=models).query("cost > 0")
    if cells.empty:
        raise LeftOutError(f"no cell's cost in {rule.unit} is known")
    cells = _with_bounds(cells)
    lines = {benchmark: list(_sweeps(panel)) for benchmark, panel in cells.groupby("benchmark", sort=False)}
    every_line = [line for panel_lines in lines.values() for line in panel_lines]
    if not every_line:
        raise LeftOutError("no strategy was swept over p, a budget of thinking or another size")

    styles = _Styles(every_line, models=list(cells.model.unique()))
    legend = styles.legend_entries()
    cost_label = f"{rule.unit} per item" if rule.compares_models else f"Tokens per item ({summary.method['unit']})"
    figure, all_axes = panel_axes(len(lines))
    for axes, (benchmark, panel_lines) in zip(all_axes, lines.items(), strict=True):
        panel = cells[cells.benchmark == benchmark]
        # Tokens of different models are no common cost, so each model then has a frontier of its own.
        for _, rivals in panel.groupby("benchmark" if rule.compares_models else "model"):
            _draw_frontier(axes, rivals)
        for line in panel_lines:
            _draw_line(axes, line.points, styles.of(line))
        lone_cells = panel.drop([index for line in panel_lines for index in line.points.index])
        each_models_best = panel.sort_values(["accuracy", "cost"], ascending=[False, True]).drop_duplicates("model")
        best_cells = lone_cells[lone_cells.index.isin(each_models_best.index)]
        _draw_lone_cells(axes, lone_cells.drop(best_cells.index), styles, _LONE_CELL)
        _draw_lone_cells(axes, best_cells, styles, _BEST_CELL)
        if len(best_cells) < len(lone_cells):
            legend["Other cells"] = _LONE_CELL
        for cell in rows_of(best_cells):
            of_model = f" of {cell.model}" if cells.model.nunique() > 1 else ""
            on_benchmark = f" on {benchmark_title(cell.benchmark)}" if len(lines) > 1 else ""
            legend[f"Best{of_model}{on_benchmark}: {strategy_title(cell)}"] = _BEST_CELL | styles.of_model(cell.model)
        frame_axes(axes, benchmark_title(str(benchmark)), cost_label, summary.terms.heading)
        _label_lines(axes, panel_lines, styles)
    legend["Frontier"] = _FRONTIER
    add_legend(figure, legend)
    return figure


def curves_figure(summary: Summary, paths: Paths | None) -> Figure:
    """Draw the vote of p and pass@p against tokens, for the largest pools of chains."""
    curves, undrawn = _curves(summary, paths) if paths else ({}, [])
    if not curves:
        raise LeftOutError("it needs a run with a vote, or imported `ballots`")
    every_line = [line for lines in curves.values() for line in lines]
    styles = _Styles(every_line, dashes=("-",))
    figure, all_axes = panel_axes(len(curves))
    for axes, (benchmark, lines) in zip(all_axes, curves.items(), strict=True):
        for line in lines:
            for score, dashes in (("accuracy", "-"), ("pass_at_p", ":")):
                columns = {score: "accuracy", f"{score}_low": "low", f"{score}_high": "high", "cost": "cost"}
                points = line.points[list(columns)].rename(columns=columns)
                _draw_line(axes, points, styles.of(line) | {"linestyle": dashes, "markevery": [0, -1]})
        label = f"Tokens per item ({summary.method['unit']})"
        frame_axes(axes, benchmark_title(benchmark), label, summary.terms.heading)
        _label_lines(axes, [line._replace(points=line.points.iloc[[0, -1]]) for line in lines], styles)
    kinds = {"Vote of p": {"color": GREY, "linestyle": "-"}, "pass@p": {"color": GREY, "linestyle": ":"}}
    add_legend(figure, styles.legend_entries() | kinds)
    if undrawn:
        figure.suptitle(f"Not drawn: {len(undrawn)} more pools, which are in tables/pool", size="small")
    return figure


def _curves(summary: Summary, paths: Paths) -> tuple[dict[str, list[_Line]], list[SummaryRow]]:
    """Return the curves of each model's largest pools, by benchmark, and the votes for which there is no room."""
    curves: dict[str, list[_Line]] = {}
    undrawn = []
    for _, cells in summary.cells.dropna(subset="tokens_total").groupby(PAIR, sort=False):
        votes = sorted(largest_votes(rows_of(cells)), key=lambda cell: (cell.p, cell.tokens_total))
        undrawn += votes[:-MAX_POOLS]
        for cell in votes[-MAX_POOLS:]:
            pool = Pool.of(read_rows(paths, cell)) if paths.cell(cell.id).exists() else None
            if pool:
                curve = pool_curve(pool, ["total"])
                points = curve.assign(cost=curve.cost_total, label=curve.p.astype(str))
                line = _Line(model_title(cell), strategy_title(cell, without="p"), points)
                curves.setdefault(cell.benchmark, []).append(line)
    return curves, undrawn


def _with_bounds(cells: pd.DataFrame) -> pd.DataFrame:
    """Add `low` and `high` to the cells: Wilson's 95% interval, or a normal one if no items are counted."""
    clusters = np.fmin(cells.n_items.to_numpy(float, na_value=np.nan), cells.clusters.to_numpy(float))
    low, high = wilson_bounds(cells.accuracy.to_numpy(float), clusters)
    half_width = Z * cells.stderr.fillna(0)
    return cells.assign(
        low=np.where(np.isnan(low), cells.accuracy - half_width, low),
        high=np.where(np.isnan(high), cells.accuracy + half_width, high),
    )


def _sweeps(cells: pd.DataFrame) -> Iterator[_Line]:
    """Yield the sweeps among one benchmark's cells: those that differ in one setting alone.

    A cell is on one line at most, and sweeps over p take theirs first.
    """
    for _, unused in cells.groupby([*PAIR, "base"], sort=False):
        sizes = dict.fromkeys(name for point in unused.point for name in point if name != "k")  # k has Figure 3
        for variable in dict.fromkeys(["p", "think", "effort", *sizes]):
            settings = unused.settings.fillna("")  # such as "p=5 think=256"
            has_variable = settings.str.contains(rf"\b{variable}=")
            other_settings = settings.str.replace(rf"\b{variable}=\S+ ?", "", regex=True)
            for _, sweep in unused[has_variable].groupby(other_settings[has_variable], sort=False):
                if len(sweep) > 1:
                    values = settings[sweep.index].str.extract(rf"\b{variable}=(\S+)", expand=False)
                    points = sweep.assign(label=values.replace(str(THINK_ON), "on")).sort_values("cost")
                    yield _Line(sweep.model.iloc[0], _sweep_title(sweep, variable), points)
                    unused = unused.drop(sweep.index)


def _sweep_title(sweep: pd.DataFrame, variable: str) -> str:
    what_varies = _VARIES.get(variable, f"by {variable}")
    return f"{strategy_title(rows_of(sweep)[0], without=variable)}, {what_varies}"


class _Styles:
    """A marker and a dash for each title, and a colour and a fill for each model. All can be told apart in grey."""

    def __init__(self, lines: Sequence[_Line], dashes: Sequence[str] = DASHES, models: Sequence[str] = ()) -> None:
        self._models = models or list(dict.fromkeys(line.model for line in lines))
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

    def legend_entries(self) -> dict[str, dict[str, Any]]:
        entries: dict[str, dict[str, Any]] = dict(self._by_title)
        if len(self._models) > 1:
            entries |= {model: paint | {"marker": "o"} for model, paint in self._by_model.items()}
        return entries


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


def _label_lines(axes: Axes, lines: Sequence[_Line], styles: _Styles) -> None:
    """Write beside each point its p, or whatever else varies along its line."""
    is_crowded = sum(len(line.points) for line in lines) > _MAX_LABELS
    labels: list[tuple[float, float, str, str]] = []
    for line in lines:
        points = line.points.iloc[[0, -1]] if is_crowded else line.points
        colours = [styles.of(line)["color"]] * len(points)
        labels += zip(points.cost, points.accuracy, points.label, colours, strict=True)
    label_points(axes, labels)


def _draw_lone_cells(axes: Axes, cells: pd.DataFrame, styles: _Styles, look: dict[str, Any]) -> None:
    """Mark the cells that are part of no sweep."""
    for model, model_cells in cells.groupby("model", sort=False):
        style = look | styles.of_model(str(model))
        axes.plot(model_cells.cost, model_cells.accuracy, markersize=6 if look is _BEST_CELL else 3.5, **style)


def _draw_frontier(axes: Axes, cells: pd.DataFrame) -> None:
    on_frontier = np.array(statuses(cells.cost.to_numpy(), cells.accuracy.to_numpy())) == ON_FRONTIER
    frontier = cells[on_frontier].sort_values("cost")
    axes.plot(frontier.cost, frontier.accuracy, solid_capstyle="round", zorder=1, **_FRONTIER)
