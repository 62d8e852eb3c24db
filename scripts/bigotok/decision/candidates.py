"""The cells and cascades that could replace a baseline, each with the worst that its loss can be.

Picking the best-looking of many candidates flatters it. So each bound gets an equal share of the error (Bonferroni),
and all of them hold together, whichever candidate is picked. This is "Learn then Test" (Angelopoulos et al., 2021).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from bigotok.decision.cascades import Cascade, Replay, possible_cascades, replay_cell
from bigotok.decision.evidence import LATENCY_QUANTILE, Evidence
from bigotok.decision.goal import Goal
from bigotok.decision.mean_bounds import lower_bounds

ERROR = 0.1  # the most probability that any candidate's bound is wrong
_POWER = 0.8
_ROUNDING = 1e-9
WORST_DIFFERENCE = -100.0  # points, on one item


class Candidate(NamedTuple):
    """A cheaper cell or cascade, on the items that it shares with the baseline. Differences are in points."""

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

    def chance_within(self, margin: float) -> float:
        """About how likely it is to be within the margin, with no allowance for the search."""
        return float(special.ndtr((self.difference + margin) / max(self.standard_error, _ROUNDING)))


class Search(NamedTuple):
    """All that is known of the ways to replace one baseline, at any margin."""

    baseline: int  # its place in the evidence
    candidates: list[Candidate]  # those that are surely cheaper, and quick enough; the cheapest first
    considered: int  # cells and cascades, cheaper or not

    def more_items(self, candidate: Candidate, margin: float) -> int | None:
        """How many more items would settle the candidate four times in five, if its measured difference is real."""
        if math.isnan(candidate.items) or math.isnan(candidate.standard_error):
            return None
        # A gap of zero would take for ever, so it is taken as at least a tenth of its standard error.
        gap = max(abs(candidate.difference + margin), candidate.standard_error / 10, 0.01)
        z = special.ndtri(1 - ERROR / len(self.candidates)) + special.ndtri(_POWER)
        sampling = z * candidate.standard_error * math.sqrt(candidate.items)
        unseen = 100 * math.log(len(self.candidates) / ERROR)  # what the bound allows for items that never changed
        needed = max((sampling / gap) ** 2 + 100 / gap, unseen / gap)
        return int(float(f"{max(needed - candidate.items, candidate.items / 10, 1):.2g}"))


def search(evidence: Evidence, baseline: int, goal: Goal) -> Search:
    """Measure each cell, and if the goal asks for them each cascade, against the baseline."""
    if not evidence.outcomes:
        return _search_summary(evidence, baseline, goal)
    replays = list(_replays(evidence, baseline, goal))
    kept = [entry for entry in replays if _is_cheaper_and_quick(entry.replay, goal, ERROR / len(replays))]
    differences = [100 * (entry.replay.correct - entry.replay.baseline.correct) for entry in kept]
    bounds = lower_bounds(differences, WORST_DIFFERENCE, ERROR / max(1, len(kept)))
    candidates = [_measured(*parts, goal.rule) for parts in zip(kept, differences, bounds, strict=True)]
    return Search(baseline, _cheapest_first(candidates), len(replays))


class _Entry(NamedTuple):
    name: str
    cascade: Cascade | None
    replay: Replay


def _replays(evidence: Evidence, baseline: int, goal: Goal) -> Iterator[_Entry]:
    cells = dict(zip(evidence.cell_names, evidence.outcomes or (), strict=True))
    baseline_name = evidence.cell_names[baseline]
    for name, outcomes in cells.items():
        if name != baseline_name:
            yield _Entry(name, None, replay_cell(outcomes, cells[baseline_name], goal.rule))
    if goal.cascades:
        for cascade in possible_cascades(cells, baseline_name, goal.rule):
            yield _Entry(cascade.name, cascade, cascade.replay(cells, goal.rule))


def _is_cheaper_and_quick(replay: Replay, goal: Goal, alpha: float) -> bool:
    """Whether a paired t test shows a saving, and the limit on latency holds. An unscored answer rules it out."""
    items = len(replay.correct)
    if items < 2 or np.isnan(replay.correct).any():
        return False
    if goal.max_latency is not None and (_latency_p95(replay) or 0) > goal.max_latency:
        return False
    savings = replay.baseline.costs[goal.rule] - replay.costs
    reach = special.stdtrit(items - 1, 1 - alpha) * savings.std(ddof=1) / math.sqrt(items)
    return bool(savings.mean() - reach > _ROUNDING * replay.costs.mean())


def _measured(entry: _Entry, differences: np.ndarray, bound: float, rule: str) -> Candidate:
    replay = entry.replay
    return Candidate(
        name=entry.name,
        items=len(differences),
        accuracy=100 * float(replay.correct.mean()),
        difference=float(differences.mean()),
        standard_error=float(differences.std(ddof=1)) / math.sqrt(len(differences)),
        lowest_difference=float(bound),
        cost=float(replay.costs.mean()),
        baseline_cost=float(replay.baseline.costs[rule].mean()),
        cascade=entry.cascade,
        escalation=None if replay.escalated is None else float(replay.escalated.mean()),
        latency_p95=_latency_p95(replay),
    )


def _latency_p95(replay: Replay) -> float | None:
    return None if replay.latency is None else float(np.quantile(replay.latency, LATENCY_QUANTILE))


def _search_summary(evidence: Evidence, baseline: int, goal: Goal) -> Search:
    """The search among a summary table's rows, with normal bounds for independent accuracies, and exact costs."""
    assert evidence.standard_errors is not None
    costs = evidence.costs(goal.rule)
    cheaper = np.flatnonzero(costs < costs[baseline]).tolist()
    candidates = []
    for index in cheaper:
        difference = float(evidence.accuracy[index] - evidence.accuracy[baseline])
        items = float(evidence.items[[index, baseline]].min())
        error = float(np.hypot(evidence.standard_errors[index], evidence.standard_errors[baseline]))
        error = max(error, 100 / items) if items > 0 else error  # accuracies of 0 and 100% have no standard error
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
