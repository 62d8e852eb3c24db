"""One model's accuracy broken down by subtask, and by the field of a JSON answer."""

import numpy as np
import pandas as pd

from bigotok.analysis.bounds import wilson_bounds
from bigotok.analysis.items import ItemTable
from bigotok.analysis.summary_row import SummaryRow
from bigotok.files import parquet
from bigotok.files.paths import Paths

MAX_FIELDS = 100  # JSON fields of one cell in the table; those that most golds have are kept


def subtasks(table: ItemTable) -> pd.DataFrame:
    """Tabulate each strategy's accuracy and tokens by subtask, if the benchmark has several."""
    if all(len(set(rows.subtasks)) < 2 for rows in table):
        return pd.DataFrame()
    parts = []
    for rows in table:
        items = pd.DataFrame({"accuracy": 100 * rows.score.value, "tokens_total": rows.costs["total"].value})
        by_subtask = items.groupby(pd.Series(rows.subtasks, name="subtask"))
        means = by_subtask.mean().assign(strategy=rows.cell.strategy, n_items=by_subtask.size())
        parts.append(means.reset_index())
    columns = ["subtask", "strategy", "n_items", "tokens_total", "accuracy"]
    return pd.concat(parts).sort_values("subtask", kind="stable")[columns]


def fields(table: ItemTable, paths: Paths) -> pd.DataFrame:
    """Tabulate the accuracy of each JSON field, for the cells that the `json` scorer scores."""
    parts = [_field_accuracies(paths, rows.cell, rows.ids) for rows in table if rows.cell.scorer == "json"]
    return pd.concat(parts) if parts else pd.DataFrame()


def _field_accuracies(paths: Paths, cell: SummaryRow, item_ids: np.ndarray) -> pd.DataFrame:
    """Return a row for each field of the golds. A field's accuracy is over the items whose gold has that field."""
    from bigotok.scoring.json import field_results  # slow to import, and few benchmarks need it

    results = []
    for row in parquet.rows_of_items(paths.cell(cell.id), ["gold", "also_gold", "answer"], item_ids):
        golds = [row["gold"], *(row.get("also_gold") or ())]
        for path, is_right in field_results(golds, row["answer"]).items():
            dotted_path = path.strip("/").replace("/", ".")
            results.append((dotted_path, is_right))
    by_field = pd.DataFrame(results, columns=["field", "is_right"]).groupby("field", sort=False).is_right
    table = pd.DataFrame({"n_items": by_field.size(), "accuracy": 100 * by_field.mean()})
    table = table.sort_values("n_items", ascending=False, kind="stable").head(MAX_FIELDS)
    low, high = wilson_bounds(np.asarray(table.accuracy, float), np.asarray(table.n_items))
    table = table.assign(accuracy_low=low, accuracy_high=high).reset_index()
    table.insert(0, "strategy", cell.strategy)
    return table
