"""The accuracy that guessing gets, which costs next to nothing (the paper's Appendix B.1)."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import ArrayLike

# Of the whole benchmarks, for summary tables that do not say. A test recomputes them from the data.
KNOWN = {"bbh": 28.2, "gsm8k": 3.0, "mmlu": 26.0}


def chance(golds: Collection[object], options: ArrayLike, subtasks: Iterable[object]) -> float:
    """Return chance accuracy in percent: the better of a random option and each subtask's commonest answer.

    The commonest answer is that of the other items, or a small sample would be guessed from its own key. `options` has
    the number of answers that each item offers, if it offers any. The result is NaN unless every gold is known.
    """
    if not all(isinstance(gold, str) for gold in golds):
        return math.nan
    if not any(golds):  # there are no golds to guess
        return 0.0
    at_random = np.nan_to_num(1 / np.asarray(options, float)).mean()
    counts_by_subtask = defaultdict[object, Counter[object]](Counter)
    for gold, subtask in zip(golds, subtasks, strict=True):
        counts_by_subtask[subtask][gold] += 1
    right = sum(_right_by_commonest_answer(list(counts.values())) for counts in counts_by_subtask.values())
    return 100 * max(float(at_random), right / len(golds))


def _right_by_commonest_answer(counts: list[int]) -> float:
    """How many items are expected to be right if each is given the commonest gold of the others (leave-one-out)."""
    most = max(counts)
    if most == 1 or counts.count(most) > 1:  # without the item itself, another gold is always ahead of its own
        return 0.0
    runners_up = counts.count(most - 1)  # which draw level with it once the item is left out
    return most / (1 + runners_up)
