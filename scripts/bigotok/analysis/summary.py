"""The summary: a row for each cell, whether it comes from a run, an import or a published table."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bigotok.analysis.summary_row import COLUMNS, SummaryRow
from bigotok.analysis.terms import ScoreKind, Terms
from bigotok.analysis.token_cost import with_average_tc
from bigotok.errors import LeftOutError

PAIR = ["model", "benchmark"]
ALL_MODELS = "all models"  # in place of a model's name, where models are compared with one another
METHOD = ["protocol", "scoring", "unit", "filter"]
_UNREMARKABLE = ("standard", "tokenizer tokens", "none", "not stated", "imported")  # values of those parts


def rows_of(cells: pd.DataFrame) -> list[SummaryRow]:
    """The frame's rows. A value that is missing takes its column's default."""
    rows = []
    for record in cells.filter(COLUMNS).to_dict("records"):
        stated = {str(name): value for name, value in record.items() if pd.notna(value)}
        rows.append(SummaryRow(**stated))
    return rows


def frame_of(rows: Iterable[SummaryRow]) -> pd.DataFrame:
    """The rows as a frame, with average Token Cost computed from their tokens and accuracy."""
    return with_average_tc(pd.DataFrame(map(vars, rows), columns=COLUMNS).astype({"n_items": "Int64"}))


@dataclass(frozen=True)
class Summary:
    """A study's summary table, with the views of it that the analyses share."""

    frame: pd.DataFrame  # with the columns of SummaryRow

    @property
    def is_published(self) -> bool:
        """Whether the rows are the paper's printed ones."""
        return self.method["scoring"] == "as published"

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The frame, with further columns for what each row derives from its settings."""
        rows = rows_of(self.frame)
        derived = ("series", "pool", "kind", "point", "setting_values", "chosen")
        return self.frame.assign(**{name: [getattr(row, name) for row in rows] for name in derived})

    @cached_property
    def sweep(self) -> pd.DataFrame:
        """The cells whose k the study set to several values: the paper's ablation."""
        is_swept = self.cells.groupby("series").strategy.transform("nunique") > 1
        return self.cells[is_swept & (self.cells.strategy != self.cells.series)]

    @cached_property
    def main(self) -> pd.DataFrame:
        """The cells outside the sweep; or all cells, if fewer than three strategies would be left."""
        main = self.cells[~self.cells.strategy.isin(self.sweep.strategy)]
        return main if main.strategy.nunique() >= 3 else self.cells

    @cached_property
    def method(self) -> dict[str, str]:
        return {column: str(self.frame[column].iloc[0]) for column in METHOD}

    @property
    def caption(self) -> str:
        """The sentences that go with every table and figure, on how its numbers were obtained."""
        return " ".join([*(f"{part.capitalize()}: {value}." for part, value in self.method.items()), *self._notes()])

    @property
    def departures(self) -> str:
        """The caption for a terminal, which names only the parts of the method that are not the default."""
        unusual = {part: value for part, value in self.method.items() if value not in _UNREMARKABLE}
        return " ".join([*(f"{part.capitalize()}: {value}." for part, value in unusual.items()), *self._notes()])

    def _notes(self) -> list[str]:
        referenced = self.frame.dropna(subset="answer_from").drop_duplicates("benchmark")
        notes = [
            f"On {row.benchmark}, scores are agreement with {row.answer_from}, whose answers may be wrong."
            for row in referenced.itertuples()
        ]
        if partial := ", ".join(self.frame.benchmark[self.frame.partly_right > 0].unique()):
            notes.append(f"On {partial}, scores include partial credit.")
        return notes

    @cached_property
    def terms(self) -> Terms:
        return ScoreKind.of(rows_of(self.frame)).terms


def paired(cells: pd.DataFrame, *strategies: str) -> list[pd.DataFrame]:
    """Each strategy's cells, row for row, over the models and benchmarks that have them all."""
    with_tokens = cells[cells.tokens_total.notna()]
    tables = [with_tokens[with_tokens.strategy == name].set_index(PAIR) for name in strategies]
    shared = [pair for pair in tables[0].index if all(pair in table.index for table in tables)]
    if not shared:
        raise LeftOutError(f"no model and benchmark has {' and '.join(strategies)}")
    return [table.loc[shared] for table in tables]
