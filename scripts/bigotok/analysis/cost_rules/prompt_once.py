"""All tokens, but a prompt that an item sends several times is charged once."""

from typing import TYPE_CHECKING

import numpy as np

from bigotok.analysis.cost_rules.base import CostRule, Usage

if TYPE_CHECKING:
    from bigotok.analysis.summary_row import SummaryRow


def _of_calls(usage: Usage) -> np.ndarray:
    is_new_prompt = 1 - usage.counts["repeats_prompt"]  # 1 or 0, and NaN where it is not known
    return np.asarray(is_new_prompt * usage.measured("in") + usage.measured("out"))


def _of_summary(row: "SummaryRow") -> float:
    if not np.isnan(row.tokens_in_once):
        return row.tokens_in_once + row.tokens_out
    # Self-consistency sends one prompt p times, and any other strategy with one chain sends none twice.
    if row.p == 1 or (row.p and row.base == "cot_sc"):
        return row.tokens_in / row.p + row.tokens_out
    return np.nan


RULE = CostRule(
    title="prompt billed once",
    unit="tokens",
    of_calls=_of_calls,
    of_summary=_of_summary,
    item_columns=("tokens_in_once", "tokens_out"),
)
