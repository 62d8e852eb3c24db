"""Pinning a model's revision, and loading a benchmark."""

import logging
from pathlib import Path
from typing import Any

from bigotok.backends.model import Decoding
from bigotok.backends.model_files import PinnedModel, resolve
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.files import stamped
from bigotok.scoring import ScorerChoice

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
    output: Path,
    *,
    task: str,
    settings: dict[str, Any],
    seed: int,
    exemplars: int,
    scorer: ScorerChoice,
    fingerprint: str,
    checked: str,
) -> None:
    """Load a benchmark, and check that its gold answers score right. A judge is not asked."""
    from bigotok.scoring.self_check import self_check  # which `pin_model` need not wait for

    dataset = BENCHMARKS[task](**settings).load(seed, exemplars)
    doubts = [] if scorer.judge else self_check(output.stem, dataset.items, scorer.load(dataset.items))
    provenance = dataset.provenance.model_copy(update={"warnings": (*dataset.provenance.warnings, *doubts)})
    dataset = dataset.model_copy(update={"provenance": provenance, "checked": checked})
    for warning in dataset.provenance.warnings:
        log.warning("%s: %s.", output.stem, warning)
    log.info("%s: %d items, from %s.", output.stem, len(dataset.items), dataset.provenance.source)
    stamped.write(output, dataset, fingerprint)
