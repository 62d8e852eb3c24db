"""Which strategies a race drops, on simulated studies whose truth is known."""

import numpy as np
import pytest

from bench.simulated import as_rows, raced, random_study, simulate, truly_best
from bigotok.analysis.items import without_untaken
from bigotok.decision.goal import Goal
from bigotok.decision.pair import ERROR
from bigotok.race.stopping import Race


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["budget", "target", "worth", "any", "all level"])
def test_the_strategy_that_is_best_on_all_items_is_seldom_dropped(kind):
    rng = np.random.default_rng(0)
    dropped = []
    for _ in range(150):
        accuracies, costs, goal = ([70] * 5, [100] * 5, {}) if kind == "all level" else random_study(rng, kind)
        correct, costs = simulate(rng, accuracies, costs, 500)
        best = truly_best(100 * correct.mean(1), costs.mean(1), **goal)
        dropped.append(str(best) in raced(correct, costs, **goal).drops)
    assert np.mean(dropped) <= ERROR


def test_equal_results_are_never_told_apart_and_cost_drops_a_strategy_at_once():
    correct, costs = simulate(np.random.default_rng(0), [70], [100], 300)
    race = raced(np.tile(correct, (3, 1)), costs * [[1], [1], [90]], worth=50)
    assert race.left == ["0", "1"]
    assert race.winner is None
    assert race.standings["2"].items == 20
    assert race.drops["2"].reason == "worse value"


def against_the_first(accuracies, costs, seed, correlation=0.8, **goal):
    """A race of 1000 items against strategy 0, and the share of the grid's cost that it took."""
    correct, item_costs = simulate(np.random.default_rng(seed), accuracies, costs, 1000, correlation)
    race = raced(correct, item_costs, cap=20, **{"as_good_as": "0", "margin": 5} | goal)
    spent = sum(item_costs[int(name), : standing.items].sum() for name, standing in race.standings.items())
    return race, spent / item_costs.sum()


def within_margin(race):
    return [name for name, bound in race.lowest_differences.items() if bound >= -race.goal.margin]


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_a_race_against_a_baseline_finds_its_cheaper_equal_for_half_of_the_grids_cost(correlation):
    results = [against_the_first([80, 80, 60], [10, 3, 1], seed, correlation) for seed in range(41)]
    races, shares = zip(*results, strict=True)
    assert np.median(shares) <= 0.5
    assert np.mean([within_margin(race) == ["1"] for race in races]) >= (0.95 if correlation else 0.75)


@pytest.mark.slow
def test_a_race_seldom_shows_a_candidate_that_is_just_outside_the_margin():
    races = [against_the_first([80] + [74.9] * 4, [10, 1, 2, 3, 4], seed)[0] for seed in range(60)]
    assert np.mean([bool(within_margin(race)) for race in races]) <= ERROR


def test_a_race_against_the_best_keeps_the_leader_and_picks_the_cheapest_that_is_near_it():
    race, share = against_the_first([60, 90, 89.5, 70], [1, 20, 5, 30], seed=0, as_good_as="best")
    assert (race.winner, set(race.drops)) == ("2", {"0", "3"})
    assert "1" in race.finalists
    assert share < 0.4


def test_items_that_only_a_dropped_strategy_took_still_count_against_those_that_refuse_them():
    items = np.arange(1000)
    refusing = as_rows("refusing", (items % 4 > 0) * 1.0, np.full(1000, 100.0))
    refusing.failures[items % 4 == 0] = "too long"
    table = {"refusing": refusing, "weak": as_rows("weak", (items % 5 == 0) * 1.0, np.full(1000, 100.0))}
    race = Race(Goal(target=80), 1000, 0, list(table))
    while size := race.next_look:
        rows = without_untaken([table[name].take(items[:size]) for name in race.left])
        race.look(dict(zip(race.left, rows, strict=True)))
    assert race.winner is None
    assert race.drops["refusing"].reason == "short of the target"
