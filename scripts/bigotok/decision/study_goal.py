"""A study's own `goal`: checking it, reading it back from results, and overriding it."""

import json
from collections.abc import Mapping
from typing import Any

from bigotok.decision.goal import BEST, GoalError, named_baseline, read_goal
from bigotok.errors import BigotokError
from bigotok.files.paths import Paths
from bigotok.study.study import Study

GoalKeys = Mapping[str, Any]  # arguments of `read_goal`
_KINDS = {"budget", "target", "worth", "as_good_as"}


def checked_goal(study: Study) -> GoalKeys:
    """Return the study's goal. Raises an error if it makes no sense, or if its baseline is none of the cells."""
    try:
        goal = read_goal(**study.goal)
        if study.cells and goal.as_good_as not in (None, BEST):
            baseline = named_baseline(goal, [cell.name for cell in study.cells.values()])
            unpriced = [name for name, model in study.models.items() if not model.price]
            if unpriced and study.models[baseline.partition("/")[0]].backend == "log":
                raise GoalError(f"models are compared in money, so give {' and '.join(unpriced)} a `price`.")
    except GoalError as error:
        raise BigotokError(f"{study.file}: goal: {error}") from error
    return study.goal


def recorded_goal(paths: Paths | None) -> GoalKeys:
    """Return the goal of the study that made a results folder. It is empty if there was none."""
    if not (paths and paths.manifest.exists()):
        return {}
    return dict(json.loads(paths.manifest.read_text()).get("goal", {}))


def overridden(goal: GoalKeys, **arguments: Any) -> GoalKeys:
    """Return the study's goal with the arguments that were given. One that names another kind of goal replaces it."""
    given = {name: value for name, value in arguments.items() if value is not None and value is not False}
    return given if given.keys() & (_KINDS - goal.keys()) else {**goal, **given}
