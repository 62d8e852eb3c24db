"""A verdict, as plain data. `wording/` puts it into words for the terminal, `--json`, the page and Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, nan
from typing import Literal, NamedTuple

from bigotok.analysis.fieller import Difference
from bigotok.analysis.terms import ScoreKind
from bigotok.decision.cascades import Cascade
from bigotok.decision.disagreements import Progress
from bigotok.decision.footing import Footing, Hosting, hosting_of
from bigotok.decision.goal import Goal
from bigotok.decision.premises import Caution

_MANY_ITEMS = 5000
Outcome = Literal[
    "use",  # the pick is shown to be the answer
    "best guess",  # the data cannot tell
    "these items",  # a race shows the pick to be the answer on the study's items, but not on new ones
    "none",  # surely nothing meets the goal
    "maybe none",  # nothing met it on these items
    "guessing",  # nothing is shown to beat guessing
    "keep",  # nothing cheaper is shown to be as good as the baseline
    "void",  # a premise fails, so the numbers mean nothing
]


class Standing(NamedTuple):
    """A cell's or a cascade's figures. Accuracies are in percent, a cost is for an item, and NaN is unknown."""

    name: str
    accuracy: float
    cost: float
    low: float = nan  # of the accuracy's 95% interval
    high: float = nan
    beats_guessing: bool = True
    chance_best: float = nan
    latency_p95: float = nan  # seconds
    # The rest is against a baseline, on the items that the two share.
    clusters: float = nan
    baseline_cost: float = nan
    difference: float = 0.0  # in points
    standard_error: float = 0.0  # of that difference
    smallest_margin: float = inf  # within which it is shown to be as good, with allowance for the search
    hopeful_margin: float = inf  # the same, if all that is unknown fell its way
    cascade: Cascade | None = None
    escalation: float = nan  # the share of items on which a cascade goes on to the baseline
    review: Progress | None = None  # if the difference comes from reviews

    @property
    def saving(self) -> float:
        """The share of the baseline's cost that it saves."""
        return 1 - self.cost / self.baseline_cost if self.baseline_cost else 0.0


class Step(NamedTuple):
    """What moving from a cheaper cell to a more expensive one buys."""

    cheaper: str
    costlier: str
    difference: Difference
    chance_of_gain: float


class Saving(NamedTuple):
    """The share of one cell's cost that a cheaper one saves."""

    cheaper: str
    costlier: str
    share: float


class Remedy(NamedTuple):
    """About how many more items would settle a question on a cell, and on its `rival` if the question has two."""

    items: int
    question: Literal["ranking", "tie", "goal", "margin"]
    cell: str
    rival: str | None = None


class ReviewsWanted(NamedTuple):
    """About how many more reviews of a candidate would settle it. They are all that are left, if none are `enough`."""

    reviews: int
    is_enough: bool


class Risks(NamedTuple):
    """How a best guess may be wrong. Its regret is in cost for a target or a worth, and otherwise in points."""

    misses_goal: float  # a probability, as are the next two
    too_slow: float
    none_meets_goal: float
    expected_regret: float
    high_regret: float  # the 95th percentile


class Dropped(NamedTuple):
    """An entrant that a race dropped, as it stood then, with any rival that beat it on the same items."""

    standing: Standing
    items: int
    reason: str
    rival: Standing | None


class Raced(NamedTuple):
    """What a race took, and what the whole grid would, by cost rule."""

    items_seen: int
    items: int
    spent: Mapping[str, float]
    of_grid: Mapping[str, float]
    drops: Sequence[Dropped]


@dataclass(frozen=True)
class Verdict:
    """The answer to a goal for one comparison."""

    model: str
    benchmark: str
    goal: Goal
    score_kind: ScoreKind
    chance: float  # what guessing scores
    clusters: float  # the fewest that any cell has
    cautions: Sequence[Caution]
    outcome: Outcome = "void"
    pick: Standing | None = None  # or the best guess, or the baseline if that is kept
    confidence: float | None = None  # that the pick is the answer; None if that cannot be told
    rivals: Sequence[Standing] = ()  # the others that may be the answer, the likeliest first
    standings: Sequence[Standing] = ()  # of all cells; against a baseline, of the cheaper candidates
    nearest: Standing | None = None  # to meeting the goal, if nothing does
    cheapest: Saving | None = None  # of a best guess and its rivals, if the goal does not weigh their costs
    steps: Sequence[Step] = ()  # to and from the pick
    risks: Risks | None = None
    remedy: Remedy | None = None
    reviews_wanted: ReviewsWanted | None = None  # of the first rival
    baseline: Standing | None = None
    considered: int = 0  # cells and cascades that were set against the baseline
    is_paired: bool = True
    raced: Raced | None = None
    footings: Sequence[Footing] = ()  # of all cells, if the goal's cost is money

    @property
    def cached(self) -> dict[str, float]:
        """The share of the input that is taken as cached, of each cell that has some. The named cells come first."""
        shares = {footing.name: footing.cached / 100 for footing in self.footings if footing.cached > 0}
        return {name: shares[name] for name in (*self._named, *shares) if name in shares}

    @property
    def hosting(self) -> list[Hosting]:
        return hosting_of(self.footings, self._named, self.goal.per_month)

    @property
    def _named(self) -> list[str]:
        return [cell.name for cell in (self.baseline, self.pick, *self.rivals) if cell]

    @property
    def is_too_close(self) -> bool:
        """Whether the open question is so close that no study of a like size would settle it."""
        return bool(self.remedy and self.remedy.items > max(_MANY_ITEMS, 10 * self.clusters))

    @property
    def is_blocked(self) -> bool:
        return any(caution.blocks for caution in self.cautions)

    @property
    def decided(self) -> bool:
        return self.outcome == "use" and not self.is_blocked
