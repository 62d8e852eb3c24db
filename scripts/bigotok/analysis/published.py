"""A run of the paper's models beside the paper's figures, cell by cell."""

from functools import cache

import numpy as np
import pandas as pd

from bigotok.analysis.summary import Summary
from bigotok.analysis.summary_files import PUBLISHED, read_tables
from bigotok.calls.prices import bare_name
from bigotok.errors import LeftOutError
from bigotok.files.paths import PACKAGE
from bigotok.scoring.method import UNITS

_KEY = ["name", "benchmark", "strategy", "k", "p"]
_COMPARED = [*_KEY, "model", "unit", "accuracy", "stderr", "tokens_total"]
_COLUMNS = [
    "model", "benchmark", "strategy", "accuracy", "accuracy_published", "z", "tokens_total", "tokens_total_published",
    "tokens_change",
]  # fmt: skip


def against_published(summary: Summary) -> pd.DataFrame:
    """Each cell beside the paper's. `z` is the difference in accuracy over its standard error."""
    if summary.is_published:
        raise LeftOutError("these are the published figures themselves")
    ours = _with_bare_names(summary.frame)[_COMPARED]
    both = ours.merge(_published()[_COMPARED], on=_KEY, suffixes=("", "_published"))
    if both.empty:
        raise LeftOutError("no cell has the model, benchmark and strategy of one of the paper's")
    both["z"] = (both.accuracy - both.accuracy_published) / np.hypot(both.stderr, both.stderr_published)
    same_unit = both.unit == both.unit_published
    both["tokens_change"] = (100 * (both.tokens_total / both.tokens_total_published - 1)).where(same_unit)
    return both[_COLUMNS]


def published_counterpart(summary: Summary) -> Summary | None:
    """The published figures of exactly this summary's cells, if the paper has them all and in this unit."""
    if summary.method["unit"] != UNITS["chars4"] or summary.is_published:
        return None
    ours = _with_bare_names(summary.frame)[["model", *_KEY]]
    counterpart = ours.merge(_published().drop(columns="model"), on=_KEY)
    return Summary(counterpart) if len(counterpart) == len(summary.frame) else None


def published_exclusions(summary: Summary) -> pd.DataFrame:
    """The paper's Table 5, for those of its cells that the summary has."""
    printed = pd.read_csv(PACKAGE / "data" / "table5.csv")
    cell = ["model", "benchmark", "strategy"]
    return summary.frame[cell].merge(printed, on=cell)


def printed_values(summary: Summary, table: str, rows: pd.Series) -> pd.Series:
    """Return what the paper prints in these rows of a table. All are NaN unless the summary has all of their cells.

    A row is named by its first columns, joined with slashes.
    """
    source = pd.read_csv(PUBLISHED[1] if table == "table11" else PUBLISHED[0])
    cell = ["model", "benchmark", "strategy"]
    if len(summary.frame[cell].merge(source[cell])) < len(source):
        return pd.Series(np.nan, rows.index)
    if table == "table6":
        return rows.map(source.set_index(source[cell].agg("/".join, axis="columns")).average_tc)
    printed = pd.read_csv(PACKAGE / "data" / "printed.csv")
    return rows.map(printed[printed.table == table].set_index("row").printed)


@cache
def _published() -> pd.DataFrame:
    return _with_bare_names(read_tables(PUBLISHED))


def _with_bare_names(cells: pd.DataFrame) -> pd.DataFrame:
    """Add a column, `name`, by which a model is matched with the paper's whatever a study calls it."""
    return cells.assign(name=cells.model_id.fillna(cells.model).astype(str).map(bare_name))
