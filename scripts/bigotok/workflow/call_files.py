"""The files under `calls/`: each cell's table of calls, stamped with what it was made from."""

from collections.abc import Callable, Iterator
from typing import Any

from bigotok.benchmarks.dataset import Dataset
from bigotok.calls.secrets import hidden_in_model
from bigotok.files import parquet
from bigotok.files.hashing import digest
from bigotok.files.parquet import Row
from bigotok.files.paths import Paths
from bigotok.generation import call_table
from bigotok.generation.rollout import make_rollouts
from bigotok.store import Reader
from bigotok.study.cell import Cell


class CallFiles:
    """Those of one model and benchmark. `store` is called only to write one."""

    def __init__(self, paths: Paths, identity: dict[str, Any], dataset: Dataset, store: Callable[[], Reader]) -> None:
        self._paths, self._identity, self._dataset, self._store = paths, identity, dataset, store
        # Preparing again can find another revision or other items, which no fingerprint foresees.
        self._prepared = digest([identity, dataset.model_dump_json(include={"items", "layouts"})])[:16]

    def is_current(self, cell: Cell, fingerprint: str) -> bool:
        file = self._paths.calls(cell.id)
        return (
            parquet.fingerprint_of(file) == fingerprint and parquet.read(file, [])[1].get("prepared") == self._prepared
        )

    def write(self, cell: Cell, fingerprint: str) -> None:
        """Copy the cell's calls from the store, and delete its scores. A missing call is a `MissingCallError`."""
        rollouts = make_rollouts([cell], {cell.benchmark: self._dataset}, self._identity)
        about = {
            "fingerprint": fingerprint,
            "model": hidden_in_model(self._identity),
            "cell": cell.model_dump(mode="json"),
            "prepared": self._prepared,
        }

        def rows() -> Iterator[Row]:
            yield from call_table.collect_calls(rollouts, self._store())
            self._paths.cell(cell.id).unlink(missing_ok=True)  # once all are found, and before they replace the old

        parquet.write(self._paths.calls(cell.id), rows(), call_table.SCHEMA, "calls", about)
