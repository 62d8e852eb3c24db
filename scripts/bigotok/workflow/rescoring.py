"""Scoring a cell against the answers that an earlier run's `answer_from` cell gave, for the gate."""

import math
from dataclasses import replace

from bigotok.analysis import calls
from bigotok.analysis.items import Rows
from bigotok.benchmarks.dataset import NO_REFERENCE, Dataset
from bigotok.files import parquet, stamped
from bigotok.files.paths import Paths
from bigotok.scoring.cell import CALL_COLUMNS, score_cell, scorers_for
from bigotok.study.study import Study
from bigotok.workflow.prepared import with_golds


def against_earlier_answers(study: Study, rows: Rows, earlier: Rows) -> Rows:
    """Return the cell's rows as scored against the earlier golds, if those are a cell's answers that have changed.

    Otherwise a model that changed along with its reference would agree with it as well as ever. A judge has not graded
    against the earlier answers, so its cells stay as they are, and the gate finds that their golds differ.
    """
    cell = study.cells[rows.cell.id]
    reference = study.reference_of(cell.benchmark)
    choice = study.scorers[cell.benchmark]
    if not (reference and earlier.cell.answer_from) or choice.judge:
        return rows
    paths = Paths.of(study.name)
    dataset = with_golds(stamped.read(paths.benchmark(cell.benchmark), Dataset), paths, reference)
    golds = dict(zip(earlier.ids, earlier.golds, strict=True))
    items = []
    for item in dataset.items:
        gold = golds.get(item.id, item.gold)
        other_flag = None if item.flag == NO_REFERENCE else item.flag
        items.append(item.model_copy(update={"gold": gold, "flag": other_flag if gold else NO_REFERENCE}))

    scorers = scorers_for(
        choice.load(items), study.benchmarks[cell.benchmark].task, cell.variant.definition.style, items
    )
    replies = parquet.RowGroups(paths.calls(cell.id), CALL_COLUMNS)
    scored = score_cell(items, replies, scorers, study.method, study.models[cell.model].default_cap)
    counts = calls.read_calls(paths, rows.cell)
    return calls.rows_from(replace(rows.cell, chance=math.nan), scored, counts, study.method.measure)
