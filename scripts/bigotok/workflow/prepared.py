"""Reading what `prepare_model`, `prepare_benchmark` and `collect` have written, for the steps after them."""

from collections.abc import Mapping, Sequence

from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.files import parquet, stamped
from bigotok.files.paths import Paths
from bigotok.generation.job import GenerationJob
from bigotok.study.cell import Cell


def read_jobs(paths: Paths, store: str, models: Mapping[str, Model], cells: Sequence[Cell]) -> list[GenerationJob]:
    """Return a generation job for each model's cells. Every job has the datasets of all the cells."""
    benchmarks = {cell.benchmark for cell in cells}
    datasets = {name: stamped.read(paths.benchmark(name), Dataset) for name in benchmarks}
    return [
        GenerationJob(
            store=store,
            model=model,
            pin=stamped.read(paths.model(name), PinnedModel),
            cells=[cell for cell in cells if cell.model == name],
            datasets=datasets,
        )
        for name, model in models.items()
    ]


def with_golds(dataset: Dataset, paths: Paths, reference: Cell | None) -> Dataset:
    """The dataset, with the answers of the `reference` cell as its golds if there is one."""
    if not reference:
        return dataset
    from bigotok.scoring.cell import CALL_COLUMNS  # slow to import, and few jobs need them
    from bigotok.scoring.reference import with_reference_answers

    calls = parquet.RowGroups(paths.calls(reference.id), CALL_COLUMNS)
    return dataset.with_items(with_reference_answers(dataset.items, calls))
