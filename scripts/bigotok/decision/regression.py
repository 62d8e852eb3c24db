"""Whether a study's cells are worse than their references, or than fixed limits (docs/deciding.md)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from bigotok.analysis.outcomes import Outcomes
from bigotok.decision.mean_bounds import lower_bound, upper_bound

Result = Literal["passed", "worse", "cannot tell"]
_RULES = {"tokens": "total", "US$": "money"}
# For a pass, the items that a cell shares with its reference must be these shares of the smaller set, and of its own.
_SHARE_OF_SMALLER = 0.9
_SHARE_OF_OWN = 0.5
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Limits:
    level: float  # the most probability that an unchanged study is called worse, or that a loss over the margin passes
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
        """Each item's score from 0 to 100. A refused item gets 0, and one that the judge left gets `ungraded`."""
        return np.where(self.refused, 0, np.nan_to_num(100 * self.outcomes.correct, nan=ungraded))


class Reference(NamedTuple):
    name: str  # "baseline", or the name of another cell
    run: CheckedCell


class Check(NamedTuple):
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
    results = {check.result for check in checks}
    return "worse" if "worse" in results else "cannot tell" if "cannot tell" in results else "passed"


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
    before = reference.run
    _, places_now, places_before = np.intersect1d(now.outcomes.items, before.outcomes.items, return_indices=True)
    was_scored = before.is_scored[places_before]
    obstacles = _overlap_obstacles(len(now.outcomes.items), len(before.outcomes.items), len(places_now))
    places_now = places_now[was_scored]
    places_before = places_before[was_scored]

    remarks = list(_unscored_remarks(now, places_now, "newly "))
    if unshared := len(now.outcomes.items) - len(places_now):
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

    costs = {
        measure: (
            now.outcomes.costs[rule][places_now[is_scored]],
            before.outcomes.costs[rule][places_before[is_scored]],
        )
        for measure, rule in _RULES.items()
    }
    if np.isnan(costs["US$"]).any():
        del costs["US$"]
    elif reference.name != "baseline" and now.model != before.model:  # their tokenizers differ
        del costs["tokens"]
    for measure, (values, reference_values) in costs.items():
        yield _Sample(cell, measure, reference.name, values, reference_values)


def _overlap_obstacles(own: int, others: int, shared: int) -> list[str]:
    if shared >= _SHARE_OF_SMALLER * min(own, others) and shared >= _SHARE_OF_OWN * own:
        return []
    return [
        f"It shares only {shared} of its {own} items with the {others} that it is compared with, which is too few "
        "for a pass. Use the same data, `limit` and `seed`, or renew the baseline."
    ]


def _unscored_remarks(run: CheckedCell, places: np.ndarray, when: str = "") -> Iterator[str]:
    if refused := int(run.refused[places].sum()):
        yield f"{refused} of {len(places)} items are {when}refused by the server, and count as wrong."
    if ungraded := int(np.sum(~run.is_scored[places])) - refused:
        yield f"{ungraded} of {len(places)} items are {when}without a grade from the judge, and cannot count as right."


def _same_calls(now: CheckedCell, before: CheckedCell, places_now: np.ndarray, places_before: np.ndarray) -> bool:
    if now.call_ids is None or before.call_ids is None or not len(places_now):
        return False
    return [now.call_ids[place] for place in places_now] == [before.call_ids[place] for place in places_before]


def _threshold_samples(cell: str, run: CheckedCell, thresholds: Mapping[str, float]) -> Iterator[_Sample]:
    for measure, threshold in thresholds.items():
        if measure == "accuracy":
            remarks = tuple(_unscored_remarks(run, np.arange(len(run.refused))))
            worst = run.points(ungraded=0)
            yield _Sample(cell, measure, "threshold", worst, threshold, run.points(ungraded=100), remarks=remarks)
        else:
            yield _Sample(cell, measure, "threshold", run.outcomes.costs[_RULES[measure]][run.is_scored], threshold)


def _check(sample: _Sample, limits: Limits, alpha: float) -> Check:
    about = sample.cell, sample.measure, sample.against
    differences = sample.values - sample.reference
    items = len(differences)
    remarks = sample.remarks
    if items < 2 or np.isnan(differences).any():
        if items >= 2:
            remarks += ("Its counts of tokens are not known. Set the model's `tokenizer`, or `measure: chars4`.",)
        return Check(*about, math.nan, math.nan, math.nan, math.nan, items, "cannot tell", remarks)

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
    return Check(*about, float(sample.values.mean()), reference_mean, low, high, items, result, remarks)


def _accuracy_bounds(sample: _Sample, alpha: float) -> tuple[float, float]:
    """Bounds on the accuracy less the reference, in points."""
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
    return lower_bound(differences, worst, alpha), upper_bound(sample.hopeful_values - sample.reference, best, alpha)


def _t_bounds(values: np.ndarray, alpha: float) -> tuple[float, float]:
    reach = special.stdtrit(len(values) - 1, 1 - alpha) * values.std(ddof=1) / math.sqrt(len(values))
    return float(values.mean() - reach), float(values.mean() + reach)
