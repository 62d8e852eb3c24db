"""The gate behind `bigotok check`, and the bounds on which it rests."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from bench.simulated import simulate
from bigotok.analysis.bounds import lower_bound
from bigotok.analysis.items import Bounded, Rows
from bigotok.analysis.summary_row import SummaryRow
from bigotok.decision.gate import Limits, Subject, overall, run_checks


def run(correct, tokens=100.0, first=0, calls=None, refused=False):
    """Make a cell's rows of items that are numbered from `first`. Runs with equal `calls` have the very same calls.

    With `refused`, the items that have no score were refused by the server.
    """
    correct = np.asarray(correct, float)
    ids = [f"{first + item:05}" for item in range(len(correct))]
    scored = {"item_id": ids, "correct": correct, "refused": np.where(np.isnan(correct) & refused, "too long", None)}
    if calls:
        scored["completion_ids"] = [[calls + item] for item in ids]
    tokens = np.broadcast_to(tokens, len(ids))
    costs = {"total": Bounded.exactly(tokens), "money": Bounded.exactly(tokens * np.nan)}
    return Rows.of(SummaryRow("m", "b", "a"), pa.table(scored), costs)


def compare(now, before, margin=5):
    """Return the overall result of checking one run against another, and the cautions on its accuracy."""
    checks = run_checks([Subject("a", now, before)], Limits({}, margin=margin))
    return overall(checks), " ".join(caution.text for caution in checks[0].cautions)


def checked(seed, accuracy=75, cost=100, items=200, **thresholds):
    """The result for two cells that are sampled again, against a baseline of 75% for 100 tokens."""
    rng = np.random.default_rng(seed)
    subjects = []
    for cell in "ab":
        correct, costs = simulate(rng, [accuracy, 75], [cost, 100], items)
        subjects.append(Subject(cell, run(correct[0], costs[0]), None if thresholds else run(correct[1], costs[1])))
    return overall(run_checks(subjects, Limits(thresholds, margin=5)))


@pytest.mark.parametrize("keys", [{}, {"items": 30}, {"tokens": 100}])
def test_check_calls_an_unchanged_study_worse_no_more_often_than_its_level(keys):
    assert np.mean([checked(seed, **keys) == "worse" for seed in range(300)]) <= Limits.level


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"accuracy": 60}, "worse"),
        ({"cost": 130}, "worse"),
        ({"tokens": 80}, "worse"),
        ({"items": 3000}, "passed"),
        ({"items": 20}, "cannot tell"),
        ({"tokens": 120}, "passed"),
    ],
)
def test_check_tells_worse_from_passed_from_cannot_tell(keys, expected):
    assert checked(0, **keys) == expected


def chance_to_pass(items, margin, gain):
    """The probability of a pass when the true loss is just over the margin, summed over all likely outcomes."""
    shares = [margin / 100 + gain + 1e-4, gain]
    chance = 0.0
    for gained in range(int(stats.binom.ppf(1 - 1e-6, items, gain)) + 1):
        for lost in range(items - gained + 1):
            before = np.arange(items) >= gained
            now = np.arange(items) < items - lost
            if compare(run(now), run(before), margin)[0] != "passed":
                break
            chance += stats.multinomial.pmf([lost, gained, items - lost - gained], items, [*shares, 1 - sum(shares)])
    return chance


@pytest.mark.slow
@pytest.mark.parametrize("items", [20, 50, 200])
@pytest.mark.parametrize("margin", [0.1, 2, 5, 10, 20])
@pytest.mark.parametrize("gain", [0, 0.01, 0.05])
def test_a_loss_just_over_the_margin_passes_no_more_often_than_the_level(items, margin, gain):
    assert chance_to_pass(items, margin, gain) <= Limits.level


def test_no_change_is_exact_only_with_the_very_same_calls():
    scores = np.arange(20) % 2
    assert compare(run(scores, calls="a"), run(scores, calls="a"), margin=0.1)[0] == "passed"
    result, cautions = compare(run(scores, calls="b"), run(scores, calls="a"), margin=0.1)
    assert result == "cannot tell"
    assert "the calls differ" in cautions


def test_200_items_that_come_out_the_same_from_other_calls_pass():
    scores = np.arange(200) % 2
    assert compare(run(scores, calls="b"), run(scores, calls="a"))[0] == "passed"


@pytest.mark.parametrize(
    ("now", "before", "expected"),
    [
        ((98, 100), (0, 100), "too few"),
        ((0, 100), (0, 2), "too few"),
        ((40, 100), (0, 100), "40 of the 100 items that it is compared with are gone"),
        ((0, 90), (0, 300), "210 of the 300 items that it is compared with are gone"),
    ],
)
def test_a_pass_needs_most_items_in_common(now, before, expected):
    """`now` and `before` are each the number of a run's first item, and how many items it has."""
    result, cautions = compare(*(run(np.ones(count), first=first, calls="a") for first, count in (now, before)))
    assert result == "cannot tell"
    assert expected in cautions


@pytest.mark.parametrize(("now", "said"), [(150, "share only 100 items"), (98, "2 of the 100 items")])
def test_new_items_and_a_few_that_are_gone_pass_and_are_named(now, said):
    result, cautions = compare(run(np.ones(now), calls="a"), run(np.ones(100), calls="a"))
    assert result == "passed"
    assert said in cautions


@pytest.mark.parametrize(("refused", "expected"), [(True, "worse"), (False, "cannot tell")])
def test_a_newly_refused_item_is_wrong_and_one_with_no_grade_is_unknown(refused, expected):
    result, cautions = compare(run([np.nan] * 49 + [1] * 51, refused=refused), run([1] * 100))
    assert result == expected
    assert "49 of the 100 items" in cautions


def test_an_item_that_both_cells_refuse_is_no_loss_and_does_not_magnify_the_others():
    refused = [np.nan] * 500
    now = run(refused + [0] * 30 + [1] * 470, refused=True)
    assert compare(now, run(refused + [1] * 500, refused=True))[0] == "passed"


def test_refused_items_count_against_a_threshold():
    subject = Subject("a", run([np.nan] * 49 + [1] * 51, refused=True))
    assert overall(run_checks([subject], Limits({"accuracy": 80}))) == "worse"


def test_a_loss_that_is_sure_and_surely_within_the_margin_passes():
    assert compare(run([0] * 20 + [1] * 980), run([1] * 1000))[0] == "passed"


@pytest.mark.parametrize(("right", "items"), [(0, 2), (1, 2), (20, 20), (7, 20), (199, 200), (5000, 10000)])
@pytest.mark.parametrize("alpha", [0.25, 0.025, 1e-7])
def test_bounds_on_right_and_wrong_answers_are_clopper_and_pearsons(right, items, alpha):
    scores = (np.arange(items) < right).astype(float)
    exact = stats.binomtest(right, items).proportion_ci(1 - 2 * alpha)
    assert [lower_bound(scores, 0, alpha), -lower_bound(-scores, -1, alpha)] == pytest.approx(exact, abs=0.003)


def test_a_cell_at_chance_does_not_pass_against_a_reference_that_only_its_missing_grades_hold_down():
    always_ok = run([0] * 30 + [1] * 970)
    always_ok.cell.chance = 97
    result, cautions = compare(always_ok, run([np.nan] * 30 + [1] * 970))
    assert result == "cannot tell"
    assert "not shown to beat guessing" in cautions
