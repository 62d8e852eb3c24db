"""`as_good_as`: the cheapest cell or cascade that is shown to be within a margin of a baseline."""

import json

import numpy as np
import pandas as pd
import pytest

from bench.simulated import as_items, near_the_margin
from bigotok import recommend
from bigotok.decision.cascades import Cascade
from support.needs import shared


def picks(studies, items, outside, *, with_equal):
    """Return each simulated study's pick against the baseline s0, with `outside` candidates just outside the margin."""
    rng = np.random.default_rng(items + outside)
    strategies = []
    for _ in range(studies):
        correct, costs = near_the_margin(rng, items, outside, 3, with_equal=with_equal)
        (verdict,) = recommend(as_items(correct, costs), as_good_as="model/s0", margin=3)
        strategies.append(verdict.strategy)
    return strategies


@pytest.mark.slow
@pytest.mark.parametrize(
    ("items", "candidates", "studies"), [(100, 3, 100), (1000, 3, 100), (100, 300, 20), (1000, 40, 50)]
)
def test_a_candidate_just_outside_the_margin_is_seldom_picked(items, candidates, studies):
    assert np.mean([pick != "model/s0" for pick in picks(studies, items, candidates, with_equal=False)]) <= 0.1


@pytest.mark.slow
def test_a_sole_equal_candidate_that_differs_on_a_tenth_of_1000_items_is_mostly_found():
    correct, _ = near_the_margin(np.random.default_rng(0), 100_000, 0, 3, with_equal=True)
    assert np.mean(correct[0] != correct[1]) == pytest.approx(0.1, abs=0.005)
    assert np.mean([pick == "model/s1" for pick in picks(100, 1000, 0, with_equal=True)]) >= 0.8


def cells(items=400, **by_model):
    """Each model is its US$ for an item, and a function from an item's number to its answer. The gold is "a"."""
    rows = [
        {"model": model, "strategy": "s", "item_id": item, "answer": answer(item), "cost_usd": cost, "latency": 1.0}
        for model, (cost, answer) in by_model.items()
        for item in range(items)
    ]
    return pd.DataFrame(rows).assign(correct=lambda table: table.answer == "a", tokens_in=9, tokens_out=9)


def wrong_on(*remainders, saying="b"):
    """Return a model that gives a wrong answer on the items whose numbers end in these digits."""
    return lambda item: saying if item % 10 in remainders else "a"


LADDER = {"big": (0.01, wrong_on(0)), "mid": (0.003, wrong_on(0)), "small": (0.001, wrong_on(0, 1, 2))}
TWO_WEAK = {"big": (0.01, wrong_on(0)), "x": (0.001, wrong_on(0, 1)), "y": (0.002, wrong_on(0, 2, saying="c"))}


def test_the_cheapest_that_is_shown_is_picked_across_models_in_money():
    (verdict,) = recommend(cells(**LADDER), as_good_as="big/s", per_month=100_000)
    assert (verdict.model, verdict.rule, verdict.strategy, verdict.decided) == ("all models", "money", "mid/s", True)
    assert (verdict.saving, verdict.as_json()["saving_per_month"]) == pytest.approx((0.7, 700))
    assert verdict.headline == (
        "Use mid/s: 90.0% right for $3.00 per 1000 items. It costs 70% less than big/s, and is at most 0.8 points "
        "worse (90% sure)."
    )
    assert "That saves $700 of $1,000 a month, at 100,000 items." in verdict.reasons


def test_with_too_few_items_the_baseline_is_kept_and_the_items_that_are_asked_for_do_settle_it():
    (verdict,) = recommend(cells(50, **LADDER), as_good_as="big/s")
    assert (verdict.strategy, verdict.decided, verdict.saving) == ("big/s", False, 0)
    assert verdict.remaining == ("big/s", "mid/s")
    assert recommend(cells(50 + verdict.more_items + 10, **LADDER), as_good_as="big/s")[0].decided


@pytest.mark.parametrize(
    ("candidate", "outcome"), [(wrong_on(1), "settle it."), (wrong_on(1, 2), "rule it out, if that loss is real.")]
)
def test_more_items_are_not_promised_to_show_a_candidate_that_measured_outside_the_margin(candidate, outcome):
    (verdict,) = recommend(cells(30, big=LADDER["big"], small=(0.001, candidate)), as_good_as="big/s")
    assert any(
        reason.endswith(f"About {verdict.more_items:,} more items would {outcome}") for reason in verdict.reasons
    )


def test_best_is_the_most_accurate_cell_and_the_cheaper_of_two_equals():
    (verdict,) = recommend(cells(**LADDER), as_good_as="best")
    assert (verdict.as_json()["baseline"], verdict.strategy, verdict.decided) == ("mid/s", "mid/s", False)
    assert recommend(cells(**LADDER), as_good_as="best", margin=30)[0].strategy == "small/s"


def test_models_without_a_price_do_not_compete_with_one_another():
    (verdict,) = recommend(cells(**LADDER).drop(columns="cost_usd"), as_good_as="big/s")
    assert (verdict.model, verdict.rule, verdict.strategy) == ("big", "total", "big/s")


def test_a_cell_that_ran_on_fewer_items_is_compared_on_those_and_costs_the_others_none():
    table = cells(**LADDER).query("model != 'small' or item_id < 30")
    assert recommend(table, as_good_as="big/s")[0].strategy == "mid/s"


def test_a_cascade_goes_on_to_the_baseline_when_two_cheap_cells_disagree():
    table = cells(**TWO_WEAK)
    assert not recommend(table, as_good_as="big/s")[0].decided
    (verdict,) = recommend(table, as_good_as="big/s", cascades=True)
    assert verdict.strategy == "x/s + y/s, else big/s"
    assert (verdict.as_json()["escalation"], verdict.saving, verdict.as_json()["latency_p95"]) == pytest.approx(
        (0.3, 0.4, 2)
    )


def test_a_cascade_can_be_replayed_on_other_items():
    (verdict,) = recommend(cells(**TWO_WEAK), as_good_as="big/s", cascades=True)
    replayed = verdict.replay(cells(10, **TWO_WEAK))
    assert replayed.item_id.tolist() == list(range(10))
    assert replayed.correct.tolist() == [0] + [1] * 9
    assert replayed.cost_usd.tolist() == pytest.approx([0.013] * 3 + [0.003] * 7)


def test_a_limit_on_latency_rules_a_cascade_out():
    assert not recommend(cells(**TWO_WEAK), as_good_as="big/s", cascades=True, max_latency=1.5)[0].decided


def test_two_missing_answers_are_no_agreement():
    table = cells(
        big=(0.01, wrong_on()), x=(0.001, wrong_on(1, 2, saying=None)), y=(0.001, wrong_on(1, 3, saying=None))
    )
    (verdict,) = recommend(table, as_good_as="big/s", cascades=True)
    assert (verdict.as_json()["escalation"], verdict.as_json()["accuracy"]) == pytest.approx((0.3, 100))


def test_a_few_chains_of_a_vote_are_a_cascade_and_cost_their_share_of_it():
    table = cells(big=(0.01, wrong_on()), small=(0.005, wrong_on(1, 2)))
    ballots = [["a"] if row.model == "big" else [row.answer, "a", *"bbb"] for row in table.itertuples()]
    table = table.assign(ballots=ballots, calls=list(map(len, ballots)))
    table["ballots_correct"] = [[ballot == "a" for ballot in item] for item in ballots]
    (verdict,) = recommend(table, as_good_as="big/s", cascades=True)
    assert verdict.strategy == "2 x small/s, else big/s"
    assert verdict.as_json()["cost"] == pytest.approx(0.002 + 0.2 * 0.01)


@pytest.mark.parametrize("name", ["a/s + b/s, else c/s", "3 x a/sc5, else c/s"])
def test_a_cascade_is_found_again_by_its_name(name):
    assert Cascade.parse(name).name == name


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"as_good_as": "bog/s"}, "Did you mean 'big/s'"),
        ({"as_good_as": "s"}, "Name its model too"),
        ({"as_good_as": "big/s", "budget": 5}, "give one goal"),
        ({"as_good_as": "big/s", "margin": -1}, "from 0 to 100"),
        ({"margin": 3}, "needs a baseline"),
        ({"cascades": True}, "needs a baseline"),
    ],
)
def test_a_goal_that_cannot_be_meant_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        recommend(cells(30, **LADDER), **keys)


def test_cascades_need_answers():
    with pytest.raises(ValueError, match="lacks the columns answer"):
        recommend(cells(30, **LADDER).drop(columns="answer"), as_good_as="big/s", cascades=True)


@pytest.fixture
def summary_table(tmp_path):
    rows = ["model,benchmark,strategy,n_items,tokens_in,tokens_out,accuracy,price_input,price_output"]
    rows += ["GPT-4o,b,vanilla_io,5000,100,50,80,2.5,10", "GPT-4o-mini,b,vanilla_io,5000,100,50,80,0.15,0.6"]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    return tmp_path / "t.csv"


def test_a_summary_table_gets_unpaired_bounds(cli, summary_table):
    _, out, _ = cli("recommend", summary_table, "--as-good-as", "GPT-4o/vanilla_io", "--json")
    verdict = json.loads(out)
    assert verdict["strategy"] == "GPT-4o-mini/vanilla_io"
    assert verdict["lowest_difference"] == pytest.approx(-1.025, abs=0.01)


def test_the_verdict_for_a_target_points_to_as_good_as(cli, summary_table):
    _, out, _ = cli("recommend", summary_table, "--target", "70")
    assert "--as-good-as best" in out


@pytest.fixture(scope="module")
def nine_models():
    table = pd.read_csv(shared("recorded/renze/nine_models.csv"))
    table = table[~table.item_id.isin(table.item_id[table.tokens_in == 0])]
    prices = pd.read_csv(shared("recorded/renze/prices.csv")).set_index("model")
    dollars = table.tokens_in * table.model.map(prices.input) + table.tokens_out * table.model.map(prices.output)
    return table.assign(cost_usd=dollars / 1e6)


def test_on_nine_real_models_a_cascade_saves_a_third_of_gpt_4s_money(nine_models):
    (verdict,) = recommend(nine_models, as_good_as="gpt-4/cot", margin=3, cascades=True)
    assert verdict.decided
    assert verdict.saving >= 0.3


@pytest.mark.slow
def test_on_nine_real_models_the_picks_of_one_half_hold_on_the_other(nine_models):
    rng = np.random.default_rng(0)
    losses = []
    for _ in range(30):
        shuffled_ids = rng.permutation(nine_models.item_id.unique().tolist())
        in_half = nine_models.item_id.isin(shuffled_ids[:472])
        (verdict,) = recommend(nine_models[in_half], as_good_as="gpt-4/cot", margin=3, cascades=True)
        held_out = nine_models[~in_half]
        baseline_score = held_out.query("model == 'gpt-4'").correct.mean()
        pick_score = verdict.replay(held_out).correct.mean()
        losses.append(100 * (baseline_score - pick_score))
    assert np.mean(losses) <= 3
