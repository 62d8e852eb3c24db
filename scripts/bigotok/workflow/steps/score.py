"""From the store to each cell's three files: its calls, their outlier marks, and its scored items."""

from functools import cache

from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.files import parquet, stamped
from bigotok.files.paths import Paths
from bigotok.generation import call_table
from bigotok.generation.rollout import make_rollouts
from bigotok.scoring import load_scorer, outliers
from bigotok.scoring.cell import CALL_COLUMNS, score_cell, scorers_for, write_cell
from bigotok.scoring.method import Method
from bigotok.store import Reader, StoreLocation
from bigotok.study.cell import Cell


def score(
    *,
    paths: Paths,
    store: str,
    task: str,
    scorer: str,
    method: Method,
    cells: list[Cell],
    fingerprints: dict[str, tuple[str, str]],
    rebuild: bool,
) -> None:
    """Bring cells of one model and benchmark up to date, or `rebuild` them all.

    `fingerprints` has each cell's two: of its calls, and of its scores. The store is opened only to collect calls.
    """
    prepared = paths.model(cells[0].model), paths.benchmark(cells[0].benchmark)
    identity = stamped.read(prepared[0], PinnedModel).identity(cells[0].decoding)
    dataset, prepared_at = stamped.read(prepared[1], Dataset), max(file.stat().st_mtime for file in prepared)
    reader = cache(lambda: Reader(StoreLocation(store, identity)))
    for cell in cells:
        calls, filtered, scored = paths.calls(cell.id), paths.filtered(cell.id), paths.cell(cell.id)
        of_calls, of_scores = fingerprints[cell.id]
        if rebuild or parquet.fingerprint_of(calls) != of_calls or calls.stat().st_mtime < prepared_at:
            scored.unlink(missing_ok=True)
            rows = call_table.collect_calls(make_rollouts([cell], {cell.benchmark: dataset}, identity), reader())
            about = {"fingerprint": of_calls, "model": identity, "cell": cell.model_dump(mode="json")}
            parquet.write(calls, rows, call_table.SCHEMA, "calls", about)
        if parquet.fingerprint_of(scored) != of_scores or not filtered.exists():
            marked = outliers.mark(parquet.read(calls, outliers.CALL_COLUMNS)[0])
            parquet.write(filtered, marked, outliers.SCHEMA, "filtered", {})
            style, k = cell.variant.definition.style, cell.variant.k
            scorers = scorers_for(load_scorer(scorer), task, style)
            items = score_cell(dataset.items, parquet.rows(calls, CALL_COLUMNS), scorers, method)
            # k stands as it is for a strategy whose style does not say which exemplars it shows.
            write_cell(scored, items, cell.labels() | {"k_by_length": dataset.weight(style, k) or k}, method, of_scores)
