"""The paper's GSM8K draw of exemplars: one generator for the whole file, two draws an item, the second kept."""

import random
from functools import lru_cache


def draw(pool: int, k: int, position: int) -> list[int]:
    """The indexes of an item's `k` exemplars. They depend only on its position, and not on `limit`."""
    rng, drawn = _sequence(pool, k)
    while len(drawn) <= position:
        rng.sample(range(pool), k)
        drawn.append(rng.sample(range(pool), k))
    return drawn[position]


@lru_cache(maxsize=32)
def _sequence(pool: int, k: int) -> tuple[random.Random, list[list[int]]]:
    return random.Random(1), []
