"""Fitting a formula's constants on the small values of its variables, and predicting the larger cells.

Each term of the expanded formula gets one constant that is not negative, by least relative error.

An exemplar counts by its length over the mean exemplar's, which the summary has as `k_by_length`. That comes from the
benchmark's text, and not from a held-out cell. If exemplars counted as equals, the worst errors of the two sweeps in
docs/big-o-tok.md would be about 18% and 13%. Published tables lack the lengths, and use k.
"""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from bigotok.big_o.complexity import Complexity, evaluate
from bigotok.big_o.declared import complexity_of, points

PAIR = ["model", "benchmark"]
COLUMNS = [*PAIR, "kind", "strategy", "k", "p", "role", "observed", "predicted", "error", "fitted"]


def comparable(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the cells that a token formula applies to, with a further column, `has_no_exemplars`.

    A few-shot formula assumes that the reply follows the exemplars' pattern. At k = 0 there is none, so those cells
    are a kind of their own, and count only if they sweep something else.
    """
    cells = cells[cells.formula.notna() & (cells.tokens_total > 0)]
    settings = [values | chosen for values, chosen in zip(cells.setting_values, cells.chosen, strict=True)]
    takes_exemplars = np.array(["k" in names for names in settings], dtype=bool)
    has_no_exemplars = (cells.k == 0) & takes_exemplars
    kinds = cells.kind.mask(has_no_exemplars, cells.kind + "_k0")
    cells = cells.assign(kind=kinds, has_no_exemplars=has_no_exemplars)

    settings_by_kind = cells.settings.fillna("").groupby([cells.model, cells.benchmark, cells.kind])
    is_swept = settings_by_kind.transform("nunique") > 1
    return cells[~has_no_exemplars | is_swept]


def predictions(cells: pd.DataFrame) -> pd.DataFrame:
    """Fit each strategy's formula on its small cells, and predict all. `error` is in percent of observed tokens."""
    parts = []
    for _, group in comparable(cells).groupby([*PAIR, "kind"], sort=False):
        declared = complexity_of(group)
        basis = _basis(declared, group)
        is_fitted = _small_cells(group, basis)
        if is_fitted is None:
            continue
        constants = np.sum([_constants(basis[is_fitted], tokens[is_fitted]) for tokens in _token_counts(group)], axis=0)
        observed = group.tokens_total.to_numpy()
        predicted = basis @ constants
        part = group.assign(
            role=np.where(is_fitted, "fit", "held out"),
            observed=observed,
            predicted=predicted,
            error=100 * (predicted / observed - 1),
            fitted=_fitted_formula(declared, constants),
        )
        parts.append(part)
    return pd.concat(parts, ignore_index=True)[COLUMNS] if parts else pd.DataFrame(columns=COLUMNS)


def _token_counts(cells: pd.DataFrame) -> list[np.ndarray]:
    """The cells' input and their output, if both are known, and otherwise their total.

    They are fitted apart, so that replies that shorten with k do not flatten the prompts' slope.
    """
    input_and_output = cells[["tokens_in", "tokens_out"]].to_numpy().T
    return list(input_and_output) if (input_and_output > 0).all() else [cells.tokens_total.to_numpy()]


def _fitted_formula(declared: Complexity, constants: np.ndarray) -> str:
    """The formula with its constants, such as `90.0*p + 50.0*k*p`."""
    summands = [
        f"{constant:.1f}" if term == 1 else f"{constant:.1f}*{term}"
        for constant, term in zip(constants, declared.terms, strict=True)
    ]
    return " + ".join(summands)


def _basis(declared: Complexity, cells: pd.DataFrame) -> np.ndarray:
    """The design matrix: each term's value in each cell. Exemplars count by their length where it is known."""
    values = points(cells).assign(
        k=cells.k_by_length if cells.k_by_length.notna().all() else cells.k,
        p=np.fmin(cells.p, cells.calls),  # a strategy that stops early draws fewer chains than its p
    )
    rows: list[Any] = values.to_dict("records")
    return np.array([[evaluate(term, point) for term in declared.terms] for point in rows])


def _constants(basis: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The terms' coefficients, by non-negative least squares on the relative error."""
    from scipy.optimize import nnls  # slow to import, and only sweeps need it

    constants, _ = nnls(basis / observed[:, None], np.ones(len(observed)))
    return np.asarray(constants)


def _small_cells(cells: pd.DataFrame, basis: np.ndarray) -> np.ndarray | None:
    """A mask of the cells to fit on: the lower half of each variable's values, or as many more as the fit needs.

    None if the fit needs every cell, so that none could be held out.
    """
    ranks = points(cells).rank(method="dense").to_numpy() - 1  # (cell, variable): 0 for a variable's lowest value
    highest = ranks.max(0).astype(int)
    halfway = highest // 2

    def distance_from_halfway(limits: tuple[int, ...]) -> tuple[Any, ...]:
        return max(limits - halfway), sum(limits), limits[::-1]

    # A candidate has, for each variable, the highest rank that is fitted on.
    candidates = itertools.product(*(range(top // 2, top + 1) for top in highest))
    for limits in sorted(candidates, key=distance_from_halfway):
        is_small: np.ndarray = (ranks <= limits).all(1)
        splits_the_cells = 0 < is_small.sum() < len(is_small)
        if splits_the_cells and np.linalg.matrix_rank(basis[is_small]) == np.linalg.matrix_rank(basis):
            return is_small
    return None
