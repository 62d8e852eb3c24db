"""The frontier, the tests of pairs, and the verdict for a budget, a target or a worth."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bigotok.analysis import chance
from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.frames import rows_of_frame, tidy_items
from bigotok.analysis.summary import rows_of
from bigotok.analysis.summary_files import PUBLISHED, read_tables
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.decision.best import best_for
from bigotok.decision.choice import acceptability
from bigotok.decision.comparison import comparisons_of, read_comparisons
from bigotok.decision.frontier import frontier, statuses
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import pairwise_tests, strategy_intervals
from bigotok.wording.goal import describe_rule_changes
from bigotok.wording.recommendation import Recommendation
from support.needs import shared


def compared(n=1000, guessing=25.0, output=None, **strategies):
    """Make the comparison of `n` items. `output` has each strategy's output tokens, which are otherwise all of them.

    Each strategy is (tokens, start, end), and is right on the items from `start` to `end` percent of the way through.
    """
    place = 100 * np.arange(n) / n
    frames = []
    for name, (tokens, start, end) in strategies.items():
        tokens_out = output[name] if output else tokens
        items = pd.DataFrame({"item_id": range(n), "correct": (start <= place) & (place < end)})
        frames.append(items.assign(strategy=name, tokens_in=tokens - tokens_out, tokens_out=tokens_out))
    table = list(rows_of_frame(tidy_items(pd.concat(frames)), guessing))
    return comparisons_of([rows.cell for rows in table], table)[0]


def recommend_for(comparison, goal):
    return Recommendation.of(best_for(comparison, goal))


LADDER = {"guess": (4, 0, 26), "io": (200, 0, 60), "few": (700, 3, 64), "cot": (900, 0, 80), "sc": (9000, 2, 83)}


@pytest.fixture(scope="module")
def table_6():
    """The comparison of each model and benchmark in the paper's Table 6."""
    return [each for each in read_comparisons(rows_of(read_tables(PUBLISHED[:1])), None) if each.rules]


def test_twelve_of_the_54_points_in_table_6_are_dominated(table_6):
    status = pd.concat([frontier(comparison, "total") for comparison in table_6]).status
    assert len(status) == 54
    assert (status == "dominated").sum() == 12


def test_a_summary_table_gets_unpaired_methods_and_says_so(table_6):
    assert not any(comparison.paired for comparison in table_6)
    assert "unpaired" in recommend_for(table_6[0], Goal("total")).reasons[-1]
    row = pairwise_tests(table_6[0]).set_index(["from", "to"]).loc["vanilla_io", "vanilla_fewshot"]
    assert row.extra_accuracy_high - row.extra_accuracy == pytest.approx(1.96 * np.hypot(0.56, 0.54), rel=1e-3)


def test_both_kinds_of_dominance_are_found_and_equal_points_share_a_status():
    points = {(1, 10): "frontier", (2, 11): "extended-dominated", (3, 30): "frontier", (3, 29): "dominated"}
    points |= {(4, 30): "dominated", (5, 35): "frontier", (7, 40): "frontier"}
    costs, accuracy = np.array([*points, (3, 30)], float).T
    assert statuses(costs, accuracy) == [*points.values(), "frontier"]


def test_marginal_tc_along_the_hull_skips_what_is_dominated():
    rows = frontier(compared(**LADDER), "total").set_index("strategy")
    assert (rows.status["few"], rows["from"]["cot"], rows.marginal_tc["cot"]) == ("extended-dominated", "io", 35)
    assert rows.marginal_tc_low["cot"] < 35 < rows.marginal_tc_high["cot"]
    assert rows.note["sc"] == "no measurable gain"
    assert np.isnan(rows.marginal_tc_high["sc"])


def test_pairs_get_quadrants_mcnemar_and_holm():
    rows = pairwise_tests(compared(a=(100, 0, 60), b=(200, 2, 63), c=(300, 0, 50))).set_index(["from", "to"])
    assert list(rows.quadrant) == ["trade-off", "dominated", "dominated"]
    assert rows.p_value["a", "b"] == pytest.approx(stats.binomtest(20, 50).pvalue)
    assert list(rows.p_holm / rows.p_value) == pytest.approx([1, 3, 2])
    assert list(rows.more_items.isna()) == [False, True, True]


def test_a_more_accurate_strategy_of_equal_cost_dominates():
    assert pairwise_tests(compared(a=(100, 0, 60), b=(100, 0, 70))).quadrant[0] == "dominates"


def test_the_items_that_it_asks_for_settle_the_comparison_four_times_in_five():
    more = pairwise_tests(compared(n=100, a=(100, 0, 60), b=(200, 10, 75))).more_items[0]
    gained, lost, _ = np.random.default_rng(0).multinomial(100 + more, [0.15, 0.10, 0.75], 2000).T
    p_values = 2 * stats.binom.cdf(lost, gained + lost, 0.5)
    assert np.mean(p_values < 0.05) == pytest.approx(0.8, abs=0.04)


def test_accuracy_gets_wilsons_interval_and_average_tc_gets_fiellers():
    row = strategy_intervals(compared(n=100, a=(300, 0, 60))).iloc[0]
    wilson = stats.binomtest(60, 100).proportion_ci(method="wilson")
    assert (row.accuracy_low, row.accuracy_high) == pytest.approx((100 * wilson.low, 100 * wilson.high))
    assert (row.average_tc_low, row.average_tc, row.average_tc_high) == pytest.approx((4.30, 5, 5.97), abs=0.01)


@pytest.mark.parametrize(
    ("goal", "headline"),
    [
        ({"budget": 500}, "Use io: 60.0% right for 200 tokens an item (over 99% sure)."),
        ({"budget": 1000}, "Use cot: 80.0% right for 900 tokens an item (over 99% sure)."),
        ({"budget": 100}, "No strategy that beats guessing fits the budget."),
        ({"target": 20}, "Use io: 60.0% right for 200 tokens an item (over 99% sure)."),
        ({"target": 70}, "Use cot: 80.0% right for 900 tokens an item (over 99% sure)."),
        (
            {"target": 80},
            "The best guess is cot: 80.0% right for 900 tokens an item (48% sure). The data cannot tell it from sc.",
        ),
        ({"target": 82}, "The data cannot tell whether any strategy reaches the target."),
        ({"target": 95}, "No strategy reaches the target."),
        ({"worth": 0.01}, "Use io: 60.0% right for 200 tokens an item (over 99% sure)."),
        ({"worth": 200}, "Use cot: 80.0% right for 900 tokens an item (over 99% sure)."),
        (
            {"budget": 800},
            "The best guess is few: 61.0% right for 700 tokens an item (87% sure). The data cannot tell it from io.",
        ),
    ],
)
def test_the_headline_names_the_pick_for_the_goal_and_how_sure_it_is(goal, headline):
    assert recommend_for(compared(**LADDER), Goal("total", **goal)).headline == headline


def test_guessing_is_never_best_at_any_worth_and_the_probabilities_add_up():
    curves = acceptability(compared(**LADDER), "total")
    assert curves[curves.strategy == "guess"].probability_best.max() < 0.01
    assert curves.groupby("worth").probability_best.sum().tolist() == pytest.approx([1] * curves.worth.nunique())


def test_a_strategy_that_may_be_guessing_is_ruled_out():
    reasons = recommend_for(compared(**LADDER), Goal("total")).reasons
    assert "Guessing scores 25.0%. These are not shown to beat guessing, and so are ruled out: guess." in reasons
    assert recommend_for(compared(guess=(4, 0, 26)), Goal("total")).strategy is None


def test_ruling_a_close_rival_out_as_chance_does_not_make_the_leader_sure():
    advice = recommend_for(compared(n=50, leader=(200, 0, 40), rival=(100, 30, 64)), Goal("total"))
    assert (advice.strategy, advice.decided) == ("leader", False)
    assert "The best guess is leader" in advice.headline


def test_a_few_perfect_items_decide_nothing():
    assert "5 items are too few" in recommend_for(compared(n=5, guessing=0, a=(9, 0, 100)), Goal("total")).headline
    assert not recommend_for(compared(n=20, a=(9, 0, 100)), Goal("total", target=99)).decided


def test_the_reader_is_told_whether_the_cost_rule_changes_the_ranking():
    strategies = {"terse": (900, 0, 70), "wordy": (300, 0, 60)}
    reversed_by_output = compared(output={"terse": 5, "wordy": 250}, **strategies)
    kept_by_output = compared(output={"terse": 500, "wordy": 50}, **strategies)
    change = "“output tokens only” gives another ranking and another frontier"
    assert change in describe_rule_changes(reversed_by_output)
    assert "the same under every" in describe_rule_changes(kept_by_output)


@pytest.mark.parametrize(
    ("rule", "cost", "text"),
    [
        ("total", 0, "0 tokens"),
        ("total", 0.5, "0.5 tokens"),
        ("total", 100, "100 tokens"),
        ("total", 12345.6, "12,346 tokens"),
        ("money", 0.00012345, "$0.123 per 1000 items"),
    ],
)
def test_an_amount_is_rounded_and_has_the_unit_of_its_rule(rule, cost, text):
    assert RULES[rule].amount(cost) == text


@pytest.mark.parametrize(
    ("golds", "options", "expected"), [("AAAAAAAABB", 2, 80), ("ABCD", 4, 25), ("ABCDE", None, 0), ("AABB", 2, 50)]
)
def test_chance_is_the_better_of_random_and_the_commonest_answer(golds, options, expected):
    assert chance.chance(golds, [options] * len(golds), "s" * len(golds)) == expected


@pytest.mark.parametrize("name", chance.KNOWN)
def test_the_known_chance_levels_are_those_of_the_data(name):
    items = BENCHMARKS[name](path=shared(f"data/{name}")).load(1, 0).items
    rows = [(item.gold, len(item.choices) if item.choices else None, item.subtask) for item in items]
    assert round(chance.chance(*zip(*rows, strict=True)), 1) == chance.KNOWN[name]


@pytest.fixture
def priced(tmp_path):
    rows = ["model,benchmark,strategy,n_items,tokens_in,tokens_out,accuracy,price_input,price_output"]
    rows += ["GPT-4o,b,vanilla_io,2000,100,50,80,2.5,10", "GPT-4o-mini,b,vanilla_io,2000,100,50,60,0.15,0.6"]
    rows += ["GPT-4o-mini,b,zeroshot_cot,2000,100,300,75,0.15,0.6", "local,b,vanilla_io,2000,10,5,99,,"]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    return tmp_path / "t.csv"


def test_models_compete_in_money_only(cli, priced):
    def picks(*arguments):
        lines = cli("recommend", priced, "--json", *arguments)[1].splitlines()
        return {row["model"]: row["strategy"] for row in map(json.loads, lines)}

    assert picks("--budget", "$0.0005")["all models"] == "GPT-4o-mini/zeroshot_cot"
    assert picks("--budget", "0.001usd")["all models"] == "GPT-4o/vanilla_io"
    assert set(picks("--budget", "500")) == {"GPT-4o", "GPT-4o-mini", "local"}
    assert "not known: local/b" in cli("recommend", priced, "--budget", "1usd")[1]


@pytest.mark.parametrize("arguments", [(), ("--rule", "money")])
def test_a_model_with_no_price_competes_to_be_the_most_accurate(cli, priced, arguments):
    assert "all models on b: Use local/vanilla_io: 99.0% right (over" in cli("recommend", priced, *arguments)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--budget 5 --target 50", "give one goal"),
        ("--target 0.8", "give a percentage"),
        ("--budget 1,000", "no separators"),
        ("--budget 1usd --rule output", "not in the unit"),
        ("--rule mony", "Did you mean 'money'"),
        ("--model locl", "Did you mean 'local'"),
        ("--model local --rule money", "Set each model's `price`"),
    ],
)
def test_a_goal_that_cannot_be_meant_is_refused(cli, priced, arguments, message):
    code, _, error = cli("recommend", priced, *arguments.split())
    assert code == 1
    assert message in error
