import re

import numpy as np
import pandas as pd
import pytest

from bench.simulated import as_items, random_study, simulate, truly_best
from bigotok import recommend
from bigotok.analysis.summary import Summary
from bigotok.analysis.summary_files import PUBLISHED, read_tables
from bigotok.decision.comparison import make_comparisons
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import pairwise_tests
from bigotok.decision.recommendation import recommend_for


def agrees_with_its_reasons(verdict):
    text = " ".join(verdict.reasons)
    ruled_out = re.findall(r"s\d", "".join(re.findall(r"ruled out: .*?\.", text)))
    assert not set(ruled_out) & {*verdict.remaining, *re.findall(r"s\d", verdict.headline)}
    if verdict.decided:
        assert verdict.headline.startswith(f"Use {verdict.strategy}: ") and verdict.confidence >= 0.9
        assert verdict.remaining == (verdict.strategy,) and "no measurable gain" not in text
    elif verdict.strategy:
        assert "cannot tell" in verdict.headline and f"The best guess is {verdict.strategy}:" in verdict.headline
        assert [row[0] for listing in verdict.listings for row in listing.rows] in (list(verdict.remaining), [])
        assert (
            re.search(f"(With|chance that) {verdict.strategy}", text)
            and f"About {verdict.more_items:,} more items" in text
        )


def test_confident_verdicts_are_seldom_wrong_and_every_verdict_agrees_with_its_reasons():
    rng = np.random.default_rng(0)
    wrong = []
    for kind in ["budget", "target", "worth", "any"] * 75:
        accuracies, costs, goal = random_study(rng, kind)
        (verdict,) = recommend(as_items(*simulate(rng, accuracies, costs, 30)), chance=25, **goal)
        agrees_with_its_reasons(verdict)
        wrong += [verdict.strategy != f"s{truly_best(accuracies, costs, **goal)}"] * verdict.decided
    assert len(wrong) > 30 and np.mean(wrong) <= 0.1


@pytest.mark.parametrize(
    ("accuracies", "items", "named", "low", "high"), [([85, 88], 30, "s0", 0, 0.05), ([70, 80], 200, "s1", 0.85, 1)]
)
def test_near_twins_are_not_told_apart_and_a_real_gap_is(accuracies, items, named, low, high):
    rng = np.random.default_rng(0)
    verdicts = [recommend(as_items(*simulate(rng, accuracies, [100, 200], items)))[0] for _ in range(100)]
    assert low <= np.mean([verdict.decided and verdict.strategy == named for verdict in verdicts]) <= high


def table(**strategies):
    """Each strategy is its items' scores and costs."""
    return as_items(*map(np.array, zip(*strategies.values(), strict=True)))


def test_a_doubt_about_the_budget_is_named_and_the_accurate_strategy_stays_the_best_guess():
    items = table(cheap=([1] * 8 + [0] * 16, [5] * 24), good=([1] * 14 + [0] * 10, [12] * 22 + [132] * 2))
    (verdict,) = recommend(items, budget=25, rule="output")
    assert (verdict.strategy, verdict.decided) == ("s1", False)
    assert "costs more than the budget" in str(verdict) and "whether s1 fits the budget" in str(verdict)


def test_the_advice_and_the_table_ask_for_the_same_items_and_a_pick_is_never_called_no_gain():
    for comparison in make_comparisons(Summary(read_tables(PUBLISHED[:1])), None):
        verdict = recommend_for(comparison.evidence, Goal("total"))
        pairs = pairwise_tests(comparison.evidence)
        assert "no measurable gain" not in str(verdict)
        (row,) = pairs[
            pairs["from"].isin(verdict.remaining[:2]) & pairs["to"].isin(verdict.remaining[:2])
        ].more_items.tolist() or [None]
        assert pd.isna(row) or verdict.more_items == row


def test_repeats_of_an_item_do_not_count_as_items():
    items = table(a=([1] * 20 + [0] * 10, [9] * 30), b=([1] * 21 + [0] * 9, [9] * 30))
    assert recommend(pd.concat([items] * 10)) == recommend(items)


def test_a_limit_on_latency():
    items = table(a=([1] * 20 + [0] * 20, [9] * 40), b=([1] * 40, [9] * 40)).assign(
        latency=[1.0] * 40 + [1.0, 9.0] * 20
    )
    (verdict,) = recommend(items, max_latency=5)
    assert (recommend(items)[0].strategy, verdict.strategy, verdict.decided) == ("s1", "s0", True)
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
