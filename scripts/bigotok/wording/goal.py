"""The words for a goal, and for what the cost rule changes."""

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.terms import Terms
from bigotok.decision.comparison import Comparison
from bigotok.decision.frontier import rankings
from bigotok.decision.goal import BEST, Goal

_CHANGES = {
    "ranking": "another ranking by cost per point",
    "frontier": "another frontier",
    "ranking and frontier": "another ranking and another frontier",
}


def describe_goal(goal: Goal, terms: Terms) -> str:
    limit = "" if goal.max_latency is None else f", of those that answer 95% of items in {goal.max_latency:g} s"
    return f"Goal: {_wanted(goal, terms)}{limit}. Cost rule: {RULES[goal.rule].title}."


def _wanted(goal: Goal, terms: Terms) -> str:
    each = RULES[goal.rule].each
    if goal.as_good_as:
        baseline = f"the {terms.most_accurate}" if goal.as_good_as == BEST else goal.as_good_as
        candidate = "cell or cascade" if goal.cascades else "cell"
        return f"the cheapest {candidate} that is within {goal.margin:g} points of {baseline}"
    if goal.budget is not None:
        return f"the {terms.most_accurate} strategy within {each(goal.budget)}"
    if goal.target is not None:
        return f"the cheapest strategy that reaches {goal.target:g}%"
    if goal.worth is not None:
        return f"the best value when a point of {terms.accuracy} is worth {each(goal.worth)}"
    return f"the {terms.most_accurate} strategy, whatever it costs"


def describe_rule_changes(comparison: Comparison) -> str | None:
    """Say how the ranking and the frontier depend on the cost rule. Returns None unless there are several rules."""
    if len(comparison.distinct_rules) < 2:
        return None
    first, *others = rankings(comparison).to_dict("records")
    sentences = [
        f"The rule “{RULES[row['rule']].title}” gives {_CHANGES[row['changes']]}."
        for row in others
        if row["changes"] != "nothing"
    ]
    if not sentences:
        return "The ranking by cost per point and the frontier are the same under every cost rule."
    return " ".join([f"The cost rule matters: other rules disagree with “{RULES[first['rule']].title}”.", *sentences])
