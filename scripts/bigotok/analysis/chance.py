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
        counts = golds.value_counts().to_numpy()
        if counts[0] > 1 and (counts == counts[0]).sum() == 1:
            right += counts[0] / (1 + (counts == counts[0] - 1).sum())
    return 100 * max(float(at_random), right / len(items))


def chance_on(items: Iterable[Item]) -> float:
    """Chance accuracy on a benchmark's items."""
    rows = [(item.gold, item.options, item.subtask) for item in items]
    return chance(pd.DataFrame(rows, columns=["gold", "options", "subtask"]))
