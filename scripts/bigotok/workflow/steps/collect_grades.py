"""Copying a judge's grades of a cell out of the store, into a table of its calls."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bigotok.backends.model_files import PinnedModel
from bigotok.calls.secrets import hidden_in_model
from bigotok.files import parquet, stamped
from bigotok.generation import call_table, judge_trial, judging
from bigotok.generation.replay import replay
from bigotok.generation.rollout import make_rollouts
from bigotok.scoring.cell import CALL_COLUMNS
from bigotok.workflow.context import Context
from bigotok.workflow.prepared import open_store, read_dataset, with_golds
from bigotok.workflow.receipts import require_success


def collect_grades(context: Context, *receipts: Path) -> None:
    """Write the judge's calls that the store has. The stamp says how it did in its trial, and whether any is left."""
    require_success(receipts)
    paths = context.paths
    benchmark = context.benchmark
    cell_id = context.cell.id
    scorer = context.scorer
    assert scorer.judge is not None
    judge_cell = judging.judge_cell(scorer.judge, context.study.judges[scorer.judge].decoding(), benchmark)
    identity = stamped.read(paths.model(judge_cell.model), PinnedModel).identity(judge_cell.decoding)
    completions = open_store(context.study.store, identity)
    dataset = with_golds(read_dataset(paths, benchmark), paths, context.study.reference_of(benchmark))

    probes = judge_trial.trial_dataset(dataset, scorer.rubric, check_golds=scorer.check_golds)
    trial = judge_trial.stored_trial(make_rollouts([judge_cell], {benchmark: probes}, identity), completions)

    to_grade = judging.to_grade(cell_id, dataset.items, parquet.RowGroups(paths.calls(cell_id), CALL_COLUMNS))
    questions = judging.judge_dataset(dataset, to_grade, scorer.rubric)
    rollouts = make_rollouts([judge_cell], {benchmark: questions}, identity)
    finished = [rollout for rollout, transcript, _ in replay(rollouts, completions) if transcript]
    calls = pa.concat_tables([call_table.SCHEMA.empty_table(), *call_table.collect_calls(finished, completions)])

    # The judge's items have the ids CELL/ITEM. The cell's table has them without the cell.
    item_ids = pc.utf8_slice_codeunits(calls["item_id"], len(f"{cell_id}/"))
    stamp = {
        "model": hidden_in_model(identity),
        "labels": {"judge_trial": trial.describe(), "judge_fault": trial.fault},
        "complete": trial.is_failed or len(finished) == len(rollouts),
    }
    table = calls.set_column(0, "item_id", item_ids)
    parquet.write(paths.judge_calls(cell_id), table, call_table.SCHEMA, "calls", stamp)
