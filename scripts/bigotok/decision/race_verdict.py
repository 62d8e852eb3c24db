"""A finished race's verdict, and why each strategy was dropped."""

from typing import Any

from bigotok.decision.doubt import percent
from bigotok.decision.evidence import Evidence
from bigotok.decision.race import ERROR, Race, Standing
from bigotok.decision.recommendation import Recommendation, recommend_for


def race_outcome(race: Race, finalists: Evidence, spent: float, grid: float) -> dict[str, Any]:
    """The verdict's fields, with `dropped`, `items`, `tokens_spent` and `tokens_of_grid`."""
    verdict = race_verdict(race, finalists)
    dropped = [
        {"strategy": name, **race.standings[name]._asdict(), "reason": drop.reason, "rival": drop.rival}
        for name, drop in race.drops.items()
    ]
    saving = (
        f"The race took {spent:,.0f} tokens, and the whole grid would take about {grid:,.0f}: "
        + f"{grid / (spent or 1):.1f} times as many."
    )
    reasons = [*verdict.reasons, *(_why_dropped(race, name) for name in race.drops), saving]
    about = {"dropped": dropped, "items": race.seen, "tokens_spent": round(spent), "tokens_of_grid": round(grid)}
    return verdict._replace(reasons=reasons)._asdict() | about


def race_verdict(race: Race, finalists: Evidence) -> Recommendation:
    """The usual verdict among the last look's strategies if the items ran out, and otherwise the race's own.

    It is decided only if every drop would also hold on new items.
    """
    verdict, name = recommend_for(finalists, race.goal), race.winner
    close = [each for each, drop in race.drops.items() if not drop.holds_on_new_items]
    if not race.left and race.seen < race.items:
        headline = "No strategy meets the goal" + (
            " on these items; on new ones the data cannot tell." if close else "."
        )
        return Recommendation(*verdict[:3], None, None, False, headline, [], tuple(close))
    if name is None and not (verdict.decided and close):
        return verdict
    name = name or str(verdict.strategy)
    reasons = [f"{name}: {_standing(race, race.standings[name])}, on {race.seen} of the {race.items} items."]
    if not close:
        return Recommendation(
            *verdict[:3], name, 1 - ERROR, True, f"Use {name} (at least {percent(1 - ERROR)} sure).", reasons, (name,)
        )
    headline = f"The whole study would pick {name} (at least {percent(1 - ERROR)} sure)."
    reasons.append(f"On new items, the data cannot tell it for sure from {', '.join(close)}.")
    return Recommendation(*verdict[:3], name, None, False, headline, reasons, (name, *close))


def _why_dropped(race: Race, name: str) -> str:
    drop, own = race.drops[name], race.standings[name]
    rival = (
        f", where {drop.rival} had {_standing(race, drop.rival_standing)} on the same items"
        if drop.rival_standing
        else ""
    )
    return f"Dropped {name} after {own.items} items, as {drop.reason}: {_standing(race, own)}{rival}."


def _standing(race: Race, standing: Standing) -> str:
    return f"{standing.accuracy:.1f}% right for {race.goal.each(standing.cost)}"
