import numpy as np
import pytest

from bench.simulated import raced, random_study, simulate, truly_best
from bigotok.race.stopping import ERROR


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
