"""Pinning a model's revision, and loading a benchmark."""

import logging
from pathlib import Path
from typing import Any

from bigotok.backends.model import Decoding
from bigotok.backends.model_files import PinnedModel, resolve
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.files import stamped

log = logging.getLogger(__name__)


def pin_model(output: Path, *, model: Decoding, revision_file: Path | None, fingerprint: str) -> None:
    if revision_file and revision_file.exists():
        pin = stamped.read(revision_file, PinnedModel)
    else:
        pin = resolve(model)
        if revision_file:
            stamped.write(revision_file, pin)
    log.info("%s is at revision %s.", model.id, pin.revision)
    stamped.write(output, pin, fingerprint)


def load_benchmark(
    output: Path, *, task: str, settings: dict[str, Any], seed: int, exemplars: int, fingerprint: str
) -> None:
    dataset = BENCHMARKS[task](**settings).load(seed, exemplars)
    for warning in dataset.provenance.warnings:
        log.warning("%s: %s.", output.stem, warning)
    log.info("%s: %d items, from %s.", output.stem, len(dataset.items), dataset.provenance.source)
    stamped.write(output, dataset, fingerprint)
