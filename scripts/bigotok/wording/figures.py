"""The small pieces of a verdict's sentences: a probability, a cell's standing, and a table."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

from bigotok.analysis.cost_rules import RULES
from bigotok.decision.verdict import Standing, Verdict

MAY_BE_GUESSING = "not shown to beat guessing"
MAX_NAMED = 6  # cells in one sentence or table


class Listing(NamedTuple):
    """A small table below a verdict, such as its rivals. Each row begins with a name."""

    headings: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, rows: Sequence[dict[str, str]]) -> Self:
        """Make the table of these rows, which map headings to text. A column that is empty is left out."""
        all_headings = dict.fromkeys(heading for row in rows for heading in row)
        headings = [heading for heading in all_headings if any(row.get(heading) for row in rows)]
        return cls(headings, [[row.get(heading, "") for heading in headings] for row in rows])


def percent(share: float) -> str:
    """Write a probability as a percentage, rounded down, and never as a certainty."""
    if share > 0.99:
        return "over 99%"
    if share < 0.01:
        return "under 1%"
    return f"{math.floor(100 * share + 1e-9)}%"


def standing(verdict: Verdict, cell: Standing, name: str | None = None) -> str:
    """Write a cell's name, accuracy and cost, as in "fewshot_cot: 87.6% right for 759 tokens an item"."""
    text = f"{name or cell.name}: {cell.accuracy:.1f}% {verdict.score_kind.terms.right}"
    return text if math.isnan(cell.cost) else f"{text} for {RULES[verdict.goal.rule].each(cell.cost)}"


def columns(verdict: Verdict, cell: Standing, *, with_interval: bool = False) -> dict[str, str]:
    """Return a cell's accuracy and cost for a listing, by heading."""
    rule = RULES[verdict.goal.rule]
    interval = f" ({cell.low:.1f} to {cell.high:.1f})" if with_interval and not math.isnan(cell.low) else ""
    return {
        verdict.score_kind.terms.heading: f"{cell.accuracy:.1f}{interval}",
        rule.heading: "" if math.isnan(cell.cost) else rule.number(cell.cost),
    }


def listed(names: Sequence[str]) -> str:
    text = ", ".join(names[:MAX_NAMED])
    return f"{text} and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else text
