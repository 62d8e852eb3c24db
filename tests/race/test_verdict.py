"""A race's `decided`, `confidence` and headline, for each way in which it can end."""

import numpy as np
import pytest

from bench.simulated import as_rows, raced
from bigotok.decision.comparison import Comparison
from bigotok.race.stopping import Course
from bigotok.race.verdict import FinishedRace
from bigotok.wording.recommendation import Recommendation


def verdict_of_race(accuracies, items, **goal):
    """Race strategies 0, 1, ..., which cost 100, 200, ... tokens, and whose right answers are evenly spread."""
    correct = np.array([np.arange(items) * 37 % 100 < accuracy for accuracy in accuracies], float)
    costs = np.outer(100 * np.arange(1, len(accuracies) + 1), np.ones(items))
    race = raced(correct, costs, cap=100, **goal)
    table = [as_rows(name, correct[int(name), : race.seen], costs[int(name), : race.seen]) for name in race.finalists]
    finalists = Comparison("model", [rows.cell for rows in table], table)
    return Recommendation.of(FinishedRace(Course(race=race, tokens_spent=1, tokens_of_grid=1), finalists).verdict())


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
