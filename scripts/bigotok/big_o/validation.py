"""Whether the tokens that were observed bear out each strategy's declared Big-O_tok."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from bigotok.big_o.declared import complexity_of
from bigotok.big_o.prediction import PAIR, comparable, leading_shares, predictions
from bigotok.strategies import STRATEGIES

TOLERANCE = 20.0  # percent, on a held-out cell; real exemplars differ in length
MIN_SHARE = 0.1  # of some cell's tokens, that a leading term must account for


class _Check(NamedTuple):
    name: str
    fault: str | None
    excused: bool = False


def validate(all_cells: pd.DataFrame) -> pd.DataFrame:
    """A verdict for each model and benchmark: pass, fail, inconclusive or untested (docs/big-o-tok.md)."""
    rows = []
    for pair, everything in all_cells.groupby(PAIR, sort=False):
        cells, predicted = comparable(everything), predictions(everything)
        held_out = predicted[predicted.role == "held out"]
        checks = [*_ordering(cells), *_growth(held_out), *_tightness(cells)]
        worst = float(held_out.error.abs().max())
        outcomes = [_outcome([c for c in checks if c.name == name]) for name in ("ordering", "growth")]
        faults = "; ".join(check.fault for check in checks if check.fault)
        rows.append((*pair, _outcome(checks), *outcomes, worst, faults or None))
    return pd.DataFrame(rows, columns=[*PAIR, "verdict", "ordering", "growth", "worst_error", "faults"])


def _outcome(checks: list[_Check]) -> str:
    faults = [check for check in checks if check.fault]
    if faults:
        return "inconclusive" if all(check.excused for check in faults) else "fail"
    return "pass" if checks else "untested"


def _ordering(cells: pd.DataFrame) -> Iterator[_Check]:
    """Check that a higher class uses more tokens, O(1) < O(k) < O(pk), at the largest k that both ran with."""
    kinds = [(complexity_of(group), group) for _, group in cells.groupby("kind", sort=False)]
    for (low, lower), (high, higher) in itertools.permutations(kinds, 2):
        thinking = {side.setting_values.iloc[0].get("think") for side in (lower, higher)}
        if len(thinking) > 1 or not set(low.variables) <= set(high.variables):
            continue  # O(k) and O(depth^2) are in no order, nor are a strategy that thinks and one that does not
        if "p" in high.variables:
            higher = higher[higher.p > 1]  # a single chain has nothing of the higher class
        if low.rank >= high.rank or higher.empty:
            continue
        if lower.k.max() and higher.k.max():
            shared = set(lower.k) & set(higher.k)
            lower, higher = lower[lower.k.isin(shared)], higher[higher.k.isin(shared)]
            if not shared:
                continue
        most_expensive = lower[lower.k == lower.k.max()].sort_values("tokens_total").iloc[-1]
        cheapest = higher[higher.k == higher.k.max()].sort_values("tokens_total").iloc[0]
        fault = (
            f"{most_expensive.strategy}, {low.big_o}, uses {most_expensive.tokens_total:.0f} tokens and "
            f"{cheapest.strategy}, {high.big_o}, only {cheapest.tokens_total:.0f}"
        )
        if most_expensive.tokens_total < cheapest.tokens_total:
            yield _Check("ordering", None)
        elif _longer_replies(most_expensive, cheapest):
            yield _Check("ordering", f"{fault}, since at this k longer replies outweigh a longer prompt", excused=True)
        else:
            yield _Check("ordering", fault)


def _longer_replies(lower: pd.Series, higher: pd.Series) -> bool:
    """Whether the lower class's longer replies explain why it uses more tokens despite a shorter prompt."""
    more_prompt, less_reply = higher.tokens_in - lower.tokens_in, lower.tokens_out - higher.tokens_out
    return bool(lower.k < higher.k and lower.tokens_in / 2 < more_prompt <= less_reply)


def _growth(held_out: pd.DataFrame) -> Iterator[_Check]:
    """Check that the fitted formula predicts the held-out cells, which fails if the declared class is too low."""
    for _, group in held_out.groupby("kind", sort=False):
        worst = group.iloc[int(group.error.abs().argmax())]
        fault = f"{worst.strategy} uses {worst.observed:.0f} tokens, and its formula predicts {worst.predicted:.0f}"
        yield _Check("growth", fault if abs(worst.error) > TOLERANCE else None)


def _tightness(cells: pd.DataFrame) -> Iterator[_Check]:
    """Check that each leading term explains some tokens, which fails if the declared class is too high."""
    for kind, group in cells.groupby("kind", sort=False):
        declared = complexity_of(group)
        known = group.base.iloc[0] in STRATEGIES or isinstance(group.settings.iloc[0], str)
        if known and (alien := set(declared.variables) - set(group.setting_values.iloc[0])):
            yield _Check("growth", f"{kind} is declared {declared.big_o} but has no {min(alien)}")
        for term, share in leading_shares(group).items():
            if share < MIN_SHARE:
                yield _Check(
                    "growth",
                    f"{kind} is declared {declared.big_o}, but {term} explains only {share:.0%} of its tokens",
                )
