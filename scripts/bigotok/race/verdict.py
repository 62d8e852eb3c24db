"""A finished race's verdict, why each entrant was dropped, and what its results can say of other goals."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.summary import ALL_MODELS
from bigotok.analysis.summary_files import read_summary
from bigotok.decision.candidates import search_for
from bigotok.decision.comparison import make_comparisons, verdicts_for
from bigotok.decision.evidence import Evidence
from bigotok.decision.goal import BEST, Goal
from bigotok.decision.recommendation import recommend_for, standing
from bigotok.decision.replacement import replacement_for
from bigotok.decision.verdict import Listing, Recommendation, percent
from bigotok.files import stamped
from bigotok.files.paths import Paths
from bigotok.race.boundaries import ERROR
from bigotok.race.stopping import Course, Race, Standing

_SURE = f"at least {percent(1 - ERROR)} sure"


class FinishedRace(NamedTuple):
    """A race's course, with the evidence from which its verdict is written."""

    course: Course
    finalists: Evidence  # of the entrants that ran to the last look

    @property
    def goal(self) -> Goal:
        return self.course.race.goal

    def was_run_for(self, goal: Goal) -> bool:
        """Return whether the race's verdict answers this goal. It also does if the user stated no goal."""
        baseline = self.goal.as_good_as
        if baseline and goal.as_good_as not in (None, BEST) and goal.may_be_baseline(baseline):
            goal = replace(goal, as_good_as=baseline)  # the user may have left its model out
        is_the_same = replace(goal, per_month=self.goal.per_month) == self.goal
        return is_the_same or goal == Goal("total")

    def verdict(self, per_month: float | None = None) -> Recommendation:
        """Return the verdict, with the race's saving as its first reason, and a table of the drops."""
        race = self.course.race
        if self.goal.as_good_as:
            verdict = self._replacement(replace(self.goal, per_month=per_month or self.goal.per_month))
        else:
            verdict = race_verdict(race, self.finalists)
        drops = Listing.of([_drop_row(race, name) for name in race.drops])
        verdict = verdict.revised(reasons=[self._saving_sentence(), *verdict.reasons])
        return verdict.finish(self.finalists, *verdict.listings, drops)

    def as_json(self) -> dict[str, Any]:
        """Return the verdict's fields, with `dropped`, `items`, and what the race and the whole grid cost."""
        course = self.course
        race = course.race
        dropped = [
            {"strategy": name, **race.standings[name]._asdict(), "reason": drop.reason, "rival": drop.rival}
            for name, drop in race.drops.items()
        ]
        fields = self.verdict()._asdict() | {
            "dropped": dropped,
            "items": race.seen,
            "tokens_spent": round(course.tokens_spent),
            "tokens_of_grid": round(course.tokens_of_grid),
        }
        if self.goal.as_good_as:
            fields |= {"usd_spent": course.usd_spent, "usd_of_grid": course.usd_of_grid}
        return fields

    def _replacement(self, goal: Goal) -> Recommendation:
        """Return the usual verdict against the baseline, but with the race's own bounds, which allow for its looks."""
        race = self.course.race
        searched = search_for(self.finalists, goal)
        candidates = []
        for candidate in searched.candidates:
            bound = race.lowest_differences.get(candidate.name, candidate.lowest_difference)
            candidates.append(candidate._replace(lowest_difference=bound))
        searched = searched._replace(candidates=candidates, considered=len(race.standings) - 1)
        return replacement_for(self.finalists, goal, searched)

    def _saving_sentence(self) -> str:
        course = self.course
        if self.goal.rule == "money" and course.usd_spent and course.usd_of_grid:
            total = RULES["money"].total
            spent = course.usd_spent
            grid = course.usd_of_grid
        else:
            total = RULES["total"].total
            spent = course.tokens_spent
            grid = course.tokens_of_grid
        return (
            f"The race took {total(spent)}, and ended after {course.race.seen} of the {course.race.items} items. The "
            f"whole grid would take about {total(grid)}, which is {grid / (spent or 1):.1f} times as much."
        )


def finished_races(paths: Paths, comparisons: Sequence[Evidence]) -> list[FinishedRace]:
    """Read the races behind the comparisons of a results folder, model by model. An ordinary run has none."""
    races = []
    for evidence in comparisons:
        model = evidence.cell_names[0].partition("/")[0]
        file = paths.course(model, evidence.benchmark)
        if not file.exists():
            continue
        course = stamped.read(file, Course)
        goal = course.race.goal
        names = evidence.cell_names if goal.as_good_as else evidence.names
        if set(names) == set(course.race.finalists) and goal.rule in evidence.rules:
            races.append(FinishedRace(course, evidence))
    models = list(dict.fromkeys(race.finalists.model for race in races))
    return sorted(races, key=lambda race: models.index(race.finalists.model))


def race_behind(evidence: Evidence, races: Sequence[FinishedRace]) -> FinishedRace | None:
    """Return the race whose finalists this comparison holds, if there is one."""
    return next((race for race in races if race.finalists is evidence), None)


def answer(
    goal: Goal, comparisons: Sequence[Evidence], races: Sequence[FinishedRace]
) -> tuple[Goal, list[tuple[Evidence, Recommendation]]]:
    """Answer a goal with the races' own verdicts if they were run for it, and otherwise with new ones.

    Returns the goal that is answered, which is the races' if the user stated none, and each comparison's verdict.
    """
    answering = [race for race in races if race.was_run_for(goal)]
    if answering:
        return answering[0].goal, [(race.finalists, race.verdict(goal.per_month)) for race in answering]
    verdicts = verdicts_for(goal, comparisons)
    return goal, [(evidence, hedged_for_races(verdict, evidence, goal, races)) for evidence, verdict in verdicts]


def hedged_for_races(
    verdict: Recommendation, evidence: Evidence, goal: Goal, races: Sequence[FinishedRace]
) -> Recommendation:
    """Turn a verdict into an undecided one if a race, run for another goal, dropped some of its rivals.

    Otherwise the very same verdict is returned.
    """
    related = [race for race in races if _competes_in(race, evidence)]
    dropped = [name for race in related for name in _not_finalists(race.course.race)]
    if not dropped:
        return verdict
    if verdict.strategy is None:
        headline = "None of the race's finalists meets this goal."
    elif goal.as_good_as:
        headline = f"Among the race's finalists, the answer is {verdict.strategy}."
    else:
        headline = (
            f"Among the race's finalists, the best is {verdict.strategy}: {standing(evidence, goal, verdict.strategy)}."
        )
    headline += " The data cannot tell whether one that it dropped is better for this goal."
    reasons = [f"The race was for another goal, and dropped {', '.join(dropped)}. To compare them all, run the study."]
    unsure = verdict.revised(headline=headline, reasons=reasons, decided=False, confidence=None, more_items=None)
    return unsure.finish(evidence)


def _competes_in(race: FinishedRace, evidence: Evidence) -> bool:
    """Return whether the race's entrants belong in this comparison."""
    models = {race.finalists.model, evidence.model}
    return race.finalists.benchmark == evidence.benchmark and (len(models) == 1 or ALL_MODELS in models)


def _not_finalists(race: Race) -> list[str]:
    return [name for name in race.standings if name not in race.finalists]


def describe_races(paths: Paths) -> dict[str, Any]:
    """Return the manifest's entry for a folder's races."""
    comparisons = [comparison.evidence for comparison in make_comparisons(read_summary(paths), paths)]
    races = finished_races(paths, comparisons)
    return {"goal": races[0].finalists.worded(str(races[0].goal)), "outcomes": [race.as_json() for race in races]}


def race_verdict(race: Race, finalists: Evidence) -> Recommendation:
    """Return the verdict of a race that has no baseline. It is decided only if every drop also holds on new items.

    If the items ran out before there was a winner, it is the usual verdict among the finalists.
    """
    usual = recommend_for(finalists, race.goal)
    close_drops = [name for name, drop in race.drops.items() if not drop.holds_on_new_items]
    verdict = partial(Recommendation, model=usual.model, benchmark=usual.benchmark, rule=usual.rule)
    if not race.left and race.seen < race.items:
        doubt = " on these items; on new ones the data cannot tell" if close_drops else ""
        return verdict(
            strategy=None,
            confidence=None,
            decided=False,
            headline=f"No strategy meets the goal{doubt}.",
            reasons=[],
            remaining=tuple(close_drops),
        )
    usual_is_too_sure = usual.decided and close_drops
    if race.winner is None and not usual_is_too_sure:
        return usual

    name = race.winner or str(usual.strategy)
    pick = f"{name}: {_standing(race, race.standings[name])} ({_SURE})"
    if not close_drops:
        return verdict(
            strategy=name, confidence=1 - ERROR, decided=True, headline=f"Use {pick}.", reasons=[], remaining=(name,)
        )
    return verdict(
        strategy=name,
        confidence=None,
        decided=False,
        headline=f"The whole study would pick {pick}.",
        reasons=[f"On new items, the data cannot tell it for sure from {', '.join(close_drops)}."],
        remaining=(name, *close_drops),
    )


def _drop_row(race: Race, name: str) -> dict[str, str]:
    drop = race.drops[name]
    dropped = race.standings[name]
    rule = RULES[race.goal.rule]
    return {
        "Dropped": name,
        "After items": str(dropped.items),
        "Why": drop.reason,
        "Accuracy (%)": f"{dropped.accuracy:.1f}",
        rule.heading: rule.number(dropped.cost),
        "On the same items": f"{drop.rival}: {_standing(race, drop.rival_standing)}" if drop.rival_standing else "",
    }


def _standing(race: Race, measured: Standing) -> str:
    return f"{measured.accuracy:.1f}% right for {race.goal.each(measured.cost)}"
