"""A verdict with its words, as the terminal, `--json`, the page and Python all show it."""

import html
import math
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd
from tabulate import tabulate

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.frames import require_columns, rows_of_frame, tidy_items
from bigotok.decision.premises import Caution
from bigotok.decision.verdict import Raced, Standing, Verdict
from bigotok.wording import best, money, replacement
from bigotok.wording.figures import Listing, columns, standing


@dataclass
class Recommendation:
    """A verdict in words. `--json` prints its fields as far as `cautions`."""

    model: str
    benchmark: str
    rule: str
    strategy: str | None  # the pick, the best guess or the baseline that is kept
    confidence: float | None  # the probability that it is the answer; None if that cannot be told
    decided: bool
    headline: str
    reasons: list[str]
    remaining: tuple[str, ...]  # the cells that may be the answer
    more_items: int | None  # that would about settle an undecided verdict
    cautions: list[Caution]
    listings: list[Listing]
    verdict: Verdict = field(repr=False, compare=False)

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        """Put the verdict into words. If a caution blocks it, the headline says why and what to do."""
        words = replacement if verdict.goal.as_good_as else best
        sentences = [] if verdict.outcome == "void" else [words.headline(verdict), *words.reasons(verdict)]
        if sentences:
            sentences += money.reasons(verdict)
        if verdict.is_blocked:
            sentences.insert(0, f"Nothing is decided. {verdict.cautions[0].text}")
        listings = [words.listing(verdict)]
        if verdict.raced:
            sentences.insert(1, _saving_of_race(verdict, verdict.raced))
            listings.append(_drops(verdict, verdict.raced))
        is_open = not (verdict.decided or verdict.is_blocked)
        return cls(
            model=verdict.model,
            benchmark=verdict.benchmark,
            rule=verdict.goal.rule,
            strategy=verdict.pick.name if verdict.pick else None,
            confidence=None if verdict.is_blocked else verdict.confidence,
            decided=verdict.decided,
            headline=sentences[0],
            reasons=sentences[1:],
            remaining=tuple(words.remaining(verdict)),
            more_items=verdict.remedy.items if verdict.remedy and is_open else None,
            cautions=list(verdict.cautions),
            listings=[listing for listing in listings if listing.rows],
            verdict=verdict,
        )

    @property
    def subject(self) -> str:
        return f"{self.model} on {self.benchmark}"

    @property
    def line(self) -> str:
        return f"{self.subject}: {self.headline}"

    @property
    def further_cautions(self) -> list[str]:
        """The text of each caution that the headline does not give."""
        return [caution.text for caution in self.cautions[self.verdict.is_blocked :]]

    @property
    def saving(self) -> float:
        """The share of the baseline's cost that the pick saves."""
        return self.verdict.pick.saving if self.verdict.pick and self.decided and self.verdict.baseline else 0.0

    def as_json(self) -> dict[str, Any]:
        """Return the line of `--json`, which has more fields against a baseline and after a race (docs/deciding.md)."""
        fields = {name: value for name, value in vars(self).items() if name not in ("listings", "verdict")}
        fields["cautions"] = [caution._asdict() for caution in self.cautions]
        if self.verdict.goal.as_good_as:
            fields |= _fields_against_baseline(self.verdict)
        if self.verdict.cached:
            fields["cached"] = self.verdict.cached
        if self.verdict.hosting:
            fields["hosting"] = [hosting._asdict() for hosting in self.verdict.hosting]
        if self.verdict.raced:
            fields |= _fields_of_race(self.verdict, self.verdict.raced)
        return {name: None if _is_no_number(value) else value for name, value in fields.items()}

    def replay(self, items: pd.DataFrame) -> pd.DataFrame:
        """Try the pick against a baseline on other rows of the same cells, such as held-out ones.

        Returns its `item_id`, `correct` and `cost_usd` for each item.
        """
        cascade = self.verdict.pick.cascade if self.verdict.pick else None
        require_columns(items, ["answer"] if cascade else [])
        frame = tidy_items(items)
        if "benchmark" in items:
            frame = frame[frame.benchmark == self.benchmark]
        cells = {f"{rows.cell.model}/{rows.cell.strategy}": rows for rows in rows_of_frame(frame)}
        needed = [cascade.baseline, *cascade.first] if cascade else [str(self.strategy)]
        if missing := [name for name in needed if name not in cells]:
            raise ValueError(f"`items` has no rows of {' or '.join(missing)} on {self.benchmark}")
        if unanswered := [name for name in needed[1:] if not cells[name].ballots]:
            raise ValueError(f"`items` has no answers of {unanswered[0]}, which the cascade compares")
        rows = cascade.replay(cells, ["money"])[0] if cascade else cells[needed[0]]
        given_ids = frame.drop_duplicates("item_id").set_index("item_id").given_id[rows.ids].to_numpy()
        return pd.DataFrame({"item_id": given_ids, "correct": rows.score.value, "cost_usd": rows.costs["money"].value})

    def __str__(self) -> str:
        return self.text()

    def text(self, *, with_cautions: bool = True, with_listings: bool = True) -> str:
        details = [*self.reasons, *self.further_cautions] if with_cautions else list(self.reasons)
        for headings, rows in self.listings if with_listings else ():
            details += ["", *tabulate(rows, headings, disable_numparse=True).splitlines()]
        return "\n".join([self.line, *(f"  {line}".rstrip() for line in details)])

    def _repr_html_(self) -> str:
        reasons = "".join(f"<li>{html.escape(text)}</li>" for text in (*self.reasons, *self.further_cautions))
        tables = "".join(tabulate(rows, headings, "html", disable_numparse=True) for headings, rows in self.listings)
        return f"<p><b>{html.escape(self.line)}</b></p><ul>{reasons}</ul>{tables}"


def _is_no_number(value: object) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def _fields_against_baseline(verdict: Verdict) -> dict[str, Any]:
    """Return the pick's figures. Unless the verdict is decided, they are the baseline's own."""
    baseline = verdict.baseline or Standing(str(verdict.goal.as_good_as), math.nan, math.nan)
    chosen = verdict.pick if verdict.pick and verdict.decided else baseline
    per_month = verdict.goal.per_month
    return {
        "baseline": baseline.name,
        "margin": verdict.goal.margin,
        "accuracy": chosen.accuracy,
        "difference": chosen.difference,
        "lowest_difference": 0 - chosen.smallest_margin,
        "cost": chosen.cost,
        "baseline_cost": chosen.baseline_cost,
        "saving": chosen.saving,
        "saving_per_month": per_month and per_month * (chosen.baseline_cost - chosen.cost),
        "escalation": chosen.escalation,
        "latency_p95": chosen.latency_p95,
        "most_promising": verdict.rivals[0].name if verdict.rivals else None,
        "considered": verdict.considered,
        "more_reviews": verdict.reviews_wanted.reviews if verdict.reviews_wanted else None,
    }


def _fields_of_race(verdict: Verdict, raced: Raced) -> dict[str, Any]:
    dropped = []
    for cell, items, reason, rival in raced.drops:
        figures = {"strategy": cell.name, "items": items, "accuracy": cell.accuracy, "cost": cell.cost}
        dropped.append(figures | {"reason": reason, "rival": rival.name if rival else None})
    fields = {
        "dropped": dropped,
        "items": raced.items_seen,
        "tokens_spent": round(raced.spent["total"]),
        "tokens_of_grid": round(raced.of_grid["total"]),
    }
    money = {"usd_spent": raced.spent.get("money"), "usd_of_grid": raced.of_grid.get("money")}
    return fields | money if verdict.goal.as_good_as else fields


def _saving_of_race(verdict: Verdict, raced: Raced) -> str:
    rule = "money" if verdict.goal.rule == "money" and raced.spent.get("money") else "total"
    total = RULES[rule].total
    spent = raced.spent[rule]
    grid = raced.of_grid[rule]
    return (
        f"The race took {total(spent)}, and ended after {raced.items_seen} of the {raced.items} items. The whole grid "
        f"would take about {total(grid)}, which is {grid / (spent or 1):.1f} times as much."
    )


def _drops(verdict: Verdict, raced: Raced) -> Listing:
    rows = []
    for cell, items, reason, rival in raced.drops:
        row = {"Dropped": cell.name, "After items": str(items), "Why": reason} | columns(verdict, cell)
        rows.append(row | {"On the same items": standing(verdict, rival) if rival else ""})
    return Listing.of(rows)
