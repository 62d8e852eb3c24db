import numpy as np
import pytest

from bench.simulated import simulate
from bigotok.analysis.outcomes import Outcomes
from bigotok.decision.regression import Limits, overall, run_checks


def checked(seed, accuracy=75, cost=100, items=200, **thresholds):
    """The result for two cells that are sampled again, against a baseline of 75% for 100 tokens."""
    rng, now, before = np.random.default_rng(seed), {}, {}
    for cell in "ab":
        correct, costs = simulate(rng, [accuracy, 75], [cost, 100], items)
        for side, scores, tokens in zip((now, before), correct, costs, strict=True):
            side[cell] = Outcomes(np.arange(items), None, scores, {"total": tokens, "money": tokens * np.nan})
    return overall(run_checks(now, {} if thresholds else before, Limits(0.05, 5, 10, thresholds)))


@pytest.mark.parametrize("keys", [{}, {"items": 30}, {"tokens": 100}])
def test_check_calls_an_unchanged_study_worse_no_more_often_than_its_level(keys):
    assert np.mean([checked(seed, **keys) == "worse" for seed in range(300)]) <= 0.06


def test_check_tells_worse_from_passed_from_cannot_tell():
    assert [checked(0, accuracy=60), checked(0, cost=130), checked(0, tokens=80)] == ["worse"] * 3
    assert [checked(0, items=3000), checked(0, items=20), checked(0, tokens=120)] == ["passed", "cannot tell", "passed"]
