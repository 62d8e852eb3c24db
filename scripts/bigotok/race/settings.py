"""A race's goal as `--config race=` gives it, and the study as a race runs it."""

from dataclasses import asdict, replace

from bigotok.decision.goal import Goal
from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen
from bigotok.scoring import ScorerChoice
from bigotok.scoring.method import Method
from bigotok.study.study import Study


class RaceSettings(Frozen):
    """What a job needs to score its own replies, and to tell from the scores when to stop."""

    goal: Goal
    entrants: list[str]  # the cells' ids
    method: Method
    tasks: dict[str, str]  # by benchmark
    scorers: dict[str, ScorerChoice]  # likewise


def as_option(goal: Goal) -> str:
    return "/".join(f"{name}:{value}" for name, value in asdict(goal).items() if value is not None)


def goal_from(option: str) -> Goal:
    """The reverse of `as_option`."""
    fields = dict(part.partition(":")[::2] for part in option.split("/"))
    try:
        goal = Goal(fields.pop("rule", "total"), **{name: float(value) for name, value in fields.items()})
        goal.check()
    except (TypeError, ValueError) as error:
        raise BigotokError(f"--config race={option}: write a goal such as race=rule:total/worth:200.") from error
    return goal


def for_racing(study: Study, goal: Goal, entrants: list[str]) -> tuple[Study, RaceSettings]:
    """The study with one job of one engine for each model, and the race's settings. Refuses what cannot be raced."""
    if study.tables:
        raise BigotokError(f"{study.file} analyses tables and generates nothing, so there is nothing to race.")
    if judged := [name for name, scorer in study.scorers.items() if scorer.judge]:
        raise BigotokError(
            f"{study.file}: a race scores as it generates, so it cannot use {judged[0]}'s judge. Use `bigotok run`."
        )
    if goal.rule == "money" and (unpriced := [name for name, model in study.models.items() if not model.price]):
        raise BigotokError(f"{study.file}: a race in money needs a `price` on {unpriced[0]} (docs/deciding.md).")
    models = {
        name: model.model_copy(update={"shards": 1} | ({"gpus": 1} if model.parallel == "data" else {}))
        for name, model in study.models.items()
    }
    tasks = {name: benchmark.task for name, benchmark in study.benchmarks.items()}
    settings = RaceSettings(goal=goal, entrants=entrants, method=study.method, tasks=tasks, scorers=study.scorers)
    return replace(study, models=models, packing="model"), settings
