"""What the page's interactive panel shows of a comparison. Every number and sentence is worked out here."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from bigotok.analysis.cost_rules import RULES
from bigotok.decision.choice import round_numbers
from bigotok.decision.evidence import Evidence
from bigotok.decision.frontier import describe_rule_changes
from bigotok.decision.goal import Goal
from bigotok.decision.recommendation import recommend_for

_BUDGET_STEPS = (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8)


def panel(evidence: Evidence, tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """The panel of one comparison, from its rows of the decision's tables."""
    views = []
    for rule in evidence.rules:
        pools = [
            {"name": name, "p": own.p.tolist(), "cost": own[f"cost_{rule}"].tolist(), "accuracy": own.accuracy.tolist()}
            for name, own in (tables["pool"].groupby("pool") if "pool" in tables else ())
        ]
        shares = tables.get("acceptability", pd.DataFrame(columns=["rule", "worth", "strategy", "probability_best"]))
        best = shares[shares.rule == rule].pivot(index="worth", columns="strategy", values="probability_best")
        views.append(
            {
                "title": RULES[rule].title,
                "unit": RULES[rule].unit,
                "points": _points(tables, rule),
                "pools": pools,
                "budgets": [_verdict(evidence, Goal(rule, budget)) for budget in [*_budgets(evidence, rule), None]],
                "worths": best.index.tolist(),
                "best": best.fillna(0).to_dict("list"),
            }
        )
    verdict = recommend_for(evidence, Goal(evidence.rules[0]))
    return {
        "title": verdict.subject,
        "verdict": verdict._asdict() | {"line": verdict.line},  # with no limit on cost
        "names": evidence.names,
        "chance": _known(evidence.chance),
        "changes": describe_rule_changes(evidence),
        "views": views,
    }


def _points(tables: Mapping[str, pd.DataFrame], rule: str) -> list[dict[str, Any]]:
    frontier, bounds = tables["frontier"], tables["intervals"][["strategy", "accuracy_low", "accuracy_high"]]
    points = []
    for row in frontier[frontier.rule == rule].merge(bounds, on="strategy").to_dict("records"):
        low, high = _known(row["accuracy_low"]), _known(row["accuracy_high"])
        lines = [f"{row['accuracy']:.1f}% right" + ("" if low is None else f" ({low:.1f} to {high:.1f})")]
        lines += [f"{RULES[rule].amount(row['cost'])} an item", row["status"]]
        if not math.isnan(row["marginal_tc"]):
            price = row["note"] if isinstance(row["note"], str) else f"{RULES[rule].amount(row['marginal_tc'])} a point"
            lines.append(f"from {row['from']}: {price}")
        if not row["above_chance"]:
            lines.append("not measurably above chance")
        shown = {key: row[key] for key in ("strategy", "cost", "accuracy", "status")}
        points.append(shown | {"low": low, "high": high, "lines": lines})
    return points


def _budgets(evidence: Evidence, rule: str) -> list[float]:
    costs = [cost for cost in evidence.costs(rule) if cost > 0]
    return round_numbers(min(costs) / 1.35, max(costs) * 1.35, _BUDGET_STEPS) if costs else []


def _verdict(evidence: Evidence, goal: Goal) -> dict[str, Any]:
    label = "no limit" if goal.budget is None else goal.amount(goal.budget)
    return recommend_for(evidence, goal)._asdict() | {
        "budget": goal.budget,
        "label": label,
        "goal": str(goal),
    }


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
