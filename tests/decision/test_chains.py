"""Cost rules, subsampled votes and adaptive stopping, on one stored run."""

import itertools
import random

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from bigotok.analysis.calls import usage_in
from bigotok.analysis.cost_rules import call_costs
from bigotok.analysis.summary import rows_of
from bigotok.analysis.summary_files import read_summary
from bigotok.analysis.summary_row import SummaryRow
from bigotok.calls.prices import Price
from bigotok.decision.comparison import read_comparisons
from bigotok.decision.pool import at_equal_cost, pool_curve, pools_in, subsampled
from bigotok.scoring.base import Score, majority
from bigotok.strategies.adaptive_sc import lead_is_real
from support.results import gold_of, write_results
from support.scripted import Pipeline, Scripted


def test_cached_and_reasoning_tokens_are_parts_of_the_totals():
    call = {"tokens_in": 1000, "tokens_cached": 800, "tokens_out": 50, "tokens_reasoning": 30, "repeats_prompt": False}
    cell = SummaryRow("m", "b", "s", price_input=2, price_cached_input=0.5, price_output=8)
    costs = call_costs(usage_in(pa.Table.from_pylist([call | {"finish_reason": "eos"}]), "tokenizer", cell))
    assert list(costs["total"]) == [1050]
    assert list(costs["money"]) == pytest.approx([0.0012])


def test_reasoning_tokens_can_have_a_price_of_their_own():
    price = Price(input=2, cached_input=0.5, output=8, reasoning=18)
    assert price.cost(1000, 50, 800, 30) == pytest.approx(0.0015)


def test_subsampling_agrees_with_every_order_of_the_chains():
    # Four items of five chains. The right answer is 0, and -1 is no answer.
    answers = np.array([[0, 1, 1, -1, 0], [2, 2, 2, 1, 0], [-1, -1, -1, -1, 0], [1, 2, 3, 4, 0]])
    copies = np.tile(answers, (200, 1))
    estimates = subsampled(copies + 1, copies == 0).reshape(5, 200, 4).mean(axis=1)
    for item, chains in enumerate(answers):
        ballots = [Score(answer == 0, "", None if answer < 0 else str(answer)) for answer in chains]
        exact = [np.mean([majority(order).value for order in itertools.permutations(ballots, p)]) for p in range(1, 6)]
        assert estimates[:, item] == pytest.approx(exact, abs=0.02)
        assert estimates[0, item] == pytest.approx(exact[0])


def test_the_chance_that_a_lead_is_real_is_the_tail_of_a_beta_distribution():
    for first, second in itertools.product(range(12), repeat=2):
        assert lead_is_real(first, second) == pytest.approx(stats.beta.sf(0.5, first + 1, second + 1))


@pytest.mark.parametrize(
    ("strategy", "chains", "drawn", "answer"),
    [
        ("adaptive_sc10", "7777777777", 4, "7"),
        ("adaptive_sc10", "7177777777", 7, "7"),
        ("adaptive_sc10", "7?77777777", 5, "7"),
        ("adaptive_sc10", "1212121212", 10, "1"),
        ("adaptive_sc10_confidence0.8", "7777777777", 2, "7"),
        ("early_sc10", "7777711111", 5, "7"),
        ("early_sc10", "1111277777", 10, "7"),
        ("early_sc10", "?????12111", 10, "1"),
        ("early_sc10_window3", "1123331111", 6, "3"),
    ],
)
def test_adaptive_strategies_reuse_the_pool_and_pay_only_for_what_they_draw(tmp_path, strategy, chains, drawn, answer):
    def script():
        return Scripted(lambda request: chains[request.sample])

    one_item = {"arithmetic": {"limit": 1}}
    pipeline = Pipeline(tmp_path, strategies=[strategy], benchmarks=one_item)
    adaptive_backend = script()
    pipeline.generate(adaptive_backend)
    (row,) = pipeline.scored(strategy)
    assert len(adaptive_backend.requests) == drawn
    assert (row["calls"], row["tokens_total"], row["answer"]) == (drawn, 12 * drawn, answer)

    full_vote_backend = script()
    Pipeline(tmp_path, strategies=["cot_sc10"], benchmarks=one_item).generate(full_vote_backend)
    assert len(full_vote_backend.requests) == 10 - drawn


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Each chain is right six times in ten, takes 10 tokens in and gives 2 out."""
    folder = tmp_path_factory.mktemp("run")
    pipeline = Pipeline(
        folder,
        models={"m": {"id": "org/model", "price": {"input": 1, "output": 10}}},
        benchmarks={"arithmetic": {"limit": 200}},
        strategies=["fewshot_cot", "cot_sc3", "cot_sc10", "adaptive_sc10"],
    )
    gold = gold_of(pipeline)
    rng = random.Random(0)
    pipeline.generate(Scripted(lambda request: gold(request) if rng.random() < 0.6 else str(rng.randint(100, 102))))
    paths = write_results(pipeline, folder / "results")
    (comparison,) = read_comparisons(rows_of(read_summary(paths).frame), paths)
    return comparison


def test_each_cost_rule_charges_a_vote_of_ten_in_its_own_way(run):
    costs = {rule: run.means[rule][2] for rule in run.rules}
    assert costs == pytest.approx({"total": 120, "prompt_once": 30, "output": 20, "money": 300e-6})
    assert [run.cells[2].tokens_in_once, run.cells[2].cost_usd] == pytest.approx([10, 300e-6])


def test_the_pool_gives_every_smaller_p(run):
    (pool,) = pools_in(run.table)
    curve = pool_curve(pool, run.rules).set_index("p")
    assert set(curve.pool) == {"cot_sc10"}
    assert list(curve.cost_prompt_once) == pytest.approx([10 + 2 * p for p in range(1, 11)])
    assert curve.cost_total[3] == 36
    assert curve.accuracy[3] == pytest.approx(run.accuracy[1], abs=6)
    assert curve.accuracy[1] == pytest.approx(60, abs=3)
    assert curve.accuracy[9] > 85


def test_any_strategy_is_set_against_a_vote_of_equal_cost(run):
    (pool,) = pools_in(run.table)
    rows = at_equal_cost(pool, run.table, ["total"]).set_index("strategy")
    assert list(rows.equal_p) == pytest.approx([1, run.cells[3].calls])
    assert rows.extra_accuracy_low["fewshot_cot"] < 0 < rows.extra_accuracy_high["fewshot_cot"]
