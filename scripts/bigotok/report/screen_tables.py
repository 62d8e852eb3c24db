"""The table on a run's last screen, cut to the room that the verdict leaves."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from tabulate import tabulate

from bigotok.analysis.summary import PAIR, Summary
from bigotok.decision.verdict import Verdict
from bigotok.report.formats import plain_text
from bigotok.report.screen import WIDTH

_FEWEST_ROWS = 3  # of a table that is cut
_LONGEST_NAME = 32  # characters, in a table
_NOTABLE_SECONDS = 0.1  # latencies are shown if any reaches this
_FAULT_COLUMNS = ["failed", "unknown", "unparsed", "cut_off"]  # shown only if some cell's is above zero


class ScreenTable:
    """A table that can be cut to the screen. Its last columns go first, and `order` has its rows' indexes by merit."""

    def __init__(self, frame: pd.DataFrame, order: pd.Index, summary: Summary | None, what: str) -> None:
        self._frame = frame.map(_shortened)
        self._order = order
        self._summary = summary
        self._what = what

    def lines(self, room: int) -> list[str]:
        """Return at most `room` lines, with one that counts any rows that are left out."""
        rows = len(self._frame)
        shown = rows if rows + 2 <= room else room - 3
        if shown < min(rows, _FEWEST_ROWS) or not rows:
            return []
        frame = self._frame if shown == rows else self._frame.loc[self._order[:shown]]
        lines = self._text(frame).splitlines()
        while max(map(len, lines)) > WIDTH:
            frame = frame.iloc[:, :-1]
            lines = self._text(frame).splitlines()
        return lines if shown == rows else [*lines, f"These are the {shown} {self._what} of {rows}."]

    def _text(self, frame: pd.DataFrame) -> str:
        if self._summary:
            return plain_text(frame, self._summary.terms)
        return str(tabulate(frame.to_numpy(), list(frame.columns), disable_numparse=True))


def _shortened(value: Any) -> Any:
    is_long = isinstance(value, str) and len(value) > _LONGEST_NAME
    return f"{value[: _LONGEST_NAME - 1]}…" if is_long else value


def cells_table(summary: Summary) -> ScreenTable:
    """Return the table of all cells, in which each benchmark's most accurate are the last to be cut."""
    cells = summary.frame.assign(cost_per_1000=1000 * summary.frame.cost_usd)
    columns = [name for name in PAIR if cells[name].nunique() > 1]
    columns += ["strategy", "n_items", "accuracy", "stderr", "cost_per_1000", "tokens_total", "average_tc"]
    columns += [name for name in _FAULT_COLUMNS if (cells[name] > 0).any()]
    columns += ["latency_p95"] if (cells.latency_p95 >= _NOTABLE_SECONDS).any() else []
    ranks = cells.groupby("benchmark").accuracy.rank(method="first", ascending=False)
    order = ranks.sort_values(kind="stable").index
    return ScreenTable(
        cells[[*columns, "accuracy_min", "accuracy_max"]], order, summary, f"{summary.terms.most_accurate} cells"
    )


def drops_table(verdicts: Sequence[Verdict]) -> ScreenTable:
    """Return the table of the entrants that races dropped."""
    rows = []
    for verdict in verdicts:
        for drop in verdict.raced.drops if verdict.raced else ():
            names = {"Model": verdict.model, "Benchmark": verdict.benchmark, "Dropped": drop.standing.name}
            rows.append(names | {"After items": drop.items, "Why": drop.reason})
    frame = pd.DataFrame(rows, columns=["Model", "Benchmark", "Dropped", "After items", "Why"])
    if len(verdicts) == 1:
        frame = frame.drop(columns=["Model", "Benchmark"])
    order = frame["After items"].sort_values(ascending=False, kind="stable").index
    return ScreenTable(frame, order, None, "last to be dropped")
