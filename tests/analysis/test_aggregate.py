import math

import pandas as pd
import pyarrow as pa
import pytest

from bigotok.analysis.aggregate import summarise_cell
from bigotok.analysis.items import Rows
from bigotok.analysis.pooled import pooled_marginal
from bigotok.analysis.summary_row import SummaryRow
from bigotok.analysis.token_cost import average_tc, marginal_tc
from bigotok.scoring import outliers
from bigotok.study.protocols import PROTOCOLS

STANDARD = PROTOCOLS["standard"].method
PAPER = PROTOCOLS["paper"].method


def summary_of(scored, marked, method):
    scored, marked = map(pa.Table.from_pandas, (scored, marked))
    return vars(summarise_cell(Rows.of(SummaryRow("m", "b", "s"), scored), scored, marked, method))


def calls(lengths):
    """A frame of calls whose outputs have these lengths in characters, as the filter marks it."""
    rows = [
        {
            "item_id": "i",
            "call": 0,
            "repeats": 1,
            "repeats_prompt": False,
            "tokens_cached": None,
            "tokens_cache_write": None,
            "tokens_reasoning": 0,
            "chars_in": 400,
            "max_tokens": 2000,
            "tokens_in": 90,
            "chars_out": chars,
            "tokens_out": chars // 5,
            "finish_reason": "length" if chars > 9000 else "eos",
        }
        for chars in lengths
    ]
    return outliers.mark(pa.Table.from_pylist(rows)).to_pandas()


def items(correct, subtasks="s"):
    scorings = {f"correct_{name}": correct for name in ("standard", "paper_flexible")}
    return pd.DataFrame(
        {"subtask": subtasks, "gold": "x", "options": 4, "answer": ["x" if c else None for c in correct], **scorings}
    ).assign(item_id=range(len(correct)), correct=correct, calls_cut_off_thinking=0, latency=math.nan)


def test_the_filter_marks_single_chains_and_leaves_the_accuracy_alone():
    marked = calls([0, 10000] + [200] * 98)
    assert (len(marked), list(marked.excluded.dropna())) == (100, ["empty", "outlier"])
    scored = items([True] * 15 + [False] * 5)
    paper = summary_of(scored, marked, PAPER)
    standard = summary_of(scored, marked, STANDARD)
    assert (paper["tokens_in"], paper["tokens_out"], paper["unit"]) == (5 * 100, 5 * 50, "characters / 4")
    assert (standard["tokens_in"], standard["tokens_out"]) == (5 * 90, pytest.approx((2000 + 98 * 40) / 20))
    unaffected = {"accuracy": 75, "unparsed": 25, "cut_off": 1, "marked": 2, "warning": None}
    for summary in (paper, standard):
        assert {key: summary[key] for key in unaffected} == unaffected


def test_enough_loops_mask_the_rule_and_are_warned_of():
    marked = calls([10000] * 10 + [190, 210] * 45)
    assert marked.excluded.isna().all()
    assert summary_of(items([True] * 100), marked, PAPER)["warning"].startswith("outputs that ran to the cap (10)")
    assert summary_of(items([True] * 100), marked, STANDARD)["warning"] is None


def test_stopped_loops_are_counted_with_what_they_would_have_cost():
    marked = calls([500] * 4).assign(finish_reason=["loop", "eos", "eos", "eos"])
    summary = summary_of(items([True, False]), marked, STANDARD)
    assert (summary["looped"], summary["loop_tokens_saved"], summary["tokens_out"]) == (25, (2000 - 100) / 2, 200)


def test_an_unknown_count_leaves_the_mean_unknown():
    one_unknown = calls([5, 5]).assign(tokens_in=[3, None])
    summary = summary_of(items([True, False]), one_unknown, STANDARD)
    assert math.isnan(summary["tokens_total"])


def stderr_of(correct, subtasks, method):
    summary = summary_of(items(correct, list(subtasks)), calls([5] * len(correct)), method)
    return round(summary["stderr"], 2), summary["stderr_method"]


def test_the_standard_error_is_that_of_the_first_gsm8k_row_in_table_6():
    stderr, _ = stderr_of([True] * 1020 + [False] * 299, "s" * 1319, PAPER)
    assert stderr == 1.15


def test_only_the_papers_protocol_pools_the_standard_error_within_subtasks():
    assert stderr_of([True, True, True, False], "aabb", STANDARD) == (25, "binomial")
    assert stderr_of([True, True, False, False], "aabb", PAPER) == (0, "pooled within subtasks")


def test_the_standard_error_is_binomial_when_every_subtask_has_one_item():
    assert stderr_of([True, False], "ab", PAPER) == (50, "binomial")


def test_one_item_has_no_standard_error():
    stderr, _ = stderr_of([True], "a", STANDARD)
    assert math.isnan(stderr)


def test_average_tc_is_null_with_a_reason_at_no_accuracy():
    assert average_tc(4, 25) == (0.16, None)
    value, reason = average_tc(300, 0)
    assert (math.isnan(value), reason) == (True, "undefined at 0% accuracy")


@pytest.mark.parametrize(
    ("tokens", "accuracy", "case"),
    [
        (100, -2, "more tokens for less accuracy"),
        (-100, 2, "fewer tokens for more accuracy"),
        (100, 0.1 + 0.2 - 0.3, "same accuracy: the cheaper is better"),
        (0, 2, "same tokens: the more accurate is better"),
        (0, 0, "same tokens and accuracy"),
    ],
)
def test_appendix_bs_edge_cases_are_named_and_not_divided(tokens, accuracy, case):
    cost = marginal_tc(tokens, accuracy)
    assert (math.isnan(cost.value), cost.case) == (True, case)


def test_one_flat_cell_leaves_only_the_ratio_of_means():
    lower = pd.DataFrame({"tokens_total": [1, 1], "accuracy": [50, 50]})
    higher = pd.DataFrame({"tokens_total": [101, 101], "accuracy": [50, 60]})
    pooled = pooled_marginal(lower, higher)
    assert (pooled["ratio_of_means"], math.isnan(pooled["mean_of_ratios"])) == (20, True)
