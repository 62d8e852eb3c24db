"""`bigotok.recommend` on simulated items: how often its verdicts are wrong, and whether their sentences agree."""

import re

import numpy as np
import pandas as pd
import pytest

from bench.simulated import as_items, random_study, simulate, truly_best
from bigotok import recommend
from bigotok.analysis.summary import rows_of
from bigotok.analysis.summary_files import PUBLISHED, read_tables
from bigotok.decision.best import best_for
from bigotok.decision.comparison import read_comparisons
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import pairwise_tests
from bigotok.wording.recommendation import Recommendation


def assert_agrees_with_its_reasons(verdict):
    text = " ".join(verdict.reasons)
    ruled_out = re.findall(r"s\d", "".join(re.findall(r"ruled out: .*?\.", text)))
    in_the_running = {*verdict.remaining, *re.findall(r"s\d", verdict.headline)}
    assert in_the_running.isdisjoint(ruled_out)
    if verdict.decided:
        assert verdict.headline.startswith(f"Use {verdict.strategy}: ")
        assert verdict.confidence >= 0.9
        assert verdict.remaining == (verdict.strategy,)
        assert "no measurable gain" not in text
    elif verdict.strategy:
        assert "cannot tell" in verdict.headline
        assert f"The best guess is {verdict.strategy}:" in verdict.headline
        listed = [row[0] for listing in verdict.listings for row in listing.rows]
        assert listed in (list(verdict.remaining), [])
        assert re.search(f"(With|chance that) {verdict.strategy}", text)
        is_too_close = verdict.more_items > 5000
        assert re.search(
            "as good as tied|too close to call" if is_too_close else f"About {verdict.more_items:,} ", text
        )


@pytest.mark.slow
def test_confident_verdicts_are_seldom_wrong_and_every_verdict_agrees_with_its_reasons():
    rng = np.random.default_rng(0)
    wrong = []
    for kind in ["budget", "target", "worth", "any"] * 75:
        accuracies, costs, goal = random_study(rng, kind)
        (verdict,) = recommend(as_items(*simulate(rng, accuracies, costs, 30)), chance=25, **goal)
        assert_agrees_with_its_reasons(verdict)
        if verdict.decided:
            wrong.append(verdict.strategy != f"s{truly_best(accuracies, costs, **goal)}")
    assert len(wrong) > 30
    assert np.mean(wrong) <= 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("accuracies", "items", "named", "low", "high"), [([85, 88], 30, "s0", 0, 0.05), ([70, 80], 200, "s1", 0.85, 1)]
)
def test_near_twins_are_not_told_apart_and_a_real_gap_is(accuracies, items, named, low, high):
    rng = np.random.default_rng(0)
    verdicts = [recommend(as_items(*simulate(rng, accuracies, [100, 200], items)))[0] for _ in range(100)]
    assert low <= np.mean([verdict.decided and verdict.strategy == named for verdict in verdicts]) <= high


def table(**strategies):
    """Make a table of items. Each strategy is its items' scores and costs, and is named s0, s1 and so on."""
    scores, costs = zip(*strategies.values(), strict=True)
    return as_items(np.array(scores), np.array(costs))


def test_a_doubt_about_the_budget_is_named_and_the_accurate_strategy_stays_the_best_guess():
    items = table(cheap=([1] * 8 + [0] * 16, [5] * 24), good=([1] * 14 + [0] * 10, [12] * 22 + [132] * 2))
    (verdict,) = recommend(items, budget=25, rule="output")
    assert (verdict.strategy, verdict.decided) == ("s1", False)
    assert "costs more than the budget" in str(verdict)
    assert "whether s1 fits the budget" in str(verdict)


@pytest.fixture(scope="module")
def table_6():
    """The comparison of each model and benchmark in the paper's Table 6."""
    return [each for each in read_comparisons(rows_of(read_tables(PUBLISHED[:1])), None) if each.rules]


def test_a_pick_is_never_called_no_gain(table_6):
    for comparison in table_6:
        assert "no measurable gain" not in str(Recommendation.of(best_for(comparison, Goal())))


def test_the_verdict_and_the_table_of_pairs_ask_for_the_same_further_items(table_6):
    for comparison in table_6:
        verdict = Recommendation.of(best_for(comparison, Goal()))
        pairs = pairwise_tests(comparison)
        leaders = verdict.remaining[:2]
        leading_pair = pairs[pairs["from"].isin(leaders) & pairs["to"].isin(leaders)]
        if not leading_pair.empty:
            (more_items,) = leading_pair.more_items
            assert pd.isna(more_items) or verdict.more_items == more_items


def test_repeats_of_an_item_do_not_count_as_items():
    items = table(a=([1] * 20 + [0] * 10, [9] * 30), b=([1] * 21 + [0] * 9, [9] * 30))
    assert recommend(pd.concat([items] * 10)) == recommend(items)


def test_a_limit_on_latency_rules_out_the_strategies_that_are_too_slow():
    items = table(quick=([1] * 20 + [0] * 20, [9] * 40), slow=([1] * 40, [9] * 40))
    items["latency"] = [1.0] * 40 + [1.0, 9.0] * 20
    assert recommend(items)[0].strategy == "s1"
    (verdict,) = recommend(items, max_latency=5)
    assert (verdict.strategy, verdict.decided) == ("s0", True)
    assert "Too slow at the 95th percentile: s1 (9 s)." in verdict.reasons
    assert recommend(items, max_latency=0.5)[0].headline == "No strategy keeps to the limit on latency."


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": 0.8}, "give a percentage"),
        ({"budget": 1, "worth": 1}, "give one goal"),
        ({"rule": "money"}, "cost_usd"),
    ],
)
def test_what_cannot_be_meant_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        recommend(table(a=([1], [9])), **keys)
