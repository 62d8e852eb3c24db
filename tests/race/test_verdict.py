"""A race's `decided`, `confidence` and headline, for each way in which it can end."""

import numpy as np
import pandas as pd
import pytest

from bench.simulated import as_outcomes, raced
from bigotok.decision.evidence import gather
from bigotok.race.verdict import race_verdict


def verdict_of_race(accuracies, items, **goal):
    """Race strategies 0, 1, ..., which cost 100, 200, ... tokens, and whose right answers are evenly spread."""
    correct = np.array([np.arange(items) * 37 % 100 < accuracy for accuracy in accuracies], float)
    costs = np.outer(100 * np.arange(1, len(accuracies) + 1), np.ones(items))
    race = raced(correct, costs, **goal)
    outcomes = [as_outcomes(correct[int(name), : race.seen], costs[int(name), : race.seen]) for name in race.finalists]
    finalists = gather("m", pd.DataFrame({"strategy": race.finalists, "benchmark": "b", "chance": 0}), outcomes)
    return race_verdict(race, finalists)


@pytest.mark.parametrize(
    ("accuracies", "items", "goal", "expected"),
    [
        ([30, 90], 1000, {}, ("1", True, 0.9, "Use 1: 90.0% right for 200 tokens an item (at least 90% sure).")),
        (
            [80, 80],
            1000,
            {"target": 50},
            ("0", True, 0.9, "Use 0: 80.0% right for 100 tokens an item (at least 90% sure)."),
        ),
        (
            [60, 68],
            100,
            {},
            ("1", False, None, "The whole study would pick 1: 67.8% right for 200 tokens an item (at least 90% sure)."),
        ),
        ([30, 40], 1000, {"target": 95}, (None, False, None, "No strategy meets the goal.")),
    ],
)
def test_a_race_that_ends_early_is_decided_only_if_its_drops_hold_on_new_items(accuracies, items, goal, expected):
    verdict = verdict_of_race(accuracies, items, **goal)
    assert (verdict.strategy, verdict.decided, verdict.confidence, verdict.headline) == expected


def test_a_race_that_runs_out_of_items_gets_the_ordinary_verdict():
    verdict = verdict_of_race([70, 70], 100)
    assert not verdict.decided
    assert 0.3 < verdict.confidence < 0.7
    assert verdict.headline.endswith("The data cannot tell it from 1.")
