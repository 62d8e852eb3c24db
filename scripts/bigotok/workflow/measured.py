"""Whether a cell, as its study has it now, is the one that a run or a race has measured."""

from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.errors import BigotokError
from bigotok.files import parquet, stamped
from bigotok.files.paths import Paths
from bigotok.generation.one_round import only_round
from bigotok.generation.rollout import Rollout, make_rollouts
from bigotok.study.cell import Cell
from bigotok.study.study import Study


def require_measured(study: Study, cell: Cell, dataset: Dataset) -> None:
    """Raise an error unless the study's results hold the calls that this cell of one round would make now."""
    whole = Paths.of(study.name)
    folders = [paths for paths in (whole, whole.race) if paths.calls(cell.id).exists()]
    if not folders:
        raise BigotokError(f"{whole.root} has no results of {cell.name}. Run the study first, in this folder.")
    if not any(_makes_the_same_calls(paths, cell, dataset) for paths in folders):
        raise BigotokError(
            f"the prompt or the settings of {cell.name} have changed since it was measured. Undo the edit, or "
            f"measure it with `bigotok run {study.file}`."
        )


def _makes_the_same_calls(paths: Paths, cell: Cell, dataset: Dataset) -> bool:
    """Compare the requests of the items that the results and the dataset share, of which there must be some."""
    calls, _ = parquet.read(paths.calls(cell.id), ["item_id", "key"])
    measured_items = set(calls["item_id"].to_pylist())
    measured_keys = set(calls["key"].to_pylist())
    identity = stamped.read(paths.model(cell.model), PinnedModel).identity(cell.decoding)
    rollouts = make_rollouts([cell], {cell.benchmark: dataset}, identity)
    keys = {_first_key(rollout) for rollout in rollouts if rollout.item.id in measured_items}
    return bool(keys) and keys <= measured_keys


def _first_key(rollout: Rollout) -> str:
    asked = only_round(rollout)
    assert asked is not None
    requests = rollout.requests(rollout.item.id, asked.messages, asked.samples, asked.sampling)
    return requests[0].key
