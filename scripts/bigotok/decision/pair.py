"""One cell against another, item by item. `recommend --as-good-as`, the race and the gate all decide by these bounds.

A lower bound takes whatever is unknown as least favourable to the cell, and counts its evidence in clusters.
Of cells that have reviews, the difference in accuracy comes from those, and not from the scores.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from bigotok.analysis.bounds import is_above_chance, lower_bound, score_bounds, standard_error
from bigotok.analysis.items import Bounded, Rows, on_shared_items
from bigotok.decision.disagreements import Disagreements

ERROR = 0.1  # the highest probability that a decided verdict or a pass is wrong
_UNSEEN = 0.05  # the highest probability that long replies which would change a bound have all gone unseen
MIN_CLUSTERS = 20  # below which nothing is recommended
_OPEN_ENDED = 10.0  # percent: what guessing scores at most where replies are free text


@dataclass(frozen=True, eq=False)
class Pair:
    """A cell and its rival, on the items that they share. Each bound is wrong with a probability of at most `alpha`."""

    cell: Rows
    rival: Rows

    @classmethod
    def of(cls, cell: Rows, baseline: Rows) -> Self:
        """Set the cell against a baseline whose place it would take."""
        cell, baseline = on_shared_items([cell, baseline])
        return cls(cell.in_place_of(baseline), baseline)

    @classmethod
    def with_limit(cls, cell: Rows, *, accuracy: float = 0.0, cost: float = 0.0) -> Self:
        """Set the cell against a rival that has this accuracy, in percent, and this cost on every item."""
        score, costs = (Bounded.exactly(np.full(len(cell), value), value, value) for value in (accuracy / 100, cost))
        no_calls = np.full(len(cell), None)
        return cls(
            cell, replace(cell, score=score, costs=dict.fromkeys(cell.costs, costs), calls=no_calls, reviews=None)
        )

    @property
    def swapped(self) -> "Pair":
        return Pair(self.rival, self.cell)

    @cached_property
    def at_best(self) -> "Pair":
        """The pair with all that is unknown taken in the cell's favour."""
        if not (self.cell.has_unknowns or self.rival.has_unknowns):
            return self
        return Pair(self.cell.at_best(), self.rival.at_worst())

    @property
    def is_unchanged(self) -> bool:
        """Whether the two have the very same calls and scores, so that there is no difference to bound."""
        return bool(self._is_same.all())

    @cached_property
    def disagreements(self) -> Disagreements | None:
        """What reviews say of the items on which the two differ. None if the scores say it."""
        if not (self.cell.reviews and self.rival.reviews):
            return None
        return Disagreements(self.cell.ids, self.cell.reviews, self.rival.reviews, self._is_same)

    @property
    def gains(self) -> np.ndarray:
        """The cell's points less the rival's in each cluster, as the scores stand."""
        if self.disagreements:
            return self.cell.by_cluster(100 * self.disagreements.gains)
        return self.cell.by_cluster(100 * (self.cell.score.value - self.rival.score.value))

    def lowest_gain(self, alpha: float) -> float:
        """Return a lower bound on the cell's accuracy less the rival's, in points."""
        return 0.0 if self.is_unchanged else self.lowest_advantage(alpha, worth=1)

    def lowest_advantage(self, alpha: float, *, worth: float = 0.0, rule: str | None = None) -> float:
        """Return a lower bound on the cell's gain in points, at `worth` each, plus its saving under any `rule`.

        It allows for an item of a kind that was not seen: one that only the rival gets right, and on which every reply
        of the cell runs to its cap.
        """
        advantages, worst = self._advantages(worth, rule, alpha)
        return lower_bound(advantages, worst, alpha)

    def has_advantage(self, alpha: float, *, worth: float = 0.0, rule: str | None = None) -> bool:
        """Return whether `lowest_advantage` is above zero."""
        advantages, worst = self._advantages(worth, rule, alpha)
        return bool(advantages.mean() > 0) and lower_bound(advantages, worst, alpha) > 0

    def lowest_saving(self, rule: str, alpha: float) -> float:
        """Return Student's lower bound on the rival's cost less the cell's, for a number of items fixed in advance.

        A race may stop just because it has seen no long reply yet, and so needs `lowest_advantage`.
        """
        from scipy import special  # which a race's generation job lacks

        savings, _ = self._advantages(0, rule, alpha)
        return float(savings.mean() - special.stdtrit(len(savings) - 1, 1 - alpha) * standard_error(savings))

    def smallest_margin(self, alpha: float) -> float:
        """Return the fewest points within which the cell is shown to be as good as the rival.

        That is infinite with too few clusters, and for a cell that may be guessing.
        """
        if self.cell.cluster_count < MIN_CLUSTERS or not beats_guessing(self.cell):
            return math.inf
        return -self.lowest_gain(alpha)

    def _advantages(self, worth: float, rule: str | None, alpha: float) -> tuple[np.ndarray, float]:
        """Return the cell's least advantage in each cluster, and the least that any item's could be."""
        terms = []
        advantages = np.zeros(len(self.cell))
        worst = 0.0
        if worth and self.disagreements:
            advantages += 100 * worth * self.disagreements.lowest_gains
            worst += 100 * worth * self.disagreements.worst
        else:
            terms.append((100 * worth, self.cell.score, self.rival.score))
        if rule:
            terms.append((1, self.rival.costs[rule], _with_room_for_long_replies(self.cell.costs[rule], alpha)))
        for weight, plus, minus in terms:
            advantages += weight * np.where(self._is_same, plus.value - minus.value, plus.low - minus.high)
            worst += weight * (plus.floor - minus.ceiling)
        return self.cell.by_cluster(advantages), worst

    @cached_property
    def _is_same(self) -> np.ndarray:
        """Whether each item has the same calls and score in both. What is unknown of it then cancels."""
        cell = self.cell
        rival = self.rival
        has_same_score = (cell.score.low == rival.score.low) & (cell.score.high == rival.score.high)
        return np.asarray(has_same_score & cell.calls.astype(bool) & (cell.calls == rival.calls))


def _with_room_for_long_replies(costs: Bounded, alpha: float) -> Bounded:
    """Return the costs with the ceiling that allows, in a bound at `alpha`, for long replies that have not been seen.

    The bound's allowance grows with -log(alpha), and a race's `alpha` is small because it tests again and again. But
    having seen no long reply so far is one event, however often it is looked at, so it needs only `_UNSEEN`.
    """
    share = min(1.0, math.log(_UNSEEN) / math.log(alpha))
    return costs._replace(ceiling=max(share * costs.ceiling, costs.high.max(initial=0)))


@lru_cache(maxsize=1)  # a search asks twice for each candidate
def beats_guessing(rows: Rows) -> bool:
    """Return whether the cell's whole interval is above what guessing scores, even if its unknown items are wrong.

    Free text that is reviewed cannot be guessed, and may be right though it never has the reference's words.
    """
    if rows.reviews and rows.cell.answer_from and rows.cell.chance < _OPEN_ENDED:
        return True
    lowest_accuracy, _ = score_bounds(rows.by_cluster(rows.score.low)[None])
    return bool(is_above_chance(lowest_accuracy, rows.cell.chance))
