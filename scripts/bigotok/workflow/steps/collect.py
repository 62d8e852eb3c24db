"""Copying a cell's calls out of the store, into a table."""

from pathlib import Path

from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.sampling import stratified_sample
from bigotok.calls.secrets import hidden_in_model
from bigotok.files import parquet, stamped
from bigotok.files.origin import Origin
from bigotok.files.paths import Paths
from bigotok.generation import call_table
from bigotok.generation.rollout import make_rollouts
from bigotok.study.cell import Cell
from bigotok.workflow.context import Context
from bigotok.workflow.prepared import open_store, read_dataset
from bigotok.workflow.receipts import require_success


def collect(context: Context, *receipts: Path) -> None:
    """Write the cell's table. A call that the store lacks is an error."""
    require_success(receipts)
    paths = context.paths
    cell = context.cell
    files_read = [paths.model(cell.model), paths.benchmark(cell.benchmark)]
    identity = stamped.read(paths.model(cell.model), PinnedModel).identity(cell.decoding)
    dataset = read_dataset(paths, cell.benchmark)
    if context.race:
        files_read.append(paths.course(cell.model, cell.benchmark))
        dataset = dataset.with_items(stratified_sample(dataset.items, _items_raced(paths, cell), cell.seed))
    rollouts = make_rollouts([cell], {cell.benchmark: dataset}, identity)

    stamp = Origin.of(context.fingerprint, paths, files_read).model_dump()
    stamp |= {"model": hidden_in_model(identity), "cell": cell.model_dump(mode="json")}
    calls = call_table.collect_calls(rollouts, open_store(context.study.store, identity))
    parquet.write(paths.calls(cell.id), calls, call_table.SCHEMA, "calls", stamp)


def _items_raced(paths: Paths, cell: Cell) -> int:
    """Return how many items the cell ran before its race stopped it."""
    from bigotok.race.stopping import Course, entrant_name  # slow to import, and few runs need it

    race = stamped.read(paths.course(cell.model, cell.benchmark), Course).race
    return race.standings[entrant_name(race.goal, cell.model, cell.variant.name)].items
