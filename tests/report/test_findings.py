"""The sentences that open the report."""

import pandas as pd
import pytest

from bigotok.analysis.summary import Summary, frame_of
from bigotok.analysis.summary_row import SummaryRow
from bigotok.analysis.terms import Terms
from bigotok.report.findings import cautions, findings
from bigotok.report.parts import ReportTable

COLUMNS = {
    "headline": ["figure", "strategy", "cells", "ratio_of_means", "mean_of_ratios", "note"],
    "validation_by_strategy": ["verdict"],
    "validation": ["worst_error"],
    "published": ["z"],
}


def sentences(verdicts=(), **rows_by_table):
    frames = {name: pd.DataFrame(rows_by_table.get(name), columns=columns) for name, columns in COLUMNS.items()}
    return findings({name: ReportTable(name, "", "", frame) for name, frame in frames.items()}, verdicts, Terms())


def verdict(strategy, **fields):
    return {"strategy": strategy, "model": "m", "decided": True, "is_raced": False, "is_asked": False} | fields


def test_nothing_is_said_without_data():
    assert sentences() == []


def test_the_lowest_and_the_highest_token_cost_are_named():
    costs = {"middle": 5.0, "costly": 9.0, "cheap": 2.0}
    (sentence,) = sentences(headline=[("average TC", name, 1, cost, cost, "") for name, cost in costs.items()])
    assert "least with cheap, 2.0 tokens, and most with costly, 9.0" in sentence


def test_a_step_that_gains_nothing_has_no_price():
    step = ("marginal TC", "direct to cot", 1, float("nan"), float("nan"), "accuracy falls; see the table")
    assert sentences(headline=[step]) == ["Going from direct to cot has no price per point: accuracy falls."]


def test_the_most_accurate_strategies_are_counted_with_their_doubt():
    (sentence,) = sentences([verdict("direct"), verdict("cot"), verdict("cot", decided=False)])
    assert sentence.endswith(
        "3 model-benchmark pairs: cot in 2, direct in 1. In 1 of them the data cannot tell for sure."
    )


@pytest.mark.parametrize("goal", [{"is_raced": True}, {"is_asked": True}])
def test_the_picks_of_a_race_or_for_the_studys_goal_are_not_called_the_most_accurate(goal):
    assert sentences([verdict("direct", **goal), verdict("cot", **goal)]) == []


def test_validation_is_tallied_with_its_worst_error():
    (sentence,) = sentences(validation_by_strategy=["pass", "pass", "fail"], validation=[1.0, 4.0])
    assert "holds for 2 and fails for 1 of 3 strategies" in sentence
    assert "within 4.0%" in sentence


def test_cells_near_their_published_accuracy_are_counted():
    (sentence,) = sentences(published=[0.5, -2.0, -2.5])
    assert sentence.startswith("2 of 3 cells are within two standard errors")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, []),
        ({"n_items": 30}, ["Some cells have only 30 items; standard errors reach 3.0 points."]),
        ({"warning": "a key is unused"}, ["m/b/s: a key is unused."]),
    ],
)
def test_a_caution_is_given_only_for_a_cause(changes, expected):
    fields = {"n_items": 200, "tokens_total": 100, "accuracy": 70, "stderr": 3} | changes
    assert cautions(Summary(frame_of([SummaryRow("m", "b", "s", **fields)]))) == expected
