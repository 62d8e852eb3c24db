"""Writing a results folder's tables, figures and page from its summary.

The rules and `bigotok analyze` both go through here, so a published table and a live run get the same code.
"""

import json
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from bigotok.analysis.grid import Grid
from bigotok.analysis.table_files import read_tables
from bigotok.paths import Paths
from bigotok.report.formats import plain_text, write_table
from bigotok.report.page import write_page
from bigotok.report.tables import Inputs, Table, make_table
from bigotok.study.prices import read_prices


def read_grid(paths: Paths) -> Grid:
    return Grid(read_tables([paths.summary]))


def read_inputs(paths: Paths, prices: Path, *, live: bool) -> Inputs:
    """Only a `live` run has completions on which the method can be switched."""
    names = dict.fromkeys(("model", "benchmark", "strategy"), str)
    sensitivity = pd.read_csv(paths.sensitivity, dtype=names, keep_default_na=False, na_values=[""]) if live else None
    return Inputs(read_grid(paths), read_prices(prices), sensitivity)


def write_tables(paths: Paths, inputs: Inputs, names: Iterable[str]) -> dict[str, Table]:
    tables = {name: make_table(name, inputs) for name in names}
    for table in tables.values():
        write_table(paths.summary.parent, table, inputs.grid)
    return tables


def write_report(paths: Paths, inputs: Inputs) -> None:
    write_page(paths.report, inputs, paths.figures, json.loads(paths.manifest.read_text()))


def closing_words(paths: Paths) -> str:
    """The summary as a table for the terminal, and where the rest is."""
    grid = read_grid(paths)
    columns = [
        "model",
        "benchmark",
        "strategy",
        "tokens_total",
        "accuracy",
        "stderr",
        "average_tc",
        "unparsed",
        "cut_off",
        "looped",
    ]
    lines = [plain_text(grid.summary[[*columns, "average_tc_note"]]), "", grid.caption]
    if missing := json.loads(paths.manifest.read_text()).get("missing_cells"):
        lines.append(f"Partial: {len(missing)} of the study's cells are missing; the manifest lists them.")
    figure = paths.figures / "figure1_accuracy_vs_tokens.png"
    places = {"Table:": paths.summary, "Figure:": figure, "Report:": paths.report}
    return "\n".join([*lines, "", *(f"{label:8}{path}" for label, path in places.items() if path.exists())])
