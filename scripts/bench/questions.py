"""Asking a simulated study every question, through `recommend`, the race and the gate, and marking the answers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from bench.simulated import truly_best
from bench.studies import BASELINE, MODEL, RIVAL, SUSPECT, Study
from bigotok.analysis.chance import chance
from bigotok.analysis.items import Rows, on_shared_items, without_untaken
from bigotok.decision.comparison import Comparison, comparisons_of
from bigotok.decision.gate import Limits, Subject, as_earlier, overall, run_checks
from bigotok.decision.goal import BEST, Goal
from bigotok.decision.recommend import verdicts_for
from bigotok.decision.verdict import Standing, Verdict
from bigotok.race.stopping import Course, Race, entrant_name
from bigotok.race.verdict import FinishedRace

RACED_GOALS = ("no goal", "budget", "target", "worth", "as good as")
PICK_AT_THE_GATE = "a pick at the gate"  # the command of an answer that is wrong if the gate does not pass that pick
_ROUNDING = 1e-9


class Answer(NamedTuple):
    command: str
    question: str
    is_confident: bool  # the verdict is decided, or the gate passes
    is_wrong: bool  # and that is not so


class Examiner:
    """Asks one study its questions. Budgets, targets and thresholds lie near the truth, on either side of it."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._costs = study.costs.mean(axis=(1, 2))
        self._priced = [cell for cell in study.cells if not np.isnan(self._costs[cell])]
        self._first_rows = cache(lambda cell, size: study.rows(cell, np.arange(size)))

        rng = study.rng
        self._budgeted = RIVAL if RIVAL in self._priced else SUSPECT
        against_baseline = Goal(study.rule, as_good_as=study.name(BASELINE), margin=study.margin)
        self.goals = {
            "no goal": Goal(study.rule),
            "budget": Goal(study.rule, budget=self._costs[self._budgeted] * rng.lognormal(0, 0.4)),
            "target": Goal(study.rule, target=min(99.0, study.accuracies[SUSPECT] + rng.normal(0, 8))),
            "worth": Goal(study.rule, worth=self._costs[BASELINE] * 10 ** rng.uniform(-2, 0)),
            "as good as": against_baseline,
            "as good as best": replace(against_baseline, as_good_as=BEST),
            "cascades": replace(against_baseline, cascades=True),
        }
        # Reviews say how a cell differs from a baseline, and not how accurate it is.
        self.questions = list(self.goals) if study.is_marked is None else ["as good as", "cascades"]

    def recommendations(self) -> Iterator[Answer]:
        """Yield the widest verdict for each goal, and the gate's result for each replacement that is picked."""
        comparisons = _comparisons(self._table)
        for question in self.questions:
            goal = self.goals[question]
            verdict, *_ = verdicts_for(goal, comparisons)
            cells = self._study.cells if goal.ignores_cost else self._priced
            yield self._marked("recommend", question, verdict, cells)
            if goal.as_good_as and verdict.decided:
                yield Answer(PICK_AT_THE_GATE, question, True, not self._pick_passes(verdict))

    def race(self, question: str) -> Answer:
        """Run a race for this goal, look by look as `race/looks.py` does, and mark its verdict."""
        study = self._study
        goal = self.goals[question]
        cells = self._priced if goal.as_good_as else [cell for cell in study.cells if study.models[cell] == MODEL]
        entrants = {entrant_name(goal, study.models[cell], f"s{cell}"): cell for cell in cells}
        guessing = chance(study.golds[study.sample].astype(str), [study.options], study.subtasks[study.sample])
        race = Race(goal, len(study.sample), guessing, list(entrants))
        latest: dict[str, Rows] = {}
        while size := race.next_look:
            latest |= {name: self._first_rows(entrants[name], size) for name in race.left}
            race.look(dict(zip(race.left, without_untaken([latest[name] for name in race.left]), strict=True)))

        finalists, *_ = _comparisons([latest[name] for name in race.finalists])
        dropped = [rows.cell for name, rows in latest.items() if name not in race.finalists]
        course = Course(race=race, tokens_spent=0, tokens_of_grid=0)
        return self._marked("race", question, FinishedRace(course, finalists, dropped).verdict(), cells)

    def checks(self) -> Iterator[Answer]:
        """Yield the gate's results: for the suspect against the baseline, in both ways, and for each threshold."""
        study = self._study
        limits = Limits({}, margin=study.margin)
        size = len(study.sample)
        suspect = self._first_rows(SUSPECT, size)
        baseline = self._first_rows(BASELINE, size)
        is_too_costly = self._costs[SUSPECT] > self._costs[BASELINE] * (1 + limits.cost_margin / 100)
        is_worse = is_too_costly or not self._is_within_margin(study.accuracies[SUSPECT], study.accuracies[BASELINE])
        yield _checked("against", Subject("now", suspect, baseline, "other"), limits, is_worse)

        # `--baseline` is meant to compare with an earlier model, so a change of model is no hazard there.
        if baseline.cell.served_models == suspect.cell.served_models:
            subject = Subject("now", suspect.take(~study.is_gone), as_earlier(self._table[BASELINE]))
            yield _checked("baseline", subject, limits, is_worse)

        if "target" in self.questions:
            target = self.goals["target"].target or 0
            limits = Limits({"accuracy": target})
            yield _checked("least accuracy", Subject("now", suspect), limits, study.accuracies[SUSPECT] < target)

        budget = self.goals["budget"].budget or 0
        limits = Limits({"tokens" if study.rule == "total" else "US$": budget})
        subject = Subject("now", self._first_rows(self._budgeted, size))
        yield _checked("most cost", subject, limits, self._costs[self._budgeted] > budget)

    @cached_property
    def _table(self) -> list[Rows]:
        study = self._study
        return [self._first_rows(cell, len(study.sample)).take(study.is_imported[cell]) for cell in study.cells]

    def _marked(self, command: str, question: str, verdict: Verdict, cells: Sequence[int]) -> Answer:
        """Mark a verdict on these cells. It is confident if it says to use one, or that none meets the goal."""
        if verdict.is_blocked or verdict.outcome not in ("use", "none"):
            return Answer(command, question, False, False)
        goal = verdict.goal
        accuracies = self._study.accuracies
        if goal.as_good_as and verdict.pick:
            baseline = max(cells, key=accuracies.__getitem__) if goal.as_good_as == BEST else BASELINE
            assert verdict.baseline
            accuracy, cost = self._truth_of(verdict.pick)
            is_cheaper = cost < self._costs[_cell_named(verdict.baseline.name)]
            is_right = is_cheaper and self._is_within_margin(accuracy, accuracies[baseline])
        else:
            eligible = [cell for cell in cells if accuracies[cell] > self._study.chance + _ROUNDING]
            costs = np.nan_to_num(self._costs[eligible])
            limits = {name: value for name in ("budget", "target", "worth") if (value := getattr(goal, name))}
            best = truly_best(accuracies[eligible], costs, **limits) if eligible else None
            pick = _cell_named(verdict.pick.name) if verdict.pick else None
            is_right = pick == (None if best is None else eligible[best])
        return Answer(command, question, True, not is_right)

    def _is_within_margin(self, accuracy: float, baseline: float) -> bool:
        """Return whether a true accuracy is as good as the baseline's. Guessing is not, unless that guesses too."""
        guessing = self._study.chance + _ROUNDING
        return accuracy >= baseline - self._study.margin and (accuracy > guessing or baseline <= guessing)

    def _truth_of(self, pick: Standing) -> tuple[float, float]:
        """Return the true accuracy and cost of a cell or a cascade."""
        study = self._study
        if not pick.cascade:
            return study.accuracies[_cell_named(pick.name)], self._costs[_cell_named(pick.name)]
        one, other, baseline = map(_cell_named, [*pick.cascade.first, pick.cascade.baseline])
        goes_on = (study.answers[one] != study.answers[other]) | study.is_refused[one] | study.is_refused[other]
        scores = np.where(goes_on, study.scores[baseline], study.scores[one])
        costs = study.costs[one] + study.costs[other] + goes_on * study.costs[baseline]
        return 100 * scores.mean(), costs.mean()

    def _pick_passes(self, verdict: Verdict) -> bool:
        """Return whether the gate passes a replacement at the same margin, on the items that the verdict rests on."""
        assert verdict.pick
        assert verdict.baseline
        cells = {self._study.name(cell): rows for cell, rows in enumerate(self._table)}
        cascade = verdict.pick.cascade
        names = [*cascade.first, cascade.baseline] if cascade else [verdict.pick.name]
        baseline, *parts = on_shared_items([cells[name] for name in (verdict.baseline.name, *names)])
        rows = cascade.replay(cells, ["total", "money"])[0] if cascade else parts[0]
        subject = Subject(verdict.pick.name, rows, baseline, verdict.baseline.name, parts)
        return overall(run_checks([subject], Limits({}, margin=self._study.margin))) == "passed"


def _comparisons(table: Sequence[Rows]) -> list[Comparison]:
    return comparisons_of([rows.cell for rows in table], table)


def _cell_named(name: str) -> int:
    return int(name.rpartition("s")[2])


def _checked(question: str, subject: Subject, limits: Limits, should_fail: bool) -> Answer:
    has_passed = overall(run_checks([subject], limits)) == "passed"
    return Answer("check", question, has_passed, has_passed and bool(should_fail))
