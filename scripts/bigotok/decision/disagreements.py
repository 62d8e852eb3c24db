"""The difference in accuracy between two cells, from a person's marks on some of the items on which they differ.

Where two cells give the same answer, they are both right or both wrong. The other items are reviewed in a fixed random
order, so those at its start are a fair sample. Each stands for its share of the rest (Horvitz and Thompson, 1952). If a
judge has graded them all, the sample only corrects the judge: prediction-powered inference (Angelopoulos et al., 2023).
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from bigotok.analysis.reviews import Reviews
from bigotok.files.hashing import seed_from

_USUAL_Z = 1.5  # about how many standard errors a bound is from its estimate
# Until marks say otherwise, most disagreements are taken to be a win for one side. That counts as four marks.
_PRIOR_SQUARE = 0.8
_PRIOR_MARKS = 4


class Progress(NamedTuple):
    """How far a pair's review has come."""

    items: int
    differing: int
    marked: int  # of those, in the sample
    unmarked: int  # that could still be marked
    uncounted: int  # that are marked, but stand beyond a gap in the order
    gain_square: float  # the mean square of the gain on a disagreement
    error_square: float  # and of its distance from any judge's prediction


@dataclass(frozen=True, eq=False)
class Disagreements:
    """A cell's reviews against its rival's, on the same items. Gains are from -1 to 1."""

    ids: np.ndarray
    cell: Reviews
    rival: Reviews
    has_same_calls: np.ndarray

    @cached_property
    def places(self) -> np.ndarray:
        """The indexes of the items on which the two differ, in the order in which they are reviewed."""
        has_same_answer = self.cell.answers.astype(bool) & (self.cell.answers == self.rival.answers)
        places = np.flatnonzero(~(has_same_answer | self.has_same_calls))
        return places[np.argsort(list(map(turn_of, self.ids[places])))]

    @property
    def to_review(self) -> np.ndarray:
        """Those of `places` that lack a mark, and whose replies are both known."""
        is_known = self.cell.answers.astype(bool) & self.rival.answers.astype(bool)
        return np.asarray(self.places[np.isnan(self._marked_gains) & is_known[self.places]])

    @cached_property
    def sampled(self) -> int:
        """How many of `places` are the sample: as many as promise the tightest bound, whatever their marks say.

        An item in the sample that has no mark is unknown, since a person may skip the hard ones. Marks beyond the
        sample are not used, since they may be those of a sheet that was sorted.
        """
        if not len(self.places):
            return 0
        sizes = np.arange(1, len(self.places) + 1)
        unknown_shares = np.isnan(self._marked_gains).cumsum() / sizes
        variances = 1 / sizes - 1 / len(sizes)
        return int(sizes[np.argmin(unknown_shares + _USUAL_Z * (np.sqrt(variances) + variances))])

    @property
    def gains(self) -> np.ndarray:
        """A value for each item, whose mean estimates the gain. One that is unknown stands at its prediction."""
        return self._corrected(np.where(np.isnan(self._marked_gains), self._predictions, self._marked_gains))

    @property
    def lowest_gains(self) -> np.ndarray:
        """The same, with each missing mark of the sample taken against the cell."""
        lowest = np.nan_to_num(self.cell.marks, nan=0) - np.nan_to_num(self.rival.marks, nan=1)
        return self._corrected(lowest[self.places])

    @property
    def worst(self) -> float:
        """The least that such a value could be: a loss in the sample, where the judge saw a gain."""
        prediction = self._predictions.max(initial=0)
        return float(prediction - (1 + prediction) * self._weight)

    @property
    def unknown_share(self) -> float:
        """The share of all items for which the sample's unmarked ones stand."""
        return float(np.isnan(self._marked_gains[: self.sampled]).sum() * self._weight / len(self.ids))

    @property
    def progress(self) -> Progress:
        is_marked = ~np.isnan(self._marked_gains)
        counted = np.flatnonzero(is_marked[: self.sampled])
        gains = self._marked_gains[counted]
        return Progress(
            items=len(self.ids),
            differing=len(self.places),
            marked=len(counted),
            unmarked=len(self.to_review),
            uncounted=int(is_marked.sum()) - len(counted),
            gain_square=_mean_square(gains),
            error_square=_mean_square(gains - self._predictions[counted]),
        )

    def _corrected(self, gains: np.ndarray) -> np.ndarray:
        """Return each item's prediction, with the errors that `gains` show in the sample weighted up for the rest."""
        values = np.zeros(len(self.ids))
        values[self.places] = self._predictions
        values[self.places[: self.sampled]] += self._weight * (gains - self._predictions)[: self.sampled]
        return values

    @property
    def _weight(self) -> float:
        return len(self.places) / self.sampled if self.sampled else 1.0

    @cached_property
    def _marked_gains(self) -> np.ndarray:
        return np.asarray((self.cell.marks - self.rival.marks)[self.places])

    @cached_property
    def _predictions(self) -> np.ndarray:
        return np.asarray((self.cell.predictions - self.rival.predictions)[self.places].clip(-1, 1))


def reviews_needed(progress: Progress, clusters: float, gap: float, z: float) -> int | None:
    """Return how many more reviews would bring a bound of `z` standard errors within `gap` points; None if none do."""
    share = progress.differing / progress.items
    sizes = np.arange(progress.marked + 1, progress.marked + progress.unmarked + 1)
    of_items = share * progress.gain_square / clusters
    of_sample = share**2 * progress.error_square * (1 / sizes - 1 / progress.differing)
    is_enough = 100 * (z * np.sqrt(of_items + of_sample) + share / sizes) <= gap
    if not is_enough.any():
        return None
    return min(progress.unmarked, 10 * math.ceil((is_enough.argmax() + 1) / 10))


@lru_cache(maxsize=2**16)
def turn_of(item_id: str) -> int:
    """Return a random number by which the item takes its place in the order of review."""
    return seed_from("review", item_id)


def _mean_square(values: np.ndarray) -> float:
    return float((values @ values + _PRIOR_MARKS * _PRIOR_SQUARE) / (len(values) + _PRIOR_MARKS))
