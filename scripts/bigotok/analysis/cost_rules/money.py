"""The model's price, applied to the tokenizer's counts wherever those are known."""

from typing import TYPE_CHECKING

import numpy as np

from bigotok.analysis.cost_rules.base import USD, CostRule, Usage
from bigotok.calls.prices import PRICED_PARTS

if TYPE_CHECKING:
    from bigotok.analysis.summary import SummaryRow


def _of_calls(usage: Usage) -> np.ndarray:
    real = usage.counts["tokens_in"], usage.counts["tokens_out"]
    if not usage.price:
        return np.full(len(real[0]), np.nan)
    if np.isnan(real).any():
        return np.asarray(usage.price.cost(usage.measured("in"), usage.measured("out")))
    parts = (np.nan_to_num(usage.counts[name]) for name in PRICED_PARTS)
    return np.asarray(usage.price.cost(*real, *parts))


def _of_summary(row: "SummaryRow") -> float:
    return row.price.cost(row.tokens_in, row.tokens_out) if row.price and np.isnan(row.cost_usd) else row.cost_usd


RULE = CostRule("money", USD, _of_calls, _of_summary, ("cost_usd",), cure="Set each model's `price` (docs/deciding.md)")
