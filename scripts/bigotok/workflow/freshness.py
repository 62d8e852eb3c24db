"""Whether stored results still answer the study as it is now."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files import parquet
from bigotok.files.paths import Paths
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Transcript, make_rollouts
from bigotok.store import Reader, StoreLocation
from bigotok.study.cell import Cell
from bigotok.study.grid import Grid
from bigotok.study.reader import read_study
from bigotok.workflow.job_index import read_job_index

_SLACK_SECONDS = 2  # by which the times of files that were copied together can differ


def transcripts(grid: Grid, cell: Cell) -> Iterator[Transcript | None]:
    """Yield each item's calls from the store, or None if it lacks some. Yields nothing until the cell is prepared."""
    if (pin := grid.pin(cell.model)) and (dataset := grid.dataset(cell.benchmark)):
        rollouts = make_rollouts([cell], {cell.benchmark: dataset}, pin.identity(cell.decoding))
        yield from (transcript for _, transcript, _ in replay(rollouts, _reader(grid, cell.model)))


@cache
def _reader(grid: Grid, model: str) -> Reader:
    pin = grid.pin(model)
    assert pin is not None
    return Reader(StoreLocation(grid.study.store, pin.identity(grid.study.models[model].decoding())))


def has_calls(grid: Grid, cell: Cell) -> bool:
    """Whether the cell's table of calls is up to date."""
    return _is_stamped(grid, cell) and _makes_the_same_calls(grid, cell.id)


def has_outgrown_calls(grid: Grid, cell: Cell) -> bool:
    """Whether the cell's table of calls is out of date although its fingerprint matches."""
    return _is_stamped(grid, cell) and not _makes_the_same_calls(grid, cell.id)


def _is_stamped(grid: Grid, cell: Cell) -> bool:
    return parquet.fingerprint_of(grid.paths.calls(cell.id)) == grid.calls_fingerprint(cell.id)


def has_scores(grid: Grid, cell: Cell) -> bool:
    """Whether the cell's scored items are up to date."""
    return parquet.fingerprint_of(grid.paths.cell(cell.id)) == grid.score_fingerprint(cell.id) and has_calls(grid, cell)


@cache
def _makes_the_same_calls(grid: Grid, cell_id: str) -> bool:
    """Whether replaying the cell gives the calls in its table.

    No fingerprint can tell for a user's function, which may read other files, or once a refusal has been deleted.
    """
    cell, file = grid.cells[cell_id], grid.paths.calls(cell_id)
    is_users = cell.variant.source is not None and cell.variant.source.prompt is None
    if not (is_users or cell.decoding.backend_info.remote):
        return True
    calls = parquet.read(file, ["key", "votes", "finish_reason"])[0]
    if not (is_users or "refused" in calls["finish_reason"].unique().to_pylist()):
        return True
    now = list(transcripts(grid, cell))
    made = [(call.request.key, call.votes, call.completion.finish_reason) for own in now if own for call in own.calls]
    return all(now) and made == list(zip(*calls.to_pydict().values(), strict=True))


def outgrown(paths: Paths, study_file: Path | None = None) -> str | None:
    """A message if the study that made these results has changed since; None if it has not, or is not known."""
    index = read_job_index(paths)
    if not index or paths.root.resolve().parent != Path("results").resolve():
        return None
    if not (file := study_file or index.study).is_file():
        return None
    try:
        grid = Grid(read_study(file, index.overrides))
    except BigotokError as error:
        return f"{paths.root} may be out of date, as its study can no longer be read: {error}"
    if grid.study.name != paths.root.name:
        return None
    with suppress(OSError, ValueError):
        manifest = json.loads(paths.manifest.read_text())
        if "study_fingerprint" in manifest:
            cells = [grid.cells[cell] for cell in manifest.get("cells", ()) if cell in grid.cells]
            prepared = [cell for cell in cells if grid.pin(cell.model) and grid.dataset(cell.benchmark)]
            same = manifest["study_fingerprint"] == grid.study_fingerprint() and all(
                _makes_the_same_calls(grid, cell.id) for cell in prepared if paths.calls(cell.id).exists()
            )
        else:  # results of the first release have none
            inputs = [file, *(own for each in grid.study.benchmarks.values() for own in each.local_files())]
            same = max(own.stat().st_mtime for own in inputs) <= paths.manifest.stat().st_mtime + _SLACK_SECONDS
        if same:
            return None
    return f"{paths.root} is out of date: {file}, its data or its strategies have changed. Run `bigotok run {file}`."
