"""Reading what earlier jobs have written. A worker lives for one run, and keeps what its next jobs may read again."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.files import parquet, stamped
from bigotok.files.paths import Paths
from bigotok.generation.job import GenerationJob
from bigotok.store import Reader, StoreLocation
from bigotok.study.cell import Cell
from bigotok.workflow.context import Context

_MOST_KEPT = 12  # of each kind
_Value = TypeVar("_Value")
_kept: dict[type, dict[Hashable, Any]] = defaultdict(dict)


def kept(kind: type[_Value], key: Hashable, make: Callable[[], _Value]) -> _Value:
    """Return the object that this process has made for the key, or make it in place of the oldest of its kind."""
    values: dict[Hashable, _Value] = _kept[kind]
    if key not in values:
        if len(values) == _MOST_KEPT:
            del values[next(iter(values))]
        values[key] = make()
    return values[key]


def read_dataset(paths: Paths, benchmark: str) -> Dataset:
    return kept(Dataset, benchmark, lambda: stamped.read(paths.benchmark(benchmark), Dataset))


def open_store(store: str, identity: parquet.Row) -> Reader:
    """Return a model's completions as they are now. They are indexed again only if a job has added to them."""
    location = StoreLocation(store, identity)
    files = (*location.files(), *location.beside("refusals").files())
    return kept(Reader, files, lambda: Reader(location))


def read_jobs(context: Context, cells: Sequence[Cell]) -> list[GenerationJob]:
    """Return a generation job for each model's cells. Every job has the datasets of all the cells."""
    datasets = {cell.benchmark: read_dataset(context.paths, cell.benchmark) for cell in cells}
    return [
        GenerationJob(
            store=context.study.store,
            model=context.study.all_models[name],
            pin=stamped.read(context.paths.model(name), PinnedModel),
            cells=[cell for cell in cells if cell.model == name],
            datasets=datasets,
        )
        for name in dict.fromkeys(cell.model for cell in cells)
    ]


def with_golds(dataset: Dataset, paths: Paths, reference: Cell | None) -> Dataset:
    """The dataset, with the answers of the `reference` cell as its golds if there is one."""
    if not reference:
        return dataset
    from bigotok.scoring.cell import CALL_COLUMNS  # slow to import, and few jobs need them
    from bigotok.scoring.reference import with_reference_answers

    calls = parquet.RowGroups(paths.calls(reference.id), CALL_COLUMNS)
    return dataset.with_items(with_reference_answers(dataset.items, calls))
