"""Which results are out of date. DEPENDENCIES says what each kind of result depends on.

A result is up to date if all of these hold:

- Its stamp has the present fingerprint, a hash of its settings, its code and its inputs' fingerprints.
- The files that were read for it still have the content that its stamp records.
- Its inputs are up to date.
- For a table of calls, a replay of the strategy still makes those calls.

Fingerprints hold no paths, so results that are moved with their study stay up to date.
"""

import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bigotok.backends.model_files import PinnedModel, local_files
from bigotok.benchmarks.dataset import Dataset
from bigotok.errors import BigotokError
from bigotok.files import parquet, stamped
from bigotok.files.hashing import digest, file_digest
from bigotok.files.origin import origin_holds, read_origin
from bigotok.files.paths import PACKAGE, Paths
from bigotok.files.source_code import package_digest, source_digest
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Transcript, make_rollouts
from bigotok.race.settings import RaceSettings, as_option
from bigotok.report.manifest import describe
from bigotok.store import Reader, StoreLocation
from bigotok.study.cell import Cell
from bigotok.study.grid import Grid
from bigotok.workflow.last_run import read_last_run

_FIELDS_WITH_PATHS: dict[str, Any] = {"decoding": {"id"}, "variant": {"source": {"file"}}}  # of a cell
_SLACK_SECONDS = 2  # by which the times of files that were copied together can differ


class Kind(Enum):
    MODEL = auto()
    BENCHMARK = auto()
    GOLD_CHECK = auto()
    RACE = auto()
    CALLS = auto()
    FILTERED = auto()
    SCORES = auto()
    SUMMARY = auto()  # with the manifest. Snakemake makes the tables, figures and page again when they are older.


class Result(NamedTuple):
    """One result file. It has only the names that its kind is `per`."""

    kind: Kind
    model: str = ""
    benchmark: str = ""
    cell: str = ""
    cells: tuple[str, ...] = ()

    @classmethod
    def of(cls, kind: Kind, cell: Cell) -> "Result":
        """The result of this kind that belongs to the cell, or to its model or benchmark."""
        names = {"model": cell.model, "benchmark": cell.benchmark, "cell": cell.id}
        own: dict[str, Any] = {name: names[name] for name in DEPENDENCIES[kind].per}
        return cls(kind, **own)

    @property
    def names(self) -> list[Any]:
        return [getattr(self, name) for name in DEPENDENCIES[self.kind].per]


def _model_settings(freshness: "Freshness", name: str) -> str:
    model = freshness.study.all_models[name]
    if model.folder:  # weights are too large to hash at every start; `prepare_model` does that once
        return _hash([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in local_files(model.folder)])
    return _hash(model.id, model.revision, *filter(None, [model.address]))


def _benchmark_settings(freshness: "Freshness", name: str) -> object:
    benchmark = freshness.study.benchmarks[name]
    settings = benchmark.model_dump(mode="json", exclude={"k", "path"})
    data = [(file.name, file_digest(file)) for file in benchmark.local_files()]
    keeps_rows = bool(freshness.study.scorers[name].file)
    return benchmark.task, settings, freshness.study.seed, freshness.grid.exemplars(name), data, keeps_rows


def _scorer_settings(freshness: "Freshness", benchmark: str) -> object:
    return freshness.study.scorers[benchmark].model_dump(exclude={"file"})


def _race_settings(freshness: "Freshness", model: str, benchmark: str) -> object:
    assert freshness.race is not None
    study = freshness.study
    entrants = freshness.entrants(model, benchmark)
    prices = [price.model_dump() for cell in entrants if (price := study.models[cell.model].price)]
    cells = [_cell_settings(freshness, cell.id) for cell in entrants]
    sizes = [study.models[cell.model].model_dump(include={"parameters", "active_parameters"}) for cell in entrants]
    return as_option(freshness.race.goal), study.method.model_dump(), prices, sizes, cells


def _cell_settings(freshness: "Freshness", cell_id: str) -> object:
    cell = freshness.grid.cells[cell_id]
    return cell.model_dump(mode="json", exclude=_FIELDS_WITH_PATHS), _strategy_code(cell)


def _strategy_code(cell: Cell) -> str:
    """The code of the cell's own strategy, or its hash."""
    variant = cell.variant
    if variant.source and variant.source.code:
        return variant.source.code
    file = Path(inspect.getfile(variant.definition.run))
    if not file.is_relative_to(PACKAGE):
        return file_digest(file)
    patterns = [file.relative_to(PACKAGE).as_posix(), f"strategies/{variant.strategy}.py"]
    if variant.definition.reads_answers:
        patterns.append("scoring/extract/*.py")
    return source_digest(tuple(patterns), (*_PRICES, *_SCORING))


def _scoring_settings(freshness: "Freshness", cell_id: str) -> object:
    study = freshness.study
    cell = freshness.grid.cells[cell_id]
    model = study.models[cell.model]
    settings: list[object] = [study.method.model_dump(), cell.labels(), model.parameters, model.active_parameters]
    if judge := study.scorers[cell.benchmark].judge:
        settings.append(study.judges[judge].decoding().model_dump(mode="json", exclude={"id"}))
        settings.append(_model_settings(freshness, judge))
    return settings


def _summary_settings(freshness: "Freshness", cells: Sequence[str]) -> object:
    return describe(freshness.study, cells), file_digest(freshness.study.prices)


class Dependencies(NamedTuple):
    per: tuple[str, ...]  # the names of a `Result` that tell one of this kind from another
    file: Callable[..., Path]  # given the study's paths and those names
    settings: Callable[..., object]  # what the study says of it, as JSON, given a `Freshness` and those names
    inputs: tuple[Kind, ...]
    code: tuple[str, ...]  # globs in the package. All that these files import counts too.
    ignored: tuple[str, ...] = ()  # code that is imported on the way, and cannot change the result


_PRICES = ("calls/prices.py",)
_SCORING = ("scoring/*", "race/*")
_STRATEGIES = ("strategies/*",)  # a cell's own strategy is among its settings
_STRATEGY_INTERFACE = ("strategies/__init__.py", "strategies/base.py", "strategies/task.py", "strategies/custom.py")

DEPENDENCIES = {
    Kind.MODEL: Dependencies(
        per=("model",),
        file=Paths.model,
        settings=_model_settings,
        inputs=(),
        code=("workflow/steps/prepare_model.py",),
        ignored=_PRICES,
    ),
    Kind.BENCHMARK: Dependencies(
        per=("benchmark",),
        file=Paths.benchmark,
        settings=_benchmark_settings,
        inputs=(),
        code=("workflow/steps/prepare_benchmark.py", "benchmarks/**/*.py"),
        ignored=(*_PRICES, *_SCORING),
    ),
    Kind.GOLD_CHECK: Dependencies(
        per=("benchmark",),
        file=Paths.gold_check,
        settings=_scorer_settings,
        inputs=(Kind.BENCHMARK,),
        code=("scoring/**/*.py",),
        ignored=_PRICES,
    ),
    Kind.RACE: Dependencies(
        per=("model", "benchmark"),
        file=Paths.course,
        settings=_race_settings,
        inputs=(Kind.MODEL, Kind.BENCHMARK, Kind.GOLD_CHECK),
        code=("workflow/steps/stop_race.py", "analysis/cost_rules/*.py", *_STRATEGY_INTERFACE),
        ignored=_STRATEGIES,
    ),
    Kind.CALLS: Dependencies(
        per=("cell",),
        file=Paths.calls,
        settings=_cell_settings,
        inputs=(Kind.MODEL, Kind.BENCHMARK, Kind.RACE),
        code=("workflow/steps/collect.py", *_STRATEGY_INTERFACE),
        ignored=(*_PRICES, *_SCORING, *_STRATEGIES),
    ),
    Kind.FILTERED: Dependencies(
        per=("cell",),
        file=Paths.filtered,
        settings=lambda freshness, cell: None,
        inputs=(Kind.CALLS,),
        code=("workflow/steps/filter.py",),
    ),
    Kind.SCORES: Dependencies(
        per=("cell",),
        file=Paths.cell,
        settings=_scoring_settings,
        inputs=(Kind.CALLS, Kind.GOLD_CHECK),  # and under `answer_from`, that cell's calls
        code=("workflow/steps/score.py",),
        ignored=(*_PRICES, *_STRATEGIES),
    ),
    Kind.SUMMARY: Dependencies(
        per=("cells",),
        file=lambda paths, cells: paths.manifest,
        settings=_summary_settings,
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
        self.fingerprint = cache(self._fingerprint)
        self.is_current = cache(self._is_current)
        self.replays_alike = cache(self._replays_alike)
        self.pin = cache(self._pin)
        self.dataset = cache(self._dataset)
        self._store = cache(self._open_store)

    def file(self, result: Result) -> Path:
        return DEPENDENCIES[result.kind].file(self.grid.paths, *result.names)

    def entrants(self, model: str, benchmark: str) -> list[Cell]:
        """The cells in the model's race on the benchmark."""
        if not self.race:
            return []
        cells = [self.grid.cells[cell_id] for cell_id in self.race.entrants]
        return [
            cell for cell in cells if cell.benchmark == benchmark and (self.race.across_models or cell.model == model)
        ]

    def reference_of(self, benchmark: str) -> Cell | None:
        """The cell whose answers stand in for the benchmark's golds, in its present epoch."""
        reference = self.study.reference_of(benchmark)
        return reference and self.grid.cells[reference.id]

    def is_stored(self, cell: Cell) -> bool:
        """Whether the cell is known to need no generation."""
        if self.race:
            entrants = self.entrants(cell.model, cell.benchmark)
            return cell in entrants and all(self.is_current(Result.of(Kind.CALLS, each)) for each in entrants)
        calls = Result.of(Kind.CALLS, cell)
        if self.is_current(calls):
            return True
        if self.is_prepared(cell):
            return all(self.transcripts(cell))
        # Prepared files that were deleted will most likely come out as they were.
        origin = read_origin(self.file(calls))
        if origin is None or origin.fingerprint != self.fingerprint(calls):
            return False
        return not any(file.exists() for file in origin.changed_files(self.grid.paths)) and self.replays_alike(cell.id)

    def is_prepared(self, cell: Cell) -> bool:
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

    def study_fingerprint(self) -> str:
        """A hash of all that the user has given which can change a number. The package's own code is left out.

        Results of earlier releases are compared with it, so its formula must stay as it is.
        """
        study = self.study
        given: dict[str, Any] = {"mode": "json", "exclude_defaults": True}
        cells = [cell.model_dump(exclude=_FIELDS_WITH_PATHS, **given) for cell in self.grid.cells.values()]
        data = [
            (benchmark.model_dump(exclude={"path"}, **given), list(map(file_digest, benchmark.local_files())))
            for benchmark in study.benchmarks.values()
        ]
        scorers = [scorer.model_dump(exclude={"file"}, **given) for scorer in study.scorers.values()]
        judges = [judge.decoding().model_dump(exclude={"id"}, **given) for judge in study.judges.values()]
        prices = {
            name: price.model_dump(exclude={"cache_write"} if price.cache_write is None else None)
            for name, price in study.model_prices.items()
        }
        models = [_model_settings(self, name) for name in study.all_models]
        tables = list(map(file_digest, study.tables))
        sizes = [
            (model.parameters, model.active_parameters)
            for model in study.models.values()
            if model.active_parameters or (model.parameters and model.backend_info.remote)
        ]
        return _hash(cells, data, scorers, judges, prices, models, tables, study.method.model_dump(), *sizes)

    def _fingerprint(self, result: Result) -> str:
        dependencies = DEPENDENCIES[result.kind]
        settings = dependencies.settings(self, *result.names)
        code = source_digest(dependencies.code, dependencies.ignored)
        return _hash(settings, code, list(map(self.fingerprint, self._inputs(result))))

    def _is_current(self, result: Result) -> bool:
        if not all(map(self.is_current, self._inputs(result))):
            return False
        if not origin_holds(self.file(result), self.fingerprint(result), self.grid.paths):
            return False
        return result.kind is not Kind.CALLS or self.replays_alike(result.cell)

    def _inputs(self, result: Result) -> list[Result]:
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
        return [Result(kind, **{name: getattr(result, name) for name in DEPENDENCIES[kind].per}) for kind in kinds]

    def _replays_alike(self, cell_id: str) -> bool:
        """False if the cell has a table of calls that needs a replay to confirm it, and the replay does not.

        No fingerprint can tell for a user's function, which may read anything, or once a refusal has been deleted.
        """
        cell = self.grid.cells[cell_id]
        file = self.grid.paths.calls(cell_id)
        is_users = cell.variant.is_users_function
        if not (is_users or cell.decoding.backend_info.remote):
            return True
        if read_origin(file) is None:
            return True
        calls, _ = parquet.read(file, ["item_id", "key", "votes", "finish_reason"])
        if not (is_users or "refused" in calls["finish_reason"].unique().to_pylist()):
            return True
        replayed: list[tuple[str, bool, str]] = []
        for transcript in self.transcripts(cell, calls["item_id"].unique().to_pylist()):
            if transcript is None:
                return False
            replayed += [(call.request.key, call.votes, call.completion.finish_reason) for call in transcript.calls]
        return replayed == list(zip(*calls.drop_columns("item_id").to_pydict().values(), strict=True))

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
        return Reader(StoreLocation(self.study.store, pin.identity(self.study.models[model].decoding())))


class Staleness(NamedTuple):
    """Why a folder's results may not be what a run would give now."""

    message: str
    study_changed: bool = True  # and not only bigotok


def staleness(paths: Paths, study_file: Path | None = None) -> Staleness | None:
    """What has changed since a run summarised these results; None if nothing has, or their study is not known."""
    is_here = paths.root.resolve().is_relative_to(Path("results").resolve())
    if not (is_here and (run := read_last_run(paths)) and (file := study_file or run.study).is_file()):
        return None
    try:
        study = run.read_study(file)
    except BigotokError as error:
        return Staleness(f"{paths.root} may be out of date, as its study can no longer be read: {error}")
    home = Paths.of(study.name)
    if run.options.pilot or paths.root.resolve() not in (home.root.resolve(), home.race.root.resolve()):
        return None
    is_race = paths.root.resolve() == home.race.root.resolve()
    cure = "Run the race again." if is_race else f"Run `bigotok run {file}`."
    try:
        manifest = json.loads(paths.manifest.read_text())
    except (OSError, ValueError):
        return Staleness(f"{paths.root} may be out of date, as its manifest cannot be read. {cure}")
    if _study_has_changed(Freshness(Grid(study, paths)), manifest):
        return Staleness(f"{paths.root} is out of date: {file}, its data or its strategies have changed. {cure}")
    if "files" in manifest and manifest["source"] != package_digest():  # which results of 18c86c5 and before lack
        message = f"{paths.root} may be out of date: bigotok's code has changed since it was made. {cure}"
        return Staleness(message, study_changed=False)
    return None


def _study_has_changed(freshness: Freshness, manifest: dict[str, Any]) -> bool:
    study = freshness.study
    paths = freshness.grid.paths
    if "study_fingerprint" not in manifest:  # as in results of 3f82537
        inputs = [study.file, *(file for benchmark in study.benchmarks.values() for file in benchmark.local_files())]
        return max(file.stat().st_mtime for file in inputs) > paths.manifest.stat().st_mtime + _SLACK_SECONDS
    if manifest["study_fingerprint"] != freshness.study_fingerprint():
        return True
    # A result that was deleted says nothing. One that was made again does, and so does a file that a scorer read.
    origin = read_origin(paths.manifest)
    if origin and any(file.exists() for file in origin.changed_files(paths)):
        return True
    cells = [freshness.grid.cells[cell] for cell in manifest.get("cells", ())]
    return not all(freshness.replays_alike(cell.id) for cell in cells if freshness.is_prepared(cell))


def _hash(*parts: object) -> str:
    return digest(parts)[:16]
