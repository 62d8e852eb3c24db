"""Sweeps of one variable, and the curves that are fitted along them.

A least-squares coefficient is a weighted sum of the cells' means. So a fit is kept as those weights, from which a
`Measurement` gives both the coefficient and its standard error.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy

from bigotok.big_o.complexity import Complexity, evaluate
from bigotok.big_o.formula import symbol
from bigotok.big_o.measured import Estimate, Measurement

QUOTED_FRACTION = 0.8  # of a mean reply: the least that quoting one is taken to add
_MIN_STEP = 1.05  # the ratio of two values of a variable, below which they count as the same
_FAR = 64.0  # a value of the variable at which its terms are told apart
_MAX_DEGREE = 4


class Sweep(NamedTuple):
    """Cells that differ in one variable alone, from its lowest value to its highest."""

    cells: np.ndarray  # their positions in the grid
    values: np.ndarray  # of the variable
    terms: np.ndarray  # (cell, term): the formula's terms in the variable, slowest first, each 1 in the last cell
    degree: int  # of the formula in the variable

    def replies_added(self, degree: int) -> float:
        """How many replies a term of this degree adds over the sweep, if each step quotes all that came before."""
        return float(self.values[-1] ** degree - self.values[0] ** degree) / math.factorial(degree)


class TermShare(NamedTuple):
    """The share of a measurement's rise, from the first cell of a sweep to the last, that one term accounts for."""

    estimate: Estimate
    if_quoting: float  # what the share would be if the term came from quoting earlier replies


def groups_varying(grid: pd.DataFrame, names: Sequence[str]) -> list[pd.DataFrame]:
    """Split the grid into groups of cells that differ in nothing but the named settings."""
    others = [column for column in grid.columns if column not in names]
    if not others:
        return [grid]
    return [group for _, group in grid.groupby(others)]


def sweeps_of(name: str, declared: Complexity, grid: pd.DataFrame, values: pd.Series) -> Iterator[Sweep]:
    """Yield each sweep of the variable that has at least two values. `values` has its value in each cell."""
    for group in groups_varying(grid, [name]):
        ordered = values[group.index].sort_values()
        repeats_previous = ordered / ordered.shift() < _MIN_STEP  # as when a vote stops early, whatever its p
        distinct = ordered[~repeats_previous]
        if len(distinct) < 2:
            continue
        point = {str(column): float(value) for column, value in group.iloc[0].items()}
        if sweep := _sweep_over(distinct, name, declared, point):
            yield sweep


def _sweep_over(values: pd.Series, name: str, declared: Complexity, point: dict[str, float]) -> Sweep | None:
    """Evaluate the formula's terms along one sweep. None if no term is positive in its last cell."""
    # Each term without the factors that the sweep holds fixed: over k, k*p counts as k.
    terms = {term.as_independent(symbol(name), as_Add=False)[1] for term in declared.terms} or {sympy.S.One}

    def terms_at(positions: Sequence[float]) -> np.ndarray:
        return np.array([[evaluate(term, point | {name: x}) for x in positions] for term in terms])

    curves = terms_at(list(values))  # (term, cell)
    is_positive = curves[:, -1] > 0
    if not is_positive.any():
        return None
    curves = curves[is_positive]

    # Doubling a large variable multiplies a term of degree d by about 2**d.
    far, twice_as_far = terms_at([_FAR, 2 * _FAR])[is_positive].T
    doubling_factors = twice_as_far / far
    slowest_first = np.argsort(doubling_factors)
    fastest = doubling_factors[slowest_first[-1]]
    degree = int(min(_MAX_DEGREE, np.ceil(np.log2(fastest) - 0.01)))

    curves = curves[slowest_first]
    scaled = curves / curves[:, [-1]]
    return Sweep(values.index.to_numpy(), values.to_numpy(), scaled.T, degree)


def summed_weights(n_cells: int, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Return a weight for every cell of the grid. Each part has the positions of some cells, and their weights."""
    weights = np.zeros(n_cells)
    for cells, part_weights in parts:
        weights[cells] += part_weights
    return weights


def rise_weights(n_cells: int, sweeps: Iterable[Sweep]) -> np.ndarray:
    """Return the weights that give a measurement's rise: the last cell of each sweep less its first."""
    return summed_weights(n_cells, [(sweep.cells[[0, -1]], np.array([-1, 1])) for sweep in sweeps])


def top_term_shares(
    sweeps: Sequence[Sweep], measurements: Sequence[Measurement], reply_tokens: float, *, next_degree: bool
) -> list[TermShare]:
    """Return, for each measurement that rises, the share of its rise that is due to the formula's leading term.

    With `next_degree` it is the share of a term one degree higher. The list is empty if no sweep is long enough.
    """
    fitted_sweeps = []
    fits = []
    tokens_if_quoting = 0.0
    for sweep in sweeps:
        weights = _top_term_weights(sweep, next_degree=next_degree)
        if weights is None:
            continue
        fitted_sweeps.append(sweep)
        fits.append((sweep.cells, weights))
        degree = sweep.degree + 1 if next_degree else sweep.degree
        tokens_if_quoting += QUOTED_FRACTION * reply_tokens * sweep.replies_added(degree)

    shares = []
    for measurement in measurements:
        n_cells = len(measurement.means)
        rise = measurement.weighted_sum(rise_weights(n_cells, fitted_sweeps))
        if rise > 0:
            estimate = measurement.estimate(summed_weights(n_cells, fits), relative_to=rise)
            shares.append(TermShare(estimate, tokens_if_quoting / rise))
    return shares


def _top_term_weights(sweep: Sweep, *, next_degree: bool) -> np.ndarray | None:
    """Return the weights on the sweep's cells that give the top term's rise. None if the cells cannot tell it.

    The fit is by weighted least squares, since the noise rises with the tokens.
    """
    basis = _basis(sweep, next_degree=next_degree)
    if basis is None or np.linalg.matrix_rank(basis) != basis.shape[1]:
        return None
    noise = np.sqrt(sweep.terms[:, -1]).clip(0.1)
    coefficient_weights = np.linalg.pinv(basis / noise[:, None])[-1] / noise
    term_rise = 1 - basis[0, -1]  # the top term is 1 in the last cell
    return np.asarray(coefficient_weights * term_rise)


def _basis(sweep: Sweep, *, next_degree: bool) -> np.ndarray | None:
    """Return the design matrix, whose last column is the top term. None if it would have more columns than cells.

    All lower powers are fitted too where there are cells enough, and otherwise only the formula's own terms.
    """
    x = sweep.values[:, None] / sweep.values[-1]
    leading_term = sweep.terms[:, -1:]
    lower_powers = x ** np.arange(sweep.degree)
    if next_degree:
        top_term = leading_term * x
        choices = [np.hstack([lower_powers, leading_term]), sweep.terms]
    else:
        top_term = leading_term
        has_lower_terms = sweep.terms.shape[1] > 1
        choices = [lower_powers, sweep.terms[:, :-1] if has_lower_terms else leading_term / x]
    for lower_terms in choices:
        if lower_terms.shape[1] < len(sweep.cells):
            return np.hstack([lower_terms, top_term])
    return None
