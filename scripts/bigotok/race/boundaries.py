"""When a race looks at its results, and how large a z must be to count at one of so many looks.

A test that is repeated passes by luck more often than a single one. Pocock's (1977) remedy is one higher threshold
for all looks. It is found here by simulating strategies that are level.
"""

import math
from functools import cache

import numpy as np

from bigotok.decision.pair import ERROR

FIRST_LOOK = 20  # items
GROWTH = 1.3  # of the items, from one look to the next
_PATHS = 20_000  # simulated races for one boundary


def look_sizes(items: int) -> tuple[int, ...]:
    """Return the number of items at each look, in a race of this many."""
    sizes = [min(FIRST_LOOK, items)]
    while sizes[-1] < items:
        sizes.append(min(items, math.ceil(sizes[-1] * GROWTH)))
    return tuple(sizes)


@cache
def boundary(items: int, tests: int, *, finite: bool = True) -> float:
    """Return the z that, if all strategies are level, any of these tests passes at any look with probability ERROR.

    All tests are against one strategy, and so are correlated, as in Dunnett's (1955) method. With `finite`, the
    question is which strategy is best on these very items, so the doubt shrinks as fewer of them are left to see.
    """
    sizes = np.array(look_sizes(items), float)
    sums = _random_walks(sizes, (_PATHS, tests + 1))
    variances = sizes
    if finite and len(sizes) > 1:
        # Strategies that are level on these items have equal sums at the last, so each walk is tied to zero there.
        sums = (sums - sums[..., -1:] * sizes / items)[..., :-1]
        variances = (sizes * (1 - sizes / items))[:-1]
    scores = (sums[:, 1:] - sums[:, :1]) / np.sqrt(2 * variances)
    return float(np.quantile(scores.max(axis=(1, 2)), 1 - ERROR))


@cache
def shared_boundary(sizes: tuple[int, ...], tests: int) -> float:
    """Return the z that one test passes at any of these looks with probability ERROR / `tests`.

    This is Bonferroni's share of the error, so it holds however the tests are correlated.
    """
    items = np.array(sizes, float)
    scores = _random_walks(items, (5 * _PATHS,)) / np.sqrt(items)
    return float(np.quantile(scores.max(axis=1), 1 - ERROR / tests))


def _random_walks(sizes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return seeded running sums of standard normal items, with a last axis for the looks."""
    steps = np.random.default_rng(0).standard_normal((*shape, len(sizes)), np.float32)
    new_items = np.diff(sizes, prepend=0)
    return np.asarray((steps * np.sqrt(new_items)).cumsum(axis=-1))
