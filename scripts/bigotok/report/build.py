"""Writing a results folder's tables from its summary.

The rules and the commands that need no model both go through here, so a published table and a live run get
the same code.
"""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from bigotok.analysis.summary import Summary
from bigotok.analysis.summary_files import read_tables
from bigotok.calls.prices import read_prices
from bigotok.files.paths import Paths
from bigotok.report.formats import write_table
from bigotok.report.table import Table
from bigotok.report.tables import Inputs, make_table


def read_summary(paths: Paths) -> Summary:
    return Summary(read_tables([paths.summary]))


def write_tables(paths: Paths, names: Iterable[str], prices: Path, *, live: bool) -> list[Table]:
    """Only a `live` run has completions on which the method can be switched."""
    texts = dict.fromkeys(("model", "benchmark", "strategy"), str)
    sensitivity = pd.read_csv(paths.sensitivity, dtype=texts, keep_default_na=False, na_values=[""]) if live else None
    inputs = Inputs(read_summary(paths), read_prices(prices), sensitivity)
    tables = [make_table(name, inputs) for name in names]
    for table in tables:
        write_table(paths, table, inputs.summary)
    return tables
