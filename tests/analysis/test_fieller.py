import gzip
import json
import math

import numpy as np
import pytest
from scipy import special

from bigotok import marginal_token_cost
from bigotok.analysis.fieller import covariance_of_means, strata_of
from bigotok.decision.posterior import bayesian_bootstrap
from support.needs import shared

RUNS = 3000


def sample(rng, n, gain, correlation=0.6):
    """Log-normal tokens. Hard items are longer and more often wrong, under both strategies."""
    hardness, *noise = rng.standard_normal((5, n))
    latent = [correlation**0.5 * hardness + (1 - correlation) ** 0.5 * independent for independent in noise]
    right_a = latent[0] < special.ndtri(0.6)
    right_b = latent[1] < special.ndtri(0.6 + gain / 100)
    return 200 * np.exp(0.8 * latent[2] - 0.32), right_a, 900 * np.exp(0.8 * latent[3] - 0.32), right_b


def test_a_clear_gain_has_an_estimate_and_an_interval_that_bounds_its_set():
    correct_a = np.arange(400) < 200
    correct_b = np.arange(400) < 240
    result = marginal_token_cost(np.full(400, 100), correct_a, np.arange(400) + 200.5, correct_b)
    assert (result.estimate, result.bounded) == (pytest.approx(30), True)
    low, high = result.interval
    assert result.contains(low + 0.01) and result.contains(high - 0.01)
    assert not result.contains(low - 0.01) and not result.contains(high + 0.01)


def test_equal_accuracies_have_no_estimate_and_no_bounds():
    result = marginal_token_cost([1, 2, 3, 4], [1, 0, 1, 0], [9, 9, 9, 9], [0, 1, 1, 0])
    assert (math.isnan(result.estimate), result.bounded) == (True, False)


def test_arrays_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="one length"):
        marginal_token_cost([1, 2], [1, 0], [1], [1])


@pytest.mark.parametrize("n", [100, 1000])
@pytest.mark.parametrize("gain", [0.5, 2, 10])
def test_the_set_covers_the_truth_95_times_in_100(n, gain):
    rng = np.random.default_rng(0)
    covered = np.mean([marginal_token_cost(*sample(rng, n, gain)).contains(700 / gain) for _ in range(RUNS)])
    assert 0.93 <= covered <= 0.97


@pytest.mark.parametrize("n", [100, 1000])
def test_with_no_true_gain_it_is_unbounded_95_times_in_100(n):
    rng = np.random.default_rng(0)
    assert 0.93 <= np.mean([not marginal_token_cost(*sample(rng, n, 0)).bounded for _ in range(RUNS)]) <= 0.97


def test_when_no_item_changes_a_small_gain_is_not_ruled_out():
    same = np.arange(100) < 60
    result = marginal_token_cost(np.full(100, 200), same, np.full(100, 900), same)
    assert (result.bounded, result.contains(700 / 0.5), result.contains(700 / 10)) == (False, True, False)


def test_stratifying_takes_out_what_differs_between_subtasks():
    subtasks = np.repeat(["easy", "hard"], 200)
    rng = np.random.default_rng(0)
    arguments = (np.zeros(400), np.zeros(400), np.full(400, 100), rng.random(400) < np.repeat([0.9, 0.1], 200))
    plain_width = np.ptp(marginal_token_cost(*arguments).interval)
    stratified_width = np.ptp(marginal_token_cost(*arguments, subtasks=subtasks).interval)
    assert stratified_width / plain_width == pytest.approx(0.6, abs=0.07)


@pytest.mark.parametrize(("subtasks", "strata"), [("aabbc", 2), ("aabcd", 2), ("abcde", 1)])
def test_subtasks_with_one_item_are_pooled(subtasks, strata):
    sizes = np.bincount(strata_of(list(subtasks)))
    assert (len(sizes), sizes.min() > 1) == (strata, True)


def test_the_bootstrap_has_the_covariance_of_the_formula_even_in_small_strata():
    values = np.random.default_rng(0).exponential(size=(2, 60)).cumsum(0)
    strata = np.arange(60) // 3
    by_formula, _ = covariance_of_means(values, strata)
    assert np.cov(bayesian_bootstrap(values, strata).T) == pytest.approx(by_formula, rel=0.1)


def codex_on_bbh(prompt):
    """Each item's tokens and score in the outputs that BBH's authors recorded, scored as they scored them."""
    with gzip.open(shared(f"recorded/bbh-codex/{prompt}.jsonl.gz"), "rt") as file:
        rows = [json.loads(line) for line in file]
    answers = [row["response"].strip() for row in rows]
    if prompt == "cot":
        answers = [answer.rpartition("So the answer is ")[2].removesuffix(".") for answer in answers]
    tokens = np.array([len(row["prompt"] + row["response"]) / 4 for row in rows])
    correct = np.array([answer == row["gold"] for answer, row in zip(answers, rows, strict=True)], float)
    return tokens, correct


def test_codex_on_bbh_pays_27_tokens_a_point_for_cot_and_a_paired_bootstrap_agrees():
    direct_tokens, direct_correct = codex_on_bbh("direct")
    cot_tokens, cot_correct = codex_on_bbh("cot")
    result = marginal_token_cost(direct_tokens, direct_correct, cot_tokens, cot_correct)
    assert round(result.estimate, 1) == 27.3

    extra_tokens = cot_tokens - direct_tokens
    extra_points = 100 * (cot_correct - direct_correct)
    resamples = np.random.default_rng(0).integers(6511, size=(2000, 6511))
    ratios = extra_tokens[resamples].mean(1) / extra_points[resamples].mean(1)
    assert result.interval == pytest.approx(np.quantile(ratios, [0.025, 0.975]), abs=0.15)
