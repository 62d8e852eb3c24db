"""A verdict: the one source of its words for the terminal, `--json`, the page and Python."""

import html
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from tabulate import tabulate

from bigotok.decision.evidence import Evidence

MIN_ITEMS = 20  # below which nothing is decided


def percent(share: float) -> str:
    """A probability in words, rounded down, and never as a certainty."""
    if share > 0.99:
        return "over 99%"
    if share < 0.01:
        return "under 1%"
    return f"{math.floor(100 * share + 1e-9)}%"


class Listing(NamedTuple):
    """A small table below a verdict, such as its rivals. Each row begins with a name."""

    headings: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, rows: Sequence[dict[str, str]]) -> Self:
        """The table of these rows, which map headings to text. A column that is empty is left out."""
        headings = list(dict.fromkeys(heading for row in rows for heading in row))
        headings = [heading for heading in headings if any(row.get(heading) for row in rows)]
        return cls(headings, [[row.get(heading, "") for heading in headings] for row in rows])


class _Fields(NamedTuple):
    model: str
    benchmark: str
    rule: str
    strategy: str | None  # the pick or the best guess, if any strategy meets the goal
    confidence: float | None  # the probability that it is the best; None when that cannot be estimated
    decided: bool
    headline: str
    reasons: list[str]
    remaining: tuple[str, ...] = ()  # the strategies that may be the best
    more_items: int | None = None  # that would about settle an undecided verdict


class Recommendation(_Fields):
    """A verdict. As a tuple it has the fields that `--json` prints; its listings are for readers."""

    listings: Sequence[Listing] = ()

    def revised(self, **fields: Any) -> Self:
        """A copy with other values in these fields. Unlike `_replace`, it keeps what is no field."""
        verdict = self._replace(**fields)
        vars(verdict).update(vars(self))
        return verdict

    def finish(self, evidence: Evidence, *listings: Listing) -> Self:
        """The verdict with these listings, in the evidence's word for a score."""
        verdict = self.revised(
            headline=evidence.worded(self.headline), reasons=list(map(evidence.worded, self.reasons))
        )
        verdict.listings = [
            Listing(list(map(evidence.worded, headings)), [[name, *map(evidence.worded, rest)] for name, *rest in rows])
            for headings, rows in listings
            if rows
        ]
        return verdict

    @property
    def subject(self) -> str:
        return f"{self.model} on {self.benchmark}"

    @property
    def line(self) -> str:
        return f"{self.subject}: {self.headline}"

    def __str__(self) -> str:
        lines = [self.line, *self.reasons]
        for headings, rows in self.listings:
            lines += ["", *tabulate(rows, headings, disable_numparse=True).splitlines()]
        return "\n".join([lines[0], *(f"  {line}".rstrip() for line in lines[1:])])

    def _repr_html_(self) -> str:
        reasons = "".join(f"<li>{html.escape(reason)}</li>" for reason in self.reasons)
        tables = "".join(tabulate(rows, headings, "html", disable_numparse=True) for headings, rows in self.listings)
        return f"<p><b>{html.escape(self.line)}</b></p><ul>{reasons}</ul>{tables}"
