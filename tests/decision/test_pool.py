"""The curves that one pool of chains gives: the vote of p, and pass@p."""

import itertools

import numpy as np
import pandas as pd
import pytest

from bigotok.analysis.bounds import score_bounds
from bigotok.decision.pool import pass_at, subsampled
from support.needs import shared

CHAINS = 6


def test_pass_at_p_is_the_share_of_subsets_with_a_right_chain():
    is_right = np.random.default_rng(0).random((20, CHAINS)) < 0.3
    for p, estimates in enumerate(pass_at(is_right), 1):
        shares = [np.mean([any(subset) for subset in itertools.combinations(item, p)]) for item in is_right]
        assert estimates == pytest.approx(shares)


@pytest.mark.slow
def test_imported_ballots_give_the_published_pass_at_p(cli, tmp_path):
    assert cli("import", shared("recorded/renze/ten_samples.csv"), "--out", tmp_path)[0] == 0
    curve = (
        pd.read_csv(tmp_path / "tables" / "pool.csv")
        .query("model == 'gpt-35-turbo' and pool == 'chain_of_thought'")
        .set_index("p")
    )
    assert list(curve.pass_at_p[[1, 2, 5, 10]].round(2)) == [57.38, 69.51, 81.68, 87.64]
    assert curve.accuracy[1] == pytest.approx(curve.pass_at_p[1])
    assert (curve.pass_at_p_low < curve.pass_at_p).all()
    assert (curve.accuracy < curve.accuracy_high).all()
    assert (tmp_path / "figures" / "scaling_curves.png").exists()


def simulated_curves(rng, items):
    """Each item's chance of being right by the vote and by any chain, at each p. Items differ in difficulty."""
    is_right = rng.random((items, CHAINS)) < rng.beta(0.8, 0.6, (items, 1))
    answers = np.where(is_right, 1, rng.integers(2, 5, is_right.shape))
    return np.vstack([subsampled(answers, is_right), pass_at(is_right)])


@pytest.mark.slow
@pytest.mark.parametrize("items", [30, 200])
def test_the_curves_intervals_cover_the_truth(items):
    rng = np.random.default_rng(0)
    studies = 2000
    population = simulated_curves(rng, studies * items)
    truth = 100 * population.mean(axis=1)
    bounds = [score_bounds(study) for study in np.split(population, studies, axis=1)]
    coverage = np.mean([(low <= truth) & (truth <= high) for low, high in bounds], axis=0)
    assert coverage.min() >= 0.93
