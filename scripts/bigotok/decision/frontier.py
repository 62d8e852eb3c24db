"""The strategies that are worth considering at some price, and the price of each step along them."""

import numpy as np
import pandas as pd

from bigotok.analysis.cost_rules import RULES
from bigotok.decision.evidence import Evidence
from bigotok.decision.intervals import beats_chance, price_columns

ON_FRONTIER = "frontier"
DOMINATED = "dominated"
EXTENDED = "extended-dominated"
_CHANGES = {
    "ranking": "another ranking by cost per point",
    "frontier": "another frontier",
    "ranking and frontier": "another ranking and another frontier",
}


def statuses(costs: np.ndarray, accuracy: np.ndarray) -> list[str]:
    """Each strategy's status. Dominated: another is at least as good in cost and accuracy, and better in one.

    Extended-dominated: sending some items to a cheaper strategy and the rest to a more expensive one would beat it.
    """
    points = list(zip(costs.round(12), accuracy.round(9), strict=True))
    rising: list[tuple[float, float]] = []
    for point in sorted(set(points), key=lambda point: (point[0], -point[1])):
        if not rising or point[1] > rising[-1][1]:
            rising.append(point)
    hull: list[tuple[float, float]] = []
    for point in rising:
        while len(hull) > 1 and _price(hull[-2], hull[-1]) > _price(hull[-1], point) * (1 + 1e-9):
            hull.pop()
        hull.append(point)
    return [ON_FRONTIER if point in hull else EXTENDED if point in rising else DOMINATED for point in points]


def _price(lower: tuple[float, float], higher: tuple[float, float]) -> float:
    return (higher[0] - lower[0]) / (higher[1] - lower[1])


def frontier(evidence: Evidence, rule: str) -> pd.DataFrame:
    """The strategies by cost, with their status. Marginal TC is from the previous one on the frontier."""
    costs = evidence.costs(rule)
    above = beats_chance(evidence)
    rows = []
    previous = None
    status = statuses(costs, evidence.accuracy)
    for index in np.argsort(costs, kind="stable"):
        row = {"rule": rule, "strategy": evidence.names[index], "cost": costs[index]}
        row |= {"accuracy": evidence.accuracy[index], "status": status[index], "above_chance": bool(above[index])}
        if status[index] == ON_FRONTIER and (previous is None or costs[index] > costs[previous]):
            if previous is not None:
                row |= {"from": evidence.names[previous], **price_columns(evidence.difference(rule, previous, index))}
            previous = index
        rows.append(row)
    steps = ["from", "marginal_tc", "marginal_tc_low", "marginal_tc_high", "note"]
    return pd.DataFrame(rows, columns=["rule", "strategy", "cost", "accuracy", "status", "above_chance", *steps])


def rankings(evidence: Evidence) -> pd.DataFrame:
    """Under each rule, the strategies by cost per point, and what differs from the first rule."""
    rows: list[dict[str, str]] = []
    for rule in evidence.distinct_rules:
        costs = evidence.costs(rule)
        names = np.array(evidence.names)
        per_point = np.divide(costs, evidence.accuracy, out=np.full(len(costs), np.inf), where=evidence.accuracy > 0)
        on_it = np.array(statuses(costs, evidence.accuracy)) == ON_FRONTIER
        row = {
            "ranking": ", ".join(names[np.argsort(per_point.round(12), kind="stable")]),
            "frontier": ", ".join(names[on_it][np.argsort(evidence.accuracy[on_it], kind="stable")]),
        }
        changed = " and ".join(what for what in row if rows and row[what] != rows[0][what])
        rows.append({"rule": rule, "changes": changed or ("nothing" if rows else ""), **row})
    return pd.DataFrame(rows)


def describe_rule_changes(evidence: Evidence) -> str | None:
    """Sentences on how the ranking and the frontier depend on the cost rule. None if there is only one rule."""
    first, *others = rankings(evidence).to_dict("records")
    if not others:
        return None
    sentences = [
        f"The rule “{RULES[row['rule']].title}” gives {_CHANGES[row['changes']]}."
        for row in others
        if row["changes"] != "nothing"
    ]
    if not sentences:
        return "The ranking by cost per point and the frontier are the same under every cost rule."
    return " ".join([f"The cost rule matters: other rules disagree with “{RULES[first['rule']].title}”.", *sentences])
