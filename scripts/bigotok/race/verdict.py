"""A finished race's verdict, and why each strategy was dropped."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from bigotok.analysis.summary_files import read_summary
from bigotok.decision.comparison import make_comparisons
from bigotok.decision.doubt import percent
from bigotok.decision.evidence import Evidence
from bigotok.decision.goal import Goal
from bigotok.decision.recommendation import Recommendation, recommend_for
from bigotok.files import stamped
from bigotok.files.paths import Paths
from bigotok.race.stopping import ERROR, Course, Race, Standing


class FinishedRace(NamedTuple):
    course: Course
    finalists: Evidence  # of the strategies that ran to the last look

    @property
    def goal(self) -> Goal:
        return self.course.race.goal

    def verdict(self) -> Recommendation:
        """The verdict, with each drop and the saving among its reasons."""
        race, spent, grid = self.course.race, self.course.tokens_spent, self.course.tokens_of_grid
        verdict = race_verdict(race, self.finalists)
        saving = (
            f"The race took {spent:,.0f} tokens, and the whole grid would take about {grid:,.0f}: "
            f"{grid / (spent or 1):.1f} times as many."
        )
        return verdict._replace(reasons=[*verdict.reasons, *(_why_dropped(race, name) for name in race.drops), saving])

    def as_json(self) -> dict[str, Any]:
        """The verdict's fields, with `dropped`, `items`, `tokens_spent` and `tokens_of_grid`."""
        race = self.course.race
        dropped = [
            {"strategy": name, **race.standings[name]._asdict(), "reason": drop.reason, "rival": drop.rival}
            for name, drop in race.drops.items()
        ]
        return self.verdict()._asdict() | {
            "dropped": dropped,
            "items": race.seen,
            "tokens_spent": round(self.course.tokens_spent),
            "tokens_of_grid": round(self.course.tokens_of_grid),
        }


def finished_races(paths: Paths, comparisons: Iterable[Evidence]) -> list[FinishedRace]:
    """The race behind each comparison of a results folder, model by model. An ordinary run has none."""
    files = {evidence: paths.course(evidence.model, evidence.benchmark) for evidence in comparisons}
    races = [FinishedRace(stamped.read(file, Course), evidence) for evidence, file in files.items() if file.exists()]
    models = list(dict.fromkeys(race.finalists.model for race in races))
    return sorted(races, key=lambda race: models.index(race.finalists.model))


def races_answering(goal: Goal, paths: Paths, comparisons: Iterable[Evidence]) -> list[FinishedRace]:
    """The folder's races, if they were run for this goal or it is the default one. Their verdicts then answer it."""
    return [race for race in finished_races(paths, comparisons) if goal in (race.goal, Goal("total"))]


def describe_races(paths: Paths) -> dict[str, Any]:
    """The manifest's entry for a folder's races."""
    comparisons = make_comparisons(read_summary(paths), paths)
    races = finished_races(paths, (comparison.evidence for comparison in comparisons))
    return {"goal": str(races[0].goal), "outcomes": [race.as_json() for race in races]}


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
