"""Fixing a model's revision, and loading a benchmark."""

import logging
from pathlib import Path

from bigotok.backends.model_files import PinnedModel, resolve
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.files import stamped
from bigotok.workflow.specs import BenchmarkSpec, ModelSpec

log = logging.getLogger(__name__)


def prepare_model(spec: str, fingerprint: str, output: Path) -> None:
    model = ModelSpec.model_validate_json(spec)
    kept = Path(model.kept) if model.kept else None
    if kept and kept.exists():
        pin = stamped.read(kept, PinnedModel)
    else:
        pin = resolve(model.decoding)
        if kept:
            stamped.write(kept, pin)
    log.info("%s is at revision %s.", model.decoding.id, pin.revision)
    stamped.write(output, pin, fingerprint)


def prepare_benchmark(spec: str, fingerprint: str, output: Path) -> None:
    benchmark = BenchmarkSpec.model_validate_json(spec)
    dataset = BENCHMARKS[benchmark.task](**benchmark.settings).load(benchmark.seed, benchmark.exemplars)
    for warning in dataset.provenance.warnings:
        log.warning("%s: %s.", output.stem, warning)
    log.info("%s: %d items, from %s.", output.stem, len(dataset.items), dataset.provenance.source)
    stamped.write(output, dataset, fingerprint)
