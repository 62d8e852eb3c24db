"""Arithmetic: 2 x active parameters x tokens (Kaplan et al., 2020). Attention over the context is left out."""

from typing import TYPE_CHECKING

import numpy as np

from bigotok.analysis.cost_rules.base import TFLOPS, CostRule, Usage

if TYPE_CHECKING:
    from bigotok.analysis.summary_row import SummaryRow

_PER_BILLION_PARAMETERS = 2e9  # FLOPs for one token


def _of_calls(usage: Usage) -> np.ndarray:
    tokens = usage.counts["tokens_in"] + usage.counts["tokens_out"]
    if np.isnan(tokens).any():
        tokens = usage.measured("in") + usage.measured("out")
    return np.asarray(_PER_BILLION_PARAMETERS * (usage.active_parameters or np.nan) * tokens)


def _of_summary(row: "SummaryRow") -> float:
    if np.isnan(row.flops):
        return _PER_BILLION_PARAMETERS * row.active_parameters * row.tokens_total
    return row.flops


RULE = CostRule(
    title="compute",
    unit=TFLOPS,
    of_calls=_of_calls,
    of_summary=_of_summary,
    item_columns=("flops",),
    cure="Set each model's `parameters`, or its `active_parameters`, in billions",
)
