"""A study as a race runs it, and the race's goal as `--config race=` gives it."""

from dataclasses import asdict, replace
from typing import Any

from bigotok.decision.goal import Goal
from bigotok.errors import BigotokError
from bigotok.study.study import Study


def as_option(goal: Goal) -> str:
    return "/".join(f"{name}:{value}" for name, value in asdict(goal).items() if value is not None)


def for_racing(study: Study, option: str) -> tuple[Study, dict[str, Any]]:
    """The study with one job of one engine for each model, and the race's settings. Refuses what cannot be raced."""
    goal = dict(part.partition(":")[::2] for part in option.split("/"))
    if study.tables:
        raise BigotokError(f"{study.file} analyses tables and generates nothing, so there is nothing to race.")
    if judged := [name for name, scorer in study.scorers.items() if scorer.judge]:
        raise BigotokError(
            f"{study.file}: a race scores as it generates, so it cannot use {judged[0]}'s judge. Use `bigotok run`."
        )
    if goal.get("rule") == "money" and (unpriced := [name for name, model in study.models.items() if not model.price]):
        raise BigotokError(f"{study.file}: a race in money needs a `price` on {unpriced[0]} (docs/deciding.md).")
    models = {
        name: model.model_copy(update={"shards": 1} | ({"gpus": 1} if model.parallel == "data" else {}))
        for name, model in study.models.items()
    }
    tasks = {name: benchmark.task for name, benchmark in study.benchmarks.items()}
    settings = {"goal": goal, "method": study.method, "tasks": tasks, "scorers": study.scorers}
    return replace(study, models=models, packing="model"), settings
