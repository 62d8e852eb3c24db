"""Collecting, filtering and scoring the one cell whose file is named as a target."""

from pathlib import Path

from bigotok.files.origin import Order
from bigotok.files.paths import Paths
from bigotok.study.cell import Cell
from bigotok.workflow.receipts import require_success
from bigotok.workflow.steps.collect import Collector
from bigotok.workflow.steps.filter import update_marks
from bigotok.workflow.steps.score import ScoreWriter, Scoring


def score_cell(
    *receipts: Path,
    paths: Paths,
    store: str,
    scoring: Scoring,
    cell: Cell,
    racing: bool,
    calls: Order,
    marks: Order,
    scores: Order,
) -> None:
    """Bring the cell's three files up to date. `calls`, `marks` and `scores` are the orders for them."""
    require_success(receipts)
    Collector(paths, store, racing=racing).update(cell, calls)
    update_marks(paths, cell.id, marks)
    ScoreWriter(paths, store, scoring, cell).update(cell, scores)
