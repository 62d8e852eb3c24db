"""`bigotok.recommend`: verdicts from a table of per-item results."""

import logging
import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bigotok.analysis.chance import chance as chance_of
from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.outcomes import Outcomes, scored_in_all
from bigotok.analysis.summary import ALL_MODELS
from bigotok.decision.comparison import verdicts_for
from bigotok.decision.evidence import Evidence, gather
from bigotok.decision.goal import Amount, Goal, read_goal
from bigotok.decision.item_rows import outcomes_by_cell, require_columns, tidy_items
from bigotok.decision.verdict import Recommendation

log = logging.getLogger(__name__)
_Cells = dict[tuple[str, str], Outcomes]  # by model and strategy


def recommend(
    items: pd.DataFrame,
    *,
    budget: Amount | None = None,
    target: Amount | None = None,
    worth: Amount | None = None,
    rule: str | None = None,
    max_latency: float | None = None,
    chance: float | None = None,
    as_good_as: str | None = None,
    margin: float | None = None,
    cascades: bool = False,
    per_month: float | None = None,
) -> list[Recommendation]:
    """Return a verdict for each model and benchmark, as `bigotok recommend` gives it (docs/deciding.md).

    With `as_good_as`, in money, there is one for each benchmark, across models.

    `items` has a row for each strategy and item: strategy, item_id, correct (0 to 1), tokens_in and tokens_out. It may
    have model, benchmark, subtask, latency (seconds), cost_usd, tokens_in_once, answer, gold and options. Several rows
    for one strategy and item are repeats, and are averaged. `target` is in percent, and so is `chance`, which is what
    guessing scores.
    """
    table = tidy_items(items)
    goal = read_goal(
        budget=budget,
        target=target,
        worth=worth,
        rule=rule,
        max_latency=max_latency,
        as_good_as=as_good_as,
        margin=margin,
        cascades=cascades,
        per_month=per_month,
        priced_cells=_priced_cells(table),
    )
    needed_columns = list(RULES[goal.rule].item_columns)
    if cascades:
        needed_columns.append("answer")
    require_columns(table, needed_columns)

    comparisons = _all_comparisons(table, goal, chance)
    _report_unknown_costs(comparisons, goal)
    return [verdict for _, verdict in verdicts_for(goal, comparisons)]


def _priced_cells(table: pd.DataFrame) -> list[str]:
    if "cost_usd" not in table:
        return []
    priced = table.loc[table.cost_usd.notna(), ["model", "strategy"]].drop_duplicates()
    return list(priced.model + "/" + priced.strategy)


def _all_comparisons(table: pd.DataFrame, goal: Goal, chance: float | None) -> list[Evidence]:
    """Return the evidence of every comparison: first those across models, and then the others in the table's order."""
    comparisons: list[Evidence] = []
    for _, rows in table.groupby("benchmark", sort=False):
        comparisons += _comparisons_on_benchmark(rows, goal, chance)
    pairs = table[["model", "benchmark"]].drop_duplicates().itertuples(index=False, name=None)
    places = {pair: place for place, pair in enumerate(pairs)}
    return sorted(comparisons, key=lambda evidence: places.get((evidence.model, evidence.benchmark), -1))


def _comparisons_on_benchmark(rows: pd.DataFrame, goal: Goal, chance: float | None) -> Iterator[Evidence]:
    """Yield one benchmark's evidence for each model, and across models if the goal has a baseline or is in FLOPs."""
    cells = outcomes_by_cell(rows, with_answers=goal.cascades)
    cells_with_cost: _Cells = {}
    for model in rows.model.unique():
        model_cells = {key: outcomes for key, outcomes in cells.items() if key[0] == model}
        evidence = _evidence(model, model_cells, rows, goal, chance)
        yield evidence
        if goal.rule in evidence.rules:
            cells_with_cost |= model_cells

    goal_spans_models = goal.as_good_as or goal.rule == "flops"
    models_with_cost = {model for model, _ in cells_with_cost}
    if goal_spans_models and RULES[goal.rule].compares_models and len(models_with_cost) > 1:
        yield _evidence(ALL_MODELS, cells_with_cost, rows, goal, chance)


def _evidence(model: str, cells: _Cells, rows: pd.DataFrame, goal: Goal, chance: float | None) -> Evidence:
    """Gather the cells' evidence, by way of a summary like the one that a run would write for them."""
    benchmark = rows.benchmark.iloc[0]
    outcomes = scored_in_all(list(cells.values()))
    if not all(len(cell.items) for cell in outcomes):
        raise ValueError(f"no item of {benchmark} has a score under every strategy")
    items = rows.drop_duplicates("item_id")
    items = items[items.item_id.isin(outcomes[0].items)].reindex(columns=["gold", "options", "subtask", "answer_from"])
    summary = pd.DataFrame([_summary_row(*key, cell) for key, cell in zip(cells, outcomes, strict=True)])
    summary = summary.assign(
        benchmark=benchmark,
        chance=chance_of(items) if chance is None else chance,
        answer_from=items.answer_from.iloc[0],
    )
    return gather(model, summary, outcomes, [goal.rule])


def _summary_row(model: str, strategy: str, outcomes: Outcomes) -> dict[str, object]:
    count = len(outcomes.items)
    error = 100 * np.std(outcomes.correct, ddof=1) / math.sqrt(count) if count > 1 else math.nan
    accuracy = 100 * outcomes.correct.mean()
    return {"model": model, "strategy": strategy, "n_items": count, "accuracy": accuracy, "stderr": error}


def _report_unknown_costs(comparisons: list[Evidence], goal: Goal) -> None:
    """Warn of each model whose costs are not known. Raises an error if no model's are."""
    of_one_model = [evidence for evidence in comparisons if evidence.model != ALL_MODELS]
    problems = [
        f"{evidence.model} on {evidence.benchmark}: some items' costs under the rule '{goal.rule}' are not known"
        for evidence in of_one_model
        if goal.rule not in evidence.rules
    ]
    if len(problems) == len(of_one_model):
        raise ValueError(problems[0])
    for problem in problems:
        log.warning("%s, so it is left out.", problem)
