"""Copying cells' calls out of the store, into a table for each. Only a judge's grades are read from it after this."""

from collections.abc import Mapping
from pathlib import Path

from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.benchmarks.sampling import stratified_sample
from bigotok.calls.secrets import hidden_in_model
from bigotok.files import parquet, stamped
from bigotok.files.origin import Order, Origin, write_listing
from bigotok.files.paths import Paths
from bigotok.generation import call_table
from bigotok.generation.rollout import make_rollouts
from bigotok.store import Reader, StoreLocation
from bigotok.study.cell import Cell
from bigotok.workflow.receipts import require_success


def collect(
    listing: Path, *receipts: Path, paths: Paths, store: str, cells: list[Cell], orders: dict[str, Order], racing: bool
) -> None:
    """Bring the calls of one model's cells on one benchmark up to date."""
    require_success(receipts)
    collector = Collector(paths, store, racing=racing)
    for cell in cells:
        collector.update(cell, orders[cell.id])
    write_listing(listing, paths, [paths.calls(cell.id) for cell in cells])


class Collector:
    """Writes tables of calls. It opens the store only when one is due."""

    def __init__(
        self, paths: Paths, store: str, *, racing: bool, datasets: Mapping[str, Dataset] | None = None
    ) -> None:
        """`datasets` are the prepared benchmarks that the caller has read already."""
        self._paths = paths
        self._store = store
        self._racing = racing
        self._readers: dict[str, Reader] = {}  # by model
        self._datasets = dict(datasets or {})

    def update(self, cell: Cell, order: Order) -> None:
        """Write the cell's table if it is due. A call that the store lacks is a `MissingCallError`."""
        paths = self._paths
        if not order.is_due(paths.calls(cell.id), paths):
            return
        files_read = [paths.model(cell.model), paths.benchmark(cell.benchmark)]
        identity = stamped.read(paths.model(cell.model), PinnedModel).identity(cell.decoding)
        dataset = self._dataset(cell.benchmark)
        if self._racing:
            files_read.append(paths.course(cell.model, cell.benchmark))
            raced_items = stratified_sample(dataset.items, self._items_raced(cell), cell.seed)
            dataset = dataset.with_items(raced_items)
        if cell.model not in self._readers:
            self._readers[cell.model] = Reader(StoreLocation(self._store, identity))
        rollouts = make_rollouts([cell], {cell.benchmark: dataset}, identity)

        stamp = Origin.of(order.fingerprint, paths, files_read).model_dump()
        stamp |= {"model": hidden_in_model(identity), "cell": cell.model_dump(mode="json")}
        calls = call_table.collect_calls(rollouts, self._readers[cell.model])
        parquet.write(paths.calls(cell.id), calls, call_table.SCHEMA, "calls", stamp)

    def _dataset(self, benchmark: str) -> Dataset:
        if benchmark not in self._datasets:
            self._datasets[benchmark] = stamped.read(self._paths.benchmark(benchmark), Dataset)
        return self._datasets[benchmark]

    def _items_raced(self, cell: Cell) -> int:
        """Return how many items the cell ran before its race stopped it."""
        from bigotok.race.stopping import Course, entrant_name  # slow to import, and few runs need it

        race = stamped.read(self._paths.course(cell.model, cell.benchmark), Course).race
        return race.standings[entrant_name(race.goal, cell.model, cell.variant.name)].items
