"""The accuracy of each field, on a benchmark that the `json` scorer scores."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from bigotok.decision.intervals import wilson_bounds
from bigotok.files import parquet
from bigotok.files.paths import Paths

MAX_FIELDS = 100  # of one cell; those that most golds have


def field_accuracies(paths: Paths, cell_id: str, items: Collection[str]) -> pd.DataFrame:
    """A row for each field of the golds, over those of the items whose gold has it."""
    from bigotok.scoring.json import field_results  # slow to import, and few benchmarks need it

    results = [
        (path.strip("/").replace("/", "."), is_right)
        for row in parquet.rows_of_items(paths.cell(cell_id), ["gold", "also_gold", "answer"], items)
        for path, is_right in field_results([row["gold"], *(row.get("also_gold") or ())], row["answer"]).items()
    ]
    by_field = pd.DataFrame(results, columns=["field", "is_right"]).groupby("field", sort=False).is_right
    table = pd.DataFrame({"n_items": by_field.size(), "accuracy": 100 * by_field.mean()})
    table = table.sort_values("n_items", ascending=False, kind="stable").head(MAX_FIELDS)
    low, high = wilson_bounds(np.asarray(table.accuracy, float), np.asarray(table.n_items))
    return table.assign(accuracy_low=low, accuracy_high=high).reset_index()
