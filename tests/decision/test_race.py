import numpy as np
import pytest

from bench.simulated import raced, random_study, simulate, truly_best
from bigotok.analysis.outcomes import Outcomes
from bigotok.decision.race import ERROR
from bigotok.decision.regression import Limits, overall, run_checks


@pytest.mark.parametrize("kind", ["budget", "target", "worth", "any", "all level"])
def test_the_strategy_that_is_best_on_all_items_is_seldom_dropped(kind):
    rng, dropped = np.random.default_rng(0), []
    for _ in range(150):
        accuracies, costs, goal = ([70] * 5, [100] * 5, {}) if kind == "all level" else random_study(rng, kind)
        correct, costs = simulate(rng, accuracies, costs, 500)
        best = truly_best(100 * correct.mean(1), costs.mean(1), **goal)
        dropped.append(str(best) in raced(correct, costs, **goal).drops)
    assert np.mean(dropped) <= ERROR


def test_equal_results_are_never_told_apart_and_cost_drops_a_strategy_at_once():
    correct, costs = simulate(np.random.default_rng(0), [70], [100], 300)
    race = raced(np.tile(correct, (3, 1)), costs * [[1], [1], [90]], worth=50)
    assert (race.left, race.winner, race.standings["2"].items, race.drops["2"].reason) == (
        ["0", "1"],
        None,
        20,
        "worse value",
    )


def checked(seed, accuracy=75, cost=100, items=200, **thresholds):
    """The result for two cells that are sampled again, against a baseline of 75% for 100 tokens."""
    rng, now, before = np.random.default_rng(seed), {}, {}
    for cell in "ab":
        correct, costs = simulate(rng, [accuracy, 75], [cost, 100], items)
        for side, scores, tokens in zip((now, before), correct, costs, strict=True):
            side[cell] = Outcomes(np.arange(items), None, scores, {"total": tokens, "money": tokens * np.nan})
    return overall(run_checks(now, {} if thresholds else before, Limits(0.05, 5, 10, thresholds)))


@pytest.mark.parametrize("keys", [{}, {"items": 30}, {"tokens": 100}])
def test_check_calls_an_unchanged_study_worse_no_more_often_than_its_level(keys):
    assert np.mean([checked(seed, **keys) == "worse" for seed in range(300)]) <= 0.06


def test_check_tells_worse_from_passed_from_cannot_tell():
    assert [checked(0, accuracy=60), checked(0, cost=130), checked(0, tokens=80)] == ["worse"] * 3
    assert [checked(0, items=3000), checked(0, items=20), checked(0, tokens=120)] == ["passed", "cannot tell", "passed"]
