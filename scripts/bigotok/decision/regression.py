"""Whether a study's cells are worse than their references, or than fixed limits (docs/gate.md)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from bigotok.analysis.outcomes import Outcomes
from bigotok.decision.mean_bounds import lower_bound, upper_bound

Result = Literal["passed", "worse", "cannot tell"]
_RULE_OF_MEASURE = {"tokens": "total", "US$": "money"}
# A cell can pass only if the items that it shares with its reference make up this much of the smaller of the two sets,
# and this much of the cell's own.
_SHARE_OF_SMALLER = 0.9
_SHARE_OF_OWN = 0.5
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Limits:
    """How strict `bigotok check` is."""

    level: float  # the highest chance that an unchanged study is called worse, or that a loss over the margin passes
    margin: float  # points of accuracy that a pass may hide
    cost_margin: float  # percent by which tokens and money may rise
    thresholds: Mapping[str, float]  # by measure: the least accuracy, and the most tokens and US$ for an item


@dataclass(frozen=True)
class CheckedCell:
    """A cell's results, with what the gate must know of how they came about."""

    outcomes: Outcomes
    refused: np.ndarray  # for each item, whether the server refused one of its calls
    call_ids: Sequence[object] | None = None  # each item's completions; None where they are not known
    model: str | None = None  # its id

    @property
    def is_scored(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.outcomes.correct))

    def points(self, ungraded: float) -> np.ndarray:
        """Return each item's score from 0 to 100. A refused item gets 0, and one with no grade gets `ungraded`."""
        return np.where(self.refused, 0, np.nan_to_num(100 * self.outcomes.correct, nan=ungraded))


class Reference(NamedTuple):
    """The results that a cell is compared with."""

    name: str  # "baseline", or the name of another cell
    run: CheckedCell


class Check(NamedTuple):
    """The result of testing one measure of one cell against a reference or a threshold."""

    cell: str
    measure: str  # accuracy, tokens or US$
    against: str  # "threshold", or a reference's name
    value: float
    reference: float
    low: float  # of the value less the reference
    high: float
    items: int
    result: Result
    remarks: tuple[str, ...] = ()  # whole sentences


class _Sample(NamedTuple):
    """The per-item values that one check tests. `reference` has the same items' values, or is a threshold."""

    cell: str
    measure: str
    against: str
    values: np.ndarray
    reference: np.ndarray | float
    hopeful_values: np.ndarray | None = None  # with every item that has no grade taken as right
    is_exact: bool = False  # the values and the reference come from the very same calls
    can_pass: bool = True
    remarks: tuple[str, ...] = ()


def overall(checks: Sequence[Check]) -> Result:
    """Return the worst result of any check."""
    results = {check.result for check in checks}
    if "worse" in results:
        return "worse"
    if "cannot tell" in results:
        return "cannot tell"
    return "passed"


def run_checks(cells: Mapping[str, CheckedCell], references: Mapping[str, Reference], limits: Limits) -> list[Check]:
    """Test each cell item by item against its reference. The level is shared among all tests (Bonferroni)."""
    samples: list[_Sample] = []
    for name, reference in references.items():
        if name in cells:
            samples += _paired_samples(name, cells[name], reference, limits.margin)
        else:
            remark = "The study no longer has this cell. If it was renamed, use --against."
            samples.append(_Sample(name, "accuracy", reference.name, np.array([]), np.array([]), remarks=(remark,)))
    for name, run in cells.items():
        samples += _threshold_samples(name, run, limits.thresholds)
    return [_check(sample, limits, limits.level / len(samples)) for sample in samples]


def _paired_samples(cell: str, now: CheckedCell, reference: Reference, margin: float) -> Iterator[_Sample]:
    """Yield a cell's samples of accuracy and cost, on the items that it shares with the reference's scored ones."""
    before = reference.run
    _, places_now, places_before = np.intersect1d(now.outcomes.items, before.outcomes.items, return_indices=True)
    obstacles = _overlap_obstacles(len(now.outcomes.items), len(before.outcomes.items), len(places_now))
    was_scored = before.is_scored[places_before]
    places_now = places_now[was_scored]
    places_before = places_before[was_scored]

    remarks = list(_unscored_remarks(now, places_now, "newly "))
    unshared = len(now.outcomes.items) - len(places_now)
    if unshared:
        remarks.append(f"{unshared} of its {len(now.outcomes.items)} items have no score to be compared with.")
    is_scored = now.is_scored[places_now]
    if 100 * np.sum(~is_scored) > margin * len(places_now):
        obstacles.append("More items have lost their score than the margin allows.")
    is_exact = _same_calls(now, before, places_now, places_before)
    if is_exact:
        remarks.append("Its calls are the very ones that it is compared with.")
    yield _Sample(
        cell,
        "accuracy",
        reference.name,
        values=now.points(ungraded=0)[places_now],
        reference=before.points(ungraded=0)[places_before],
        hopeful_values=now.points(ungraded=100)[places_now],
        is_exact=is_exact,
        can_pass=not obstacles,
        remarks=(*remarks, *obstacles),
    )
    yield from _paired_cost_samples(cell, now, reference, places_now[is_scored], places_before[is_scored])


def _paired_cost_samples(
    cell: str, now: CheckedCell, reference: Reference, places_now: np.ndarray, places_before: np.ndarray
) -> list[_Sample]:
    """Return the samples of tokens and money. Two different models are compared in money alone, if that is known."""
    before = reference.run
    samples = {}
    for measure, rule in _RULE_OF_MEASURE.items():
        costs_now = now.outcomes.costs[rule][places_now]
        costs_before = before.outcomes.costs[rule][places_before]
        samples[measure] = _Sample(cell, measure, reference.name, costs_now, costs_before)

    money = samples["US$"]
    if np.isnan(money.values).any() or np.isnan(money.reference).any():
        del samples["US$"]
    elif reference.name != "baseline" and now.model != before.model:  # their tokenizers differ
        del samples["tokens"]
    return list(samples.values())


def _overlap_obstacles(cell_items: int, reference_items: int, shared: int) -> list[str]:
    """Return a remark that bars a pass if the cell and its reference share too few items, and otherwise none."""
    if shared >= _SHARE_OF_SMALLER * min(cell_items, reference_items) and shared >= _SHARE_OF_OWN * cell_items:
        return []
    return [
        f"It shares only {shared} of its {cell_items} items with the {reference_items} that it is compared with, "
        "which is too few for a pass. Use the same data, `limit` and `seed`, or renew the baseline."
    ]


def _unscored_remarks(run: CheckedCell, places: np.ndarray, when: str = "") -> Iterator[str]:
    refused = int(run.refused[places].sum())
    ungraded = int(np.sum(~run.is_scored[places])) - refused
    if refused:
        yield f"{refused} of {len(places)} items are {when}refused by the server, and count as wrong."
    if ungraded:
        yield f"{ungraded} of {len(places)} items are {when}without a grade from the judge, and cannot count as right."


def _same_calls(now: CheckedCell, before: CheckedCell, places_now: np.ndarray, places_before: np.ndarray) -> bool:
    if now.call_ids is None or before.call_ids is None or not len(places_now):
        return False
    return [now.call_ids[place] for place in places_now] == [before.call_ids[place] for place in places_before]


def _threshold_samples(cell: str, run: CheckedCell, thresholds: Mapping[str, float]) -> Iterator[_Sample]:
    for measure, threshold in thresholds.items():
        if measure == "accuracy":
            remarks = tuple(_unscored_remarks(run, np.arange(len(run.refused))))
            points = run.points(ungraded=0)
            hopeful_points = run.points(ungraded=100)
            yield _Sample(cell, measure, "threshold", points, threshold, hopeful_points, remarks=remarks)
        else:
            costs = run.outcomes.costs[_RULE_OF_MEASURE[measure]]
            yield _Sample(cell, measure, "threshold", costs[run.is_scored], threshold)


def _check(sample: _Sample, limits: Limits, alpha: float) -> Check:
    """Test one sample. It is worse or passes only if its bounds show that; otherwise the result is "cannot tell"."""
    labels = sample.cell, sample.measure, sample.against
    differences = sample.values - sample.reference
    items = len(differences)
    remarks = sample.remarks
    if items < 2 or np.isnan(differences).any():
        if items >= 2:
            remarks += ("Its counts of tokens are not known. Set the model's `tokenizer`, or `measure: chars4`.",)
        return Check(*labels, math.nan, math.nan, math.nan, math.nan, items, "cannot tell", remarks)

    is_paired = isinstance(sample.reference, np.ndarray)
    reference_mean = float(np.mean(sample.reference))
    if sample.measure == "accuracy":
        low, high = _accuracy_bounds(sample, alpha)
        allowed_loss = limits.margin if is_paired else 0.0
        is_worse = high < 0
        is_good = low >= -allowed_loss
        if is_paired and not (is_good or differences.any()):
            remarks += (
                f"No item changed, but the calls differ, and {items} items cannot rule out losing {-low:.1f} points.",
            )
    else:
        low, high = _t_bounds(differences, alpha)
        margin = limits.cost_margin / 100 if is_paired else 0.0
        allowed_rise = reference_mean * (margin + _ROUNDING)
        is_worse = low > allowed_rise
        is_good = high <= allowed_rise
    result: Result = "passed" if is_good and sample.can_pass else "cannot tell"
    if is_worse:
        result = "worse"
    return Check(*labels, float(sample.values.mean()), reference_mean, low, high, items, result, remarks)


def _accuracy_bounds(sample: _Sample, alpha: float) -> tuple[float, float]:
    """Return Gaffke's bounds on the accuracy less the reference, in points.

    The lower bound takes an item that has no grade as wrong, and the upper bound takes it as right.
    """
    assert sample.hopeful_values is not None
    differences = sample.values - sample.reference
    if sample.is_exact and not differences.any():
        return 0.0, 0.0
    if isinstance(sample.reference, np.ndarray):
        worst = -100.0
        best = 100.0
    else:
        worst = 0 - sample.reference
        best = 100 - sample.reference
    alpha = min(alpha, 0.25)
    hopeful_differences = sample.hopeful_values - sample.reference
    return lower_bound(differences, worst, alpha), upper_bound(hopeful_differences, best, alpha)


def _t_bounds(values: np.ndarray, alpha: float) -> tuple[float, float]:
    """Return Student's bounds on the mean, each one-sided at `alpha`. Gaffke's need a known range, which costs lack."""
    half_width = special.stdtrit(len(values) - 1, 1 - alpha) * values.std(ddof=1) / math.sqrt(len(values))
    return float(values.mean() - half_width), float(values.mean() + half_width)
