"""Which results are out of date. DEPENDENCIES says what each kind of result depends on.

A result is up to date if all of these hold:

- Its stamp has the present fingerprint, a hash of its settings, its code and its inputs' fingerprints.
- The files that were read for it still have the content that its stamp records.
- Its inputs are up to date.
- For a table of calls, a replay of the strategy still makes those calls.

Fingerprints hold no paths, so results that are moved with their study stay up to date.
"""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.files import parquet, stamped
from bigotok.files.origin import origin_holds, read_origin
from bigotok.files.paths import Paths
from bigotok.files.source_code import source_digest
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Transcript, make_rollouts
from bigotok.race.settings import RaceSettings
from bigotok.store import Reader, StoreLocation
from bigotok.study.cell import Cell
from bigotok.study.grid import Grid
from bigotok.workflow.result_settings import PRICE_CODE, SCORING_CODE, ResultSettings, race_entrants, short_hash


class Kind(Enum):
    """The kinds of result, in the order in which a run makes them."""

    MODEL = auto()
    BENCHMARK = auto()
    GOLD_CHECK = auto()
    RACE = auto()
    CALLS = auto()
    FILTERED = auto()
    SCORES = auto()
    SUMMARY = auto()  # with the manifest. Snakemake makes the tables, figures and page again when they are older.


class Result(NamedTuple):
    """One result file. Only the fields that its kind is `per` in DEPENDENCIES are set."""

    kind: Kind
    model: str = ""
    benchmark: str = ""
    cell: str = ""
    cells: tuple[str, ...] = ()

    @classmethod
    def of(cls, kind: Kind, cell: Cell) -> "Result":
        """The result of this kind that belongs to the cell, or to its model or benchmark."""
        names = {"model": cell.model, "benchmark": cell.benchmark, "cell": cell.id}
        fields: dict[str, Any] = {field: names[field] for field in DEPENDENCIES[kind].per}
        return cls(kind, **fields)

    def as_kind(self, kind: Kind) -> "Result":
        """The result of another kind that belongs to the same model or benchmark."""
        fields = {field: getattr(self, field) for field in DEPENDENCIES[kind].per}
        return Result(kind, **fields)

    @property
    def names(self) -> list[Any]:
        return [getattr(self, field) for field in DEPENDENCIES[self.kind].per]


class Dependencies(NamedTuple):
    """Where a kind of result is kept, and all that can make it out of date."""

    per: tuple[str, ...]  # the fields of a `Result` that tell one of this kind from another
    file: Callable[..., Path]  # takes the study's `Paths` and those fields
    settings: Callable[..., object]  # takes the study's `ResultSettings` and those fields
    inputs: tuple[Kind, ...]
    code: tuple[str, ...]  # globs in the package. All that these files import counts too.
    ignored: tuple[str, ...] = ()  # code that is imported on the way, and cannot change the result


_STRATEGY_CODE = ("strategies/*",)  # a cell's own strategy is among its settings
_STRATEGY_INTERFACE = ("strategies/__init__.py", "strategies/base.py", "strategies/task.py", "strategies/custom.py")

DEPENDENCIES = {
    Kind.MODEL: Dependencies(
        per=("model",),
        file=Paths.model,
        settings=ResultSettings.model,
        inputs=(),
        code=("workflow/steps/prepare_model.py",),
        ignored=PRICE_CODE,
    ),
    Kind.BENCHMARK: Dependencies(
        per=("benchmark",),
        file=Paths.benchmark,
        settings=ResultSettings.benchmark,
        inputs=(),
        code=("workflow/steps/prepare_benchmark.py", "benchmarks/**/*.py"),
        ignored=(*PRICE_CODE, *SCORING_CODE),
    ),
    Kind.GOLD_CHECK: Dependencies(
        per=("benchmark",),
        file=Paths.gold_check,
        settings=ResultSettings.gold_check,
        inputs=(Kind.BENCHMARK,),
        code=("scoring/**/*.py",),
        ignored=PRICE_CODE,
    ),
    Kind.RACE: Dependencies(
        per=("model", "benchmark"),
        file=Paths.course,
        settings=ResultSettings.race,
        inputs=(Kind.MODEL, Kind.BENCHMARK, Kind.GOLD_CHECK),
        code=("workflow/steps/stop_race.py", "analysis/cost_rules/*.py", *_STRATEGY_INTERFACE),
        ignored=_STRATEGY_CODE,
    ),
    Kind.CALLS: Dependencies(
        per=("cell",),
        file=Paths.calls,
        settings=ResultSettings.calls,
        inputs=(Kind.MODEL, Kind.BENCHMARK, Kind.RACE),
        code=("workflow/steps/collect.py", *_STRATEGY_INTERFACE),
        ignored=(*PRICE_CODE, *SCORING_CODE, *_STRATEGY_CODE),
    ),
    Kind.FILTERED: Dependencies(
        per=("cell",),
        file=Paths.filtered,
        settings=ResultSettings.filtered,
        inputs=(Kind.CALLS,),
        code=("workflow/steps/filter.py",),
    ),
    Kind.SCORES: Dependencies(
        per=("cell",),
        file=Paths.cell,
        settings=ResultSettings.scores,
        inputs=(Kind.CALLS, Kind.GOLD_CHECK),  # and under `answer_from`, that cell's calls
        code=("workflow/steps/score.py",),
        ignored=(*PRICE_CODE, *_STRATEGY_CODE),
    ),
    Kind.SUMMARY: Dependencies(
        per=("cells",),
        file=lambda paths, cells: paths.manifest,
        settings=ResultSettings.summary,
        inputs=(Kind.FILTERED, Kind.SCORES),
        code=("**/*.py", "report/templates/*", "data/*.csv"),
    ),
}


class Freshness:
    """The state of a grid's results. Each answer is kept, so make a new one after a job has run."""

    def __init__(self, grid: Grid, race: RaceSettings | None = None) -> None:
        self.grid = grid
        self.study = grid.study
        self.race = race
        self.kinds = [kind for kind in Kind if race or kind is not Kind.RACE]
        self._settings = ResultSettings(grid, race)
        self.fingerprint = cache(self._fingerprint)
        self.is_current = cache(self._is_current)
        self.replays_alike = cache(self._replays_alike)
        self.pin = cache(self._pin)
        self.dataset = cache(self._dataset)
        self._store = cache(self._open_store)

    def file(self, result: Result) -> Path:
        return DEPENDENCIES[result.kind].file(self.grid.paths, *result.names)

    def entrants(self, model: str, benchmark: str) -> list[Cell]:
        """The cells in the model's race on the benchmark; none if the run is no race."""
        return race_entrants(self.grid, self.race, model, benchmark) if self.race else []

    def reference_of(self, benchmark: str) -> Cell | None:
        """The cell whose answers stand in for the benchmark's golds, in its present epoch."""
        reference = self.study.reference_of(benchmark)
        return self.grid.cells[reference.id] if reference else None

    def is_stored(self, cell: Cell) -> bool:
        """Whether the cell is known to need no generation."""
        if self.race:
            entrants = self.entrants(cell.model, cell.benchmark)
            return cell in entrants and all(self.is_current(Result.of(Kind.CALLS, entrant)) for entrant in entrants)
        calls = Result.of(Kind.CALLS, cell)
        if self.is_current(calls):
            return True
        if self.is_prepared(cell):
            return all(self.transcripts(cell))
        # The table of calls still counts if its prepared files were only deleted: they will most likely come out alike.
        origin = read_origin(self.file(calls))
        if origin is None or origin.fingerprint != self.fingerprint(calls):
            return False
        return not origin.edited_files(self.grid.paths) and self.replays_alike(cell.id)

    def is_prepared(self, cell: Cell) -> bool:
        """Whether the cell's model and benchmark are both prepared and up to date."""
        return bool(self.pin(cell.model) and self.dataset(cell.benchmark))

    def transcripts(self, cell: Cell, item_ids: Iterable[str] | None = None) -> Iterator[Transcript | None]:
        """Yield each item's calls from the store, or None if it lacks some. An unprepared cell yields nothing."""
        pin = self.pin(cell.model)
        dataset = self.dataset(cell.benchmark)
        if not (pin and dataset):
            return
        identity = pin.identity(cell.decoding)
        items = dataset if item_ids is None else dataset.with_item_ids(item_ids)
        rollouts = make_rollouts([cell], {cell.benchmark: items}, identity)
        for _, transcript, _ in replay(rollouts, self._store(cell.model)):
            yield transcript

    def _fingerprint(self, result: Result) -> str:
        dependencies = DEPENDENCIES[result.kind]
        settings = dependencies.settings(self._settings, *result.names)
        code = source_digest(dependencies.code, dependencies.ignored)
        inputs = [self.fingerprint(input_result) for input_result in self._inputs(result)]
        return short_hash(settings, code, inputs)

    def _is_current(self, result: Result) -> bool:
        if not all(map(self.is_current, self._inputs(result))):
            return False
        if not origin_holds(self.file(result), self.fingerprint(result), self.grid.paths):
            return False
        return result.kind is not Kind.CALLS or self.replays_alike(result.cell)

    def _inputs(self, result: Result) -> list[Result]:
        """Return the results from which this one is made."""
        kinds = [kind for kind in DEPENDENCIES[result.kind].inputs if kind in self.kinds]
        if result.kind is Kind.SUMMARY:
            return [Result.of(kind, self.grid.cells[cell]) for cell in result.cells for kind in kinds]
        if result.kind is Kind.RACE:
            entrants = self.entrants(result.model, result.benchmark)
            return list(dict.fromkeys(Result.of(kind, cell) for cell in entrants for kind in kinds))
        if result.cell:
            cell = self.grid.cells[result.cell]
            inputs = [Result.of(kind, cell) for kind in kinds]
            if result.kind is Kind.SCORES and (reference := self.reference_of(cell.benchmark)):
                inputs.append(Result.of(Kind.CALLS, reference))
            return inputs
        return [result.as_kind(kind) for kind in kinds]

    def _replays_alike(self, cell_id: str) -> bool:
        """Whether a replay of the cell's strategy still makes the calls in its table. True if it has no table.

        Only two kinds of table are replayed, since a fingerprint vouches for the others: that of a user's function,
        which may read anything, and one with a refusal, which may have been deleted from the store.
        """
        cell = self.grid.cells[cell_id]
        file = self.grid.paths.calls(cell_id)
        is_users_function = cell.variant.is_users_function
        can_be_refused = cell.decoding.backend_info.remote
        if not (is_users_function or can_be_refused):
            return True
        if read_origin(file) is None:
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

    def _pin(self, model: str) -> PinnedModel | None:
        """The prepared model, if it is up to date."""
        result = Result(Kind.MODEL, model=model)
        return stamped.read(self.file(result), PinnedModel) if self.is_current(result) else None

    def _dataset(self, benchmark: str) -> Dataset | None:
        """The prepared benchmark, if it is up to date."""
        result = Result(Kind.BENCHMARK, benchmark=benchmark)
        return stamped.read(self.file(result), Dataset) if self.is_current(result) else None

    def _open_store(self, model: str) -> Reader:
        pin = self.pin(model)
        assert pin is not None
        identity = pin.identity(self.study.models[model].decoding())
        return Reader(StoreLocation(self.study.store, identity))
