"""The model's price, applied to the tokenizer's counts wherever those are known."""

import numpy as np

from bigotok.analysis.cost_rules.base import USD, CostRule, Usage
from bigotok.analysis.summary import SummaryRow


def _of_calls(usage: Usage) -> np.ndarray:
    if not usage.price:
        return np.full(len(usage.calls), np.nan)
    real = usage.calls[["tokens_in", "tokens_out"]].to_numpy(float, na_value=np.nan).T
    if np.isnan(real).any():
        return np.asarray(usage.price.cost(usage.tokens_in, usage.tokens_out))
    parts = usage.calls[["tokens_cached", "tokens_reasoning"]].to_numpy(float, na_value=0).T
    return np.asarray(usage.price.cost(*real, *parts))


def _of_summary(row: SummaryRow) -> float:
    return row.price.cost(row.tokens_in, row.tokens_out) if row.price and np.isnan(row.cost_usd) else row.cost_usd


RULE = CostRule("money", USD, _of_calls, _of_summary)
