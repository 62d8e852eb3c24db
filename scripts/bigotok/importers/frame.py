"""`bigotok.recommend` and `bigotok.compare`: verdicts and claims from a frame of per-item results."""

import pandas as pd

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.frames import require_columns, rows_of_frame, tidy_items
from bigotok.decision.claim import claim_of
from bigotok.decision.comparison import comparisons_of
from bigotok.decision.goal import Amount, read_goal
from bigotok.decision.recommend import priced_cells, verdicts_for
from bigotok.wording.claim import WordedClaim
from bigotok.wording.recommendation import Recommendation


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
    """Return the verdicts that `bigotok recommend` would give (docs/deciding.md).

    `items` has a row for each strategy and item: strategy, item_id, correct (0 to 1), tokens_in and tokens_out. It may
    have model, benchmark, subtask, cluster, latency (seconds), cost_usd, tokens_in_once, answer, gold, options and
    refused. Several rows for one strategy and item are repeats, and are averaged. A score or a cost that is missing is
    unknown. `target` is in percent, and so is `chance`, which is what guessing scores.
    """
    table = list(rows_of_frame(tidy_items(items), chance))
    comparisons = comparisons_of([rows.cell for rows in table], table)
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
        priced_cells=priced_cells(comparisons),
    )
    require_columns(items, [*RULES[goal.rule].item_columns, *(["answer"] if cascades else [])])
    return list(map(Recommendation.of, verdicts_for(goal, comparisons)))


def compare(
    items: pd.DataFrame, mine: str, base: str, *, margin: float | None = None, chance: float | None = None
) -> WordedClaim:
    """Return the claim that `bigotok compare` would give (docs/writing-a-paper.md).

    `items` is as for `recommend`. A column `draw` or `wording` tells apart an item's rows that had other exemplars or
    another prompt. `margin` is in points.
    """
    require_columns(items, RULES["total"].item_columns)
    table = list(rows_of_frame(tidy_items(items), chance))
    return WordedClaim.of(claim_of(mine, base, [rows.cell for rows in table], table, margin))
