"""The accuracy that guessing gets, which costs next to nothing (the paper's Appendix B.1)."""

import math
from collections.abc import Iterable

import pandas as pd

from bigotok.benchmarks.dataset import Item

# Of the whole benchmarks, for summary tables that do not say. A test recomputes them from the data.
KNOWN = {"bbh": 28.2, "gsm8k": 3.0, "mmlu": 26.0}


def chance(items: pd.DataFrame) -> float:
    """Chance accuracy in percent: the better of a random option and each subtask's commonest answer.

    The commonest answer is that of the other items, or a small sample would be guessed from its own key.
    """
    if items.gold.isna().any():
        return math.nan
    if (items.gold == "").all():  # there are no golds to guess
        return 0.0
    at_random = (1 / items.options.astype(float)).fillna(0).mean()
    right = 0.0
    for _, golds in items.gold.groupby(items.subtask):
        right += _right_by_commonest_answer(golds)
    return 100 * max(float(at_random), right / len(items))


def _right_by_commonest_answer(golds: pd.Series) -> float:
    """How many items are expected to be right if each is given the commonest gold of the others (leave-one-out)."""
    counts = golds.value_counts().to_numpy()
    most = counts[0]
    is_tied = (counts == most).sum() > 1
    if most == 1 or is_tied:  # without the item itself, another gold is always ahead of its own
        return 0.0
    runners_up = (counts == most - 1).sum()  # which draw level with it once the item is left out
    expected: float = most / (1 + runners_up)
    return expected


def chance_on(items: Iterable[Item]) -> float:
    """Chance accuracy on a benchmark's items."""
    rows = [(item.gold, item.options, item.subtask) for item in items]
    return chance(pd.DataFrame(rows, columns=["gold", "options", "subtask"]))
