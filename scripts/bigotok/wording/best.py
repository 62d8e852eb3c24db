"""The words of a verdict for a budget, a target, a worth or no goal."""

import math
from collections.abc import Iterator

from bigotok.analysis.cost_rules import RULES
from bigotok.decision.best import RIVAL, TIE_GAP
from bigotok.decision.pair import ERROR, MIN_CLUSTERS
from bigotok.decision.verdict import Remedy, Risks, Standing, Step, Verdict
from bigotok.wording.figures import MAX_NAMED, MAY_BE_GUESSING, Listing, columns, listed, percent, standing

_NOTABLE = 0.025  # the probability from which a risk is named


def headline(verdict: Verdict) -> str:
    """Say that nothing meets the goal, that the pick is sure, or that it is only the best guess."""
    if not verdict.pick:
        return _nothing_fits(verdict)
    pick = standing(verdict, verdict.pick)
    if verdict.is_blocked:
        return f"The best guess is {pick}."
    if verdict.outcome == "these items":
        return f"The whole study would pick {pick} (at least {percent(1 - ERROR)} sure)."
    if verdict.confidence is None and verdict.clusters < MIN_CLUSTERS:
        items = "1 item is" if verdict.clusters == 1 else f"{verdict.clusters:.0f} items are"
        too_few = f"{items} too few; run at least {MIN_CLUSTERS}"
        return f"The best guess is {pick}. The data cannot tell: {too_few}."
    if verdict.confidence is None:
        return f"The best guess is {pick}. The data cannot tell how sure that is."

    sure = f"({'' if verdict.standings else 'at least '}{percent(verdict.confidence)} sure)"
    if verdict.decided and len(verdict.standings) == 1:
        has_limit = verdict.goal.budget is not None or verdict.goal.target is not None
        return f"{pick}. It is the only strategy, so nothing was compared." + f" It meets the goal {sure}." * has_limit
    if verdict.decided:
        return f"Use {pick} {sure}."
    if not verdict.rivals:
        return f"The best guess is {pick} {sure}. The data cannot tell whether it meets the goal."
    rivals = verdict.rivals[0].name if len(verdict.rivals) == 1 else f"{len(verdict.rivals)} rivals"
    return f"The best guess is {pick} {sure}. The data cannot tell it from {rivals}."


def _nothing_fits(verdict: Verdict) -> str:
    if verdict.outcome == "guessing":
        return "The data cannot tell any strategy from guessing."
    if not verdict.standings:  # a race has dropped them all
        wanted = "meets the goal"
    elif not verdict.nearest:
        wanted = "keeps to the limit on latency"
    else:
        wanted = "that beats guessing fits the budget" if verdict.goal.target is None else "reaches the target"
    return (
        f"No strategy {wanted}."
        if verdict.outcome == "none"
        else f"The data cannot tell whether any strategy {wanted}."
    )


def reasons(verdict: Verdict) -> Iterator[str]:
    """Yield the sentences that follow the headline."""
    terms = verdict.score_kind.terms
    pick = verdict.pick
    if verdict.nearest:
        is_by_cost = verdict.outcome != "guessing" and verdict.goal.target is None
        yield f"The {'cheapest' if is_by_cost else terms.most_accurate} is {standing(verdict, verdict.nearest)}."
    if not verdict.standings:
        if verdict.rivals:
            yield f"On new items, the data cannot rule out {listed([rival.name for rival in verdict.rivals])}."
        return
    if pick and verdict.decided:
        yield f"Its {terms.accuracy} lies between {pick.low:.1f}% and {pick.high:.1f}% (a 95% interval)."
        yield from (_step(verdict, step) for step in verdict.steps)
    if pick and math.isnan(pick.chance_best) and verdict.clusters != 1:
        yield "That takes a standard error or a count of items for every strategy."
    if pick and verdict.risks and not verdict.is_blocked:
        if saving := verdict.cheapest:
            what = f"It costs {saving.share:.0%} less than {saving.costlier}."
            yield f"Of those that the data cannot tell apart, {saving.cheaper} is the cheapest. {what}"
        if verdict.remedy:
            yield _what_would_settle_it(verdict, verdict.remedy)
        yield from _doubts(verdict, pick, verdict.risks)
    yield from _ruled_out(verdict)
    if not verdict.is_paired and verdict.clusters != 1:
        yield "These results are not paired item by item, so the intervals are unpaired and take tokens as exact."


def _step(verdict: Verdict, step: Step) -> str:
    rule = RULES[verdict.goal.rule]
    difference = step.difference
    ratio = difference.ratio
    least, most = difference.gain_interval
    text = (
        f"From {step.cheaper} to {step.costlier}, a further {rule.amount(difference.cost)} buys "
        f"{difference.gain:+z.1f} points ({least:+z.1f} to {most:+z.1f})"
    )
    if difference.gain <= 0:
        return f"{text}: {'a loss' if ratio.bounded else 'no gain so far'}."
    if not ratio.bounded:
        chance = percent(step.chance_of_gain)
        return f"{text}: about {rule.amount(ratio.estimate)} for a point. The chance that it is a gain is {chance}."
    lower, upper = map(rule.number, ratio.interval)
    return f"{text}: each point costs {rule.amount(ratio.estimate)} ({lower} to {upper})."


def _doubts(verdict: Verdict, pick: Standing, risks: Risks) -> Iterator[str]:
    """Yield sentences on the runner-up, and on what the best guess risks."""
    goal = verdict.goal
    for runner_up in verdict.rivals[:1]:
        chance = percent(runner_up.chance_best)
        yield f"The runner-up is {standing(verdict, runner_up)}. Its chance of being the best is {chance}."
    if risks.none_meets_goal >= RIVAL:
        yield f"The chance that no strategy meets the goal is {percent(risks.none_meets_goal)}."
    if risks.misses_goal >= _NOTABLE or (goal.target is not None and not verdict.rivals):
        failure = "costs more than the budget" if goal.target is None else "misses the target"
        yield f"The chance that {pick.name} {failure} is {percent(risks.misses_goal)}."
    if risks.too_slow >= _NOTABLE:
        yield f"The chance that {pick.name} is too slow is {percent(risks.too_slow)}."
    if risks.high_regret > 0 and goal.target is None and goal.worth is None:
        loss = f"{risks.expected_regret:.1f} points against the best one, and rarely over {risks.high_regret:.1f}"
        yield f"With {pick.name}, expect to lose {loss}."
    elif risks.high_regret > 0:
        rule = RULES[goal.rule]
        excess = f"{rule.each(risks.expected_regret)}, and rarely by over {rule.amount(risks.high_regret)}"
        yield f"With {pick.name}, expect to overpay by {excess}."


def _what_would_settle_it(verdict: Verdict, remedy: Remedy) -> str:
    more = f"About {remedy.items:,} more items would"
    if remedy.rival and verdict.is_too_close:
        return f"{remedy.cell} and {remedy.rival} are as good as tied on these items."
    if remedy.question == "ranking":
        return f"{more} settle {remedy.cell} against {remedy.rival}, if the gap is real."
    if remedy.question == "tie":
        return f"{remedy.cell} and {remedy.rival} are tied so far. {more} show a gap of {TIE_GAP:g} points."
    if verdict.goal.target is not None:
        question = "reaches the target"
    else:
        question = "meets the goal" if verdict.goal.budget is None else "fits the budget"
    if verdict.is_too_close:
        return f"On these items it is too close to call whether {remedy.cell} {question}."
    return f"{more} settle whether {remedy.cell} {question}."


def _ruled_out(verdict: Verdict) -> Iterator[str]:
    """Yield sentences on the cells that guessing or the limit on latency rules out."""
    in_the_running = remaining(verdict)
    others = [cell for cell in verdict.standings if cell.name not in in_the_running]
    is_known = not math.isnan(verdict.chance)
    guessing = f"Guessing scores {verdict.chance:.1f}%." if is_known else "What guessing scores is not known."
    barred = [cell.name for cell in others if not cell.beats_guessing]
    if barred and verdict.outcome != "guessing":
        guessing += f" These are {MAY_BE_GUESSING}, and so are ruled out: {listed(barred)}."
    yield guessing
    limit = math.inf if verdict.goal.max_latency is None else verdict.goal.max_latency
    if slow := [f"{cell.name} ({cell.latency_p95:.3g} s)" for cell in others if cell.latency_p95 > limit]:
        yield f"Too slow at the 95th percentile: {listed(slow)}."


def remaining(verdict: Verdict) -> list[str]:
    """Return the cells that may be the answer."""
    return [cell.name for cell in (verdict.pick, *verdict.rivals) if cell]


def listing(verdict: Verdict) -> Listing:
    """Tabulate the best guess and its rivals, if it has any."""
    if not (verdict.rivals and verdict.standings) or verdict.is_blocked:
        return Listing([], [])
    rows = []
    for cell in filter(None, (verdict.pick, *verdict.rivals)):
        row = {"Strategy": cell.name, "Chance it is best": percent(cell.chance_best)}
        rows.append(row | columns(verdict, cell, with_interval=True) | {"Note": _why_not(verdict, cell)})
    return Listing.of(rows[:MAX_NAMED])


def _why_not(verdict: Verdict, cell: Standing) -> str:
    """Say what kept a rival from being the best guess, beyond its rank."""
    goal = verdict.goal
    if not cell.beats_guessing:
        return MAY_BE_GUESSING
    if goal.budget is not None and cell.cost > goal.budget:
        return "just over the budget"
    return "just short of the target" if goal.target is not None and cell.accuracy < goal.target else ""
