"""The pooled claim: its figures, its premises, and how often its intervals cover the truth."""

import math

import numpy as np
import pandas as pd
import pytest

import bigotok
from bench.claim_coverage import DESIGNS, coverage
from bigotok.analysis.summary import rows_of
from bigotok.analysis.summary_files import PUBLISHED, read_tables
from bigotok.decision.claim import claim_of
from bigotok.errors import BigotokError

BOTH = (("mine", 60, 10), ("base", 70, 40))


def cell(strategy, right, tokens, items=100, *, model="m", benchmark="b", **columns):
    """A cell that has the first `right` of its items right."""
    numbers = np.arange(items)
    return pd.DataFrame(
        {"model": model, "benchmark": benchmark, "strategy": strategy, "item_id": numbers}
        | {"correct": (numbers < right).astype(float), "tokens_in": tokens * (1 + numbers % 2), "tokens_out": 0}
        | columns
    )


def compare(*cells, **options):
    return bigotok.compare(pd.concat(cells), "mine", "base", **options)


def test_benchmarks_weigh_the_same_whatever_their_items_and_models():
    claim = compare(
        *(cell(name, right, tokens, model=model) for model in "mn" for name, right, tokens in BOTH),
        cell("mine", 500, 30, 1000, benchmark="large"),
        cell("base", 500, 60, 1000, benchmark="large"),
    )
    assert claim.difference == pytest.approx(-5)
    assert claim.token_ratio == pytest.approx((10 + 30) / (40 + 60))
    assert claim.token_cost_ratio == pytest.approx(0.4 * 60 / 55)
    assert claim.marginal_token_cost == pytest.approx(1.5 * 30 / 5)
    assert claim.headline.startswith("mine takes 40% of base's tokens (")
    assert claim.headline.endswith("over two models and two benchmarks.")


def test_a_model_that_repeats_another_adds_no_evidence():
    one, three = (compare(*(cell(*each, model=model) for model in models for each in BOTH)) for models in ("a", "abc"))
    assert three.difference_bounds == pytest.approx(one.difference_bounds)
    assert not three.disagree


def test_one_pair_gets_the_interval_of_the_table_of_comparisons():
    mine, base = (cell(*each) for each in BOTH)
    alone = bigotok.marginal_token_cost(mine.tokens_in, mine.correct, base.tokens_in, base.correct)
    assert compare(mine, base).marginal_token_cost_bounds == pytest.approx(alone.interval)


def test_no_changed_item_is_no_certainty():
    low, high = compare(cell("mine", 15, 10, 30), cell("base", 15, 40, 30)).difference_bounds
    assert low < -10 and high > 10


def test_the_claim_says_where_benchmarks_disagree():
    claim = compare(
        *(cell(*each) for each in BOTH), cell("mine", 80, 90, benchmark="c"), cell("base", 50, 40, benchmark="c")
    )
    assert claim.disagree
    assert "from -10.0 for m on b to +30.0 for m on c" in str(claim)
    assert "disagree on which takes fewer tokens" in str(claim)


@pytest.mark.parametrize(("margin", "no_worse"), [(None, None), (2, False), (10, False), (20, True)])
def test_the_margin_is_tested_on_the_lower_bound(margin, no_worse):
    assert compare(*(cell(*each) for each in BOTH), margin=margin).no_worse is no_worse


def test_guessing_is_not_shown_to_be_no_worse():
    assert not compare(cell("mine", 250, 10, 1000), cell("base", 250, 40, 1000), margin=5, chance=25).no_worse


def test_unknown_items_widen_the_bounds_and_block_a_test_that_turns_on_them():
    mine = cell("mine", 700, 10, 1000)
    mine.loc[:99, "correct"] = math.nan
    claim = compare(mine, cell("base", 700, 40, 1000), margin=3)
    assert claim.difference_bounds[0] < -10 and claim.difference_bounds[1] > 0
    assert claim.no_worse is False
    assert claim.headline.startswith("Nothing is claimed. There is no grade")


def test_a_failed_premise_blocks_the_claim():
    claim = compare(cell("mine", 60, 10, gold="1"), cell("base", 60, 40, gold="2"), margin=50)
    assert "Nothing is claimed" in claim.headline and "different golds" in claim.headline
    assert claim.no_worse is False


def test_a_cell_without_its_counterpart_is_named():
    assert "n/b/mine" in str(compare(*(cell(*each) for each in BOTH), cell("mine", 0, 10, model="n")))


def test_draws_that_differ_widen_the_interval_and_repeats_do_not():
    base = cell("base", 700, 40, 1000)
    runs = [cell("mine", right, 10, 1000, draw=draw) for draw, right in enumerate((600, 700, 800))]
    drawn = compare(base, *runs)
    repeated = compare(base, *(run.drop(columns="draw") for run in runs))
    assert drawn.difference == pytest.approx(repeated.difference)
    assert drawn.difference_bounds[1] == pytest.approx(4.303 * 10 / math.sqrt(3), rel=0.02)
    assert repeated.difference_bounds[1] < 2


def test_a_misspelt_strategy_is_refused():
    with pytest.raises(BigotokError, match="Did you mean 'mine'"):
        bigotok.compare(pd.concat(cell(*each) for each in BOTH), "mien", "base")


def test_appendix_c2s_gains_follow_from_the_printed_table():
    claim = claim_of("fewshot_cot", "zeroshot_cot", rows_of(read_tables(PUBLISHED)), [])
    assert [effect.difference for effect in claim.by_benchmark] == pytest.approx([4.6, 6.3, -0.9], abs=0.07)
    assert claim.disagree
    assert math.isnan(claim.pooled.token_ratio_bounds[0])


@pytest.mark.parametrize("design", ["shared items", "draws"])
def test_the_pooled_intervals_cover_the_truth(design):
    for share in coverage(DESIGNS[design], trials=200).values():
        assert 0.91 <= share <= 0.99
