"""Answering a goal: which comparisons can, and each one's verdict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.summary import ALL_MODELS
from bigotok.decision.best import best_for
from bigotok.decision.comparison import Comparison, widest_comparisons
from bigotok.decision.goal import BEST, Goal, GoalError, named_baseline, read_goal
from bigotok.decision.premises import uncorrected_judge
from bigotok.decision.replacement import search, within_margin
from bigotok.decision.study_goal import GoalKeys
from bigotok.decision.verdict import Verdict

_Answer = TypeVar("_Answer", Comparison, Verdict)


def verdict_for(comparison: Comparison, goal: Goal) -> Verdict:
    """Return one comparison's verdict. If the goal ignores cost, the cells whose costs are not known compete too."""
    if goal.as_good_as:
        return within_margin(search(comparison, goal), goal)
    if goal.ignores_cost:
        goal = replace(goal, rule=goal.rule if goal.rule in comparison.rules else comparison.first_rule)
        comparison = comparison.whole or comparison
    verdict = best_for(comparison, goal)
    return replace(verdict, cautions=[*uncorrected_judge(comparison.table), *verdict.cautions])


def verdicts_for(goal: Goal, comparisons: Sequence[Comparison]) -> list[Verdict]:
    """Return the verdict of each comparison that can answer the goal. Raises a `GoalError` if none can."""
    answering = [comparison for comparison in comparisons if goal.rule in comparison.rules]
    if goal.as_good_as:
        answering = _with_baseline(goal, widest_comparisons(answering), comparisons)
    elif goal.ignores_cost and (answering or goal.rule == Goal.rule):
        by_whole = {comparison.whole or comparison: comparison for comparison in [*comparisons, *answering]}
        answering = list(by_whole.values())
    if not answering:
        raise GoalError(f"the costs under the rule '{goal.rule}' are not known. {RULES[goal.rule].cure}.")
    if goal.max_latency is not None:
        _require_latency(answering)
    return [verdict_for(comparison, goal) for comparison in answering]


def verdicts_for_study(goal: GoalKeys, comparisons: Sequence[Comparison]) -> list[Verdict]:
    """Return the verdicts for a study's own goal; none if it has none. Raises a `GoalError` if they cannot be had."""
    return verdicts_for(read_goal(**goal, priced_cells=priced_cells(comparisons)), comparisons) if goal else []


def priced_cells(comparisons: Sequence[Comparison]) -> list[str]:
    """Return the cells whose cost in money is known, as MODEL/STRATEGY."""
    return [name for comparison in comparisons if "money" in comparison.rules for name in comparison.cell_names]


def _with_baseline(goal: Goal, usable: list[Comparison], comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Return those of the usable comparisons that hold the goal's baseline."""
    if goal.as_good_as == BEST:
        return usable
    baseline = named_baseline(goal, [name for comparison in comparisons for name in comparison.cell_names])
    with_baseline = [comparison for comparison in usable if baseline in comparison.cell_names]
    if not with_baseline:
        raise GoalError(f"the cost of {baseline} under the rule '{goal.rule}' is not known. {RULES[goal.rule].cure}.")
    return with_baseline


def _require_latency(comparisons: Sequence[Comparison]) -> None:
    for comparison in comparisons:
        if not comparison.latency:
            raise GoalError(
                f"the latency of {comparison.model} on {comparison.benchmark} is not known. Only an endpoint's calls "
                "are timed, and not on the flex tier. Name such a model, or leave out the limit on `latency`."
            )


def across_models_first(answers: Sequence[_Answer]) -> list[_Answer]:
    """Keep the comparisons or verdicts across models, and a single model's only where its benchmark has none."""
    across = {answer.benchmark for answer in answers if answer.model == ALL_MODELS}
    return [answer for answer in answers if answer.model == ALL_MODELS or answer.benchmark not in across]
