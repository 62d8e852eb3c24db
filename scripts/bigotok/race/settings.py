"""A race's goal as `--config race=` gives it, and the study as a race runs it."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import combinations
from typing import Any

from bigotok.decision.goal import BEST, Goal, GoalError, named_baseline, read_goal
from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen
from bigotok.scoring import ScorerChoice
from bigotok.scoring.method import Method
from bigotok.study.cell import Cell
from bigotok.study.study import Study


class RaceSettings(Frozen):
    """What a job needs to score its own replies, and to tell from the scores when to stop."""

    goal: Goal
    entrants: list[str]  # the cells' ids
    across_models: bool = False  # all models race one another, in one job
    method: Method
    tasks: dict[str, str]  # by benchmark
    scorers: dict[str, ScorerChoice]  # likewise
    without_golds: list[str] = []  # the benchmarks on which the baseline's answers stand in for them  # noqa: RUF012


def as_option(goal: Goal) -> str:
    """The goal as the value of `race=`. A slash parts its fields, so the one in a baseline becomes an @."""
    defaults = asdict(Goal(""))
    given = {name: str(value) for name, value in asdict(goal).items() if value != defaults[name]}
    return "/".join(f"{name}:{value.replace('/', '@')}" for name, value in given.items())


def goal_from(option: str) -> Goal:
    """The reverse of `as_option`."""
    texts = dict(part.partition(":")[::2] for part in option.split("/"))
    try:
        fields: dict[str, Any] = {
            name: text.replace("@", "/") if name in ("rule", "as_good_as") else float(text)
            for name, text in texts.items()
        }
        return read_goal(**fields)
    except (TypeError, ValueError) as error:
        raise BigotokError(f"--config race={option}: write a goal such as race=rule:total/worth:200.") from error


def for_racing(study: Study, goal: Goal, selected: list[str]) -> tuple[Study, RaceSettings]:
    """The study with one job of one engine for each model, and the race's settings. Refuses what cannot be raced."""
    if study.tables:
        raise BigotokError(f"{study.file} analyses tables and generates nothing, so there is nothing to race.")
    cells = [study.cells[cell_id] for cell_id in selected]
    across_models = False
    if goal.as_good_as:
        goal = _with_whole_baseline(study, goal, cells)
        cells, across_models = _entrants_against_baseline(study, goal, cells)
    _require_raceable(study, goal, cells)
    if across_models:
        _require_separate_caps(study, cells)

    models = {}
    for name, model in study.models.items():
        one_engine = {"gpus": 1} if model.parallel == "data" else {}
        models[name] = model.model_copy(update={"shards": 1, **one_engine})
    settings = RaceSettings(
        goal=goal,
        entrants=[cell.id for cell in cells],
        across_models=across_models,
        method=study.method,
        tasks={name: benchmark.task for name, benchmark in study.benchmarks.items()},
        scorers=study.scorers,
        without_golds=[name for name in study.benchmarks if study.reference_of(name)],
    )
    return replace(study, models=models, packing="model"), settings


def _with_whole_baseline(study: Study, goal: Goal, cells: Sequence[Cell]) -> Goal:
    if goal.as_good_as == BEST:
        return goal
    try:
        return replace(goal, as_good_as=named_baseline(goal, [cell.name for cell in cells]))
    except GoalError as error:
        raise BigotokError(f"{study.file}: {error}") from error


def _entrants_against_baseline(study: Study, goal: Goal, cells: Sequence[Cell]) -> tuple[list[Cell], bool]:
    """The cells that can be raced against the baseline, and whether they are several models' in one race.

    Only endpoints race one another, since a job holds one local model.
    """
    baselines = [cell for cell in cells if goal.may_be_baseline(cell.name)]
    baseline_models = {cell.model for cell in baselines}
    endpoints = {name for name, model in study.models.items() if model.backend_info.remote and model.price}
    models = endpoints if goal.rule == "money" and baseline_models & endpoints else baseline_models
    benchmarks = {cell.benchmark for cell in baselines}
    entrants = [cell for cell in cells if cell.model in models and cell.benchmark in benchmarks]
    return entrants, models is endpoints and len({cell.model for cell in entrants}) > 1


def _require_raceable(study: Study, goal: Goal, cells: Sequence[Cell]) -> None:
    for cell in cells:
        if study.scorers[cell.benchmark].judge:
            raise BigotokError(
                f"{study.file}: a race scores as it generates, so it cannot use {cell.benchmark}'s judge. "
                "Use `bigotok run`."
            )
        if (reference := study.reference_of(cell.benchmark)) and reference.name != goal.as_good_as:
            raise BigotokError(
                f"{study.file}: {cell.benchmark} takes its answers from {reference.name}, which a race may not drop. "
                f"Race with --as-good-as {reference.name}, or use `bigotok run`."
            )
        if goal.rule == "money" and not study.models[cell.model].price:
            raise BigotokError(f"{study.file}: a race in money needs a `price` on {cell.model} (docs/deciding.md).")


def _require_separate_caps(study: Study, cells: Sequence[Cell]) -> None:
    """Raise an error if two entrants would spend from one cap side by side."""
    for first, second in combinations(dict.fromkeys(cell.model for cell in cells), 2):
        one = study.models[first]
        other = study.models[second]
        if (one.id, one.address) == (other.id, other.address) and one.max_spend is not None:
            raise BigotokError(
                f"{study.file}: {first} and {second} share one `max_spend`, which a race between them could not "
                "keep. Make them one model with several strategies, or use `bigotok run`."
            )
