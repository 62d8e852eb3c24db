"""A verdict as the page's scripts read it: whole, or with only what also holds at other values of its goal."""

from dataclasses import replace
from typing import Any

from bigotok.analysis.cost_rules import RULES
from bigotok.decision.comparison import Comparison
from bigotok.decision.verdict import Risks, Standing, Verdict
from bigotok.wording.figures import percent
from bigotok.wording.recommendation import Recommendation

Json = dict[str, Any]
_WORDS = ("strategy", "decided", "headline", "reasons", "further_cautions", "listings")


def whole_verdict(comparison: Comparison, verdict: Verdict) -> Json:
    """Return the verdict for its goal's own value, with each cell's chance of being the best if that can be told."""
    fields = _fields(comparison, verdict)
    if verdict.baseline or verdict.is_blocked or not (verdict.standings and comparison.has_probabilities):
        return fields
    chances = {cell.name: round(cell.chance_best, 4) for cell in verdict.standings}
    shares = [chances[name] for name in comparison.names]
    return fields | {"shares": shares, "percents": list(map(percent, shares))}


def lasting_verdict(comparison: Comparison, verdict: Verdict) -> Json:
    """Return the verdict without what may differ at another value that has the same pick, outcome and rivals."""
    fields = _fields(comparison, verdict)
    elsewhere = Recommendation.of(_with_other_figures(verdict))
    fields["reasons"] = [reason for reason in fields["reasons"] if reason in elsewhere.reasons]
    if not verdict.baseline:  # against a baseline, a candidate's row is the same at any margin
        fields["listings"] = [listing for listing in fields["listings"] if listing in elsewhere.listings]
        fields["rivals"] = [] if verdict.is_blocked else sorted(rival.name for rival in verdict.rivals)
    return fields


def _fields(comparison: Comparison, verdict: Verdict) -> Json:
    # The page multiplies a cost by any volume, unless whole machines make the cost depend on that.
    is_hosted = any(cell.is_hosted for cell in comparison.cells)
    if verdict.goal.per_month and not is_hosted:
        verdict = replace(verdict, goal=replace(verdict.goal, per_month=None))
    worded = Recommendation.of(verdict)
    fields = {name: getattr(worded, name) for name in _WORDS}
    dropped = [drop.standing for drop in verdict.raced.drops] if verdict.raced else []
    losers = [*(rival for rival in verdict.rivals if rival.beats_guessing), *reversed(dropped)]
    fields |= {"is_blocked": verdict.is_blocked, "runner_up": losers[0].name if losers else None}
    if verdict.baseline and not (verdict.is_blocked or is_hosted):
        candidate = verdict.pick if verdict.decided else next(iter(verdict.rivals), None)
        fields["baseline_cost"] = (candidate or verdict.baseline).baseline_cost
        if candidate:
            fields["candidate"] = {"name": candidate.name, "saved": candidate.baseline_cost - candidate.cost}
    if verdict.pick and verdict.pick.cascade:
        cost = verdict.pick.cost
        cost_text = RULES[verdict.goal.rule].number(cost)
        fields["cascade"] = {"cost": cost, "cost_text": cost_text, "accuracy": verdict.pick.accuracy}
    return fields


def _with_other_figures(verdict: Verdict) -> Verdict:
    """Return the verdict with each figure changed that depends on the goal's value, so that its sentences change."""

    def other(share: float) -> float:
        return (share + 0.5) % 1

    def with_other_chance(cell: Standing) -> Standing:
        return cell._replace(chance_best=other(cell.chance_best))

    rivals = [*verdict.rivals[:1], *reversed(verdict.rivals[1:])]
    return replace(
        verdict,
        goal=replace(verdict.goal, margin=verdict.goal.margin + 1),
        pick=verdict.pick and with_other_chance(verdict.pick),
        rivals=() if verdict.baseline else list(map(with_other_chance, rivals)),
        confidence=verdict.confidence if verdict.baseline else verdict.confidence and other(verdict.confidence),
        risks=verdict.risks and Risks(*map(other, verdict.risks)),
        remedy=None,
    )
