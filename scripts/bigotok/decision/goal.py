"""What the user wants of a strategy."""

import math
from dataclasses import dataclass

from bigotok.analysis.cost_rules import RULES
from bigotok.errors import unknown


@dataclass(frozen=True)
class Goal:
    """A budget, a target or a worth. With none of them, accuracy at any cost."""

    rule: str
    budget: float | None = None  # the most accurate that costs no more than this for an item, on average
    target: float | None = None  # the cheapest that reaches this accuracy, in percent
    worth: float | None = None  # the best value, if a point of accuracy is worth this cost for each item
    max_latency: float | None = None  # seconds, within which 95% of items must be answered

    def check(self) -> None:
        """Raise a ValueError if the goal cannot be meant."""
        if self.rule not in RULES:
            raise ValueError(unknown("cost rule", self.rule, RULES))
        given = [value for value in (self.budget, self.target, self.worth) if value is not None]
        if len(given) > 1 or not all(0 <= value < math.inf for value in given):
            raise ValueError("give at most one of budget, target and worth, as a number of 0 or more")
        if self.target is not None and not 1 < self.target <= 100:
            raise ValueError("give `target` in percent, such as 80")

    def amount(self, cost: float) -> str:
        return RULES[self.rule].amount(cost)

    def each(self, cost: float) -> str:
        return RULES[self.rule].each(cost)

    def __str__(self) -> str:
        if self.budget is not None:
            words = f"the most accurate strategy within {self.each(self.budget)}"
        elif self.target is not None:
            words = f"the cheapest strategy that reaches {self.target:g}%"
        elif self.worth is not None:
            words = f"the best value when a point of accuracy is worth {self.each(self.worth)}"
        else:
            words = "the most accurate strategy, whatever it costs"
        limit = "" if self.max_latency is None else f", of those that answer 95% of items in {self.max_latency:g} s"
        return f"Goal: {words}{limit}. Cost rule: {RULES[self.rule].title}."
