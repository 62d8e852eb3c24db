"""All tokens, but a prompt that an item sends several times is charged once."""

import numpy as np

from bigotok.analysis.cost_rules.base import CostRule, Usage
from bigotok.analysis.summary import SummaryRow


def _of_calls(usage: Usage) -> np.ndarray:
    repeated = usage.calls.repeats_prompt.to_numpy(float, na_value=np.nan)
    return np.asarray((1 - repeated) * usage.tokens_in + usage.tokens_out)


def _of_summary(row: SummaryRow) -> float:
    # Self-consistency sends one prompt p times, and any other strategy with one chain sends none twice.
    derived = row.tokens_in / row.p if row.p == 1 or (row.p and row.base == "cot_sc") else np.nan
    return (derived if np.isnan(row.tokens_in_once) else row.tokens_in_once) + row.tokens_out


RULE = CostRule("prompt billed once", "tokens", _of_calls, _of_summary)
