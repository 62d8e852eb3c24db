"""Draws of the cells' true means from their posterior, from which the probability of being best is counted."""

import numpy as np

DRAWS = 2000
PSEUDO_ITEMS = 2.0  # each cell is given this many more right items and as many wrong, as by Agresti and Coull
_WEIGHTS_AT_ONCE = 4_000_000  # items times draws, which bounds the memory


def bayesian_bootstrap(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Draw the mean of each row of `values` from its posterior, by Rubin's (1981) Bayesian bootstrap.

    Each draw gives the columns, which are clusters, seeded Dirichlet weights within each stratum. That keeps the
    pairing of cells and the skew of token counts, and assumes no distribution. Deviations are widened to the unbiased
    variance, which matters where a stratum has few clusters.
    """
    rng = np.random.default_rng(0)
    totals = np.tile(values.sum(axis=1), (DRAWS, 1))
    for stratum in range(strata.max() + 1):
        members = values[:, strata == stratum].T
        size = len(members)
        deviations = (members - members.mean(axis=0)) * size * np.sqrt((size + 1) / (size - 1))
        draws_at_once = max(1, _WEIGHTS_AT_ONCE // size)
        for start in range(0, DRAWS, draws_at_once):
            batch = totals[start : start + draws_at_once]
            weights = rng.standard_exponential((len(batch), size))
            batch += weights @ deviations / weights.sum(axis=1, keepdims=True)
    return np.asarray(totals / len(strata))


def normal_draws(means: np.ndarray, standard_errors: np.ndarray) -> np.ndarray:
    return np.asarray(means + standard_errors * np.random.default_rng(0).standard_normal((DRAWS, len(means))))


def with_pseudo_items(accuracies: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Add a few right and wrong pseudo-items to draws of accuracy, for each cell whose number of items is known.

    They allow for disagreements that the items seen happen not to have. Without them, two cells that differ on a
    single item would be told apart in every draw.
    """
    right, wrong = np.random.default_rng(1).gamma(PSEUDO_ITEMS, size=(2, *accuracies.shape))
    adjusted = (items * accuracies + 100 * right) / (items + right + wrong)
    return np.where(np.isnan(items), accuracies, adjusted.clip(0, 100))
