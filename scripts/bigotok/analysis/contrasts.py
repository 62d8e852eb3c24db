"""Intervals on any function of several cells' mean scores and tokens, across models and benchmarks.

The models and the benchmarks are fixed. Two things are samples: a benchmark's items, which all of its cells share, and
a strategy's variations, which are its draws of exemplars or its wordings. Each is a source of variance, with its own
degrees of freedom. An interval's squared half-width is the sum of each variance times its squared t (Banerjee, 1961).
With three draws, Welch's one pooled t would cover too little.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, special

from bigotok.analysis.fieller import covariance_of_means, strata_of
from bigotok.analysis.items import ItemTable, Rows


class Source(NamedTuple):
    """One source's part in the covariance of the means."""

    covariance: np.ndarray
    degrees_of_freedom: float


@dataclass(frozen=True)
class Means:
    """Cells' mean points and tokens, in that order for each cell in turn, and how uncertain they are together."""

    values: np.ndarray
    sources: Sequence[Source]

    @classmethod
    def of_items(cls, tables: Sequence[ItemTable]) -> Self:
        """Take the means from a table for each benchmark, whose cells have the same items."""
        by_item = [np.vstack([_points_and_tokens(rows) for rows in table]) for table in tables]
        blocks = [_over_items(table[0], values) for table, values in zip(tables, by_item, strict=True)]
        values = np.concatenate([values.mean(axis=1) for values in by_item])
        return cls(values, [*_side_by_side(blocks), *_over_variations(tables)])

    @classmethod
    def of_summary(cls, values: np.ndarray, covariances: Sequence[np.ndarray]) -> Self:
        """Take the means as they are given, with a covariance for each benchmark."""
        return cls(values, list(_side_by_side([Source(covariance, math.inf) for covariance in covariances])))

    def half_width(self, gradient: np.ndarray, level: float = 0.95) -> float:
        """Return half of the interval on the function of the means that has this gradient."""
        return math.sqrt(self.squared_half_widths(gradient[None], level)[0, 0])

    def squared_half_widths(self, gradients: np.ndarray, level: float = 0.95) -> np.ndarray:
        """Return the covariance of several functions, with each source's part multiplied by its squared t."""
        total = np.zeros((len(gradients), len(gradients)))
        for covariance, degrees_of_freedom in self.sources:
            part = gradients @ covariance @ gradients.T
            errors = np.sqrt(part.diagonal().clip(0))  # the estimate for variations can fall below zero
            limit = np.outer(errors, errors)
            total += special.stdtrit(min(degrees_of_freedom, 1e9), (1 + level) / 2) ** 2 * part.clip(-limit, limit)
        return total


def _points_and_tokens(rows: Rows) -> np.ndarray:
    return np.stack([100 * rows.score.value, rows.costs["total"].value])


def _over_items(rows: Rows, values: np.ndarray) -> Source:
    """Return the covariance of the means of the values, which have a column for each of these rows' items."""
    by_cluster = np.stack([rows.by_cluster(quantity) for quantity in values])
    return Source(*covariance_of_means(by_cluster, strata_of(rows.cluster_subtasks)))


def _side_by_side(blocks: Sequence[Source]) -> Iterator[Source]:
    """Widen each benchmark's covariance to all cells. The benchmarks' items are independent."""
    for own in blocks:
        parts = [block.covariance if block is own else np.zeros_like(block.covariance) for block in blocks]
        yield Source(linalg.block_diag(*parts), own.degrees_of_freedom)


def _over_variations(tables: Sequence[ItemTable]) -> Iterator[Source]:
    """Yield the variance between variations, less the part of it that the items' variance has already.

    A variation is taken as the same one on every model and benchmark. Two strategies with as many are paired.
    """
    counts = {rows.by_variation.shape[2] for table in tables for rows in table}
    for count in sorted(counts - {0}):
        means = []
        noises = []
        for table in tables:
            deviations = np.vstack([_deviations(rows, count) for rows in table])
            means.append(deviations.mean(axis=1))
            noises.append(sum(_over_items(table[0], deviations[..., place]).covariance for place in range(count)))
        all_means = np.vstack(means)
        between = all_means @ all_means.T - linalg.block_diag(*noises)
        yield Source(between / (count * (count - 1)), count - 1)


def _deviations(rows: Rows, count: int) -> np.ndarray:
    """Return how far each variation is from its item's mean, by (quantity, item, variation), if there are `count`."""
    if rows.by_variation.shape[2] != count:
        return np.zeros((2, len(rows), count))
    values = rows.by_variation.transpose(1, 0, 2) * np.array([100, 1])[:, None, None]
    deviations = values - values.mean(axis=2, keepdims=True)
    return np.asarray(np.nan_to_num(deviations))  # what is unknown widens the bounds otherwise
