"""The model's price, applied to the tokenizer's counts wherever those are known."""

from typing import TYPE_CHECKING

import numpy as np

from bigotok.analysis.cost_rules.base import USD, CostRule, Usage
from bigotok.calls.prices import PRICED_PARTS

if TYPE_CHECKING:
    from bigotok.analysis.summary_row import SummaryRow


def _of_calls(usage: Usage) -> np.ndarray:
    tokens_in = usage.counts["tokens_in"]
    tokens_out = usage.counts["tokens_out"]
    if not usage.price:
        return usage.counts["cost_usd"]  # which an imported table may state
    if np.isnan(tokens_in).any() or np.isnan(tokens_out).any():
        return np.asarray(usage.price.cost(usage.measured("in"), usage.measured("out")))
    priced_parts = (np.nan_to_num(usage.counts[name]) for name in PRICED_PARTS)
    return np.asarray(usage.price.cost(tokens_in, tokens_out, *priced_parts))


def _of_summary(row: "SummaryRow") -> float:
    cost = row.cost_usd
    if row.price and np.isnan(cost):
        cost = row.price.cost(row.tokens_in, row.tokens_out)
    return cost


RULE = CostRule(
    title="money",
    unit=USD,
    of_calls=_of_calls,
    of_summary=_of_summary,
    item_columns=("cost_usd",),
    cure="Set each model's `price`, with a throughput if it is by the hour and no call was timed (docs/money.md)",
)
