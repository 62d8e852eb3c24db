"""The cost rules, and costs under all of them."""

from importlib import import_module

import numpy as np
import pandas as pd

from bigotok.analysis.cost_rules.base import CostRule, Usage
from bigotok.analysis.summary import rows_of
from bigotok.calls.prices import Price

_NAMES = ("total", "prompt_once", "output", "money")  # each is a module here that defines RULE
RULES: dict[str, CostRule] = {name: import_module(f"{__name__}.{name}").RULE for name in _NAMES}


def call_costs(calls: pd.DataFrame, measure: str, price: Price | None) -> pd.DataFrame:
    """Each call's cost, in a column for each rule."""
    prefix, divisor = ("chars", 4) if measure == "chars4" else ("tokens", 1)
    tokens_in, tokens_out = calls[[f"{prefix}_in", f"{prefix}_out"]].to_numpy(float, na_value=np.nan).T / divisor
    return pd.DataFrame({name: r.of_calls(Usage(calls, tokens_in, tokens_out, price)) for name, r in RULES.items()})


def summary_costs(cells: pd.DataFrame) -> pd.DataFrame:
    """Each cell's mean cost from its row of the summary alone, in a column for each rule."""
    rows = rows_of(cells)
    return pd.DataFrame({name: list(map(rule.of_summary, rows)) for name, rule in RULES.items()}, cells.index)
