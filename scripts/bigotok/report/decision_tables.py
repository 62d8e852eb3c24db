"""The tables on which a choice rests: their names, their captions and how they are computed."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from bigotok.analysis.items import ItemTable
from bigotok.analysis.summary import ALL_MODELS, Summary, rows_of
from bigotok.decision import choice, frontier, intervals, pool
from bigotok.decision.comparison import Comparison, read_comparisons, widest_comparisons
from bigotok.decision.goal import GoalError
from bigotok.decision.recommend import verdicts_for_study
from bigotok.decision.study_goal import recorded_goal
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.race.verdict import finished_races
from bigotok.report.breakdowns import fields, subtasks
from bigotok.report.closing import write_closing
from bigotok.report.formats import write_table
from bigotok.report.items import packed_items
from bigotok.report.panel import panel
from bigotok.report.parts import ReportTable, packed

MAX_ITEM_BYTES = 7_000_000  # of packed items in the page, which keeps it under 15 MB
_CHARGED = "Costs are per item, with no filter; under the rule `money` they are US$."
_UNPAIRED = "Unpaired rows have no results for the same items to go on, and take costs as exact."
_NO_COUNTS = "no cell has a token count"
_NEEDS_POOL = "it needs a run with self-consistency (cot_sc, or any prompt with `p`), or imported `ballots`"
_Compute = Callable[[Comparison], pd.DataFrame]


class _Definition(NamedTuple):
    title: str
    note: str
    why_empty: str  # the reason that is given if no comparison has any rows
    compute: _Compute | None = None  # gives one comparison's rows; None if they need the cells' files too


def _under_each_rule(compute: Callable[..., pd.DataFrame]) -> _Compute:
    """Turn a function of a comparison and one cost rule into one that stacks its rows for all rules."""

    def compute_for_all_rules(comparison: Comparison) -> pd.DataFrame:
        return pd.concat([compute(comparison, rule) for rule in comparison.distinct_rules])

    return compute_for_all_rules


def _own_items(comparison: Comparison) -> ItemTable:
    """Return one model's item table. The tables that are made of items have no rows across models."""
    return [] if comparison.model == ALL_MODELS else comparison.table


@lru_cache(maxsize=1)  # for the two tables that are made of them
def _pools(comparison: Comparison) -> list[pool.Pool]:
    return list(pool.pools_in(_own_items(comparison)))


def _pool_curves(comparison: Comparison) -> pd.DataFrame:
    return _stacked([pool.pool_curve(each, comparison.distinct_rules) for each in _pools(comparison)])


def _equal_costs(comparison: Comparison) -> pd.DataFrame:
    return _stacked(
        [pool.at_equal_cost(each, comparison.table, comparison.distinct_rules) for each in _pools(comparison)]
    )


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    frames = [frame for frame in frames if not frame.empty]
    return pd.concat(frames) if frames else pd.DataFrame()


_TABLES = {
    "intervals": _Definition(
        "{Accuracy} and average Token Cost, with intervals",
        f"95% intervals: Wilson's for {{accuracy}}, Fieller's for average TC. Chance is what guessing scores. "
        f"{_CHARGED}",
        _NO_COUNTS,
        intervals.strategy_intervals,
    ),
    "comparisons": _Definition(
        "Every pair, with intervals and tests",
        "From the cheaper strategy to the more expensive. Intervals are 95%, each on its own and stratified by "
        "subtask; that of marginal TC is Fieller's. Holm's correction is over the pairs of a model and benchmark. "
        "More items: to take p below 0.05 four times in five, if the observed gain is the true one. "
        f"{_CHARGED}",
        "it needs two strategies on one model and benchmark",
        intervals.pairwise_tests,
    ),
    "frontier": _Definition(
        "The frontier, under each cost rule",
        "Dominated: another strategy is no more expensive and does no worse. Extended-dominated: a mix of two "
        "others beats it. Marginal TC is from the previous strategy on the frontier, with its 95% interval. "
        f"{_CHARGED}",
        _NO_COUNTS,
        _under_each_rule(frontier.frontier),
    ),
    "cost_rules": _Definition(
        "What the cost rule changes",
        "The ranking is by cost per point of {accuracy}, cheapest first. Changes are from the first rule.",
        _NO_COUNTS,
        frontier.rankings,
    ),
    "acceptability": _Definition(
        "The probability that each strategy is the best value",
        "Worth is the most that one would pay, for each item, for a point of {accuracy}. Strategies that are never "
        "best are not listed.",
        "no strategy is measurably above chance, or a caution blocks the verdict",
        _under_each_rule(choice.acceptability),
    ),
    "pool": _Definition(
        "The vote of p chains, and pass@p",
        "At p = 1 both are the mean of single samples. Votes are over random subsets of the pool's chains, so with "
        "ties even the last p can differ from the cell that was run. Pass@p is the chance that any of p chains is "
        f"right. Intervals are 95%. Marginal TC is the vote's, from one chain fewer. {_CHARGED}",
        _NEEDS_POOL,
        _pool_curves,
    ),
    "equal_cost": _Definition(
        "Each strategy against self-consistency at equal cost",
        f"Extra points are the strategy's over a vote of p chains that cost as much, with a 95% interval. {_CHARGED}",
        f"{_NEEDS_POOL} and another strategy",
        _equal_costs,
    ),
    "confidence": _Definition(
        "The weighted vote against the plain vote of the same chains",
        "Both votes cost the same. Gained and lost are the items on which weighting made the vote better and worse. "
        "The interval is 95%, and paired.",
        "it needs a run with confidence_sc",
        lambda comparison: pool.against_the_plain_vote(_own_items(comparison)),
    ),
    "subtasks": _Definition(
        "Results by subtask",
        "Tokens are means per item, with no filter.",
        "it needs a run on a benchmark with subtasks",
        lambda comparison: subtasks(_own_items(comparison)),
    ),
    "fields": _Definition(
        "{Accuracy} of each JSON field",
        "A field counts on the items whose gold has it. The intervals are 95%. Of several repeats, the first counts.",
        "it needs a run on a benchmark with the `json` scorer",
    ),
}
_WITH_METHOD_COLUMN = ("intervals", "comparisons", "frontier", "acceptability")  # "paired" or "unpaired"


def write_decision(paths: Paths, summary: Summary, *, has_cells: bool) -> list[ReportTable]:
    """Write the closing text, the page's data and the decision's tables, and return the tables.

    `has_cells` says that the folder has per-item results, and not only a summary.
    """
    all_comparisons = read_comparisons(rows_of(summary.frame), paths if has_cells else None)
    races = finished_races(paths, all_comparisons)
    write_closing(paths, summary, all_comparisons, races)

    comparisons = [comparison for comparison in all_comparisons if comparison.rules]
    parts = [_parts_of(comparison, paths) for comparison in comparisons]
    widest = widest_comparisons(comparisons)
    answers = {}
    with suppress(GoalError):  # the closing text says why
        verdicts = verdicts_for_study(recorded_goal(paths), all_comparisons)
        answers = {(verdict.model, verdict.benchmark): verdict for verdict in verdicts}
    panels = []
    for comparison, tables in zip(comparisons, parts, strict=True):
        answer = answers.get((comparison.model, comparison.benchmark))
        if answer and answer.goal.rule not in comparison.rules:
            answer = None
        content = panel(comparison, tables, races, is_widest=comparison in widest, answer=answer)
        panels.append({"title": content["title"], "verdict": content["verdict"], "packed": packed(content)})
    without_panel = [each for each in all_comparisons if not each.rules and each.model != ALL_MODELS]
    cautions = [caution.text for comparison in without_panel for caution in comparison.cautions]
    items = {}
    if has_cells:
        room = MAX_ITEM_BYTES // summary.frame.benchmark.nunique()
        for name, cells in summary.frame.groupby("benchmark"):
            dropped = [cell for race in races for cell in race.dropped_cells if cell.benchmark == name]
            items[name] = packed_items(paths, cells, room, dropped)
    write_atomically(paths.panels, json.dumps({"panels": panels, "items": items, "cautions": cautions}))

    return [write_table(paths, _joined_table(name, parts, summary), summary) for name in _TABLES]


def _parts_of(comparison: Comparison, paths: Paths) -> dict[str, pd.DataFrame]:
    """Return one comparison's rows of each table in which it has any, by the table's name."""
    method = "paired" if comparison.paired else "unpaired"
    parts = {}
    for name, definition in _TABLES.items():
        frame = definition.compute(comparison) if definition.compute else fields(_own_items(comparison), paths)
        if frame.empty:
            continue
        frame.insert(0, "model", comparison.model)
        frame.insert(1, "benchmark", comparison.benchmark)
        parts[name] = frame.assign(method=method) if name in _WITH_METHOD_COLUMN else frame
    return parts


def _joined_table(name: str, parts: list[dict[str, pd.DataFrame]], summary: Summary) -> ReportTable:
    """Join all comparisons' rows of one table."""
    definition = _TABLES[name]
    title = summary.terms.fill(definition.title)
    note = summary.terms.fill(definition.note)
    frames = [of_comparison[name] for of_comparison in parts if name in of_comparison]
    if not frames:
        return ReportTable(name, title, note, pd.DataFrame(), definition.why_empty if parts else _NO_COUNTS)
    frame = pd.concat(frames, ignore_index=True)
    notes = [note]
    if name in _WITH_METHOD_COLUMN and (frame.method == "unpaired").any():
        notes.append(_UNPAIRED)
    return ReportTable(name, title, " ".join([*notes, summary.caption]), frame)
