"""The premises that rest on a cell's row of the summary alone."""

import pytest

from bigotok.analysis.summary_row import SummaryRow
from bigotok.decision.premises import cautions_on


@pytest.mark.parametrize(
    ("accuracy", "trial", "blocks"), [(100, None, True), (100, "It passed.", False), (90, None, False)]
)
def test_grades_that_were_stored_with_no_trial_decide_nothing_if_all_are_passes(accuracy, trial, blocks):
    cell = SummaryRow("m", "b", "s", scorer="judge", accuracy=accuracy, judge_trial=trial)
    assert [caution.blocks for caution in cautions_on([cell], [])] == [True] * blocks
