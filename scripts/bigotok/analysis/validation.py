"""Whether the tokens that were observed bear out each strategy's declared Big-O_tok."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from bigotok.analysis.complexity import complexity
from bigotok.analysis.grid import PAIR, Grid
from bigotok.analysis.prediction import comparable, leading_shares, predictions
from bigotok.strategies import STRATEGIES

TOLERANCE = 20.0  # percent, on a held-out cell; real exemplars differ in length
_LEAST_SHARE = 0.1  # of some cell's tokens, that a leading term must account for


class _Check(NamedTuple):
    name: str
    fault: str | None


def validate(grid: Grid) -> pd.DataFrame:
    """A verdict for each model and benchmark: pass, fail, or untested when the cells allow no check."""
    rows = []
    for pair, everything in grid.cells.groupby(PAIR, sort=False):
        cells, predicted = comparable(everything), predictions(everything)
        held_out = predicted[predicted.role == "held out"]
        checks = [*_ordering(cells), *_growth(held_out), *_tightness(cells)]
        worst = float(held_out.error.abs().max())
        outcomes = [_outcome([c for c in checks if c.name == name]) for name in ("ordering", "growth")]
        faults = "; ".join(check.fault for check in checks if check.fault)
        rows.append((*pair, _outcome(checks), *outcomes, worst, faults or None))
    return pd.DataFrame(rows, columns=[*PAIR, "verdict", "ordering", "growth", "worst_error", "faults"])


def _outcome(checks: list[_Check]) -> str:
    return "untested" if not checks else "fail" if any(check.fault for check in checks) else "pass"


def _ordering(cells: pd.DataFrame) -> Iterator[_Check]:
    """O(1) < O(k) < O(pk). Two strategies are compared at the largest k that both ran with."""
    kinds = [(complexity(group.formula.iloc[0]), group) for _, group in cells.groupby("kind", sort=False)]
    for (low, lower), (high, higher) in itertools.permutations(kinds, 2):
        if "p" in high.variables:
            higher = higher[higher.p > 1]  # a single chain has nothing of the higher class
        if low.rank >= high.rank or higher.empty:
            continue
        if lower.k.max() and higher.k.max():
            shared = set(lower.k) & set(higher.k)
            lower, higher = lower[lower.k.isin(shared)], higher[higher.k.isin(shared)]
            if not shared:
                continue
        dearest = lower[lower.k == lower.k.max()].sort_values("tokens_total").iloc[-1]
        cheapest = higher[higher.k == higher.k.max()].sort_values("tokens_total").iloc[0]
        fault = (
            f"{dearest.strategy}, {low.big_o}, uses {dearest.tokens_total:.0f} tokens and "
            f"{cheapest.strategy}, {high.big_o}, only {cheapest.tokens_total:.0f}"
        )
        yield _Check("ordering", fault if dearest.tokens_total >= cheapest.tokens_total else None)


def _growth(held_out: pd.DataFrame) -> Iterator[_Check]:
    """A class that is too low cannot predict the larger cells."""
    for _, group in held_out.groupby("kind", sort=False):
        worst = group.iloc[int(group.error.abs().argmax())]
        fault = f"the formula predicts {worst.predicted:.0f} tokens for {worst.strategy}, which used {worst.observed:.0f}"
        yield _Check("growth", fault if abs(worst.error) > TOLERANCE else None)


def _tightness(cells: pd.DataFrame) -> Iterator[_Check]:
    """A class that is too high can, by giving its leading term no weight."""
    for kind, group in cells.groupby("kind", sort=False):
        declared = complexity(group.formula.iloc[0])
        strategy = STRATEGIES.get(str(kind))
        if strategy and (alien := set(declared.variables) - set(strategy.settings)):
            yield _Check("growth", f"{kind} is declared {declared.big_o} but has no {min(alien)}")
        for term, share in leading_shares(group).items():
            if share < _LEAST_SHARE:
                yield _Check(
                    "growth",
                    f"{kind} is declared {declared.big_o}, but {term} explains only {share:.0%} of its tokens",
                )
