"""The majority vote, against a plain count."""

import random
from collections import Counter

import numpy as np
import pytest

from bigotok.scoring.vote import leaders, number_of, winners


def counted_winner(vote, weights):
    tallies = Counter()
    for answer, weight in zip(vote, weights or [1] * len(vote), strict=False):
        if answer is not None:
            tallies[answer] += weight
    return vote.index(max(tallies, key=tallies.get)) if tallies else 0


def random_vote(rng, replies):
    return rng.choices(["a", "b", "c", "", None], k=replies)


@pytest.mark.parametrize("seed", range(5))
def test_votes_of_any_size_with_and_without_weights_go_as_a_plain_count(seed):
    rng = random.Random(seed)
    votes = [random_vote(rng, rng.randint(1, 9)) for _ in range(300)]
    weights = [rng.choice([[], rng.choices([0, 0.25, 0.5, 1], k=len(vote))]) for vote in votes]
    assert winners(votes, weights) == list(map(counted_winner, votes, weights))


def test_the_leader_after_each_reply_is_the_winner_of_the_replies_so_far():
    rng = random.Random(0)
    votes = [random_vote(rng, 7) for _ in range(300)]
    numbers = np.array([list(map(number_of, vote)) for vote in votes])
    expected = [[counted_winner(vote[:size], []) for size in range(1, 8)] for vote in votes]
    assert leaders(numbers).tolist() == expected


def test_no_votes_have_no_winners():
    assert winners([], []) == []
