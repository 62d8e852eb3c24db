"""A claim with its words, as the terminal, `--json`, the tables, the methods and Python all show it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Self

import numpy as np
import pandas as pd

from bigotok.analysis.summary_row import SummaryRow
from bigotok.decision.claim import Claim
from bigotok.decision.pooling import Bounds, Effect
from bigotok.decision.premises import Caution

_NUMBERS = "no one two three four five six seven eight nine ten".split()  # noqa: SIM905
_Namer = Callable[[SummaryRow], str]


@dataclass
class WordedClaim:
    """The pooled figures, with 95% bounds, and their sentences. What is not known is NaN."""

    mine: str
    base: str
    difference: float  # in points, each benchmark weighing the same
    difference_bounds: Bounds
    token_ratio: float
    token_ratio_bounds: Bounds
    token_cost_ratio: float
    token_cost_ratio_bounds: Bounds
    marginal_token_cost: float
    marginal_token_cost_bounds: Bounds
    margin: float | None
    no_worse: bool | None  # it is shown to be within the margin
    disagree: bool
    headline: str
    reasons: list[str]
    cautions: list[Caution]
    claim: Claim = field(repr=False, compare=False)

    @classmethod
    def of(cls, claim: Claim, strategy: _Namer = attrgetter("strategy"), place: _Namer | None = None) -> Self:
        """Put the claim into words. `strategy` names a cell's strategy, and `place` its model and benchmark."""
        words = _Words(claim, strategy, place or (lambda cell: f"{cell.model} on {cell.benchmark}"))
        sentences = [f"Nothing is claimed. {claim.cautions[0].text}"] if claim.is_blocked else list(words.sentences())
        figures = {name: value for name, value in claim.pooled._asdict().items() if name in cls.__annotations__}
        return cls(
            mine=claim.mine[0].strategy,
            base=claim.base[0].strategy,
            **figures,
            margin=claim.margin,
            no_worse=claim.no_worse,
            disagree=claim.disagree,
            headline=sentences[0],
            reasons=sentences[1:],
            cautions=list(claim.cautions),
            claim=claim,
        )

    @property
    def table(self) -> pd.DataFrame:
        """A row for each model and benchmark, then for each benchmark over its models, and last the pooled one."""
        return pd.DataFrame(map(columns_of, rows_shown(self.claim)))

    @property
    def further_cautions(self) -> list[str]:
        return [caution.text for caution in self.cautions if caution.text not in self.headline]

    def as_json(self) -> dict[str, Any]:
        """Return the fields and the table's rows. A number that is unknown or infinite is None."""
        fields = {name: _finite(value) for name, value in vars(self).items() if name != "claim"}
        rows = [{name: _finite(value) for name, value in row.items()} for row in self.table.to_dict("records")]
        return fields | {"cautions": [caution._asdict() for caution in self.cautions], "rows": rows}

    def __str__(self) -> str:
        return "\n".join([self.headline, *self.reasons, *self.further_cautions])


def rows_shown(claim: Claim) -> list[Effect]:
    """Return the claim's effects, without those that only repeat another."""
    has_both = 1 < len(claim.by_benchmark) < len(claim.effects)
    return [*claim.effects, *(claim.by_benchmark if has_both else ()), *[claim.pooled][: len(claim.effects) - 1]]


def columns_of(effect: Effect) -> dict[str, Any]:
    """Return an effect as a row of a table, in which bounds are two columns."""
    row = {}
    for name, value in effect._asdict().items():
        if isinstance(value, tuple):
            row[name.replace("_bounds", "_low")], row[name.replace("_bounds", "_high")] = value
        else:
            row[name] = value
    return row


def counted(count: int, noun: str) -> str:
    return f"{_number(count)} {noun}{'' if count == 1 else 's'}"


def _number(count: int) -> str:
    return _NUMBERS[count] if count < len(_NUMBERS) else f"{count:,}"


def _finite(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


class _Words:
    def __init__(self, claim: Claim, strategy: _Namer, place: _Namer) -> None:
        self._claim = claim
        self._pooled = claim.pooled
        self._mine = strategy(claim.mine[0])
        self._base = strategy(claim.base[0])
        self._place = place
        self._terms = claim.terms

    def sentences(self) -> Iterator[str]:
        yield self._headline()
        yield from self._margin()
        yield from self._token_cost()
        yield from self._disagreements()
        yield self._intervals()

    def _headline(self) -> str:
        pooled = self._pooled
        size = round(abs(pooled.difference), 1)
        direction = self._terms.more_accurate if pooled.difference > 0 else self._terms.less_accurate
        accuracy = f"is {size:.1f} points {direction}" if size else f"is {self._terms.as_accurate}"
        bounds = _interval(pooled.difference_bounds, _points)
        models = counted(len({cell.model for cell in self._claim.mine}), "model")
        scope = f"over {models} and {counted(len(self._claim.by_benchmark), 'benchmark')}"
        if math.isnan(pooled.token_ratio):
            return f"Against {self._base}, {self._mine} {accuracy}{bounds}, {scope}. Their tokens are not all known."
        if pooled.token_ratio < 1:
            tokens = f"{_share(pooled.token_ratio)} of {self._base}'s tokens"
            tokens += _interval(pooled.token_ratio_bounds, _share)
        else:
            tokens = f"{pooled.token_ratio:.2f} times {self._base}'s tokens"
            tokens += _interval(pooled.token_ratio_bounds, "{:.2f}".format)
        return f"{self._mine} takes {tokens}, and {accuracy}{bounds}, {scope}."

    def _margin(self) -> Iterator[str]:
        margin = self._claim.margin
        low, high = self._pooled.difference_bounds
        if margin is None:
            return
        points = f"{margin:g} point{'' if margin == 1 else 's'}"
        if self._claim.no_worse:
            yield f"It is shown to be no worse, to within {points} (one-sided, at 2.5%)."
        elif high < -margin:
            yield f"It is shown to be worse by more than {points}."
        elif low > -margin:
            yield f"It is not shown to be within {points}, as the items are too few or it may be guessing."
        else:
            yield f"It is not shown to be within {points}."

    def _token_cost(self) -> Iterator[str]:
        pooled = self._pooled
        if not math.isnan(pooled.token_cost_ratio):
            bounds = _interval(pooled.token_cost_ratio_bounds, "{:.2f}".format)
            yield f"Its Token Cost is {pooled.token_cost_ratio:.2f} times {self._base}'s{bounds}."
        if math.isfinite(pooled.marginal_token_cost_bounds[1]):
            costlier = self._mine if pooled.token_ratio > 1 else self._base
            bounds = _interval(pooled.marginal_token_cost_bounds, "{:,.1f}".format)
            yield f"Each point that {costlier} gains costs {pooled.marginal_token_cost:,.1f} more tokens{bounds}."

    def _disagreements(self) -> Iterator[str]:
        claim = self._claim
        if claim.disagree:
            yield f"The models and benchmarks disagree: the difference runs {self._range('difference', _points)}."
        takes_fewer = any(effect.token_ratio_bounds[1] < 1 for effect in claim.effects)
        takes_more = any(effect.token_ratio_bounds[0] > 1 for effect in claim.effects)
        if takes_fewer and takes_more:
            yield f"They disagree on which takes fewer tokens: the ratio runs {self._range('token_ratio', _share)}."

    def _range(self, figure: str, write: Callable[[float], str]) -> str:
        values = [getattr(effect, figure) for effect in self._claim.effects]
        ends = (values.index(np.nanmin(values)), values.index(np.nanmax(values)))
        lowest, highest = (f"{write(values[end])} for {self._place(self._claim.mine[end])}" for end in ends)
        return f"from {lowest} to {highest}"

    def _intervals(self) -> str:
        if not self._claim.is_paired:
            return "Intervals are 95%. With no items to pair they are wide, and tokens are taken as exact."
        spreads = [
            f"{name}'s {_number(int(count))}"
            for name, cells in ((self._mine, self._claim.mine), (self._base, self._claim.base))
            if (count := max(cell.variations for cell in cells)) > 1
        ]
        if spreads:
            return f"Intervals are 95%, over items and over {' and '.join(spreads)} draws of exemplars or wordings."
        return "Intervals are 95%, over items. They do not cover other exemplars or wordings."


def _interval(bounds: Bounds, write: Callable[[float], str]) -> str:
    return "" if math.isnan(bounds[0]) else f" ({write(bounds[0])} to {write(bounds[1])})"


def _points(points: float) -> str:
    return f"{points:+z.1f}"


def _share(ratio: float) -> str:
    return f"{ratio:.1%}" if ratio < 0.1 else f"{ratio:.0%}"
