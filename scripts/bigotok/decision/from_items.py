"""`bigotok.recommend`: verdicts from a table of per-item results."""

import logging
import math

import numpy as np
import pandas as pd

from bigotok.analysis.chance import chance as chance_of
from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.outcomes import Outcomes, if_all_known, scored_in_all
from bigotok.decision.evidence import gather
from bigotok.decision.goal import Goal
from bigotok.decision.recommendation import Recommendation, recommend_for

log = logging.getLogger(__name__)
_NEEDED = ("strategy", "item_id", "correct", "tokens_in", "tokens_out")
_DEFAULTS = {"model": "model", "benchmark": "benchmark", "subtask": "all"}


def recommend(
    items: pd.DataFrame,
    *,
    budget: float | None = None,
    target: float | None = None,
    worth: float | None = None,
    rule: str = "total",
    max_latency: float | None = None,
    chance: float | None = None,
) -> list[Recommendation]:
    """A verdict for each model and benchmark, as `bigotok recommend` gives it (docs/deciding.md).

    `items` has a row for each strategy and item: strategy, item_id, correct (0 to 1), tokens_in and tokens_out. It may
    have model, benchmark, subtask, latency (seconds), cost_usd, tokens_in_once, gold and options. Several rows for one
    strategy and item are repeats, and are averaged. `target` and `chance`, what guessing scores, are in percent.
    """
    goal = Goal(rule, budget, target, worth, max_latency)
    _check(items, goal)
    table = items.assign(**{name: value for name, value in _DEFAULTS.items() if name not in items})
    table = table.astype(dict.fromkeys(("strategy", "item_id", *_DEFAULTS), str) | {"correct": float})
    if (table.groupby(["model", "benchmark", "item_id"]).subtask.nunique() > 1).any():  # ids restart in each subtask
        table["item_id"] = table.subtask + "/" + table.item_id
    has_no_tokens = (table.tokens_in == 0) & (table.tokens_out == 0)
    if uncounted := int(has_no_tokens.sum()):
        log.warning("%d rows have 0 tokens, as a failed call or a cache hit has. Their items are left out.", uncounted)
        table.loc[has_no_tokens, "correct"] = math.nan
    verdicts = []
    for (model, benchmark), own in table.groupby(["model", "benchmark"], sort=False):
        groups = dict(list(own.groupby("strategy", sort=False)))
        outcomes = scored_in_all(list(map(_outcomes, groups.values())))
        if not all(len(each.items) for each in outcomes):
            raise ValueError(f"no item of {benchmark} has a score under every strategy")
        cells = pd.DataFrame(map(_summary, outcomes)).assign(strategy=list(groups), benchmark=str(benchmark))
        guessing = chance if chance is not None else _chance(own[own.item_id.isin(outcomes[0].items)])
        evidence = gather(str(model), cells.assign(chance=guessing), outcomes)
        if rule not in evidence.rules:
            raise ValueError(f"{model} on {benchmark}: some items' costs under the rule '{rule}' are not known")
        if max_latency is not None and evidence.latency is None:
            raise ValueError(f"{model} on {benchmark}: max_latency needs every item's `latency`")
        verdicts.append(recommend_for(evidence, goal))
    return verdicts


def _check(items: pd.DataFrame, goal: Goal) -> None:
    goal.check()
    if missing := [name for name in dict.fromkeys([*_NEEDED, *RULES[goal.rule].item_columns]) if name not in items]:
        raise ValueError(f"`items` lacks the columns {', '.join(missing)}")
    if items.empty or not items.correct.dropna().astype(float).between(0, 1).all():
        raise ValueError("`items` needs rows, and `correct` must lie between 0 and 1")


def _outcomes(rows: pd.DataFrame) -> Outcomes:
    """One strategy's outcomes. Several rows of one item are repeats, and are averaged."""
    cost_columns = {column for rule in RULES.values() for column in rule.item_columns}
    numbers = rows.reindex(columns=["correct", "latency", *cost_columns]).astype(float)
    means = numbers.groupby(rows.item_id.to_numpy()).mean(skipna=False)
    return Outcomes(
        items=means.index.to_numpy(),
        subtasks=rows.subtask.groupby(rows.item_id.to_numpy()).first().to_numpy(),
        correct=means.correct.to_numpy(),
        costs={name: means[list(rule.item_columns)].to_numpy().sum(1) for name, rule in RULES.items()},
        latency=if_all_known(means.latency.to_numpy()),
    )


def _summary(outcomes: Outcomes) -> dict[str, float]:
    count = len(outcomes.items)
    error = 100 * np.std(outcomes.correct, ddof=1) / math.sqrt(count) if count > 1 else math.nan
    return {"n_items": count, "accuracy": 100 * outcomes.correct.mean(), "stderr": error}


def _chance(rows: pd.DataFrame) -> float:
    return chance_of(rows.drop_duplicates("item_id").reindex(columns=["gold", "options", "subtask"]))
