"""What the user wants of a strategy, and reading that from a command's flags or a function's arguments."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from bigotok.analysis.cost_rules import RULES
from bigotok.errors import BigotokError, unknown

BEST = "best"  # as a baseline, the most accurate cell
DEFAULT_MARGIN = 2.0  # points
_AMOUNT = re.compile(
    r"(?P<sign>(?:US)?\$)? *(?P<number>\d*\.?\d+(?:e[-+]?\d+)?) *(?P<unit>usd|\$|tokens?|t?flops?)?", re.I
)
Amount = float | str  # a number, or text with a unit, such as "0.002usd"
Spelling = Callable[[str], str]  # how a message names an argument: as_good_as, or --as-good-as


class GoalError(BigotokError, ValueError):
    """The goal cannot be meant, or these results cannot answer it."""


@dataclass(frozen=True)
class Goal:
    """A budget, a target, a worth or a baseline. With none of them, accuracy at any cost."""

    rule: str
    budget: float | None = None  # the most accurate that costs no more than this for an item, on average
    target: float | None = None  # the cheapest that reaches this accuracy, in percent
    worth: float | None = None  # the best value, if a point of accuracy is worth this cost for each item
    max_latency: float | None = None  # seconds, within which 95% of items must be answered
    as_good_as: str | None = None  # the cheapest that is within `margin` of this MODEL/STRATEGY, or of BEST
    margin: float = DEFAULT_MARGIN  # points
    cascades: bool = False  # they count among the candidates for `as_good_as`
    per_month: float | None = None  # items, for which the saving is given

    def amount(self, cost: float) -> str:
        return RULES[self.rule].amount(cost)

    def each(self, cost: float) -> str:
        return RULES[self.rule].each(cost)

    def may_be_baseline(self, cell_name: str) -> bool:
        """Whether `as_good_as` can mean this MODEL/STRATEGY. The model may be left out."""
        return self.as_good_as in (BEST, cell_name) or cell_name.endswith(f"/{self.as_good_as}")

    def __str__(self) -> str:
        limit = "" if self.max_latency is None else f", of those that answer 95% of items in {self.max_latency:g} s"
        return f"Goal: {self._wanted()}{limit}. Cost rule: {RULES[self.rule].title}."

    def _wanted(self) -> str:
        if self.as_good_as:
            baseline = "the most accurate" if self.as_good_as == BEST else self.as_good_as
            candidate = "cell or cascade" if self.cascades else "cell"
            return f"the cheapest {candidate} that is within {self.margin:g} points of {baseline}"
        if self.budget is not None:
            return f"the most accurate strategy within {self.each(self.budget)}"
        if self.target is not None:
            return f"the cheapest strategy that reaches {self.target:g}%"
        if self.worth is not None:
            return f"the best value when a point of accuracy is worth {self.each(self.worth)}"
        return "the most accurate strategy, whatever it costs"


def read_goal(
    *,
    budget: Amount | None = None,
    target: Amount | None = None,
    worth: Amount | None = None,
    rule: str | None = None,
    max_latency: float | None = None,
    as_good_as: str | None = None,
    margin: float | None = None,
    cascades: bool = False,
    per_month: float | None = None,
    priced_cells: Collection[str] = (),
    spell: Spelling = str,
) -> Goal:
    """The goal that these arguments state. Raises a `GoalError` if they cannot be meant.

    With no `rule`, costs are all tokens. They are money if an amount is, or if the baseline is among `priced_cells`.
    """
    goals = {"budget": budget, "target": target, "worth": worth, "as_good_as": as_good_as}
    given = [spell(name) for name, value in goals.items() if value is not None]
    if len(given) > 1:
        raise GoalError(f"give one goal, not {' and '.join(given)}.")
    rule = _rule_name(rule, spell)
    goal = Goal(rule or "total", max_latency=max_latency)
    if as_good_as is not None:
        goal = replace(goal, as_good_as=as_good_as, cascades=cascades, per_month=per_month)
        goal = replace(goal, margin=DEFAULT_MARGIN if margin is None else float(margin))
        _check_replacement(goal, spell)
        is_priced = any(map(goal.may_be_baseline, priced_cells))
        return replace(goal, rule="money") if is_priced and not rule else goal

    for name, value in {"margin": margin, "cascades": cascades or None, "per_month": per_month}.items():
        if value is not None:
            raise GoalError(f"{spell(name)} needs a baseline. Give {spell('as_good_as')} a MODEL/STRATEGY, or `best`.")
    if target is not None:
        return replace(goal, target=_percentage(target, spell))
    for name, amount in (("budget", budget), ("worth", worth)):
        if amount is not None:
            return replace(goal, **_cost_fields(name, amount, rule, spell))
    return goal


def _rule_name(given: str | None, spell: Spelling) -> str | None:
    name = given and given.replace("-", "_")
    if name and name not in RULES:
        raise GoalError(f"{spell('rule')}: {unknown('cost rule', given, RULES)}")
    return name


def _check_replacement(goal: Goal, spell: Spelling) -> None:
    if not goal.as_good_as:
        raise GoalError(f"{spell('as_good_as')} is empty. Give it a MODEL/STRATEGY, or `best`.")
    if not 0 <= goal.margin < 100:
        raise GoalError(f"{spell('margin')} {goal.margin:g}: give points of accuracy from 0 to 100, such as 2.")
    if goal.per_month is not None and not 0 < goal.per_month < math.inf:
        raise GoalError(f"{spell('per_month')} {goal.per_month:g}: give a number of items, such as 100000.")


def _percentage(given: Amount, spell: Spelling) -> float:
    text = str(given)
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    may_be_a_share = value <= 1 and not text.endswith("%")
    if may_be_a_share or not 0 < value <= 100:
        raise GoalError(f"{spell('target')} {text}: give a percentage, such as 80 or 80%.")
    return value


def _cost_fields(name: str, given: Amount, rule: str | None, spell: Spelling) -> dict[str, Any]:
    """The goal's fields for a budget or a worth: the amount, and the rule that its unit implies."""
    match = _AMOUNT.fullmatch(str(given).strip())
    if not match or math.isinf(float(match["number"])):
        raise GoalError(f"{spell(name)} {given}: write tokens as 800, or money as 0.002usd, with no separators.")
    unit = (match["unit"] or match["sign"] or "").lower()
    number = float(match["number"])
    if not unit:
        return {name: number}
    implied = "flops" if "flop" in unit else "total" if unit.startswith("token") else "money"
    if rule and rule != implied and (RULES[rule].compares_models or RULES[implied].compares_models):
        raise GoalError(f"{spell(name)} {given} is not in the unit of {spell('rule')} {rule}. Change one of the two.")
    return {name: number * 1e12 if unit.startswith("tflop") else number, "rule": rule or implied}


def named_baseline(goal: Goal, cell_names: Collection[str]) -> str:
    """The one of these cells that `as_good_as` names. Raises a `GoalError` if it names none, or several."""
    if goal.as_good_as in cell_names:
        return str(goal.as_good_as)
    matches = sorted(set(filter(goal.may_be_baseline, cell_names)))
    if not matches:
        raise GoalError(f"the baseline is an {unknown('MODEL/STRATEGY', goal.as_good_as, set(cell_names))}")
    if len(matches) > 1:
        raise GoalError(f"the baseline '{goal.as_good_as}' could be {' or '.join(matches)}. Name its model too.")
    return matches[0]
