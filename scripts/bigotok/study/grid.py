"""A study's grid of cells, and which of its result files are up to date.

Each result is stamped with a fingerprint: a hash of its settings, its inputs' content and the source code that makes
it. Fingerprints hold no paths, so a study that is moved stays up to date.
"""

import inspect
from functools import cache
from pathlib import Path
from typing import Any

from bigotok.backends.model_files import PinnedModel, local_files
from bigotok.benchmarks.dataset import Dataset
from bigotok.files import stamped
from bigotok.files.frozen import Frozen
from bigotok.files.hashing import digest, file_digest, source_digest
from bigotok.files.paths import Paths
from bigotok.store.location import is_uri
from bigotok.study.cell import Cell
from bigotok.study.study import Study

MIN_EXEMPLARS = 64  # that a generated task prepares, so that adding a k does not change the task
_CALL_SOURCES = (
    "strategies/base.py", "strategies/task.py", "calls/completion.py", "generation/request_factory.py",
    "generation/rollout.py", "generation/call_table.py", "calls/thinking.py",
)  # fmt: skip

_PATHS: dict[str, Any] = {"decoding": {"id"}, "variant": {"source": {"file"}}}  # a cell's fields that can hold one


class _Epochs(Frozen):
    families: dict[str, int]


class Grid:
    """The cells in their current epochs, and their fingerprints. Prepared files are read once, when needed."""

    def __init__(self, study: Study, paths: Paths | None = None, epochs: dict[str, int] | None = None) -> None:
        """`epochs` counts how often each family of cells has been redone; by default, as last saved."""
        self.study, self.paths = study, paths or Paths.of(study.name)
        # Epochs and revisions outlive results/. With an object store they stay local, so that no network is needed.
        self._state = Path("store" if is_uri(study.store) else study.store).absolute() / "studies" / study.name
        self.epochs = self._saved_epochs() if epochs is None else epochs
        self.cells = {name: self._in_epoch(cell) for name, cell in study.cells.items()}
        self.pin, self.dataset = cache(self._pin), cache(self._dataset)
        self.model_fingerprint = cache(self._model_fingerprint)
        self.benchmark_fingerprint = cache(self._benchmark_fingerprint)
        self.calls_fingerprint = cache(self._calls_fingerprint)

    def save_epochs(self) -> None:
        if self.epochs != self._saved_epochs():
            stamped.write(self._state / "epochs.json", _Epochs(families=self.epochs))

    def revision_file(self, name: str) -> Path | None:
        """The file that keeps a hub model at the revision that the study first used. None for other models."""
        model = self.study.all_models[name]
        file = f"{model.id.replace('/', '--')}-{digest([model.id, model.revision])[:8]}.json"
        return None if model.folder or model.backend_info.remote else self._state / "revisions" / file

    def exemplars(self, benchmark: str) -> int:
        """How many exemplars the benchmark must be loaded with."""
        return max(MIN_EXEMPLARS, *(cell.variant.k for cell in self.cells.values() if cell.benchmark == benchmark))

    def score_fingerprint(self, cell_id: str) -> str:
        cell = self.cells[cell_id]
        settings: tuple[object, ...] = self.study.method.model_dump(), cell.labels()
        if judge := self.study.scorers[cell.benchmark].judge:
            decoding = self.study.judges[judge].decoding().model_dump(mode="json", exclude={"id"})
            settings += (decoding, self.model_fingerprint(judge), source_digest("generation/judging.py"))
        return _short(self.calls_fingerprint(cell_id), self.checked_fingerprint(cell.benchmark), settings)

    def checked_fingerprint(self, benchmark: str) -> str:
        """That of a prepared benchmark, whose gold answers have been checked against its scorer."""
        scorer = self.study.scorers[benchmark].model_dump(exclude={"file"})
        source = source_digest("scoring/**/*.py", "calls/thinking.py", "generation/bare_lengths.py")
        return _short(self.benchmark_fingerprint(benchmark), scorer, source)

    def is_checked(self, benchmark: str) -> bool:
        """Whether the prepared benchmark is up to date, and has passed the self-check with its present scorer."""
        dataset = self.dataset(benchmark)
        return dataset is not None and dataset.checked == self.checked_fingerprint(benchmark)

    def study_fingerprint(self) -> str:
        """A hash of all that the user has given which can change a number. The package's own code is left out."""
        study = self.study
        cells = [cell.model_dump(mode="json", exclude=_PATHS, exclude_defaults=True) for cell in self.cells.values()]
        data = [
            (
                each.model_dump(mode="json", exclude={"path"}, exclude_defaults=True),
                list(map(file_digest, each.local_files())),
            )
            for each in study.benchmarks.values()
        ]
        scorers = [scorer.model_dump(exclude={"file"}, exclude_defaults=True) for scorer in study.scorers.values()]
        judges = [
            model.decoding().model_dump(mode="json", exclude={"id"}, exclude_defaults=True)
            for model in study.judges.values()
        ]
        prices = {name: price.model_dump() for name, price in study.model_prices.items()}
        models, tables = list(map(self.model_fingerprint, study.all_models)), list(map(file_digest, study.tables))
        return _short(cells, data, scorers, judges, prices, models, tables, study.method.model_dump())

    def _saved_epochs(self) -> dict[str, int]:
        file = self._state / "epochs.json"
        return stamped.read(file, _Epochs).families if file.exists() else {}

    def _in_epoch(self, cell: Cell) -> Cell:
        epoch = self.epochs.get(cell.family)
        return cell.model_copy(update={"epoch": f"{self.study.name}:{epoch}"}) if epoch else cell

    def _pin(self, model: str) -> PinnedModel | None:
        """The prepared model, if it is up to date."""
        return stamped.read_if_current(self.paths.model(model), PinnedModel, self.model_fingerprint(model))

    def _dataset(self, benchmark: str) -> Dataset | None:
        """The prepared benchmark, if it is up to date."""
        return stamped.read_if_current(self.paths.benchmark(benchmark), Dataset, self.benchmark_fingerprint(benchmark))

    def _model_fingerprint(self, name: str) -> str:
        model = self.study.all_models[name]
        if model.folder:  # weights are too large to hash at every start; `prepare_model` does that once
            return _short([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in local_files(model.folder)])
        return _short(model.id, model.revision, *filter(None, [model.base_url]))

    def _benchmark_fingerprint(self, name: str) -> str:
        benchmark = self.study.benchmarks[name]
        files = [(file.name, file_digest(file)) for file in benchmark.local_files()]
        settings = benchmark.model_dump(mode="json", exclude={"k", "path"})
        source = source_digest("benchmarks/**/*.py", "files/tabular/*.py", "files/text.py")
        return _short(benchmark.task, settings, self.study.seed, self.exemplars(name), files, source)

    def _calls_fingerprint(self, cell_id: str) -> str:
        cell = self.cells[cell_id]
        strategy, source = cell.variant.definition, cell.variant.source
        return _short(
            cell.model_dump(mode="json", exclude=_PATHS),
            self.model_fingerprint(cell.model),
            self.benchmark_fingerprint(cell.benchmark),
            (source and source.code) or file_digest(Path(inspect.getfile(strategy.run))),
            source_digest(*_CALL_SOURCES),
            strategy.reads_answers and source_digest("scoring/extract/*.py"),
        )


def _short(*parts: object) -> str:
    return digest(parts)[:16]
