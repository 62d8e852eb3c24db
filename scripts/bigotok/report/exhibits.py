"""The page's tables and figures, in its two sections: the study's own, and those that follow the paper."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

import pandas as pd

from bigotok.analysis.summary import PAIR
from bigotok.files import stamped
from bigotok.files.paths import Paths
from bigotok.report import names
from bigotok.report.formats import displayed
from bigotok.report.parts import INDEX, Caption, Captions, ReportTable

MAX_WHOLE_ROWS = 60  # a longer table shows the chosen model's and benchmark's rows first
_LEADING = ("by_model", "scaling_tokens", "scaling_flops", "scaling_curves")  # of the study's own exhibits
# The columns that name a row, where they come first. The page joins them into one, which stays in view.
_NAMING_COLUMNS = {
    *PAIR, "strategy", "rule", "pool", "p", "subtask", "field", "figure", "switch", "worth", "k", "k_range",
    "from", "to", "lower", "higher", "zero_shot", "few_shot", "priced_as",
}  # fmt: skip


class RowGroup(NamedTuple):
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
    """A table, a figure or a set of figures; or why there is none."""

    name: str
    title: str
    left_out: str | None = None
    note: str = ""
    differs: str | None = None  # from the paper's print
    is_table: bool = False
    cells: Cells | None = None
    figures: Sequence[tuple[str, str]] = ()  # each one's caption, and its PNG in base 64


class Exhibits(NamedTuple):
    of_the_study: list[Exhibit]
    of_the_paper: list[Exhibit]


def read_exhibits(paths: Paths, tables: Mapping[str, ReportTable], *, is_published: bool) -> Exhibits:
    """All exhibits. If `is_published`, the paper's say how they differ from print."""
    captions = stamped.read(paths.figures / INDEX, Captions).figures

    def exhibit(name: str) -> Exhibit:
        if name in tables:
            return _of_table(tables[name])
        if name in names.NOT_RESULTS:
            return Exhibit(name, *names.NOT_RESULTS[name])
        return _of_figures(paths, name, [caption for caption in captions if caption.name.startswith(name)])

    of_the_study = dict.fromkeys([*_LEADING, *(name for name in tables if name not in names.PAPER_ORDER)])
    differences = names.DIFFERENCES if is_published else {}
    return Exhibits(
        of_the_study=list(map(exhibit, of_the_study)),
        of_the_paper=[replace(exhibit(name), differs=differences.get(name)) for name in names.PAPER_ORDER],
    )


def _of_figures(paths: Paths, name: str, captions: Sequence[Caption]) -> Exhibit:
    is_set = name == "figure2"
    title = "Figure 2: derivations of Big-O_tok" if is_set else captions[0].text.partition(".")[0]
    figures = [
        (caption.text, base64.b64encode((paths.figures / f"{caption.name}.png").read_bytes()).decode())
        for caption in captions
        if not caption.left_out
    ]
    if figures:
        return Exhibit(name, title, figures=figures)
    return Exhibit(name, title, captions[0].left_out if captions else "no strategy has a token formula")


def _of_table(table: ReportTable) -> Exhibit:
    exhibit = Exhibit(table.name, table.title, table.left_out, table.note, is_table=True)
    if table.left_out:
        return exhibit
    frame = table.frame.dropna(axis="columns", how="all").reset_index(drop=True)
    headings, rows, numeric = displayed(frame)
    naming = len(list(takewhile(_NAMING_COLUMNS.__contains__, frame.columns))) or 1
    for row in rows:  # a number in a row's name needs its heading, as in "p = 3"
        row[:naming] = [
            f"{heading} = {text}" if is_number else text
            for heading, text, is_number in zip(headings, row[:naming], numeric, strict=False)
        ]
    return replace(exhibit, cells=Cells(headings, numeric, naming, list(_groups(frame, rows))))


def _groups(frame: pd.DataFrame, rows: list[list[str]]) -> Iterator[RowGroup]:
    """Yield a long table's rows by model and benchmark, and a short one's all together."""
    if len(frame) <= MAX_WHOLE_ROWS or not set(PAIR) <= set(frame) or frame.groupby(PAIR).ngroups == 1:
        yield RowGroup(None, rows)
        return
    for (model, benchmark), group in frame.groupby(PAIR, sort=False):
        yield RowGroup((str(model), str(benchmark)), [rows[index] for index in group.index])
