"""Fitting a formula's constants on the small values of its variables, and predicting the larger cells."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from bigotok.big_o.complexity import Complexity, evaluate
from bigotok.big_o.declared import complexity_of, points

PAIR = ["model", "benchmark"]
COLUMNS = [*PAIR, "kind", "strategy", "k", "p", "role", "observed", "predicted", "error", "fitted"]


def comparable(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells that a token formula applies to.

    A few-shot formula assumes that the reply follows the exemplars' pattern. At k = 0 there is none, so those cells
    are a kind of their own, and count only if they sweep something else.
    """
    known = cells[cells.formula.notna() & (cells.tokens_total > 0)]
    takes_k = known.setting_values.map(lambda values: "k" in values).astype(bool) | (known.strategy != known.series)
    has_no_exemplars = takes_k & (known.k == 0)
    known = known.assign(kind=known.kind.mask(has_no_exemplars, known.kind + "_k0"), has_no_exemplars=has_no_exemplars)
    settings = known.settings.fillna("").groupby([known.model, known.benchmark, known.kind]).transform("nunique")
    return known[~has_no_exemplars | (settings > 1)]


def predictions(cells: pd.DataFrame) -> pd.DataFrame:
    """Fit each strategy's formula on its small cells, and predict all. `error` is in percent of observed tokens."""
    parts = []
    for _, group in comparable(cells).groupby([*PAIR, "kind"], sort=False):
        declared = complexity_of(group)
        basis = _basis(declared, group)
        observed = group.tokens_total.to_numpy()
        if (fit := _small_cells(group, basis)) is None:
            continue
        # Apart where they are known, so that replies that shorten with k do not flatten the prompts' slope.
        sides = group[["tokens_in", "tokens_out"]].to_numpy().T
        sides = sides if (sides > 0).all() else observed[None]
        constants = np.sum([_constants(basis[fit], side[fit]) for side in sides], axis=0)
        predicted = basis @ constants
        fitted = " + ".join(
            f"{constant:.1f}" + ("" if term == 1 else f"*{term}")
            for constant, term in zip(constants, declared.terms, strict=True)
        )
        role = np.where(fit, "fit", "held out")
        error = 100 * (predicted / observed - 1)
        parts.append(group.assign(role=role, observed=observed, predicted=predicted, error=error, fitted=fitted))
    return pd.concat(parts, ignore_index=True)[COLUMNS] if parts else pd.DataFrame(columns=COLUMNS)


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

    return np.asarray(nnls(basis / observed[:, None], np.ones(len(observed)))[0])


def _small_cells(cells: pd.DataFrame, basis: np.ndarray) -> np.ndarray | None:
    """A mask of the cells to fit on: the lower half of each variable's values, or as many more as the fit needs."""
    ranks = points(cells).rank(method="dense").to_numpy() - 1
    highest = ranks.max(0).astype(int)
    limits = itertools.product(*(range(top // 2, top + 1) for top in highest))
    for limit in sorted(limits, key=lambda limit: (max(limit - highest // 2), sum(limit), limit[::-1])):
        small: np.ndarray = (ranks <= limit).all(1)
        if 0 < small.sum() < len(small) and np.linalg.matrix_rank(basis[small]) == np.linalg.matrix_rank(basis):
            return small
    return None
