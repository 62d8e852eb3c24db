"""What the terminal shows at the end of a run: the table, the verdict, the cautions and the report's path."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from bigotok.analysis.cautions import accuracy_cautions, judge_totals
from bigotok.analysis.summary import PAIR, Summary, rows_of
from bigotok.decision.recommendation import Recommendation
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.report.formats import plain_text

MAX_ROWS, MAX_EXPLAINED = 40, 2  # of the table; and verdicts that are given with their reasons
FINALISTS_ONLY = (
    "The tables and charts of a race hold only the strategies that ran to its last look, on that look's items. "
    "To compare all strategies, or for another goal, run the study."
)
_COLUMNS = [
    "strategy",
    "accuracy",
    "stderr",
    "accuracy_min",
    "accuracy_max",
    "cost_per_1000",
    "tokens_total",
    "average_tc",
]
_IF_ANY = ["unparsed", "cut_off"]


def write_closing(paths: Paths, summary: Summary, verdicts: Sequence[Recommendation]) -> None:
    manifest = json.loads(paths.manifest.read_text())
    if race := manifest.get("race"):
        outcomes = (Recommendation(*(outcome[name] for name in Recommendation._fields)) for outcome in race["outcomes"])
        parts = [race["goal"], *map(str, outcomes)]
    else:
        parts = [_table(paths, summary.frame), _advice(paths, verdicts)]
    notes = "\n".join(
        [
            *missing_cells(summary, manifest),
            *accuracy_cautions(summary.frame),
            *judge_totals(summary.frame),
            summary.caption,
        ]
    )
    write_atomically(paths.closing, "\n\n".join([*parts, notes, f"Table:  {paths.summary}\nReport: {paths.report}"]))


def missing_cells(summary: Summary, manifest: dict[str, Any]) -> Iterator[str]:
    if missing := manifest.get("missing_cells"):
        yield f"Partial: {len(missing)} of the study's cells are missing; the manifest lists them."
    summarised = {row.id for row in rows_of(summary.frame)}
    if unusable := [cell for cell in manifest.get("cells", ()) if cell not in summarised]:
        yield f"Left out, as most of their items have no score: {', '.join(unusable)}. The manifest has any refusals."


def _table(paths: Paths, cells: pd.DataFrame) -> str:
    if len(cells) > MAX_ROWS:
        return f"The {len(cells)} cells are in {paths.summary}."
    varying = [name for name in PAIR if cells[name].nunique() > 1]
    times = ["latency_p50", "latency_p95"] * bool((cells.latency_p95 >= 0.1).any())
    columns = [*varying, *_COLUMNS, *(name for name in _IF_ANY if (cells[name] > 0).any()), *times]
    return plain_text(cells.assign(cost_per_1000=1000 * cells.cost_usd)[columns])


def _advice(paths: Paths, verdicts: Sequence[Recommendation]) -> str:
    if not verdicts:
        return "No token counts are known, so nothing is recommended. `measure: chars4` counts characters instead."
    lines = (str(verdict) if len(verdicts) <= MAX_EXPLAINED else verdict.line for verdict in verdicts)
    return "\n".join(
        [f"For accuracy at any cost (for another goal, see `bigotok recommend {paths.root} --help`):", *lines]
    )
