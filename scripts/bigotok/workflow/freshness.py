"""Which results are up to date, by their own stamps, and which cells the store can serve.

A result is up to date if all of these hold:

- Its stamp has the present fingerprint, which stands for its settings (dependencies.py) and the package's code.
- The files that were read for it still have the content that its stamp records.
- Its inputs are up to date.
- For a table of calls, a replay of the strategy still makes those calls.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import TypeVar

from pydantic import BaseModel

from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.errors import BigotokError
from bigotok.files import parquet, stamped
from bigotok.files.origin import origin_holds, read_origin
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout, Transcript, make_rollouts
from bigotok.race.settings import RaceSettings
from bigotok.store import Reader, StoreLocation
from bigotok.study.cell import Cell
from bigotok.study.grid import Grid
from bigotok.workflow.dependencies import Dependencies, Result
from bigotok.workflow.last_run import code_version

_Prepared = TypeVar("_Prepared", bound=BaseModel)


class Freshness:
    """The state of a grid's results. Each answer is kept, so make a new one after a job has run."""

    def __init__(self, grid: Grid, race: RaceSettings | None = None) -> None:
        self.grid = grid
        self.study = grid.study
        self.race = race
        self.results = Dependencies(grid, race)
        self.code = code_version(grid.paths)
        self.is_current = cache(self._is_current)
        self.pin = cache(lambda model: self._prepared(self.results.model(model), PinnedModel))
        self.dataset = cache(lambda benchmark: self._prepared(self.results.benchmark(benchmark), Dataset))
        self._store = cache(self._open_store)

    def fingerprint(self, result: Result) -> str:
        return f"{result.settings_hash}-{self.code}"

    def is_stored(self, cell: Cell) -> bool:
        """Whether the cell is known to need no generation."""
        if self.race:
            entrants = self.results.entrants(cell.model, cell.benchmark)
            return cell in entrants and all(self.is_current(self.results.calls(entrant.id)) for entrant in entrants)
        if self.is_current(self.results.calls(cell.id)):
            return True
        if not self.is_prepared(cell):
            return False
        from bigotok.generation.call_table import has_all_calls  # slow to import, and most commands never get here

        return has_all_calls(self._rollouts(cell), self._store(cell.model))

    def is_prepared(self, cell: Cell) -> bool:
        """Whether the cell's model and benchmark are both prepared, with their present settings."""
        return bool(self.pin(cell.model) and self.dataset(cell.benchmark))

    def transcripts(self, cell: Cell, item_ids: Iterable[str] | None = None) -> Iterator[Transcript | None]:
        """Yield each item's calls from the store, or None if it lacks some. An unprepared cell yields nothing."""
        if self.is_prepared(cell):
            for _, transcript, _ in replay(self._rollouts(cell, item_ids), self._store(cell.model)):
                yield transcript

    def replays_alike(self, cell: Cell) -> bool:
        """Whether a replay of the cell's strategy still makes the calls in its table. True if it has no table.

        Only two kinds of table are replayed, since a fingerprint vouches for the others: that of a user's function,
        which may read anything, and one with a refusal, which may have been deleted from the store.
        """
        file = self.grid.paths.calls(cell.id)
        is_users_function = cell.variant.is_users_function
        can_be_refused = cell.decoding.backend_info.remote
        if not (is_users_function or can_be_refused) or read_origin(file) is None:
            return True
        calls, _ = parquet.read(file, ["item_id", "key", "votes", "finish_reason"])
        if not (is_users_function or "refused" in calls["finish_reason"].unique().to_pylist()):
            return True

        replayed: list[tuple[str, bool, str]] = []
        for transcript in self.transcripts(cell, calls["item_id"].unique().to_pylist()):
            if transcript is None:
                return False
            replayed += [(call.request.key, call.votes, call.completion.finish_reason) for call in transcript.calls]
        columns = calls.drop_columns("item_id").to_pydict().values()
        recorded = list(zip(*columns, strict=True))
        return replayed == recorded

    def _is_current(self, result: Result) -> bool:
        if not all(map(self.is_current, result.inputs)):
            return False
        if not origin_holds(result.file, self.fingerprint(result), self.grid.paths):
            return False
        return result.replays is None or self.replays_alike(result.replays)

    def _prepared(self, result: Result, schema: type[_Prepared]) -> _Prepared | None:
        """Return a prepared model or benchmark, if it has the present settings and data.

        One that other code made will most likely come out alike. It counts, so that new code submits no job.
        """
        origin = read_origin(result.file)
        has_settings = origin and (origin.fingerprint or "").startswith(result.settings_hash)
        if origin and has_settings and not origin.changed_files(self.grid.paths):
            with suppress(BigotokError):
                return stamped.read(result.file, schema)
        return None

    def _rollouts(self, cell: Cell, item_ids: Iterable[str] | None = None) -> list[Rollout]:
        pin = self.pin(cell.model)
        dataset = self.dataset(cell.benchmark)
        assert pin and dataset
        items = dataset if item_ids is None else dataset.with_item_ids(item_ids)
        return make_rollouts([cell], {cell.benchmark: items}, pin.identity(cell.decoding))

    def _open_store(self, model: str) -> Reader:
        pin = self.pin(model)
        assert pin is not None
        identity = pin.identity(self.study.models[model].decoding())
        return Reader(StoreLocation(self.study.store, identity))
