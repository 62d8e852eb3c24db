"""Each step's settings, and the fingerprint that changes when its output should.

Fingerprints hold content and the source of the step's code, never a path: a moved study is up to date.
"""

import inspect
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from bigotok.backends.model_files import local_files
from bigotok.files.hashing import digest, file_digest, source_digest
from bigotok.generation.request_factory import CellSpec
from bigotok.scoring.spec import ScoreSpec
from bigotok.study.protocols import PROTOCOLS
from bigotok.study.state import StudyState
from bigotok.study.study import Study
from bigotok.workflow.specs import BenchmarkSpec, CollectSpec, ModelSpec

MIN_EXEMPLARS = 64  # that a generated task prepares, so that adding a k does not change the task
_CALL_SOURCES = (
    "strategies/base.py", "strategies/task.py", "calls/completion.py", "generation/request_factory.py",
    "generation/rollout.py", "generation/call_table.py",
)  # fmt: skip


class Recipe:
    def __init__(self, study: Study, epochs: Mapping[str, int]) -> None:
        self.study, self._epochs = study, epochs
        self.model_fingerprint = cache(self._model_fingerprint)
        self.benchmark_fingerprint = cache(self._benchmark_fingerprint)
        self.calls_fingerprint = cache(self._calls_fingerprint)

    def model(self, name: str) -> ModelSpec:
        decoding = self.study.models[name].decoding()
        kept = None if decoding.folder or decoding.base_url else str(StudyState(self.study).pin_file(decoding))
        return ModelSpec(decoding=decoding, kept=kept)

    def benchmark(self, name: str) -> BenchmarkSpec:
        benchmark = self.study.benchmarks[name]
        most = max(cell.variant.k for cell in self.study.cells.values() if cell.benchmark == name)
        return BenchmarkSpec(
            task=benchmark.task,
            settings=benchmark.model_dump(mode="json", exclude={"k"}),
            seed=self.study.seed,
            exemplars=max(most, MIN_EXEMPLARS),
        )

    def cell(self, cell_id: str) -> CellSpec:
        study, cell = self.study, self.study.cells[cell_id]
        protocol, epoch = PROTOCOLS[study.method.protocol], self._epochs.get(cell.family)
        return CellSpec(
            model=cell.model,
            benchmark=cell.benchmark,
            variant=cell.variant,
            decoding=study.models[cell.model].decoding(),
            stops=protocol.stops(study.benchmarks[cell.benchmark].task, cell.variant.strategy),
            keep_own_exemplar=protocol.keep_own_exemplar,
            seed=study.seed,
            epoch=f"{study.name}:{epoch}" if epoch else None,
        )

    def collect(self, cell_id: str) -> CollectSpec:
        return CollectSpec(store=self.study.store, cell=self.cell(cell_id))

    def score(self, cell_id: str) -> ScoreSpec:
        cell = self.study.cells[cell_id]
        variant, strategy = cell.variant, cell.variant.definition
        task, model = self.study.benchmarks[cell.benchmark].task, self.study.models[cell.model]
        settings = variant.settings | ({} if variant.think is None else {"think": variant.think})
        labels = {
            "model": cell.model,
            "benchmark": cell.benchmark,
            "strategy": variant.name,
            "k": variant.k,
            "p": variant.p,
            "base": variant.strategy,
            "settings": " ".join(f"{name}={value:g}" for name, value in settings.items()) or None,
            "formula": strategy.formula,
            "model_id": model.folder.name if model.folder else model.id,
        }
        return ScoreSpec(task=task, style=strategy.style, method=self.study.method, labels=labels)

    def score_fingerprint(self, cell_id: str) -> str:
        source = source_digest("scoring/**/*.py", "calls/thinking.py")
        return _short(self.calls_fingerprint(cell_id), self.score(cell_id).model_dump(mode="json"), source)

    def _model_fingerprint(self, name: str) -> str:
        model = self.study.models[name]
        if model.folder:  # weights are too large to hash at every start; `prepare` does that once
            return _short([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in local_files(model.folder)])
        return _short(model.id, model.revision, *filter(None, [model.base_url]))

    def _benchmark_fingerprint(self, name: str) -> str:
        files = [(file.name, file_digest(file)) for file in self.study.benchmarks[name].local_files()]
        spec = self.benchmark(name).model_dump(mode="json", exclude={"settings": {"path"}})
        return _short(spec, files, source_digest("benchmarks/**/*.py", "files/tabular/*.py", "files/text.py"))

    def _calls_fingerprint(self, cell_id: str) -> str:
        cell = self.cell(cell_id)
        code = cell.variant.source and cell.variant.source.code
        own_source = code or Path(inspect.getfile(cell.variant.definition.run)).read_text("utf-8")
        return _short(
            cell.model_dump(mode="json", exclude={"decoding": {"id"}, "variant": {"source": {"file"}}}),
            self.model_fingerprint(cell.model),
            self.benchmark_fingerprint(cell.benchmark),
            own_source,
            source_digest(*_CALL_SOURCES),
            ".answer(" in own_source and source_digest("scoring/extract/*.py"),  # it decides which calls are made
        )


def _short(*parts: object) -> str:
    return digest(parts)[:16]
