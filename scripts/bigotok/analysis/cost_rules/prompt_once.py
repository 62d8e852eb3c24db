"""All tokens, but a prompt that an item sends several times is charged once."""

from typing import TYPE_CHECKING

import numpy as np

from bigotok.analysis.cost_rules.base import CostRule, Usage

if TYPE_CHECKING:
    from bigotok.analysis.summary import SummaryRow


def _of_calls(usage: Usage) -> np.ndarray:
    return np.asarray((1 - usage.counts["repeats_prompt"]) * usage.measured("in") + usage.measured("out"))


def _of_summary(row: "SummaryRow") -> float:
    # Self-consistency sends one prompt p times, and any other strategy with one chain sends none twice.
    derived = row.tokens_in / row.p if row.p == 1 or (row.p and row.base == "cot_sc") else np.nan
    return (derived if np.isnan(row.tokens_in_once) else row.tokens_in_once) + row.tokens_out


RULE = CostRule("prompt billed once", "tokens", _of_calls, _of_summary, ("tokens_in_once", "tokens_out"))
