"""The record of what a study's numbers were made from."""

import json
import os
import platform
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from bigotok import __version__
from bigotok.backends.model import Decoding, Model
from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.base import Published
from bigotok.benchmarks.dataset import Dataset
from bigotok.benchmarks.tabled import Tabled
from bigotok.decision.study_goal import checked_goal
from bigotok.errors import BigotokError
from bigotok.files import parquet, stamped
from bigotok.files.atomic import write_atomically
from bigotok.files.hashing import file_digest
from bigotok.files.paths import DEFAULT_PRICES, Paths
from bigotok.files.source_code import package_digest
from bigotok.scoring.self_check import GoldCheck
from bigotok.study.study import Study
from bigotok.study.variant import Variant, pairs_with_both

_PACKAGES = (
    "snakemake", "datasets", "transformers", "torch", "vllm", "pyarrow", "pandas", "numpy", "scipy", "sympy",
    "matplotlib", "seaborn", "math-verify",
)  # fmt: skip


def describe(study: Study, reported: Sequence[str]) -> dict[str, Any]:
    """Return the part of the manifest that the study file determines. `reported` are the ids of the cells to list."""
    described = describe_tables(study.name, study.tables) if study.tables else _describe_grid(study, reported)
    return described | {"goal": checked_goal(study), "compare": _checked_comparison(study)}


def _checked_comparison(study: Study) -> list[str]:
    """Return the strategies that the study compares. Raises an error unless some model and benchmark has both."""
    if study.compare and study.cells:
        cells = [(cell.model, cell.benchmark, cell.variant.name) for cell in study.cells.values()]
        try:
            pairs_with_both(study.compare[0], study.compare[1], cells)
        except BigotokError as error:
            raise BigotokError(f"{study.file}: compare: {error}") from error
    return list(study.compare)


def describe_tables(name: str, tables: Sequence[Path]) -> dict[str, Any]:
    """Return the start of the manifest for results that are read from summary tables."""
    return {"study": name, "tables": [{"name": table.name, "sha256": file_digest(table)} for table in tables]}


def _describe_grid(study: Study, reported: Sequence[str]) -> dict[str, Any]:
    return {
        "study": study.name,
        "seed": study.seed,
        "method": study.method.model_dump(),
        "models": {name: _describe_model(model) for name, model in study.models.items()},
        "benchmarks": {
            name: {
                "task": benchmark.task,
                "settings": benchmark.model_dump(mode="json"),
                "scorer": study.scorers[name].model_dump(exclude_none=True),
            }
            for name, benchmark in study.benchmarks.items()
        },
        "judges": {name: _describe_model(model) for name, model in study.judges.items()},
        "strategies": {cell.variant.name: _describe_variant(study, cell.variant) for cell in study.cells.values()},
        "own_files": _own_files(study),
        "cells": {cell: {} for cell in reported},
        "missing_cells": [cell for cell in study.cells if cell not in reported],
    }


def _describe_variant(study: Study, variant: Variant) -> dict[str, Any]:
    """Return what a strategy is, with the text or the file of a user's own."""
    entry: dict[str, Any] = {"description": variant.definition.description}
    if source := variant.source:
        entry |= source.model_dump(mode="json", include={"messages", "system", "entry_point"}, exclude_none=True)
        entry["prompts"] = list(source.wordings)
        entry["file"] = source.file and _relative(study, source.file)
    return entry


def _own_files(study: Study) -> dict[str, str | None]:
    """Return the SHA-256 of the user's files, by their paths from the study file, which is named without one."""
    files = [cell.variant.source.file for cell in study.cells.values() if cell.variant.source]
    files += [scorer.file for scorer in study.scorers.values()]
    for benchmark in study.benchmarks.values():
        if not isinstance(benchmark, Published | Tabled):
            files += map(str, benchmark.local_files())
    if study.prices != DEFAULT_PRICES:
        files.append(str(study.prices))
    digests = {_relative(study, file): file_digest(Path(file)) for file in dict.fromkeys(files) if file}
    return {study.file.name: None, **digests}


def _relative(study: Study, file: str) -> str:
    return os.path.relpath(file, study.file.absolute().parent)


def _describe_model(model: Model) -> dict[str, Any]:
    settings = model.model_dump(mode="json")
    overridden = {name: sent for name, sent in model.overrides().items() if name in settings}
    return {"settings": settings | overridden}


def write_manifest(paths: Paths, described: dict[str, Any]) -> None:
    """Complete what `describe` gave, in place, from the results and from this environment, and write it."""
    cells = described.get("cells", {})
    for cell_id in cells:
        _complete_cell(paths, described, cell_id)
    for name in {cell_id.split("/")[1] for cell_id in cells}:
        _complete_benchmark(paths, described, name)
    for name, entry in described.get("judges", {}).items():
        if paths.model(name).exists():
            entry["revision"] = stamped.read(paths.model(name), PinnedModel).revision
    manifest = {
        "version": stamped.FORMAT_VERSION,
        **described,
        "packages": _package_versions(),
        "source": package_digest(),
    }
    write_atomically(paths.manifest, json.dumps(manifest, indent=2) + "\n")


def _complete_cell(paths: Paths, described: dict[str, Any], cell_id: str) -> None:
    """Add what a cell's files record to its entry, and to its model's."""
    calls, calls_stamp = parquet.read(paths.calls(cell_id), ["engine"])
    cell = calls_stamp["cell"]
    overrides = Decoding(**cell["decoding"]).overrides()
    scored, scores_stamp = parquet.read(paths.cell(cell_id), ["item_id", "refused"])
    described["cells"][cell_id] |= {
        "stops": cell["stops"],
        "epoch": cell["epoch"],
        "settings": {name: overrides.get(name, value) for name, value in cell["variant"]["settings"].items()},
        "draws": cell["variant"].get("draws", [0]),
        "overridden": overrides,
        "calls": calls.num_rows,
        "hosts": scores_stamp["labels"].get("hosts"),
        "dropped_parameters": scores_stamp["labels"].get("dropped"),
        "refused": {row["item_id"]: row["refused"] for row in scored.to_pylist() if row.get("refused")},
        # The engines that generated may be another machine's, and not those in `packages`.
        "engines": sorted(calls["engine"].unique().to_pylist()),
    }
    described["models"][cell["model"]] |= calls_stamp["model"]


def _complete_benchmark(paths: Paths, described: dict[str, Any], name: str) -> None:
    dataset = stamped.read(paths.benchmark(name), Dataset)
    gold_check = stamped.read(paths.gold_check(name), GoldCheck)
    described["benchmarks"][name] |= {
        **dataset.provenance.model_dump(mode="json"),
        "warnings": [*dataset.provenance.warnings, *gold_check.warnings],
        "n_scored": None if "race" in described else len(dataset.items),
    }


def _package_versions() -> dict[str, str]:
    versions = {"bigotok": __version__, "python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
