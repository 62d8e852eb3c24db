"""Costs under every rule, of a table of calls or of the summary's rows."""

import numpy as np
import pandas as pd

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.cost_rules.base import COUNTS, Usage
from bigotok.analysis.summary import rows_of
from bigotok.calls.prices import Price


def weights(calls: pd.DataFrame) -> np.ndarray:
    """How much each call counts towards its item: under `repeats: N`, an Nth."""
    return 1 / calls["repeats"].to_numpy(float, na_value=1) if "repeats" in calls else np.ones(len(calls))


def call_costs(calls: pd.DataFrame, measure: str, price: Price | None) -> pd.DataFrame:
    """Each call's share of its item's cost, in a column for each rule."""
    counts = calls.reindex(columns=COUNTS)
    usage = Usage({name: counts[name].to_numpy(float, na_value=np.nan) for name in COUNTS}, measure, price)
    return pd.DataFrame({name: rule.of_calls(usage) for name, rule in RULES.items()}).mul(weights(calls), axis=0)


def summary_costs(cells: pd.DataFrame) -> pd.DataFrame:
    """Each cell's mean cost from its row of the summary alone, in a column for each rule."""
    rows = rows_of(cells)
    return pd.DataFrame({name: list(map(rule.of_summary, rows)) for name, rule in RULES.items()}, cells.index)
