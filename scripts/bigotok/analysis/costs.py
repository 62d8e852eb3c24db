"""Applying the cost rules to frames: of calls, or of the summary's rows."""

import numpy as np
import pandas as pd

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.cost_rules.base import COUNTS, Usage
from bigotok.analysis.summary import rows_of
from bigotok.calls.prices import Price


def usage_of(calls: pd.DataFrame, measure: str, price: Price | None = None) -> Usage:
    """The counts in a frame of calls. A column that it lacks is unknown."""
    counts = calls.reindex(columns=COUNTS)
    return Usage({name: counts[name].to_numpy(float, na_value=np.nan) for name in COUNTS}, measure, price)


def summary_costs(cells: pd.DataFrame) -> pd.DataFrame:
    """Each cell's mean cost from its row of the summary alone, in a column for each rule."""
    rows = rows_of(cells)
    return pd.DataFrame({name: list(map(rule.of_summary, rows)) for name, rule in RULES.items()}, cells.index)
