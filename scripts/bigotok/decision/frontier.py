"""The strategies that are worth considering at some price, and the price of each step along them."""

import numpy as np
import pandas as pd

from bigotok.decision.comparison import ACCURACY_DECIMALS, COST_DECIMALS, Comparison
from bigotok.decision.intervals import price_columns

ON_FRONTIER = "frontier"
DOMINATED = "dominated"
EXTENDED = "extended-dominated"
_Point = tuple[float, float]  # a cost and an accuracy


def statuses(costs: np.ndarray, accuracy: np.ndarray) -> list[str]:
    """Return whether each strategy is on the frontier, dominated or extended-dominated.

    Dominated: another is at least as good in cost and accuracy, and better in one.
    Extended-dominated: sending some items to a cheaper strategy and the rest to a more expensive one would beat it.
    """
    points = list(zip(costs.round(COST_DECIMALS), accuracy.round(ACCURACY_DECIMALS), strict=True))
    undominated = _undominated(points)
    status_by_point = dict.fromkeys(undominated, EXTENDED)
    status_by_point |= dict.fromkeys(_upper_hull(undominated), ON_FRONTIER)
    return [status_by_point.get(point, DOMINATED) for point in points]


def _undominated(points: list[_Point]) -> list[_Point]:
    """Return the points that are more accurate than all cheaper ones, by rising cost."""
    undominated: list[_Point] = []
    for point in sorted(set(points), key=lambda point: (point[0], -point[1])):
        if not undominated or point[1] > undominated[-1][1]:
            undominated.append(point)
    return undominated


def _upper_hull(undominated: list[_Point]) -> list[_Point]:
    """Return the points on the upper convex hull, along which each step's price of a point is at least the last's."""
    hull: list[_Point] = []
    for point in undominated:
        while len(hull) > 1 and _step_price(hull[-2], hull[-1]) > _step_price(hull[-1], point) * (1 + 1e-9):
            hull.pop()
        hull.append(point)
    return hull


def _step_price(lower: _Point, higher: _Point) -> float:
    extra_cost = higher[0] - lower[0]
    extra_accuracy = higher[1] - lower[1]
    return extra_cost / extra_accuracy


def frontier(comparison: Comparison, rule: str) -> pd.DataFrame:
    """Tabulate the strategies by cost, with their status. Marginal TC is from the previous one on the frontier."""
    costs = comparison.means[rule]
    above_chance = comparison.beats_guessing
    status = statuses(costs, comparison.accuracy)
    rows = []
    previous = None
    for index in np.argsort(costs, kind="stable"):
        row = {
            "rule": rule,
            "strategy": comparison.names[index],
            "cost": costs[index],
            "accuracy": comparison.accuracy[index],
            "status": status[index],
            "above_chance": bool(above_chance[index]),
        }
        if status[index] == ON_FRONTIER and (previous is None or costs[index] > costs[previous]):
            if previous is not None:
                row["from"] = comparison.names[previous]
                row |= price_columns(comparison.difference(rule, previous, index))
            previous = index
        rows.append(row)
    step_columns = ["from", "marginal_tc", "marginal_tc_low", "marginal_tc_high", "note"]
    return pd.DataFrame(rows, columns=["rule", "strategy", "cost", "accuracy", "status", "above_chance", *step_columns])


def rankings(comparison: Comparison) -> pd.DataFrame:
    """Tabulate each cost rule's ranking and frontier, and say which of the two differ from the first rule's."""
    rows: list[dict[str, str]] = []
    for rule in comparison.distinct_rules:
        orders = _ranking_and_frontier(comparison, rule)
        changes = ""
        if rows:
            changed = [column for column in orders if orders[column] != rows[0][column]]
            changes = " and ".join(changed) or "nothing"
        rows.append({"rule": rule, "changes": changes, **orders})
    return pd.DataFrame(rows)


def _ranking_and_frontier(comparison: Comparison, rule: str) -> dict[str, str]:
    """List all strategies by their cost per point, and those on the frontier by their accuracy."""
    costs = comparison.means[rule]
    accuracy = comparison.accuracy
    names = np.array(comparison.names)
    cost_per_point = np.divide(costs, accuracy, out=np.full(len(costs), np.inf), where=accuracy > 0)
    ranking = names[np.argsort(cost_per_point.round(COST_DECIMALS), kind="stable")]
    on_frontier = np.array(statuses(costs, accuracy)) == ON_FRONTIER
    frontier_names = names[on_frontier][np.argsort(accuracy[on_frontier], kind="stable")]
    return {"ranking": ", ".join(ranking), "frontier": ", ".join(frontier_names)}
