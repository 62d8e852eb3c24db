"""Setting a table's figures beside the paper's."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from bigotok.analysis import published
from bigotok.analysis.summary import Summary
from bigotok.errors import LeftOutError
from bigotok.report.parts import ReportTable

_BOTH_ESTIMATORS = ["ratio_of_means", "mean_of_ratios"]
# For a run of the paper's study: the columns that name a row, and those to repeat from the published tables.
_BESIDE_PUBLISHED = {
    "headline": (["figure", "strategy"], _BOTH_ESTIMATORS),
    "table2": (["lower", "higher"], _BOTH_ESTIMATORS),
    "table7": (["priced_as", "benchmark"], ["cost_usd"]),
    "table11": (["benchmark", "strategy", "k_range"], _BOTH_ESTIMATORS),
    "trend": (["model", "benchmark"], ["r2"]),
}
# For the paper's own figures: the columns that name a row, and the one whose value the paper prints.
_BESIDE_PRINTED = {
    "headline": (["figure", "strategy"], "mean_of_ratios"),
    "table2": (["lower", "higher"], "ratio_of_means"),
    "table6": (["model", "benchmark", "strategy"], "average_tc"),
    "table7": (["priced_as", "benchmark"], "cost_usd"),
    "paper_claims": (["strategy", "base", "benchmark"], "difference"),
    "table11": (["benchmark", "strategy", "k_range"], "ratio_of_means"),
}


def beside_published(table: ReportTable, summary: Summary, compute: Callable[[Summary], pd.DataFrame]) -> ReportTable:
    """For a run of the paper's study, add what the same computation gives on the paper's tables."""
    counterpart = published.published_counterpart(summary) if table.name in _BESIDE_PUBLISHED else None
    if counterpart:
        keys, values = _BESIDE_PUBLISHED[table.name]
        with suppress(LeftOutError):
            frame = table.frame.merge(compute(counterpart)[keys + values], "left", keys, suffixes=("", "_published"))
            note = f"{table.note} Published: the same computation on the paper's printed tables."
            return replace(table, frame=frame, note=note)
    return table


def beside_printed(table: ReportTable, summary: Summary) -> ReportTable:
    """For the paper's own figures, add the value that it prints beside each that was recomputed."""
    if table.name not in _BESIDE_PRINTED or not summary.is_published:
        return table
    keys, column = _BESIDE_PRINTED[table.name]
    frame = table.frame.copy()
    printed = published.printed_values(summary, table.name, frame[keys].astype(str).agg("/".join, axis="columns"))
    if printed.isna().all():
        return table
    last_of_its_kind = f"{column}_high" if f"{column}_high" in frame else column
    frame.insert(list(frame).index(last_of_its_kind) + 1, f"{column}_printed", printed)
    return replace(table, frame=frame, note=f"{table.note} Printed: the figure in the paper.")
