"""The search for cells and cascades that could replace a baseline, with a bound on the accuracy that each loses.

Picking the best-looking of many candidates flatters it. So each bound gets an equal share of the error (Bonferroni),
and all of them hold together, whichever candidate is picked. This is "Learn then Test" (Angelopoulos et al., 2021).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from bigotok.decision.cascades import Cascade, Replay, possible_cascades, replay_cell
from bigotok.decision.evidence import ACCURACY_DECIMALS, LATENCY_QUANTILE, Evidence
from bigotok.decision.goal import BEST, Goal, GoalError, named_baseline
from bigotok.decision.intervals import POWER
from bigotok.decision.mean_bounds import WORST_DIFFERENCE, lower_bounds
from bigotok.decision.verdict import MIN_ITEMS

ERROR = 0.1  # the highest probability that any candidate's bound is wrong
_ROUNDING = 1e-9


class Candidate(NamedTuple):
    """A cheaper cell or cascade, measured on the items that it shares with the baseline. Differences are in points."""

    name: str
    items: float  # NaN when unknown
    accuracy: float
    difference: float  # its accuracy less the baseline's
    standard_error: float  # of that difference
    lowest_difference: float  # a bound that allows for the search
    cost: float  # for an item
    baseline_cost: float
    cascade: Cascade | None = None
    escalation: float | None = None  # the share of items on which a cascade goes on to the baseline
    latency_p95: float | None = None  # seconds

    @property
    def saving(self) -> float:
        """The share of the baseline's cost that it saves."""
        return 1 - self.cost / self.baseline_cost

    @property
    def smallest_margin(self) -> float:
        """The smallest margin within which it is shown to be as good. This is infinite if nothing can be shown."""
        if self.items < MIN_ITEMS or math.isnan(self.lowest_difference):
            return math.inf
        return -self.lowest_difference

    def chance_within(self, margin: float) -> float:
        """Return roughly how likely it is to be within the margin, with no allowance for the search."""
        z = (self.difference + margin) / max(self.standard_error, _ROUNDING)
        return float(special.ndtr(z))


class Search(NamedTuple):
    """The result of a search for ways to replace one baseline. It holds for any margin."""

    baseline: int  # its index among the evidence's strategies
    candidates: list[Candidate]  # those that are surely cheaper, and quick enough; the cheapest first
    considered: int  # how many cells and cascades were tried, cheaper or not

    def more_items(self, candidate: Candidate, margin: float) -> int | None:
        """Return how many more items would settle the candidate four times in five, if its difference is real."""
        if math.isnan(candidate.items) or math.isnan(candidate.standard_error):
            return None
        # A gap of zero would take for ever, so it is taken as at least a tenth of its standard error.
        gap = max(abs(candidate.difference + margin), candidate.standard_error / 10, 0.01)
        z = special.ndtri(1 - ERROR / len(self.candidates)) + special.ndtri(POWER)
        sampling_error = z * candidate.standard_error * math.sqrt(candidate.items)
        items_for_sampling_error = (sampling_error / gap) ** 2 + 100 / gap
        # Even if no item changes, the bound allows for losses that are too rare to have been seen.
        items_for_unseen_losses = 100 * math.log(len(self.candidates) / ERROR) / gap
        needed = max(items_for_sampling_error, items_for_unseen_losses)
        more = max(needed - candidate.items, candidate.items / 10, 1)
        return int(float(f"{more:.2g}"))


def search_for(evidence: Evidence, goal: Goal) -> Search:
    """Measure each cell against the goal's baseline, and each cascade too if the goal asks for them."""
    if goal.cascades and not any(cell.ballots for cell in evidence.outcomes or ()):
        raise GoalError(
            f"cascades compare answers, and {evidence.model} on {evidence.benchmark} has none. Give each item's "
            "`answer`, or leave cascades out."
        )
    baseline = _baseline_index(evidence, goal)
    if evidence.outcomes:
        return _search_outcomes(evidence, baseline, goal)
    return _search_summary(evidence, baseline, goal)


def _baseline_index(evidence: Evidence, goal: Goal) -> int:
    """Return the index of the goal's baseline. Of equally accurate cells, `best` is the cheapest."""
    if goal.as_good_as != BEST:
        return evidence.cell_names.index(named_baseline(goal, evidence.cell_names))
    costs = evidence.costs(goal.rule)
    return min(range(len(costs)), key=lambda index: (-round(evidence.accuracy[index], ACCURACY_DECIMALS), costs[index]))


def _search_outcomes(evidence: Evidence, baseline: int, goal: Goal) -> Search:
    """Search among cells that have per-item results, and bound each loss item by item."""
    replays = list(_replays(evidence, baseline, goal))
    cheaper = [named for named in replays if _is_cheaper_and_quick(named.replay, goal, ERROR / len(replays))]
    differences = [100 * (named.replay.correct - named.replay.baseline.correct) for named in cheaper]
    bounds = lower_bounds(differences, WORST_DIFFERENCE, ERROR / max(1, len(cheaper)))
    candidates = [
        _as_candidate(named, item_differences, bound, goal.rule)
        for named, item_differences, bound in zip(cheaper, differences, bounds, strict=True)
    ]
    return Search(baseline, _cheapest_first(candidates), len(replays))


class _NamedReplay(NamedTuple):
    name: str
    cascade: Cascade | None
    replay: Replay


def _replays(evidence: Evidence, baseline: int, goal: Goal) -> Iterator[_NamedReplay]:
    """Yield the per-item results of each cell but the baseline, and then of each cascade."""
    cells = dict(zip(evidence.cell_names, evidence.outcomes or (), strict=True))
    baseline_name = evidence.cell_names[baseline]
    for name, outcomes in cells.items():
        if name != baseline_name:
            yield _NamedReplay(name, None, replay_cell(outcomes, cells[baseline_name], goal.rule))
    if goal.cascades:
        for cascade in possible_cascades(cells, baseline_name, goal.rule):
            yield _NamedReplay(cascade.name, cascade, cascade.replay(cells, goal.rule))


def _is_cheaper_and_quick(replay: Replay, goal: Goal, alpha: float) -> bool:
    """Return whether a paired t test shows a saving, and any limit on latency holds. An unscored answer fails it."""
    items = len(replay.correct)
    if items < 2 or np.isnan(replay.correct).any():
        return False
    if goal.max_latency is not None and (_latency_p95(replay) or 0) > goal.max_latency:
        return False
    savings = replay.baseline.costs[goal.rule] - replay.costs
    half_width = special.stdtrit(items - 1, 1 - alpha) * savings.std(ddof=1) / math.sqrt(items)
    return bool(savings.mean() - half_width > _ROUNDING * replay.costs.mean())


def _as_candidate(named: _NamedReplay, differences: np.ndarray, bound: float, rule: str) -> Candidate:
    replay = named.replay
    return Candidate(
        name=named.name,
        items=len(differences),
        accuracy=100 * float(replay.correct.mean()),
        difference=float(differences.mean()),
        standard_error=float(differences.std(ddof=1)) / math.sqrt(len(differences)),
        lowest_difference=float(bound),
        cost=float(replay.costs.mean()),
        baseline_cost=float(replay.baseline.costs[rule].mean()),
        cascade=named.cascade,
        escalation=None if replay.escalated is None else float(replay.escalated.mean()),
        latency_p95=_latency_p95(replay),
    )


def _latency_p95(replay: Replay) -> float | None:
    return None if replay.latency is None else float(np.quantile(replay.latency, LATENCY_QUANTILE))


def _search_summary(evidence: Evidence, baseline: int, goal: Goal) -> Search:
    """Search among a summary table's rows. Their accuracies are taken as independent and normal, and costs as exact."""
    assert evidence.standard_errors is not None
    costs = evidence.costs(goal.rule)
    cheaper = np.flatnonzero(costs < costs[baseline]).tolist()
    candidates = []
    for index in cheaper:
        difference = float(evidence.accuracy[index] - evidence.accuracy[baseline])
        items = float(evidence.items[[index, baseline]].min())
        error = float(np.hypot(evidence.standard_errors[index], evidence.standard_errors[baseline]))
        if items > 0:
            error = max(error, 100 / items)  # since accuracies of 0 and 100% have a standard error of zero
        candidate = Candidate(
            name=evidence.cell_names[index],
            items=items,
            accuracy=float(evidence.accuracy[index]),
            difference=difference,
            standard_error=error,
            lowest_difference=difference + float(special.ndtri(ERROR / len(cheaper))) * error,
            cost=float(costs[index]),
            baseline_cost=float(costs[baseline]),
        )
        candidates.append(candidate)
    return Search(baseline, _cheapest_first(candidates), len(costs) - 1)


def _cheapest_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: (-candidate.saving, -candidate.difference))
