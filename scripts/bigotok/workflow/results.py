"""`bigotok.load`: a results folder in Python."""

import logging
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bigotok.analysis.calls import read_rows
from bigotok.analysis.frames import CELL_COLUMNS
from bigotok.analysis.items import VARIATION_COLUMNS
from bigotok.analysis.judgements import read_judgements
from bigotok.analysis.summary import Summary, rows_of
from bigotok.analysis.summary_files import read_summary
from bigotok.analysis.summary_row import SummaryRow
from bigotok.decision.comparison import Comparison, read_comparisons
from bigotok.decision.goal import Amount, read_goal
from bigotok.decision.recommend import priced_cells
from bigotok.decision.study_goal import overridden, recorded_goal
from bigotok.errors import BigotokError, LeftOutError, unknown
from bigotok.files import parquet
from bigotok.files.paths import Paths
from bigotok.race.verdict import answer, finished_races
from bigotok.wording.recommendation import Recommendation
from bigotok.workflow.staleness import staleness

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)
_CELL_COLUMNS = ["model", "benchmark", "strategy"]
_TABLE_COLUMNS = [*_CELL_COLUMNS, "n_items", "accuracy", "stderr", "tokens_total", "average_tc", "cost_usd"]


def load(folder: str | Path) -> "Results":
    """The results in a folder such as results/demo. Warns if their study has changed since they were made."""
    paths = Paths(Path(folder))
    if not paths.summary.exists():
        raise BigotokError(f"there is no {paths.summary}. Name a folder that a run has written, such as results/demo.")
    if stale := staleness(paths):
        log.warning(stale.message)
    return Results(paths)


class Results:
    """A study's results. Each of the three frames has model, benchmark and strategy (docs/file-formats.md)."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._has_cells = (paths.root / "cells").is_dir()
        self.summary: pd.DataFrame = read_summary(paths).frame  # a row for each cell

    @cached_property
    def items(self) -> pd.DataFrame:
        """A row for each cell and item, with any judge's `judgement`. Empty for a report of summary tables."""
        items = self._stacked(self._scored_items)
        judgements = {row.id: read_judgements(self._paths, row.id) for row in rows_of(self.summary)}
        if any(judgements.values()):
            cells = items.model + "/" + items.benchmark + "/" + items.strategy
            items["judgement"] = [judgements[cell].get(item) for cell, item in zip(cells, items.item_id, strict=True)]
        return items

    @cached_property
    def calls(self) -> pd.DataFrame:
        """A row for each call, with its prompt and reply. Empty for a report of summary tables."""
        return self._stacked(lambda cell: parquet.read(self._paths.calls(cell.id))[0].to_pandas())

    def recommend(
        self,
        *,
        budget: Amount | None = None,
        target: Amount | None = None,
        worth: Amount | None = None,
        rule: str | None = None,
        max_latency: float | None = None,
        as_good_as: str | None = None,
        margin: float | None = None,
        cascades: bool = False,
        per_month: float | None = None,
    ) -> list[Recommendation]:
        """The verdicts that `bigotok recommend` gives: one for each comparison whose costs are known under the rule."""
        races = finished_races(self._paths, self._comparisons)
        goal_keys = overridden(
            {} if races else recorded_goal(self._paths),
            budget=budget,
            target=target,
            worth=worth,
            rule=rule,
            max_latency=max_latency,
            as_good_as=as_good_as,
            margin=margin,
            cascades=cascades,
            per_month=per_month,
        )
        goal = read_goal(**goal_keys, priced_cells=priced_cells(self._comparisons))
        return list(map(Recommendation.of, answer(goal, self._comparisons, races)))

    def figure(self, name: str = "figure1") -> "Figure":
        """The matplotlib figure whose name begins so, such as `figure3` or `figure2_cot_sc`. It shows in Jupyter."""
        import matplotlib

        from bigotok.report.figures import STYLE, drawings, render

        figures = drawings(Summary(self.summary), self._paths if self._has_cells else None)
        draw_by_name = {full_name: draw for full_name, _, draw in figures}
        matches = [full_name for full_name in draw_by_name if full_name.startswith(name)]
        if not matches:
            raise ValueError(unknown("figure", name, draw_by_name))
        with matplotlib.rc_context(STYLE):
            try:
                figure = draw_by_name[matches[0]]()
            except LeftOutError as reason:
                raise ValueError(f"{name} cannot be drawn: {reason}") from None
            picture = render(figure)["png"], {"width": round(130 * figure.get_figwidth())}
        vars(figure)["_repr_png_"] = lambda: picture  # Jupyter shows a figure by itself only once pyplot is in use
        return figure

    def __repr__(self) -> str:
        table = self._table().to_string(index=False)
        verdicts = [verdict.line for verdict in self.recommend()]
        return "\n".join([table, "", *verdicts])

    def _repr_html_(self) -> str:
        table = self._table().to_html(index=False, na_rep="", float_format="{:.4g}".format)
        return table + "".join(verdict._repr_html_() for verdict in self.recommend())

    @cached_property
    def _comparisons(self) -> list[Comparison]:
        return read_comparisons(rows_of(self.summary), self._paths if self._has_cells else None)

    def _table(self) -> pd.DataFrame:
        table = self.summary[_TABLE_COLUMNS].dropna(axis="columns", how="all")
        return table.rename(columns={"accuracy": Summary(self.summary).terms.accuracy})

    def _scored_items(self, cell: SummaryRow) -> pd.DataFrame:
        """The cell's file, with what `bigotok.recommend` needs beside it: other costs, and a verdict's premises."""
        items: pd.DataFrame = parquet.read(self._paths.cell(cell.id))[0].to_pandas()
        rows = read_rows(self._paths, cell)
        known = {
            rule: np.where(costs.is_unknown & ~rows.is_capped, np.nan, costs.value)
            for rule, costs in rows.costs.items()
        }
        costs = pd.DataFrame(known, index=rows.ids).loc[items.item_id].reset_index(drop=True)
        items = items.assign(cost_usd=costs.money, flops=costs.flops, tokens_in_once=costs.prompt_once - costs.output)
        if rows.by_variation.size:
            for place, name in enumerate(VARIATION_COLUMNS):
                items[name] = items.item_id.map(pd.Series(list(rows.by_variation[:, place]), rows.ids))
        return items.assign(**{name: getattr(cell, name) for name in CELL_COLUMNS if pd.notna(getattr(cell, name))})

    def _stacked(self, rows_of_cell: Callable[[SummaryRow], pd.DataFrame]) -> pd.DataFrame:
        """Join every cell's rows into one frame, whose first columns name the cell."""
        if not self._has_cells:
            return pd.DataFrame(columns=[*_CELL_COLUMNS, "item_id"])
        parts = []
        for cell in rows_of(self.summary):
            labels = {column: getattr(cell, column) for column in _CELL_COLUMNS}
            parts.append(rows_of_cell(cell).assign(**labels))
        frame: pd.DataFrame = pd.concat(parts, ignore_index=True)
        return frame[[*_CELL_COLUMNS, *frame.columns.drop(_CELL_COLUMNS)]]
