"""The tables on which a choice rests: their names, their captions and how they are computed."""

import base64
import gzip
import json
from collections.abc import Callable, Iterable

import pandas as pd

from bigotok.analysis.summary import PAIR, Summary
from bigotok.decision import choice, frontier, intervals
from bigotok.decision.comparison import Comparison, make_comparisons
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.race.verdict import finished_races
from bigotok.report.closing import write_closing
from bigotok.report.formats import write_table
from bigotok.report.items import browsable_items
from bigotok.report.panel import panel
from bigotok.report.table import Table

MAX_TEXT_BYTES = 6_000_000  # of compressed model text in the page, which keeps it under 15 MB
_CHARGED = "Costs are per item, with no filter; under the rule `money` they are US$."
_UNPAIRED = "Unpaired rows have no results for the same items to go on, and take costs as exact."
_NEEDS_POOL = "it needs a run with self-consistency (cot_sc, or any prompt with `p`), or imported `ballots`"
_Compute = Callable[[Comparison], pd.DataFrame]


def _under_each_rule(compute: Callable[..., pd.DataFrame]) -> _Compute:
    return lambda comparison: pd.concat(
        [compute(comparison.evidence, rule) for rule in comparison.evidence.distinct_rules]
    )


# The title, the note, why it could be empty, and one comparison's rows.
_TABLES: dict[str, tuple[str, str, str, _Compute]] = {
    "intervals": (
        "Accuracy and average Token Cost, with intervals",
        f"95% intervals: Wilson's for accuracy, Fieller's for average TC. Chance is what guessing scores. {_CHARGED}",
        "no cell has a token count",
        lambda comparison: intervals.strategy_intervals(comparison.evidence),
    ),
    "comparisons": (
        "Every pair, with intervals and tests",
        "From the cheaper strategy to the more expensive. Intervals are 95%, each on its own and stratified by "
        "subtask; that of marginal TC is Fieller's. Holm's correction is over the pairs of a model and benchmark. "
        "More items: to take p below 0.05 four times in five, if the observed gain is the true one. "
        f"{_CHARGED}",
        "it needs two strategies on one model and benchmark",
        lambda comparison: intervals.pairwise_tests(comparison.evidence),
    ),
    "frontier": (
        "The frontier, under each cost rule",
        "Dominated: another strategy is no more expensive and no less accurate. Extended-dominated: a mix of two "
        "others beats it. Marginal TC is from the previous strategy on the frontier, with its 95% interval. "
        f"{_CHARGED}",
        "no cell has a token count",
        _under_each_rule(frontier.frontier),
    ),
    "cost_rules": (
        "What the cost rule changes",
        "The ranking is by cost per point of accuracy, cheapest first. Changes are from the first rule.",
        "no cell has a token count",
        lambda comparison: frontier.rankings(comparison.evidence),
    ),
    "acceptability": (
        "The probability that each strategy is the best value",
        "Worth is the most that one would pay, for each item, for a point of accuracy. Strategies that are never best "
        "are not listed.",
        "no strategy is known to be measurably above chance",
        _under_each_rule(choice.acceptability),
    ),
    "pool": (
        "The vote of p chains, and pass@p",
        "At p = 1 both are the mean of single samples. Votes are over random subsets of the pool's chains, so with "
        "ties even the last p can differ from the cell that was run. Pass@p is the chance that any of p chains is "
        f"right. Intervals are 95%. Marginal TC is the vote's, from one chain fewer. {_CHARGED}",
        _NEEDS_POOL,
        Comparison.pool_curves,
    ),
    "equal_cost": (
        "Each strategy against self-consistency at equal cost",
        f"Extra points are the strategy's over a vote of p chains that cost as much, with a 95% interval. {_CHARGED}",
        f"{_NEEDS_POOL} and another strategy",
        Comparison.equal_costs,
    ),
    "confidence": (
        "The weighted vote against the plain vote of the same chains",
        "Both votes cost the same. Gained and lost are the items on which weighting made the vote better and worse. "
        "The interval is 95%, and paired. Of several repeats, the first counts.",
        "it needs a run with confidence_sc",
        Comparison.weighted_votes,
    ),
    "subtasks": (
        "Results by subtask",
        "Tokens are means per item, with no filter.",
        "it needs a run on a benchmark with subtasks",
        Comparison.subtasks,
    ),
    "fields": (
        "Accuracy of each JSON field",
        "A field counts on the items whose gold has it. The intervals are 95%. Of several repeats, the first counts.",
        "it needs a run on a benchmark with the `json` scorer",
        Comparison.fields,
    ),
}
_SAY_METHOD = ("intervals", "comparisons", "frontier", "acceptability")


def write_decision(paths: Paths, summary: Summary, *, has_cells: bool) -> list[Table]:
    """Write the closing text, the decision's tables and the page's panels. `has_cells`: there are per-item results."""
    comparisons = list(make_comparisons(summary, paths if has_cells else None))
    evidence = [comparison.evidence for comparison in comparisons]
    write_closing(paths, summary, evidence, finished_races(paths, evidence))
    rows, panels, room = [], [], MAX_TEXT_BYTES // summary.cells.groupby(PAIR).ngroups
    for comparison in comparisons:
        rows.append(comparison_rows(comparison))
        shown = panel(comparison, rows[-1])
        panels.append(
            {"verdict": shown["verdict"], "panel": _packed(shown), "items": _packed(browsable_items(comparison, room))}
        )
    write_atomically(paths.panels, json.dumps(panels))
    return [write_table(paths, table, summary) for table in decision_tables(rows, summary.caption)]


def _packed(value: object) -> str:
    """The value as compressed JSON in base 64. Model text reaches the page only so, and so cannot be markup."""
    return base64.b64encode(gzip.compress(json.dumps(value, allow_nan=False).encode(), 6, mtime=0)).decode()


def comparison_rows(comparison: Comparison) -> dict[str, pd.DataFrame]:
    """One comparison's part of each table."""
    parts = {}
    for name, (*_, compute) in _TABLES.items():
        if not (frame := compute(comparison)).empty:
            frame.insert(0, "model", comparison.evidence.model)
            frame.insert(1, "benchmark", comparison.evidence.benchmark)
            parts[name] = frame.assign(method=comparison.evidence.method) if name in _SAY_METHOD else frame
    return parts


def decision_tables(rows: list[dict[str, pd.DataFrame]], caption: str) -> Iterable[Table]:
    for name, (title, note, why_empty, _) in _TABLES.items():
        if not (parts := [part[name] for part in rows if name in part]):
            yield Table(name, title, note, pd.DataFrame(), why_empty)
            continue
        frame = pd.concat(parts, ignore_index=True)
        unpaired = name in _SAY_METHOD and (frame.method == "unpaired").any()
        yield Table(name, title, " ".join([note, *[_UNPAIRED] * bool(unpaired), caption]), frame)
