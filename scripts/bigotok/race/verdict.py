"""A finished race's verdict, and what its results can say of other goals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bigotok.analysis.summary import ALL_MODELS
from bigotok.analysis.summary_row import SummaryRow
from bigotok.decision.best import best_for
from bigotok.decision.comparison import Comparison
from bigotok.decision.goal import BEST, Goal
from bigotok.decision.pair import ERROR
from bigotok.decision.premises import Caution, cautions_on
from bigotok.decision.recommend import verdicts_for
from bigotok.decision.replacement import search, within_margin
from bigotok.decision.verdict import Dropped, Raced, Standing, Verdict
from bigotok.files import parquet, stamped
from bigotok.files.paths import CELL, Paths
from bigotok.race.stopping import Course, Race


class FinishedRace(NamedTuple):
    """A race's course, with the comparison of the entrants that ran to its last look."""

    course: Course
    finalists: Comparison
    dropped_cells: Sequence[SummaryRow] = ()  # the other entrants, whose premises must hold too

    @property
    def goal(self) -> Goal:
        return self.course.race.goal

    def was_run_for(self, goal: Goal) -> bool:
        """Return whether the race's verdict answers this goal. It also does if the user stated no goal."""
        baseline = self.goal.as_good_as
        if baseline and goal.as_good_as not in (None, BEST) and goal.may_be_baseline(baseline):
            goal = replace(goal, as_good_as=baseline)  # the user may have left its model out
        return replace(goal, per_month=self.goal.per_month) == self.goal or goal == Goal()

    def verdict(self, per_month: float | None = None) -> Verdict:
        """Return the race's verdict, with what it took and whom it dropped."""
        goal = replace(self.goal, per_month=per_month or self.goal.per_month)
        all_cells = [*self.finalists.cells, *self.dropped_cells]
        failed_premises = [caution for caution in cautions_on(all_cells, self.finalists.table) if caution.blocks]
        if failed_premises:
            verdict = self.finalists.void_verdict(goal)
            verdict = replace(verdict, cautions=list(dict.fromkeys([*failed_premises, *verdict.cautions])))
        else:
            verdict = self._replacement(goal) if goal.as_good_as else self._best()
        return replace(verdict, raced=self._raced())

    def _replacement(self, goal: Goal) -> Verdict:
        """Return the usual verdict against the baseline, but with the race's own bounds, which allow for its looks."""
        race = self.course.race
        searched = search(self.finalists, goal)
        candidates = []
        for candidate in searched.standings:
            if candidate.smallest_margin < 100:  # it is surely cheaper, and beats guessing
                margin = -race.lowest_differences.get(candidate.name, -100)
                allowance = margin - candidate.smallest_margin
                candidate = candidate._replace(
                    smallest_margin=margin, hopeful_margin=candidate.hopeful_margin + allowance
                )
            candidates.append(candidate)
        return within_margin(replace(searched, standings=candidates, considered=len(race.standings) - 1), goal)

    def _best(self) -> Verdict:
        """Return the verdict of a race that has no baseline. It is decided only if every drop holds on new items.

        If the items ran out before there was a winner, it is the usual verdict among the finalists.
        """
        race = self.course.race
        usual = best_for(self.finalists, race.goal)
        close_drops = [_standing(race, name) for name, drop in race.drops.items() if not drop.holds_on_new_items]
        verdict = replace(self.finalists.void_verdict(race.goal), rivals=close_drops)
        if not race.left and race.seen < race.items:
            return replace(verdict, outcome="maybe none" if close_drops else "none")
        if race.winner is None and not (usual.decided and close_drops):
            return usual
        pick = _standing(race, race.winner) if race.winner else usual.pick
        if close_drops:
            return replace(verdict, outcome="these items", pick=pick)
        return replace(verdict, outcome="use", pick=pick, confidence=1 - ERROR)

    def _raced(self) -> Raced:
        course = self.course
        race = course.race
        drops = []
        for name, (reason, rival, tally, _) in race.drops.items():
            rival_standing = Standing(rival, tally.accuracy, tally.cost) if rival and tally else None
            drops.append(Dropped(_standing(race, name), race.standings[name].items, reason, rival_standing))
        spent = {"total": course.tokens_spent}
        of_grid = {"total": course.tokens_of_grid}
        if course.usd_spent is not None and course.usd_of_grid is not None:
            spent["money"] = course.usd_spent
            of_grid["money"] = course.usd_of_grid
        return Raced(race.seen, race.items, spent, of_grid, drops)


def _standing(race: Race, name: str) -> Standing:
    return Standing(name, race.standings[name].accuracy, race.standings[name].cost)


def finished_races(paths: Paths | None, comparisons: Sequence[Comparison]) -> list[FinishedRace]:
    """Read the races behind the comparisons of a results folder, model by model. An ordinary run has none."""
    races = []
    for comparison in comparisons:
        model = comparison.cells[0].model
        if not (paths and paths.course(model, comparison.benchmark).exists()):
            continue
        course = stamped.read(paths.course(model, comparison.benchmark), Course)
        goal = course.race.goal
        names = comparison.cell_names if goal.as_good_as else comparison.names
        if set(names) == set(course.race.finalists) and goal.rule in comparison.rules:
            dropped = [name if goal.as_good_as else f"{model}/{name}" for name in _not_finalists(course.race)]
            races.append(FinishedRace(course, comparison, _labelled(paths, dropped, comparison.benchmark)))
    models = list(dict.fromkeys(race.finalists.model for race in races))
    return sorted(races, key=lambda race: models.index(race.finalists.model))


def _labelled(paths: Paths, cell_names: Sequence[str], benchmark: str) -> list[SummaryRow]:
    """Return what scoring has recorded of these cells, which are not in the summary."""
    names = (name.partition("/") for name in cell_names)
    files = [paths.cell(CELL.format(model=model, benchmark=benchmark, strategy=name)) for model, _, name in names]
    return [SummaryRow.of(parquet.read_stamp(file)["labels"]) for file in files if file.exists()]


def race_behind(comparison: Comparison, races: Sequence[FinishedRace]) -> FinishedRace | None:
    """Return the race whose finalists this comparison holds, if there is one."""
    return next((race for race in races if race.finalists is comparison), None)


def answer(goal: Goal, comparisons: Sequence[Comparison], races: Sequence[FinishedRace]) -> list[Verdict]:
    """Answer a goal with the races' own verdicts if they were run for it or it is none, and otherwise with new ones.

    A race whose finalists are not among `comparisons` gives no verdict, but what it dropped can block one.
    """
    answering = [race for race in races if race.finalists in comparisons and race.was_run_for(goal)]
    raced = [race.verdict(goal.per_month) for race in answering]
    return raced or [among_finalists(verdict, races) for verdict in verdicts_for(goal, comparisons)]


def among_finalists(verdict: Verdict, races: Sequence[FinishedRace]) -> Verdict:
    """Block a verdict if a race, run for another goal, dropped some of the cells that it should have compared."""
    dropped = []
    for race in races:
        models = {race.finalists.model, verdict.model}
        if race.finalists.benchmark == verdict.benchmark and (len(models) == 1 or ALL_MODELS in models):
            model = "" if len(models) == 1 or race.goal.as_good_as else f"{race.finalists.model}/"
            dropped += [model + name for name in _not_finalists(race.course.race)]
    if not dropped:
        return verdict
    text = f"The race was for another goal, and dropped {', '.join(dropped)}. To compare them all, run the study."
    return replace(verdict, cautions=[Caution("race", text, blocks=True), *verdict.cautions])


def _not_finalists(race: Race) -> list[str]:
    return [name for name in race.standings if name not in race.finalists]
