"""What the user wants of a strategy."""

from dataclasses import dataclass

from bigotok.analysis.cost_rules import RULES


@dataclass(frozen=True)
class Goal:
    """A budget, a target or a worth. With none of them, accuracy at any cost."""

    rule: str
    budget: float | None = None  # the most accurate that costs no more than this for an item, on average
    target: float | None = None  # the cheapest that reaches this accuracy, in percent
    worth: float | None = None  # the best value, if a point of accuracy is worth this cost for each item
    max_latency: float | None = None  # seconds, within which 95% of items must be answered

    def amount(self, cost: float) -> str:
        return RULES[self.rule].amount(cost)

    def __str__(self) -> str:
        if self.budget is not None:
            words = f"the most accurate strategy within {self.amount(self.budget)} an item"
        elif self.target is not None:
            words = f"the cheapest strategy that reaches {self.target:g}%"
        elif self.worth is not None:
            words = f"the best value when a point of accuracy is worth {self.amount(self.worth)} an item"
        else:
            words = "the most accurate strategy, whatever it costs"
        limit = "" if self.max_latency is None else f", of those that answer 95% of items in {self.max_latency:g} s"
        return f"Goal: {words}{limit}. Cost rule: {RULES[self.rule].title}."
