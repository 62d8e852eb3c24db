"""Studies whose truth is known: items of differing difficulty, on which strategies' results are correlated."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from scipy import special

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.items import Bounded, Rows
from bigotok.analysis.summary_row import SummaryRow
from bigotok.decision.goal import Goal
from bigotok.race.stopping import Race

KINDS = ("budget", "target", "worth", "any")  # the kinds of goal; `any` is none
PAPERS_CAP = 16384  # tokens of one reply


def simulate(
    rng: np.random.Generator, accuracies: ArrayLike, costs: ArrayLike, items: int, correlation: float = 0.8
) -> tuple[np.ndarray, np.ndarray]:
    """Draw each strategy's scores and costs, as two (strategy, item) arrays. Accuracies are in percent.

    Scores follow a probit model. Each item has a normal difficulty for each strategy, a share `correlation` of whose
    variance is common to all strategies, and is answered rightly if that is below the strategy's threshold.
    Costs are log-normal, with `costs` as their means.
    """
    thresholds = special.ndtri(np.asarray(accuracies) / 100)[:, None]
    shape = (len(thresholds), items)
    common_difficulty = np.sqrt(correlation) * rng.standard_normal(items)
    difficulty = common_difficulty + np.sqrt(1 - correlation) * rng.standard_normal(shape)
    correct = (difficulty < thresholds).astype(float)

    common_log_length = 0.3 * rng.standard_normal(items)
    log_length = common_log_length + 0.3 * rng.standard_normal(shape)
    relative_length = np.exp(log_length - 0.09)  # less half of the variance, so that its mean is 1
    return correct, np.asarray(costs)[:, None] * relative_length


def as_items(correct: np.ndarray, costs: np.ndarray) -> pd.DataFrame:
    """Turn `simulate`'s arrays into a table with a row for each strategy and item. The strategies are s0, s1, ..."""
    strategies, items = np.indices(correct.shape).reshape(2, -1)
    columns = {"strategy": [f"s{n}" for n in strategies], "item_id": items, "correct": correct.ravel()}
    return pd.DataFrame(columns | {"tokens_in": 0, "tokens_out": costs.ravel()})


def near_the_margin(
    rng: np.random.Generator, items: int, outside: int, margin: float, *, with_equal: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate a baseline, then `outside` cheaper candidates just outside the margin, and then any equal one.

    The baseline is 80% right. An equal candidate differs from it on a tenth of the items.
    """
    accuracies = [80] + [80 - margin - 0.1] * outside
    costs = [1000, *np.linspace(100, 400, outside)]
    if with_equal:
        accuracies.append(80)
        costs.append(500)
    return simulate(rng, accuracies, costs, items, correlation=0.9)


def random_study(rng: np.random.Generator, kind: str) -> tuple[np.ndarray, np.ndarray, dict[str, float]]:
    """Draw the true accuracies and costs of 2 to 6 strategies, and a goal of this kind as keyword arguments."""
    count = rng.integers(2, 7)
    accuracies = (rng.uniform(40, 88) + rng.normal(0, 5, count)).clip(20, 98)
    costs = 100 * np.exp(rng.uniform(0, 3, count))
    # All three are drawn, so that a seed gives the same studies for every kind.
    goals = {
        "budget": rng.uniform(costs.min(), 1.2 * costs.max()),
        "worth": 10 ** rng.uniform(1, 3),
        "target": rng.uniform(accuracies.min() - 10, accuracies.max()),
    }
    goal = {kind: goals[kind]} if kind in goals else {}
    return accuracies, costs, goal


def truly_best(
    accuracies: np.ndarray,
    costs: np.ndarray,
    budget: float = np.inf,
    target: float | None = None,
    worth: float | None = None,
) -> int | None:
    """Return the number of the strategy that best meets the goal, or None if none meets it."""
    if target is not None:
        merit = np.where(accuracies >= target, -costs, -np.inf)
    else:
        value = accuracies if worth is None else worth * accuracies - costs
        merit = np.where(costs <= budget, value, -np.inf)
    return int(merit.argmax()) if merit.max() > -np.inf else None


def raced(correct: np.ndarray, costs: np.ndarray, cap: float = PAPERS_CAP, **goal: Any) -> Race:
    """Run a race on these results to its end. Its strategies are named by their numbers."""
    table = {
        str(number): as_rows(str(number), *results, cap)
        for number, results in enumerate(zip(correct, costs, strict=True))
    }
    race = Race(Goal("total", **goal), correct.shape[1], 0, list(table))
    while size := race.next_look:
        race.look({name: table[name].take(np.arange(size)) for name in race.left})
    return race


def as_rows(strategy: str, correct: np.ndarray, tokens: np.ndarray, cap: float = PAPERS_CAP) -> Rows:
    """Return one strategy's rows of the item table. Only their total tokens are known, which can grow by `cap`."""
    costs = dict.fromkeys(RULES, Bounded.exactly(np.full(len(tokens), np.nan)))
    costs["total"] = Bounded.exactly(tokens, 0, tokens.max() + cap)
    scored = pa.table({"item_id": [f"{item:06}" for item in range(len(correct))], "correct": correct})
    return Rows.of(SummaryRow("model", "benchmark", strategy), scored, costs)
