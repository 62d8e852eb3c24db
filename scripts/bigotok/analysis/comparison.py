"""A run of the paper's models beside the paper's figures, cell by cell."""

import numpy as np
import pandas as pd

from bigotok.analysis.grid import Grid, LeftOutError
from bigotok.analysis.table_files import PUBLISHED, read_tables

_KEY = ["name", "benchmark", "strategy", "k", "p"]


def against_published(grid: Grid) -> pd.DataFrame:
    """`z` is the difference in accuracy over the standard error of that difference."""
    if grid.method["scoring"] == "as published":
        raise LeftOutError("these are the published figures themselves")
    published = read_tables(PUBLISHED)
    ours, theirs = (cells.assign(name=_names(cells)) for cells in (grid.summary, published))
    both = ours.merge(theirs, on=_KEY, suffixes=("", "_published"))
    if both.empty:
        raise LeftOutError("no cell has the model, benchmark and strategy of one of the paper's")
    both["z"] = (both.accuracy - both.accuracy_published) / np.hypot(both.stderr, both.stderr_published)
    same_unit = both.unit == both.unit_published
    both["tokens_change"] = (100 * (both.tokens_total / both.tokens_total_published - 1)).where(same_unit)
    return both[
        [
            "model", "benchmark", "strategy", "accuracy", "accuracy_published", "z", "tokens_total",
            "tokens_total_published", "tokens_change",
        ]
    ]  # fmt: skip


def _names(cells: pd.DataFrame) -> pd.Series:
    """Qwen/Qwen2.5-14B-Instruct and "Qwen 2.5 14B Instruct" are one model."""
    return cells.model_id.fillna(cells.model).astype(str).str.lower().str.replace(r".*/|[\W_]", "", regex=True)
