"""The flags that state a goal, for `recommend` and `race`."""

import math
import re
from typing import Annotated

import typer

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.cost_rules.base import USD
from bigotok.decision.goal import Goal
from bigotok.errors import BigotokError, unknown

Budget = Annotated[
    str | None, typer.Option(help="The most accurate within this mean cost for an item: 800 (tokens) or 0.002usd.")
]
Target = Annotated[str | None, typer.Option(help="The cheapest that reaches this accuracy, in percent.")]
Worth = Annotated[str | None, typer.Option(help="The best value, if you would pay this for each item to gain a point.")]
Rule = Annotated[str | None, typer.Option(help=f"The cost rule: {', '.join(RULES)}.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
_AMOUNT = re.compile(r"(?P<sign>(?:US)?\$)? *(?P<number>\d*\.?\d+(?:e-?\d+)?) *(?P<unit>usd|\$|tokens?)?", re.I)


def read_goal(budget: str | None, target: str | None, worth: str | None, rule_name: str | None) -> Goal:
    given = {
        name: text for name, text in (("budget", budget), ("target", target), ("worth", worth)) if text is not None
    }
    if len(given) > 1:
        raise BigotokError(f"give one goal, not {' and '.join(f'--{name}' for name in given)}.")
    rule = next((each for each in RULES if each == str(rule_name).replace("-", "_")), None)
    if rule_name and not rule:
        raise BigotokError(f"--rule: {unknown('cost rule', rule_name, RULES)}")
    if target is not None:
        return Goal(rule or "total", target=_percentage(target))
    for name, text in given.items():
        if not (amount := _AMOUNT.fullmatch(text.strip())):
            raise BigotokError(f"--{name} {text}: write tokens as 800, or money as 0.002usd, with no separators.")
        unit = (amount["unit"] or amount["sign"] or "").lower()
        if unit and rule and unit.startswith("token") == (RULES[rule].unit == USD):
            raise BigotokError(f"--{name} {text} is not in the unit of --rule {rule}. Change one of the two.")
        rule = rule or ("money" if unit and not unit.startswith("token") else "total")
        return Goal(rule, **{name: float(amount["number"])})
    return Goal(rule or "total")


def _percentage(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 < value <= 100 or (value <= 1 and not text.endswith("%")):
        raise BigotokError(f"--target {text}: give a percentage, such as 80 or 80%.")
    return value
