"""What the page's interactive panel shows of a comparison. Every number and sentence is worked out here."""

import math
from typing import Any

from bigotok.analysis.cost_rules import TITLES, Rule
from bigotok.decision.choice import Goal, acceptability, round_numbers
from bigotok.decision.comparison import Comparison
from bigotok.decision.evidence import Evidence
from bigotok.decision.frontier import describe_rule_changes, frontier
from bigotok.decision.intervals import accuracy_bounds
from bigotok.decision.recommendation import amount, describe_goal, recommend_for

_BUDGET_STEPS = (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8)


def panel(comparison: Comparison) -> dict[str, Any]:
    evidence, curves = comparison.evidence, comparison.pool_curves()
    views = []
    for rule in evidence.rules:
        pools = [
            {"name": name, "p": own.p.tolist(), "cost": own[f"cost_{rule}"].tolist(), "accuracy": own.accuracy.tolist()}
            for name, own in (curves.groupby("pool") if len(curves) else ())
        ]
        best = acceptability(evidence, rule).pivot(index="worth", columns="strategy", values="probability_best")
        views.append(
            {
                "rule": rule,
                "title": TITLES[rule],
                "points": _points(evidence, rule),
                "pools": pools,
                "budgets": [_advice(evidence, Goal(rule, budget)) for budget in [*_budgets(evidence, rule), None]],
                "worths": best.index.tolist(),
                "best": best.fillna(0).to_dict("list"),
            }
        )
    return {
        "title": f"{evidence.model} on {evidence.benchmark}",
        "names": evidence.names,
        "chance": _known(evidence.chance),
        "changes": describe_rule_changes(evidence),
        "views": views,
    }


def _points(evidence: Evidence, rule: Rule) -> list[dict[str, Any]]:
    bounds = dict(zip(evidence.names, zip(*accuracy_bounds(evidence), strict=True), strict=True))
    points = []
    for row in frontier(evidence, rule).to_dict("records"):
        low, high = map(_known, bounds[row["strategy"]])
        lines = [f"{row['accuracy']:.1f}% right" + ("" if low is None else f" ({low:.1f} to {high:.1f})")]
        lines += [f"{amount(row['cost'], rule)} an item", row["status"]]
        if not math.isnan(row["marginal_tc"]):
            price = row["note"] if isinstance(row["note"], str) else f"{amount(row['marginal_tc'], rule)} a point"
            lines.append(f"from {row['from']}: {price}")
        if not row["above_chance"]:
            lines.append("not measurably above chance")
        shown = {key: row[key] for key in ("strategy", "cost", "accuracy", "status")}
        points.append(shown | {"low": low, "high": high, "lines": lines})
    return points


def _budgets(evidence: Evidence, rule: Rule) -> list[float]:
    costs = [cost for cost in evidence.costs(rule) if cost > 0]
    return round_numbers(min(costs) / 1.35, max(costs) * 1.35, _BUDGET_STEPS) if costs else []


def _advice(evidence: Evidence, goal: Goal) -> dict[str, Any]:
    advice = recommend_for(evidence, goal)
    return {
        "budget": goal.budget,
        "label": "no limit" if goal.budget is None else amount(goal.budget, goal.rule),
        "goal": describe_goal(goal),
        **{key: getattr(advice, key) for key in ("strategy", "decided", "headline", "reasons")},
    }


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
