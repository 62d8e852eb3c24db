"""Studies whose truth is known: items of differing difficulty, on which strategies' results are correlated."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.outcomes import Outcomes
from bigotok.decision.goal import Goal
from bigotok.race.stopping import Race

KINDS = ("budget", "target", "worth", "any")


def simulate(
    rng: np.random.Generator, accuracies: ArrayLike, costs: ArrayLike, items: int, correlation: float = 0.8
) -> tuple[np.ndarray, np.ndarray]:
    """Each strategy's scores and log-normal costs, as two (strategy, item) arrays. Accuracies are in percent."""
    limits = special.ndtri(np.asarray(accuracies) / 100)[:, None]
    shape = len(limits), items
    skill = np.sqrt(correlation) * rng.standard_normal(items) + np.sqrt(1 - correlation) * rng.standard_normal(shape)
    length = np.exp(0.3 * rng.standard_normal(items) + 0.3 * rng.standard_normal(shape) - 0.09)
    return (skill < limits) * 1.0, np.asarray(costs)[:, None] * length


def as_items(correct: np.ndarray, costs: np.ndarray) -> pd.DataFrame:
    strategies, items = np.indices(correct.shape).reshape(2, -1)
    columns = {"strategy": [f"s{n}" for n in strategies], "item_id": items, "correct": correct.ravel()}
    return pd.DataFrame(columns | {"tokens_in": 0, "tokens_out": costs.ravel()})


def near_the_margin(
    rng: np.random.Generator, items: int, outside: int, margin: float, *, with_equal: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Scores and costs of a baseline, of cheaper candidates just outside the margin, and lastly of any equal one.

    The baseline is 80% right. An equal candidate differs from it on a tenth of the items.
    """
    accuracies = [80, *[80 - margin - 0.1] * outside, *[80] * with_equal]
    costs = [1000, *np.linspace(100, 400, outside), *[500] * with_equal]
    return simulate(rng, accuracies, costs, items, correlation=0.9)


def random_study(rng: np.random.Generator, kind: str) -> tuple[np.ndarray, np.ndarray, dict[str, float]]:
    """True accuracies and costs of 2 to 6 strategies, and a goal of this kind as keywords."""
    count = rng.integers(2, 7)
    accuracies = (rng.uniform(40, 88) + rng.normal(0, 5, count)).clip(20, 98)
    costs = 100 * np.exp(rng.uniform(0, 3, count))
    values = {"budget": rng.uniform(costs.min(), 1.2 * costs.max()), "worth": 10 ** rng.uniform(1, 3)}
    values["target"] = rng.uniform(accuracies.min() - 10, accuracies.max())
    return accuracies, costs, {kind: values[kind]} if kind in values else {}


def truly_best(
    accuracies: np.ndarray,
    costs: np.ndarray,
    budget: float = np.inf,
    target: float | None = None,
    worth: float | None = None,
) -> int | None:
    if target is not None:
        merit = np.where(accuracies >= target, -costs, -np.inf)
    else:
        merit = np.where(costs <= budget, accuracies if worth is None else worth * accuracies - costs, -np.inf)
    return int(merit.argmax()) if merit.max() > -np.inf else None


def raced(correct: np.ndarray, costs: np.ndarray, **goal: Any) -> Race:
    """The finished race of these results, whose strategies are named by their numbers."""
    race = Race(Goal("total", **goal), correct.shape[1], 0, [str(n) for n in range(len(correct))])
    while size := race.next_look:
        race.look({name: as_outcomes(correct[int(name), :size], costs[int(name), :size]) for name in race.left})
    return race


def as_outcomes(correct: np.ndarray, tokens: np.ndarray) -> Outcomes:
    """One strategy's results, on items of one subtask. Only their total tokens are known."""
    costs = dict.fromkeys(RULES, np.full(len(tokens), np.nan)) | {"total": tokens}
    return Outcomes(np.arange(len(correct)), np.zeros(len(correct)), correct, costs)
