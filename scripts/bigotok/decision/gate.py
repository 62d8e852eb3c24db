"""The gate: whether a study's cells are worse than their references, or than fixed limits (docs/gate.md)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from bigotok.analysis.items import Rows
from bigotok.benchmarks.dataset import NO_REFERENCE
from bigotok.decision.goal import DEFAULT_MARGIN
from bigotok.decision.pair import ERROR, Pair, beats_guessing
from bigotok.decision.premises import Caution, cautions_on

Result = Literal["passed", "worse", "cannot tell"]
BASELINE = "baseline"  # the name of a reference that is the same cell in earlier results
THRESHOLD = "threshold"
ACCURACY = "accuracy"
RULE_OF_MEASURE = {"tokens": "total", "US$": "money"}
_SHARE_COMPARED = 0.5  # of a cell's items, which its reference must have
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Limits:
    """How strict `bigotok check` is. By default it passes whatever `recommend --as-good-as` picks."""

    thresholds: Mapping[str, float]  # by measure: the least accuracy, and the most tokens and US$ for an item
    level: float = ERROR  # the highest chance that a loss over the margin passes, or that no change is called worse
    margin: float = DEFAULT_MARGIN  # points of accuracy that a pass may hide
    cost_margin: float = 10.0  # percent by which tokens and money may rise


class Subject(NamedTuple):
    """A cell or a cascade that is checked, and what it is compared with."""

    name: str
    rows: Rows | None  # None if the study no longer has the cell
    reference: Rows | None = None
    against: str = BASELINE  # or the name of another cell
    parts: Sequence[Rows] = ()  # the cells of a cascade, whose premises must hold


class Check(NamedTuple):
    """The result of testing one measure of one cell against a reference or a threshold."""

    cell: str
    measure: str  # accuracy, tokens or US$
    against: str
    value: float = math.nan
    reference: float = math.nan
    low: float = math.nan  # of the value less the reference
    high: float = math.nan
    items: int = 0
    result: Result = "cannot tell"
    cautions: Sequence[Caution] = ()


class _Test(NamedTuple):
    check: Check  # with its names and cautions
    pair: Pair | None  # None if nothing can be measured
    gone: np.ndarray = np.zeros(0)  # the reference's scores on the items that the cell no longer has


def overall(checks: Sequence[Check]) -> Result:
    """Return the worst result of any check."""
    results = {check.result for check in checks}
    if "worse" in results:
        return "worse"
    return "cannot tell" if "cannot tell" in results else "passed"


def run_checks(subjects: Sequence[Subject], limits: Limits) -> list[Check]:
    """Test each subject item by item against its reference and the thresholds.

    A study passes only if every test does, so each has the whole level for that. Any one test can call it worse, so
    for that they share the level (Bonferroni).
    """
    tests = [test for subject in subjects for test in _tests_against_reference(subject)]
    tests += [test for subject in subjects for test in _tests_against_thresholds(subject, limits.thresholds)]
    return [_checked(test, limits, limits.level / len(tests)) for test in tests]


def _tests_against_reference(subject: Subject) -> Iterator[_Test]:
    check = Check(subject.name, ACCURACY, subject.against)
    if subject.rows is None:
        caution = Caution("items", "The study no longer has this cell. If it was renamed, use --against.", blocks=True)
        yield _Test(check._replace(cautions=[caution]), None)
    if subject.rows is None or subject.reference is None:
        return
    rows = _with_golds(subject.rows)
    reference = _with_golds(subject.reference)
    table = [*subject.parts, reference] if len(subject.parts) > 1 else [rows, reference]
    pair = Pair.of(rows, reference)
    cautions = cautions_on([each.cell for each in table], table) + list(_obstacles(rows, reference, pair))
    gone = reference.score.value[~np.isin(reference.ids, rows.ids)] if len(pair.cell) < len(reference) else np.zeros(0)
    yield _Test(check._replace(cautions=cautions), pair, gone)

    # Two different cells are compared as `recommend` compares them: in money if that is known, and else in tokens.
    is_priced = not math.isnan(rows.cost("money") + reference.cost("money"))
    measures = ["tokens", "US$"] if subject.against == BASELINE else ["US$"]
    for measure in measures if is_priced else ["tokens"]:
        yield _Test(check._replace(measure=measure, cautions=[each for each in cautions if each.blocks]), pair)


def _with_golds(rows: Rows) -> Rows:
    """Return the rows that can be scored. A refused item stays, since a cell that is not checked may have taken it."""
    return rows.take(rows.failures != NO_REFERENCE)


def _obstacles(rows: Rows, reference: Rows, pair: Pair) -> Iterator[Caution]:
    """Yield what keeps this cell from passing, however well it did on the items that it shares with its reference."""
    shared = len(pair.cell)
    if shared < len(reference):
        text = f"{len(reference) - shared} of the {len(reference)} items that it is compared with are gone"
        yield Caution(
            "items", f"{text}, and a pass must hold whatever they would score. Restore them, or renew the baseline."
        )
    if pair.disagreements and (progress := pair.disagreements.progress).unmarked:
        text = f"It differs on {progress.differing} items, of which {progress.unmarked} are not reviewed"
        yield Caution("reviews", f"{text}. Each may be a gain or a loss. `bigotok review` writes them out.")
    if shared < _SHARE_COMPARED * len(rows):
        text = f"Only {shared} of its {len(rows)} items have a score to be compared with, which is too few for a pass."
        yield Caution("items", f"{text} Use the same data, `limit` and `seed`, or renew the baseline.", blocks=True)


def _tests_against_thresholds(subject: Subject, thresholds: Mapping[str, float]) -> Iterator[_Test]:
    if subject.rows is None:
        return
    rows = _with_golds(subject.rows)
    table = subject.parts if len(subject.parts) > 1 else [rows]
    cautions = cautions_on([each.cell for each in table], table)
    for measure, threshold in thresholds.items():
        pair = (
            Pair.with_limit(rows, accuracy=threshold) if measure == ACCURACY else Pair.with_limit(rows, cost=threshold)
        )
        yield _Test(Check(subject.name, measure, THRESHOLD, cautions=cautions), pair)


def _checked(test: _Test, limits: Limits, shared_level: float) -> Check:
    """Bound the difference. It passes or is worse only if the bounds show that, and no premise fails."""
    check, pair, _ = test
    if pair is None:
        return check
    check = check._replace(items=len(pair.cell))
    if pair.cell.cluster_count < 2:
        return check
    if check.measure == ACCURACY:
        check = _checked_accuracy(check, pair, test.gone, limits, shared_level)
    else:
        check = _checked_cost(check, pair, limits, shared_level)
    return check._replace(result="cannot tell") if any(caution.blocks for caution in check.cautions) else check


def _checked_accuracy(check: Check, pair: Pair, gone: np.ndarray, limits: Limits, shared_level: float) -> Check:
    """Test the accuracy. Each of the reference's items that is `gone` could now have any score."""
    items = len(pair.cell) + len(gone)
    low = (len(pair.cell) * pair.lowest_gain(limits.level) - 100 * gone.sum()) / items
    high = (-len(pair.cell) * pair.swapped.lowest_gain(shared_level) + 100 * (1 - gone).sum()) / items
    is_good = low >= (0 if check.against == THRESHOLD else -limits.margin)
    remark = None
    if is_good and check.against != THRESHOLD and _may_be_guessing(pair):
        is_good = False
        remark = Caution("guessing", f"It is not shown to beat guessing, which scores {pair.cell.cell.chance:.1f}%.")
    elif not (is_good or pair.gains.any() or pair.is_unchanged or len(gone) or _has_unknowns(pair)):
        text = f"No item changed, but the calls differ, and {items} items cannot rule out losing {-low:.1f} points."
        remark = Caution("items", text)
    return check._replace(
        value=pair.cell.accuracy,
        reference=pair.rival.accuracy,
        low=low,
        high=high,
        result=_result(is_good, is_worse=high < 0),
        cautions=[*check.cautions, remark] if remark else check.cautions,
    )


def _has_unknowns(pair: Pair) -> bool:
    return pair.at_best is not pair or bool(pair.disagreements and len(pair.disagreements.places))


def _may_be_guessing(pair: Pair) -> bool:
    """Return whether a cell that changed does no better than guessing, or is not shown to while its reference is."""
    if pair.is_unchanged:
        return False
    if pair.cell.accuracy <= pair.cell.cell.chance + _ROUNDING:
        return True
    return beats_guessing(pair.rival.at_best()) and not beats_guessing(pair.cell)


def _checked_cost(check: Check, pair: Pair, limits: Limits, shared_level: float) -> Check:
    rule = RULE_OF_MEASURE[check.measure]
    check = check._replace(value=pair.cell.cost(rule), reference=pair.rival.cost(rule))
    if math.isnan(check.value + check.reference):
        text = "No token counts are known. Set the model's `tokenizer`, or the study's `measure: chars4`."
        return check._replace(value=math.nan, cautions=[*check.cautions, Caution("costs", text, blocks=True)])
    low = pair.swapped.lowest_saving(rule, shared_level)
    high = -pair.lowest_saving(rule, limits.level)
    margin = 0.0 if check.against == THRESHOLD else limits.cost_margin / 100
    allowed_rise = check.reference * (margin + _ROUNDING)
    return check._replace(low=low, high=high, result=_result(high <= allowed_rise, is_worse=low > allowed_rise))


def _result(is_good: bool, *, is_worse: bool) -> Result:
    if is_good:
        return "passed"
    return "worse" if is_worse else "cannot tell"


def as_earlier(rows: Rows) -> Rows:
    """Mark a cell's rows as those of a baseline folder. Its model may have changed since: that is what is checked."""
    return replace(rows, cell=replace(rows.cell, model=f"the baseline's {rows.cell.model}"))
