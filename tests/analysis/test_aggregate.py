import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bigotok import marginal_token_cost
from bigotok.analysis.aggregate import summarise_cell
from bigotok.analysis.pooled import pooled_marginal
from bigotok.analysis.token_cost import average_tc, marginal_tc
from bigotok.scoring import outliers
from bigotok.study.protocols import PROTOCOLS

STANDARD = PROTOCOLS["standard"].method
PAPER = PROTOCOLS["paper"].method


def summary_of(*arguments):
    return vars(summarise_cell({"model": "m", "benchmark": "b", "strategy": "s"}, *arguments))


def calls(lengths):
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
            "chars_out": n,
            "tokens_out": n // 5,
            "finish_reason": "length" if n > 9000 else "eos",
        }
        for n in lengths
    ]
    return outliers.mark(pa.Table.from_pylist(rows)).to_pandas()


def items(correct, subtasks="s"):
    scorings = {f"correct_{name}": correct for name in ("standard", "paper_flexible")}
    return pd.DataFrame(
        {"subtask": subtasks, "gold": "x", "options": 4, "answer": ["x" if c else None for c in correct], **scorings}
    ).assign(calls_cut_off_thinking=0, latency=math.nan)


def test_the_filter_marks_single_chains_and_leaves_the_accuracy_alone():
    marked = calls([0, 10000] + [200] * 98)
    assert (len(marked), list(marked.excluded.dropna())) == (100, ["empty", "outlier"])
    paper, standard = (summary_of(items([True] * 15 + [False] * 5), marked, method) for method in (PAPER, STANDARD))
    assert (paper["tokens_in"], paper["tokens_out"], paper["unit"]) == (5 * 100, 5 * 50, "characters / 4")
    assert (standard["tokens_in"], standard["tokens_out"]) == (5 * 90, pytest.approx((2000 + 98 * 40) / 20))
    for summary in (paper, standard):
        assert [summary[key] for key in ("accuracy", "unparsed", "cut_off", "marked", "warning")] == [
            75,
            25,
            1,
            2,
            None,
        ]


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
    assert math.isnan(
        summary_of(items([True, False]), calls([5, 5]).assign(tokens_in=[3, None]), STANDARD)["tokens_total"]
    )


def test_standard_errors():
    def stderr(correct, subtasks, method):
        summary = summary_of(items(correct, list(subtasks)), calls([5] * len(correct)), method)
        return round(summary["stderr"], 2), summary["stderr_method"]

    assert stderr([True] * 1020 + [False] * 299, "s" * 1319, PAPER)[0] == 1.15  # Table 6's first GSM8K row
    assert stderr([True, True, True, False], "aabb", STANDARD) == (25, "binomial")
    assert stderr([True, True, False, False], "aabb", PAPER) == (0, "pooled within subtasks")
    assert stderr([True, False], "ab", PAPER) == (50, "binomial")
    assert math.isnan(stderr([True], "a", STANDARD)[0])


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
    lower, higher = (
        pd.DataFrame({"tokens_total": t, "accuracy": a}) for t, a in (([1, 1], [50, 50]), ([101, 101], [50, 60]))
    )
    pooled = pooled_marginal(lower, higher)
    assert (pooled["ratio_of_means"], math.isnan(pooled["mean_of_ratios"])) == (20, True)


def test_marginal_token_cost_from_items():
    correct_a = np.arange(400) < 200
    correct_b = np.arange(400) < 240
    result = marginal_token_cost(np.full(400, 100), correct_a, np.arange(400) + 200.5, correct_b)
    low, high = result.interval
    assert (result.estimate, result.bounded) == (pytest.approx(30), True)
    assert [result.contains(x) for x in (low - 0.01, low + 0.01, high - 0.01, high + 0.01)] == [
        False,
        True,
        True,
        False,
    ]
    flat = marginal_token_cost([1, 2, 3, 4], [1, 0, 1, 0], [9, 9, 9, 9], [0, 1, 1, 0])
    assert (math.isnan(flat.estimate), flat.bounded) == (True, False)
    with pytest.raises(ValueError, match="one length"):
        marginal_token_cost([1, 2], [1, 0], [1], [1])
