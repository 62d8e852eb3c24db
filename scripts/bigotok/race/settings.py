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
    default_caps: dict[str, int | None] = {}  # by model: its `max_tokens`, unless the study chose that  # noqa: RUF012
    without_golds: list[str] = []  # the benchmarks on which the baseline's answers stand in for them  # noqa: RUF012


def as_option(goal: Goal) -> str:
    """Write the goal as the value of `race=`, such as "rule:total/worth:200.0".

    A slash separates the fields, so the one in a baseline's name becomes an @.
    """
    defaults = asdict(Goal(""))
    stated = {name: str(value) for name, value in asdict(goal).items() if value != defaults[name]}
    return "/".join(f"{name}:{value.replace('/', '@')}" for name, value in stated.items())


def goal_from(option: str) -> Goal:
    """Read the goal that `as_option` wrote."""
    texts = {}
    for part in option.split("/"):
        name, _, text = part.partition(":")
        texts[name] = text
    fields: dict[str, Any] = {}
    try:
        for name, text in texts.items():
            fields[name] = text.replace("@", "/") if name in ("rule", "as_good_as") else float(text)
        return read_goal(**fields)
    except (TypeError, ValueError) as error:
        raise BigotokError(f"--config race={option}: write a goal such as race=rule:total/worth:200.") from error


def for_racing(study: Study, goal: Goal, selected: list[str]) -> tuple[Study, RaceSettings]:
    """Return the study as a race of the `selected` cells runs it, and the race's settings.

    Each model gets one job with one engine. Raises a `BigotokError` if the study cannot be raced.
    """
    if study.tables:
        raise BigotokError(f"{study.file} analyses tables and generates nothing, so there is nothing to race.")
    cells = [study.cells[cell_id] for cell_id in selected]
    across_models = False
    if goal.as_good_as:
        goal = _with_baseline_in_full(study, goal, cells)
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
        default_caps={name: model.default_cap for name, model in study.models.items()},
        without_golds=[name for name in study.benchmarks if study.reference_of(name)],
    )
    return replace(study, models=models, packing="model"), settings


def _with_baseline_in_full(study: Study, goal: Goal, cells: Sequence[Cell]) -> Goal:
    """Return the goal with its baseline as MODEL/STRATEGY, since the user may have left the model out."""
    if goal.as_good_as == BEST:
        return goal
    try:
        return replace(goal, as_good_as=named_baseline(goal, [cell.name for cell in cells]))
    except GoalError as error:
        raise BigotokError(f"{study.file}: {error}") from error


def _entrants_against_baseline(study: Study, goal: Goal, cells: Sequence[Cell]) -> tuple[list[Cell], bool]:
    """Return the cells that can be raced against the baseline, and whether several models are then in one race.

    Only endpoints race one another, since a job holds one local model.
    """
    baselines = [cell for cell in cells if goal.may_be_baseline(cell.name)]
    baseline_models = {cell.model for cell in baselines}
    priced_endpoints = {name for name, model in study.models.items() if model.backend_info.remote and model.price}
    endpoints_compete = goal.rule == "money" and bool(baseline_models & priced_endpoints)
    models = priced_endpoints if endpoints_compete else baseline_models
    benchmarks = {cell.benchmark for cell in baselines}
    entrants = [cell for cell in cells if cell.model in models and cell.benchmark in benchmarks]
    across_models = endpoints_compete and len({cell.model for cell in entrants}) > 1
    return entrants, across_models


def _require_raceable(study: Study, goal: Goal, cells: Sequence[Cell]) -> None:
    """Raise an error if a cell needs a judge, a reference that could be dropped, or a price that it lacks."""
    for cell in cells:
        if study.scorers[cell.benchmark].judge:
            raise BigotokError(
                f"{study.file}: a race scores as it generates, so it cannot use {cell.benchmark}'s judge. "
                "Use `bigotok run`."
            )
        reference = study.reference_of(cell.benchmark)
        if reference and reference.name != goal.as_good_as:
            raise BigotokError(
                f"{study.file}: {cell.benchmark} takes its answers from {reference.name}, which a race may not drop. "
                f"Race with --as-good-as {reference.name}, or use `bigotok run`."
            )
        if goal.rule == "money" and not study.models[cell.model].price:
            raise BigotokError(f"{study.file}: a race in money needs a `price` on {cell.model} (docs/money.md).")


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
