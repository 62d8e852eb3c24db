"""The verdict for `as_good_as`: the cheapest cell or cascade that is shown to be within a margin of a baseline.

Picking the best-looking of many candidates flatters it. So each bound gets an equal share of the error (Bonferroni),
and all of them hold together, whichever candidate is picked. This is "Learn then Test" (Angelopoulos et al., 2021).
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from bigotok.analysis.bounds import standard_error
from bigotok.decision.cascades import possible_cascades
from bigotok.decision.comparison import ACCURACY_DECIMALS, LATENCY_QUANTILE, Comparison
from bigotok.decision.disagreements import reviews_needed
from bigotok.decision.goal import BEST, Goal, GoalError, named_baseline
from bigotok.decision.intervals import POWER
from bigotok.decision.pair import ERROR, MIN_CLUSTERS, Pair, beats_guessing
from bigotok.decision.premises import Caution, blocked_by_unknowns
from bigotok.decision.verdict import Remedy, ReviewsWanted, Standing, Verdict

_HOPELESS = 0.025  # the chance of being within the margin below which more items are not worth running
_ROUNDING = 1e-9


def search(comparison: Comparison, goal: Goal) -> Verdict:
    """Measure each cell against the baseline, and each cascade if the goal asks. `within_margin` finishes the verdict.

    Its `standings` are the candidates that may be cheaper and are quick enough, the cheapest first. They hold for any
    margin.
    """
    if goal.cascades and not any(rows.ballots for rows in comparison.table):
        raise GoalError(
            f"cascades compare answers, and {comparison.model} on {comparison.benchmark} has none. Give each item's "
            "`answer`, or leave cascades out."
        )
    billed = comparison.at_volume(goal.per_month)
    place = _baseline_place(billed, goal)
    baseline = billed.standing(place, goal.rule)
    baseline = baseline._replace(name=comparison.cell_names[place], baseline_cost=baseline.cost, smallest_margin=0)
    verdict = replace(comparison.void_verdict(goal), baseline=baseline, is_paired=bool(comparison.table))
    if goal.as_good_as == BEST and not verdict.is_blocked:
        verdict = replace(verdict, cautions=[*_best_is_left_out(comparison), *verdict.cautions])
    if verdict.is_blocked:
        return verdict
    if comparison.table:
        pairs = list(_pairs(comparison, place, goal))
        candidates = _bounded(pairs, goal)
    else:
        candidates = list(_from_summary(billed, place, goal.rule))
    candidates.sort(key=lambda candidate: (-candidate.saving, -candidate.difference))
    return replace(verdict, standings=candidates, considered=len(pairs if comparison.table else comparison.cells[1:]))


def within_margin(searched: Verdict, goal: Goal) -> Verdict:
    """Pick the cheapest candidate of a search that is shown to be within the goal's margin, or keep the baseline."""
    verdict = replace(searched, goal=goal)
    if verdict.is_blocked:
        return verdict
    candidates = verdict.standings
    pick = next((candidate for candidate in candidates if candidate.smallest_margin <= goal.margin), None)
    cheaper = [candidate for candidate in candidates if not pick or candidate.saving > pick.saving]
    rivals = sorted(cheaper, key=lambda candidate: _promise(candidate, goal.margin), reverse=True)
    verdict = replace(verdict, rivals=rivals)
    if rivals and _has_hope(rivals[0], goal.margin):
        wanted = _reviews_wanted(rivals[0], goal.margin, len(candidates))
        remedy = None if wanted else _remedy(rivals[0], goal.margin, len(candidates))
        verdict = replace(verdict, remedy=remedy, reviews_wanted=wanted)
    if pick:
        return replace(verdict, outcome="use", pick=pick, confidence=1 - ERROR)
    if any(candidate.hopeful_margin <= goal.margin for candidate in candidates):
        verdict = replace(verdict, cautions=blocked_by_unknowns(verdict.cautions), remedy=None)
    return replace(verdict, outcome="keep", pick=verdict.baseline)


def _baseline_place(comparison: Comparison, goal: Goal) -> int:
    """Return the index of the goal's baseline. Of equally accurate cells, `best` is the cheapest."""
    if goal.as_good_as != BEST:
        return comparison.cell_names.index(named_baseline(goal, comparison.cell_names))
    return int(np.lexsort([comparison.means[goal.rule], -comparison.accuracy.round(ACCURACY_DECIMALS)])[0])


def _best_is_left_out(comparison: Comparison) -> Iterator[Caution]:
    """Check that no cell which the comparison leaves out, for want of a cost, is more accurate than all of its own."""
    whole = comparison.whole or comparison
    accuracy = whole.accuracy.round(ACCURACY_DECIMALS)
    best = [name for name, points in zip(whole.cell_names, accuracy, strict=True) if points == accuracy.max()]
    if not set(best) & set(comparison.cell_names):
        text = f"The best cell is {best[0]}, whose cost cannot be compared with the others'."
        yield Caution("costs", f"{text} Give it a `price` or a `tokenizer`, or name a baseline.", blocks=True)


def _pairs(comparison: Comparison, baseline: int, goal: Goal) -> Iterator[tuple[Standing, Pair]]:
    """Yield each other cell and then each cascade: its figures, and its pair with the baseline."""
    at_full_load = dict(zip(comparison.cell_names, comparison.table, strict=True))
    cells = dict(zip(comparison.cell_names, comparison.at_volume(goal.per_month).table, strict=True))
    baseline_name = comparison.cell_names[baseline]
    for name, rows in cells.items():
        pair = Pair.of(rows, cells[baseline_name])
        if name != baseline_name and len(pair.cell):
            yield _measured(name, pair, goal.rule), pair
    for cascade in possible_cascades(at_full_load, baseline_name, goal.rule) if goal.cascades else ():
        rows, escalation = cascade.replay(at_full_load, [goal.rule], goal.per_month)
        pair = Pair.of(rows, cells[baseline_name])
        yield _measured(cascade.name, pair, goal.rule)._replace(cascade=cascade, escalation=escalation), pair


def _measured(name: str, pair: Pair, rule: str) -> Standing:
    gains = pair.gains
    seconds = pair.cell.latency[~np.isnan(pair.cell.latency)]
    disagreements = pair.disagreements
    unreviewed_error = 100 * disagreements.unknown_share / 2 if disagreements else 0.0
    return Standing(
        name,
        accuracy=pair.cell.accuracy,
        cost=pair.cell.cost(rule),
        latency_p95=float(np.quantile(seconds, LATENCY_QUANTILE)) if len(seconds) else math.nan,
        clusters=len(gains),
        baseline_cost=pair.rival.cost(rule),
        difference=float(gains.mean()),
        standard_error=math.hypot(standard_error(gains), unreviewed_error),
        review=disagreements.progress if disagreements else None,
    )


def _bounded(pairs: list[tuple[Standing, Pair]], goal: Goal) -> list[Standing]:
    """Return the candidates that are quick enough, and surely cheaper at least if the unknown fell their way."""

    def is_surely_cheaper(pair: Pair) -> bool:
        return pair.lowest_saving(goal.rule, ERROR / len(pairs)) > _ROUNDING * pair.cell.cost(goal.rule)

    limit = math.inf if goal.max_latency is None else goal.max_latency
    quick = [(candidate, pair) for candidate, pair in pairs if not candidate.latency_p95 > limit]
    cheaper = [(candidate, pair) for candidate, pair in quick if is_surely_cheaper(pair.at_best)]
    candidates = []
    for candidate, pair in cheaper:
        hopeful_margin = smallest_margin = pair.at_best.smallest_margin(ERROR / len(cheaper))
        if pair.at_best is not pair:
            smallest_margin = pair.smallest_margin(ERROR / len(cheaper)) if is_surely_cheaper(pair) else math.inf
        candidate = candidate._replace(smallest_margin=smallest_margin, hopeful_margin=hopeful_margin)
        candidates.append(candidate._replace(beats_guessing=beats_guessing(pair.cell)))
    return candidates


def _from_summary(comparison: Comparison, baseline: int, rule: str) -> Iterator[Standing]:
    """Yield a summary table's cheaper rows, each with a normal bound."""
    costs = comparison.means[rule]
    cheaper = np.flatnonzero(costs < costs[baseline]).tolist()
    for place in cheaper:
        difference = comparison.difference(rule, baseline, place)
        # Accuracies of 0 and 100% have a standard error of zero.
        error = float(np.maximum(math.sqrt(difference.covariance[1, 1]), 100 / difference.items))
        margin = -difference.gain - float(special.ndtri(ERROR / len(cheaper))) * error
        can_be_shown = difference.items >= MIN_CLUSTERS and comparison.beats_guessing[place] and not math.isnan(error)
        yield comparison.standing(place, rule)._replace(
            name=comparison.cell_names[place],
            clusters=float(comparison.clusters[[place, baseline]].min()),
            baseline_cost=float(costs[baseline]),
            difference=difference.gain,
            standard_error=error,
            smallest_margin=margin if can_be_shown else math.inf,
        )


def _chance_within(candidate: Standing, margin: float) -> float:
    """Return roughly how likely the candidate is to be within the margin, with no allowance for the search."""
    return float(special.ndtr((candidate.difference + margin) / max(candidate.standard_error, _ROUNDING)))


def _has_hope(candidate: Standing, margin: float) -> bool:
    is_hopeless = _chance_within(candidate, margin) < _HOPELESS  # false if the chance is unknown
    return not is_hopeless and (candidate.beats_guessing or candidate.clusters < MIN_CLUSTERS)


def _promise(candidate: Standing, margin: float) -> tuple[float, float]:
    """Return a key that ranks candidates by their expected saving, and hopeless ones by their accuracy."""
    expected_saving = _chance_within(candidate, margin) * candidate.saving if _has_hope(candidate, margin) else 0.0
    return 0.0 if math.isnan(expected_saving) else expected_saving, candidate.difference


def _reviews_wanted(candidate: Standing, margin: float, candidates: int) -> ReviewsWanted | None:
    """Return how many more reviews would settle the candidate four times in five, if any are left to make."""
    if not (candidate.review and candidate.review.unmarked):
        return None
    z = float(special.ndtri(1 - ERROR / candidates) + special.ndtri(POWER))
    gap = abs(candidate.difference + margin) if candidate.review.marked else margin
    count = reviews_needed(candidate.review, candidate.clusters, gap, z)
    return ReviewsWanted(count or candidate.review.unmarked, is_enough=count is not None)


def _remedy(candidate: Standing, margin: float, candidates: int) -> Remedy | None:
    """Return how many more items would settle the candidate four times in five, if its difference is real."""
    items = candidate.clusters
    if math.isnan(items) or math.isnan(candidate.standard_error):
        return None
    # A gap of zero would take for ever, so it is taken as at least a tenth of its standard error.
    gap = max(abs(candidate.difference + margin), candidate.standard_error / 10, 0.01)
    z = special.ndtri(1 - ERROR / candidates) + special.ndtri(POWER)
    for_sampling_error = (z * candidate.standard_error / gap) ** 2 * items + 100 / gap
    # Even if no item changes, the bound allows for losses that are too rare to have been seen.
    for_unseen_losses = 100 * math.log(candidates / ERROR) / gap
    more = max(max(for_sampling_error, for_unseen_losses, MIN_CLUSTERS) - items, items / 10, 1)
    return Remedy(int(float(f"{more:.2g}")), "margin", candidate.name)
