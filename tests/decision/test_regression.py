"""The gate behind `bigotok check`, and the bounds on which it rests."""

import numpy as np
import pytest
from scipy import stats

from bench.simulated import simulate
from bigotok.analysis.outcomes import Outcomes
from bigotok.decision.mean_bounds import lower_bound, upper_bound
from bigotok.decision.regression import CheckedCell, Limits, Reference, overall, run_checks


def run(correct, tokens=100.0, first=0, calls=None, refused=False):
    """Make a cell's run on items that are numbered from `first`. Runs with equal `calls` have the very same calls.

    With `refused`, the items that have no score were refused by the server.
    """
    correct = np.asarray(correct, float)
    items = np.arange(len(correct)) + first
    tokens = np.broadcast_to(tokens, len(items))
    outcomes = Outcomes(items, None, correct, {"total": tokens, "money": tokens * np.nan})
    call_ids = [f"{calls}{item}" for item in items] if calls else None
    return CheckedCell(outcomes, np.isnan(correct) & refused, call_ids)


def compare(now, before, margin=5):
    """Return the overall result of checking one run against another, and the check of accuracy."""
    checks = run_checks({"a": now}, {"a": Reference("baseline", before)}, Limits(0.05, margin, 10, {}))
    return overall(checks), checks[0]


def checked(seed, accuracy=75, cost=100, items=200, **thresholds):
    """The result for two cells that are sampled again, against a baseline of 75% for 100 tokens."""
    rng = np.random.default_rng(seed)
    now = {}
    before = {}
    for cell in "ab":
        correct, costs = simulate(rng, [accuracy, 75], [cost, 100], items)
        now[cell] = run(correct[0], costs[0])
        before[cell] = Reference("baseline", run(correct[1], costs[1]))
    return overall(run_checks(now, {} if thresholds else before, Limits(0.05, 5, 10, thresholds)))


@pytest.mark.parametrize("keys", [{}, {"items": 30}, {"tokens": 100}])
def test_check_calls_an_unchanged_study_worse_no_more_often_than_its_level(keys):
    assert np.mean([checked(seed, **keys) == "worse" for seed in range(300)]) <= 0.06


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
    assert chance_to_pass(items, margin, gain) <= 0.05


def test_no_change_is_exact_only_with_the_very_same_calls():
    scores = np.arange(20) % 2
    assert compare(run(scores, calls="a"), run(scores, calls="a"), margin=0.1)[0] == "passed"
    result, check = compare(run(scores, calls="b"), run(scores, calls="a"), margin=0.1)
    assert result == "cannot tell"
    assert "the calls differ" in check.remarks[0]


def test_200_items_that_come_out_the_same_from_other_calls_pass():
    scores = np.arange(200) % 2
    assert compare(run(scores, calls="b"), run(scores, calls="a"))[0] == "passed"


@pytest.mark.parametrize(
    ("now", "before", "expected"),
    [
        ((98, 100), (0, 100), "cannot tell"),
        ((0, 100), (0, 2), "cannot tell"),
        ((40, 100), (0, 100), "cannot tell"),
        ((0, 150), (0, 100), "passed"),
        ((0, 30), (0, 100), "passed"),
    ],
)
def test_a_pass_needs_most_items_in_common(now, before, expected):
    """`now` and `before` are each the number of a run's first item, and how many items it has."""
    runs = [run(np.ones(count), first=first, calls="a") for first, count in (now, before)]
    result, check = compare(*runs)
    says_too_few = "too few" in " ".join(check.remarks)
    assert result == expected
    assert says_too_few == (expected != "passed")


@pytest.mark.parametrize(
    ("were_right", "refused", "expected"), [(1, True, "worse"), (0, True, "cannot tell"), (1, False, "cannot tell")]
)
def test_items_that_lose_their_score_do_not_pass(were_right, refused, expected):
    before = run([were_right] * 49 + [1] * 51)
    result, check = compare(run([np.nan] * 49 + [1] * 51, refused=refused), before)
    assert result == expected
    assert check.remarks[0].startswith("49 of 100 items are newly")


def test_refused_items_count_against_a_threshold():
    cells = {"a": run([np.nan] * 49 + [1] * 51, refused=True)}
    assert overall(run_checks(cells, {}, Limits(0.05, 5, 10, {"accuracy": 80}))) == "worse"


@pytest.mark.parametrize(("right", "items"), [(0, 2), (1, 2), (20, 20), (7, 20), (199, 200), (5000, 10000)])
@pytest.mark.parametrize("alpha", [0.25, 0.025, 1e-7])
def test_bounds_on_right_and_wrong_answers_are_clopper_and_pearsons(right, items, alpha):
    scores = (np.arange(items) < right).astype(float)
    exact = stats.binomtest(right, items).proportion_ci(1 - 2 * alpha)
    assert [lower_bound(scores, 0, alpha), upper_bound(scores, 1, alpha)] == pytest.approx(exact, abs=0.003)
