"""What the page's controls can show of a comparison. Every number and sentence is worked out here."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.cost_rules.base import USD
from bigotok.decision.choice import choose, round_numbers
from bigotok.decision.comparison import Comparison
from bigotok.decision.evidence import Evidence
from bigotok.decision.frontier import describe_rule_changes
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import accuracy_bounds
from bigotok.decision.recommendation import recommend_for
from bigotok.decision.verdict import percent

_BUDGET_STEPS = (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
MAX_TARGETS = 25  # beside the multiples of ten
_Cell = tuple[str, float | None]  # of the ranking: its text, and the value by which it sorts


def panel(comparison: Comparison, tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """The panel of one comparison, from its rows of the decision's tables."""
    evidence = comparison.evidence
    verdict = recommend_for(evidence, goal := Goal(evidence.first_rule))
    low, high = accuracy_bounds(evidence)
    rules = sorted(evidence.distinct_rules, key=lambda rule: rule != goal.rule)
    return {
        "model": evidence.model,
        "benchmark": evidence.benchmark,
        "title": verdict.subject,
        "verdict": verdict._asdict() | {"line": verdict.line, "goal": str(goal)},  # with no limit on cost
        "names": evidence.names,
        "accuracy": [list(map(_known, row)) for row in zip(evidence.accuracy, low, high, strict=True)],
        "chance": _known(evidence.chance),
        "changes": describe_rule_changes(evidence),
        "views": {rule: _view(comparison, tables, rule) for rule in rules},
    }


def _view(comparison: Comparison, tables: Mapping[str, pd.DataFrame], name: str) -> dict[str, Any]:
    evidence, rule = comparison.evidence, RULES[name]
    costs, frontier = evidence.costs(name), tables["frontier"]
    frontier = frontier[frontier.rule == name].set_index("strategy").loc[evidence.names]
    pool = tables["pool"][tables["pool"].pool == tables["pool"].pool.iloc[-1]] if "pool" in tables else None
    positive = costs[costs > 0] if costs.any() else np.ones(1)
    values: dict[str, list[float]] = {
        "budget": round_numbers(positive.min() / 1.35, positive.max() * 1.35, _BUDGET_STEPS),
        "target": _targets(evidence),
        "worth": round_numbers(positive.max() / 2000, positive.max() * 10),
    }
    goals = {
        kind: [_verdict(evidence, replace(Goal(name), **dict[str, Any]({kind: value})), value) for value in own]
        for kind, own in values.items()
    }
    return {
        "title": rule.title,
        "unit": "US$ per 1000 items" if rule.unit == USD else f"{rule.unit} an item",
        "scale": rule.scale,
        "costs": costs.tolist(),
        "statuses": list(frontier.status),
        "pool": None if pool is None else list(zip(pool[f"cost_{name}"], pool.accuracy, strict=True)),
        "columns": _ranking(comparison, frontier, name),
        "finding": _finding(evidence, name),
        "goals": goals | {"accuracy": [_verdict(evidence, Goal(name), None)]},
    }


def _targets(evidence: Evidence) -> list[float]:
    low, high = max(2, math.floor(evidence.accuracy.min()) - 3), min(100, math.ceil(evidence.accuracy.max()) + 3)
    step = next(step for step in (1, 2, 5) if (high - low) / step <= MAX_TARGETS)
    return sorted({*range(low + -low % step, high + 1, step), *range(10, 101, 10)})


def _verdict(evidence: Evidence, goal: Goal, value: float | None) -> dict[str, Any]:
    choice = choose(evidence, goal)
    verdict = recommend_for(evidence, goal, choice)
    shares = [] if np.isnan(evidence.draws[0]).any() else choice.shares[:-1].round(4).tolist()
    shown = {name: getattr(verdict, name) for name in ("strategy", "decided", "headline", "reasons")}
    return shown | {"value": value, "goal": str(goal), "shares": shares, "percents": list(map(percent, shares))}


def _ranking(comparison: Comparison, frontier: pd.DataFrame, name: str) -> dict[str, list[_Cell]]:
    """The ranking's columns that do not depend on the goal, by heading."""
    evidence, rule = comparison.evidence, RULES[name]
    bounds = zip(evidence.accuracy, *accuracy_bounds(evidence), strict=True)
    columns = {
        "Accuracy (%)": [
            (f"{a:.1f}" + f" ({low:.1f} to {high:.1f})" * (not math.isnan(low)), _known(a)) for a, low, high in bounds
        ]
    }
    for shown in dict.fromkeys(each for each in (name, "money", "total") if each in evidence.rules):
        own, place = RULES[shown], evidence.quantity(shown)
        heading = "US$ per 1000 items" if own.unit == USD else "Tokens" if shown == "total" else own.title.capitalize()
        ranges = zip(
            evidence.costs(shown), *np.quantile(evidence.draws[:, place], [0.025, 0.975], axis=0).clip(0), strict=True
        )
        columns[heading] = [
            (own.number(cost) + f" ({own.number(low)} to {own.number(high)})" * bool(high > low * 1.0001), float(cost))
            for cost, low, high in ranges
        ]
    per_point = [
        cost / accuracy if accuracy else math.nan
        for cost, accuracy in zip(evidence.costs(name), evidence.accuracy, strict=True)
    ]
    columns["Cost of a point" if rule.unit == USD else "Token Cost"] = [
        ("undefined" if math.isnan(value) else rule.number(value), _known(value)) for value in per_point
    ]
    if (times := comparison.cells.latency_p95).notna().all():
        columns["p95 time (s)"] = [(f"{seconds:.3g}", seconds) for seconds in times]
    statuses = (
        status if above else "not above chance"
        for status, above in zip(frontier.status, frontier.above_chance, strict=True)
    )
    return columns | {"Status": [(status, None) for status in statuses]}


def _finding(evidence: Evidence, name: str) -> str:
    costs, accuracy, amount = evidence.costs(name), evidence.accuracy, RULES[name].amount
    per_point = sorted((costs[i] / accuracy[i], evidence.names[i]) for i in np.flatnonzero(accuracy))
    if len(per_point) < 2:
        return ""
    (least, cheapest), (most, costliest) = per_point[0], per_point[-1]
    return (
        f"A point of accuracy costs least with {cheapest}, {amount(least)}, and most with {costliest}, {amount(most)}."
    )


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
