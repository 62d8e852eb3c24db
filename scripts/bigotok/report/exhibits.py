"""The page's tables and figures, in its two sections: the study's own, and those that follow the paper."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

import pandas as pd

from bigotok.analysis.summary import PAIR
from bigotok.analysis.terms import Terms
from bigotok.files import stamped
from bigotok.files.paths import Paths
from bigotok.report import names
from bigotok.report.formats import displayed
from bigotok.report.parts import INDEX, Caption, Captions, ReportTable

MAX_WHOLE_ROWS = 60  # a longer table shows the chosen model's and benchmark's rows first
_LEADING = ("claim", "by_model", "scaling_tokens", "scaling_flops", "scaling_curves")  # first in the study's section
# The columns that name a row, where they come first. The page joins them into one, which stays in view.
_NAMING_COLUMNS = {
    *PAIR, "strategy", "rule", "pool", "p", "subtask", "field", "figure", "switch", "worth", "k", "k_range",
    "from", "to", "lower", "higher", "zero_shot", "few_shot", "priced_as", "base",
}  # fmt: skip


class RowGroup(NamedTuple):
    """Rows of a table that the page shows or hides together."""

    pair: tuple[str, str] | None  # the model and benchmark, if the controls choose among the groups
    rows: list[list[str]]


class Cells(NamedTuple):
    """A table's content, as the page shows it."""

    headings: list[str]
    numeric: list[bool]
    naming: int  # how many columns name a row
    groups: list[RowGroup]


@dataclass(frozen=True)
class Exhibit:
    """A table, a figure or a set of figures on the page. If there is nothing to show, `left_out` says why."""

    name: str
    title: str
    left_out: str | None = None
    note: str = ""
    differs: str | None = None  # how it differs from what the paper prints
    is_table: bool = False
    cells: Cells | None = None
    figures: Sequence[tuple[str, str]] = ()  # each one's caption, and its PNG in base 64


class Exhibits(NamedTuple):
    of_the_study: list[Exhibit]
    of_the_paper: list[Exhibit]


def read_exhibits(paths: Paths, tables: Mapping[str, ReportTable], terms: Terms, *, is_published: bool) -> Exhibits:
    """Gather the exhibits from the tables and the figures' files.

    If `is_published`, the results are the paper's own, and its exhibits say how they differ from what it prints.
    """
    captions = stamped.read(paths.figures / INDEX, Captions).figures

    def exhibit(name: str) -> Exhibit:
        if name in tables:
            return _table_exhibit(tables[name], terms)
        if name in names.NOT_RESULTS:
            return Exhibit(name, *names.NOT_RESULTS[name])
        return _figure_exhibit(paths, name, [caption for caption in captions if caption.name.startswith(name)])

    other_tables = [name for name in tables if name not in names.PAPER_ORDER]
    of_the_study = dict.fromkeys([*_LEADING, *other_tables])
    forest = [caption for caption in captions if caption.name == "claim"]
    differences = names.DIFFERENCES if is_published else {}
    return Exhibits(
        of_the_study=[*(_figure_exhibit(paths, "forest", [each]) for each in forest), *map(exhibit, of_the_study)],
        of_the_paper=[replace(exhibit(name), differs=differences.get(name)) for name in names.PAPER_ORDER],
    )


def _figure_exhibit(paths: Paths, name: str, captions: Sequence[Caption]) -> Exhibit:
    is_set = name == "figure2"
    title = "Figure 2: derivations of Big-O_tok" if is_set else captions[0].text.partition(".")[0]
    figures = []
    for caption in captions:
        if not caption.left_out:
            png = (paths.figures / f"{caption.name}.png").read_bytes()
            figures.append((caption.text, base64.b64encode(png).decode()))
    if figures:
        return Exhibit(name, title, figures=figures)
    reason = captions[0].left_out if captions else "no strategy has a token formula"
    return Exhibit(name, title, left_out=reason)


def _table_exhibit(table: ReportTable, terms: Terms) -> Exhibit:
    exhibit = Exhibit(table.name, table.title, table.left_out, table.note, is_table=True)
    if table.left_out:
        return exhibit
    frame = table.frame.dropna(axis="columns", how="all").reset_index(drop=True)
    headings, rows, numeric = displayed(frame, terms, table.name)
    naming_columns = list(takewhile(lambda column: column in _NAMING_COLUMNS, frame.columns))
    naming = len(naming_columns) or 1
    for row in rows:
        for column, text in enumerate(row[:naming]):
            if numeric[column]:  # a number in a row's name needs its heading, as in "p = 3"
                row[column] = f"{headings[column]} = {text}"
    return replace(exhibit, cells=Cells(headings, numeric, naming, list(_groups(frame, rows))))


def _groups(frame: pd.DataFrame, rows: list[list[str]]) -> Iterator[RowGroup]:
    """Yield a long table's rows by model and benchmark, and a short one's all together."""
    if len(frame) <= MAX_WHOLE_ROWS or not set(PAIR) <= set(frame) or frame.groupby(PAIR).ngroups == 1:
        yield RowGroup(None, rows)
        return
    for (model, benchmark), group in frame.groupby(PAIR, sort=False):
        yield RowGroup((str(model), str(benchmark)), [rows[index] for index in group.index])
