"""A verdict: the one source of its words for the terminal, `--json`, the page and Python."""

import html
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from tabulate import tabulate

from bigotok.decision.evidence import Evidence

MIN_ITEMS = 20  # below which nothing is decided


def percent(share: float) -> str:
    """Write a probability as a percentage, rounded down, and never as a certainty."""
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
        """Make the table of these rows, which map headings to text. A column that is empty is left out."""
        all_headings = dict.fromkeys(heading for row in rows for heading in row)
        headings = [heading for heading in all_headings if any(row.get(heading) for row in rows)]
        return cls(headings, [[row.get(heading, "") for heading in headings] for row in rows])

    def worded(self, evidence: Evidence) -> "Listing":
        """Return the table in the evidence's word for a score. The names that begin the rows stay as they are."""
        headings = [evidence.worded(heading) for heading in self.headings]
        rows = [[name, *map(evidence.worded, texts)] for name, *texts in self.rows]
        return Listing(headings, rows)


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
        """Return a copy with other values in these fields. Unlike `_replace`, it keeps `listings` and the like."""
        verdict = self._replace(**fields)
        vars(verdict).update(vars(self))
        return verdict

    def finish(self, evidence: Evidence, *listings: Listing) -> Self:
        """Return the verdict with these listings. If there were no golds, it speaks of agreement and not accuracy."""
        headline = evidence.worded(self.headline)
        reasons = [evidence.worded(reason) for reason in self.reasons]
        verdict = self.revised(headline=headline, reasons=reasons)
        verdict.listings = [listing.worded(evidence) for listing in listings if listing.rows]
        return verdict

    @property
    def subject(self) -> str:
        return f"{self.model} on {self.benchmark}"

    @property
    def line(self) -> str:
        return f"{self.subject}: {self.headline}"

    def __str__(self) -> str:
        details = list(self.reasons)
        for headings, rows in self.listings:
            details += ["", *tabulate(rows, headings, disable_numparse=True).splitlines()]
        indented = [f"  {line}".rstrip() for line in details]
        return "\n".join([self.line, *indented])

    def _repr_html_(self) -> str:
        reasons = "".join(f"<li>{html.escape(reason)}</li>" for reason in self.reasons)
        tables = "".join(tabulate(rows, headings, "html", disable_numparse=True) for headings, rows in self.listings)
        return f"<p><b>{html.escape(self.line)}</b></p><ul>{reasons}</ul>{tables}"
