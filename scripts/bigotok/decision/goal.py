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
# A budget or a worth, such as "800", "800 tokens", "$0.002", "0.002usd" or "2tflops".
_AMOUNT = re.compile(
    r"(?P<sign>(?:US)?\$)? *(?P<number>\d*\.?\d+(?:e[-+]?\d+)?) *(?P<unit>usd|\$|tokens?|t?flops?)?", re.I
)
Amount = float | str  # a number, or text with a unit, such as "0.002usd"
Spelling = Callable[[str], str]  # how a message names an argument: as_good_as, or --as-good-as


class GoalError(BigotokError, ValueError):
    """The goal makes no sense, or these results cannot answer it."""


@dataclass(frozen=True)
class Goal:
    """What the user wants: a budget, a target, a worth or a baseline. With none of them, it is accuracy at any cost."""

    rule: str = "total"
    budget: float | None = None  # the most accurate that costs no more than this for an item, on average
    target: float | None = None  # the cheapest that reaches this accuracy, in percent
    worth: float | None = None  # the best value, if a point of accuracy is worth this cost for each item
    max_latency: float | None = None  # seconds, within which 95% of items must be answered
    as_good_as: str | None = None  # the cheapest that is within `margin` of this MODEL/STRATEGY, or of BEST
    margin: float = DEFAULT_MARGIN  # points
    cascades: bool = False  # they count among the candidates for `as_good_as`
    per_month: float | None = None  # items, for which the saving is given

    @property
    def ignores_cost(self) -> bool:
        return self.budget is None and self.target is None and self.worth is None and not self.as_good_as

    def may_be_baseline(self, cell_name: str) -> bool:
        """Return whether `as_good_as` can mean this MODEL/STRATEGY. It may leave the model out."""
        return self.as_good_as in (BEST, cell_name) or cell_name.endswith(f"/{self.as_good_as}")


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
    """Return the goal that these arguments state. Raises a `GoalError` if they make no sense.

    With no `rule`, the cost is all tokens. It is money if an amount is, or if the baseline is among `priced_cells`.
    """
    goals = {"budget": budget, "target": target, "worth": worth, "as_good_as": as_good_as}
    stated_goals = [spell(name) for name, value in goals.items() if value is not None]
    if len(stated_goals) > 1:
        raise GoalError(f"give one goal, not {' and '.join(stated_goals)}.")
    rule = _rule_name(rule, spell)
    goal = Goal(rule or "total", max_latency=max_latency)
    if as_good_as is not None:
        margin = DEFAULT_MARGIN if margin is None else float(margin)
        goal = replace(goal, as_good_as=as_good_as, margin=margin, cascades=cascades, per_month=per_month)
        _check_replacement(goal, spell)
        is_priced = any(map(goal.may_be_baseline, priced_cells))
        return replace(goal, rule="money") if is_priced and not rule else goal

    baseline_options = {"margin": margin, "cascades": cascades or None, "per_month": per_month}
    for name, value in baseline_options.items():
        if value is not None:
            raise GoalError(f"{spell(name)} needs a baseline. Give {spell('as_good_as')} a MODEL/STRATEGY, or `best`.")
    if target is not None:
        return replace(goal, target=_percentage(target, spell))
    for name, amount in (("budget", budget), ("worth", worth)):
        if amount is not None:
            return replace(goal, **_cost_fields(name, amount, rule, spell))
    return goal


def _rule_name(text: str | None, spell: Spelling) -> str | None:
    if not text:
        return text
    name = text.replace("-", "_")
    if name not in RULES:
        raise GoalError(f"{spell('rule')}: {unknown('cost rule', text, RULES)}")
    return name


def _check_replacement(goal: Goal, spell: Spelling) -> None:
    if not goal.as_good_as:
        raise GoalError(f"{spell('as_good_as')} is empty. Give it a MODEL/STRATEGY, or `best`.")
    if not 0 <= goal.margin < 100:
        raise GoalError(f"{spell('margin')} {goal.margin:g}: give points of accuracy from 0 to 100, such as 2.")
    if goal.per_month is not None and not 0 < goal.per_month < math.inf:
        raise GoalError(f"{spell('per_month')} {goal.per_month:g}: give a number of items, such as 100000.")


def _percentage(target: Amount, spell: Spelling) -> float:
    """Read a target. A bare number of 1 or less is refused, since 0.8 may have been meant as 80%."""
    text = str(target)
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    may_be_a_share = value <= 1 and not text.endswith("%")
    if may_be_a_share or not 0 < value <= 100:
        raise GoalError(f"{spell('target')} {text}: give a percentage, such as 80 or 80%.")
    return value


def _cost_fields(name: str, amount: Amount, rule: str | None, spell: Spelling) -> dict[str, Any]:
    """Return the goal's fields for a budget or a worth: the number, and the rule that any unit implies."""
    match = _AMOUNT.fullmatch(str(amount).strip())
    if not match or math.isinf(float(match["number"])):
        raise GoalError(f"{spell(name)} {amount}: write tokens as 800, or money as 0.002usd, with no separators.")
    unit = (match["unit"] or match["sign"] or "").lower()
    number = float(match["number"])
    if not unit:
        return {name: number}

    implied = _rule_of_unit(unit)
    # Several rules count tokens, whereas money and FLOPs, which compare models, have a unit each.
    if rule and rule != implied and (RULES[rule].compares_models or RULES[implied].compares_models):
        raise GoalError(f"{spell(name)} {amount} is not in the unit of {spell('rule')} {rule}. Change one of the two.")
    if unit.startswith("tflop"):
        number *= 1e12
    return {name: number, "rule": rule or implied}


def _rule_of_unit(unit: str) -> str:
    if "flop" in unit:
        return "flops"
    if unit.startswith("token"):
        return "total"
    return "money"


def named_baseline(goal: Goal, cell_names: Collection[str]) -> str:
    """Return the one of these cells that `as_good_as` names. Raises a `GoalError` if it names none, or several."""
    if goal.as_good_as in cell_names:
        return str(goal.as_good_as)
    matches = sorted(set(filter(goal.may_be_baseline, cell_names)))
    if not matches:
        raise GoalError(f"the baseline is an {unknown('MODEL/STRATEGY', goal.as_good_as, set(cell_names))}")
    if len(matches) > 1:
        raise GoalError(f"the baseline '{goal.as_good_as}' could be {' or '.join(matches)}. Name its model too.")
    return matches[0]
