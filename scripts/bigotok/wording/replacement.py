"""The words of a verdict against a baseline."""

import math
from collections.abc import Iterator

from bigotok.analysis.cost_rules import RULES
from bigotok.decision.goal import BEST
from bigotok.decision.verdict import ReviewsWanted, Standing, Verdict
from bigotok.wording.figures import MAY_BE_GUESSING, Listing, columns, percent, standing

_MAX_LISTED = 4  # candidates in the table below the verdict


def headline(verdict: Verdict) -> str:
    """Say to use the pick, or that nothing cheaper is shown to be as good as the baseline."""
    pick = verdict.pick
    assert pick is not None and verdict.baseline is not None
    if verdict.outcome == "keep":
        verb = "The best is" if verdict.goal.as_good_as == BEST else "Keep"
        return f"{verb} {standing(verdict, pick)}. Nothing cheaper is shown to be as good."
    figures = standing(verdict, pick, f"the cascade “{pick.name}”" if pick.cascade else None)
    if verdict.is_blocked:
        return f"The best guess is {figures}."
    worst = _rounded_up(pick.smallest_margin)
    loss = f"is at most {worst:.1f} points worse" if worst > 0 else "is no worse"
    sure = percent(verdict.confidence or 0)
    return f"Use {figures}. It costs {pick.saving:.0%} less than {verdict.baseline.name}, and {loss} ({sure} sure)."


def reasons(verdict: Verdict) -> Iterator[str]:
    """Yield the sentences that follow the headline."""
    pick = verdict.pick
    if pick and verdict.decided and verdict.goal.per_month:
        yield f"That saves {_monthly_saving(verdict, pick)}."
    if pick and pick.review and verdict.decided:
        yield _on_reviews(pick)
    if pick and pick.cascade:
        yield f"{pick.cascade.rule} It goes on to the baseline for {pick.escalation:.0%} of the items."
    if verdict.rivals and not verdict.is_blocked and (verdict.remedy or verdict.reviews_wanted or not verdict.decided):
        yield _on_the_most_promising(verdict, verdict.rivals[0])
    if verdict.baseline and not verdict.baseline.beats_guessing:
        yield f"{verdict.baseline.name} is itself {MAY_BE_GUESSING}."
    if not verdict.is_paired:
        yield "These results are not paired item by item, so the bounds are wide, and take costs as exact."


def _monthly_saving(verdict: Verdict, candidate: Standing) -> str:
    items = verdict.goal.per_month or 0
    total = RULES[verdict.goal.rule].total
    saved = total(items * (candidate.baseline_cost - candidate.cost))
    return f"{saved} of {total(items * candidate.baseline_cost)} a month, at {items:,.0f} items"


def _on_reviews(candidate: Standing) -> str:
    """Say on how many items the candidate differs from the baseline, and what the reviews of those show."""
    review = candidate.review
    assert review is not None
    text = f"Its answer differs from the baseline's on {review.differing:,} of {review.items:,} items."
    if review.marked:
        text += (
            f" By the reviews of {review.marked:,}, the difference in accuracy is {candidate.difference:+z.1f} points"
        )
        lowest = candidate.smallest_margin
        text += f", and at worst {-_rounded_up(lowest):+z.1f}." if lowest < 100 else "."
    elif review.differing:
        text += " Until they are reviewed, each may be a gain or a loss."
    if review.uncounted:
        text += f" Another {review.uncounted:,} reviews will count once the rows that came before them are marked."
    return text


def _on_reviews_wanted(verdict: Verdict, rival: Standing, wanted: ReviewsWanted) -> str:
    if wanted.is_enough:
        advice = f"About {wanted.reviews:,} more reviews would probably settle it"
    else:
        advice = f"To settle it may take all {wanted.reviews:,} reviews that are left, and more items too"
    return f"{_introduced(verdict, rival)} {_on_reviews(rival)} {advice}: run `bigotok review`."


def _introduced(verdict: Verdict, rival: Standing) -> str:
    saving = f"{rival.saving:.0%}"
    if verdict.goal.per_month:
        saving += f" ({_monthly_saving(verdict, rival)})"
    kind = "cheaper one" if verdict.decided else "candidate"
    return f"The most promising {kind} is {rival.name}, which would save {saving}."


def _on_the_most_promising(verdict: Verdict, rival: Standing) -> str:
    if verdict.reviews_wanted:
        return _on_reviews_wanted(verdict, rival, verdict.reviews_wanted)
    measured = f"It measured {rival.difference:+z.1f} points against the baseline"
    if math.isnan(rival.standard_error):
        return f"The nearest is {rival.name}. {measured}. A bound takes a standard error or a count of items for both."
    if not rival.beats_guessing and not verdict.remedy:
        return f"The nearest is {rival.name}, but it is {MAY_BE_GUESSING}, which scores {verdict.chance:.1f}%."
    if not verdict.remedy:
        return f"The nearest is {rival.name}. {measured}, which is not shown to be within the margin."

    if math.isfinite(rival.smallest_margin):
        measured += f", and may be as low as {-_rounded_up(rival.smallest_margin):+z.1f}"
    outcome = "rule it out, if that loss is real" if rival.difference < -verdict.goal.margin else "settle it"
    more = f"About {verdict.remedy.items:,} more items would {outcome}."
    if verdict.is_too_close and abs(rival.difference + verdict.goal.margin) < rival.standard_error:
        more = "That is right at the margin, and so too close to call."
    return f"{_introduced(verdict, rival)} {measured}. {more}"


def remaining(verdict: Verdict) -> list[str]:
    """Return the pick or the baseline, and a candidate that more items may yet show to be as good as the baseline."""
    hopeful = verdict.rivals[:1] if (verdict.remedy or verdict.reviews_wanted) and not verdict.decided else []
    return [cell.name for cell in (verdict.pick, *hopeful) if cell]


def listing(verdict: Verdict) -> Listing:
    """Tabulate the baseline, any pick, and the most promising of the cheaper candidates."""
    candidates = [verdict.pick, *verdict.rivals] if verdict.pick and verdict.outcome == "use" else verdict.rivals
    if not (candidates and verdict.baseline):
        return Listing([], [])
    rows = [{"Candidate": f"{verdict.baseline.name} (the baseline)"} | _figures(verdict, verdict.baseline)]
    for candidate in candidates[:_MAX_LISTED]:
        margin = candidate.smallest_margin
        against_baseline = {
            "Saves": f"{candidate.saving:.0%}",
            "Difference": "not reviewed" if _is_unreviewed(candidate) else f"{candidate.difference:+z.1f}",
            "At worst": f"{-_rounded_up(margin):+z.1f}" if margin < 100 else "",
            "Escalates": f"{candidate.escalation:.0%}" if candidate.cascade else "",
            "Note": "" if candidate.beats_guessing else MAY_BE_GUESSING,
        }
        rows.append({"Candidate": candidate.name} | _figures(verdict, candidate) | against_baseline)
    return Listing.of(rows)


def _is_unreviewed(candidate: Standing) -> bool:
    return bool(candidate.review and candidate.review.differing and not candidate.review.marked)


def _figures(verdict: Verdict, cell: Standing) -> dict[str, str]:
    return columns(verdict, cell) | {"p95 time (s)": "" if math.isnan(cell.latency_p95) else f"{cell.latency_p95:.3g}"}


def _rounded_up(margin: float) -> float:
    """Round a margin to one decimal, upwards, so that it still holds."""
    return math.ceil(10 * margin - 1e-6) / 10
