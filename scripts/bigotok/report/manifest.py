"""The record of what a study's numbers were made from."""

import json
import platform
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from bigotok import __version__
from bigotok.backends.model import Decoding, Model
from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.files import parquet, stamped
from bigotok.files.atomic import write_atomically
from bigotok.files.hashing import file_digest
from bigotok.files.paths import Paths
from bigotok.files.source_code import package_digest
from bigotok.scoring.self_check import GoldCheck
from bigotok.study.study import Study

_PACKAGES = (
    "snakemake", "datasets", "transformers", "torch", "vllm", "pyarrow", "pandas", "numpy", "scipy", "sympy",
    "matplotlib", "seaborn", "math-verify",
)  # fmt: skip


def describe(study: Study, reported: Sequence[str]) -> dict[str, Any]:
    """The part of the manifest that the study file determines."""
    return describe_tables(study.name, study.tables) if study.tables else _describe_grid(study, reported)


def describe_tables(name: str, tables: Sequence[Path]) -> dict[str, Any]:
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
        "cells": {cell: {} for cell in reported},
        "missing_cells": [cell for cell in study.cells if cell not in reported],
    }


def _describe_model(model: Model) -> dict[str, Any]:
    settings = model.model_dump(mode="json")
    return {"settings": settings | {name: sent for name, sent in model.overrides().items() if name in settings}}


def write_manifest(paths: Paths, described: dict[str, Any]) -> None:
    """Complete a description from the results and from this environment."""
    cells = described.get("cells", {})
    for cell, entry in cells.items():
        table, stamp = parquet.read(paths.calls(cell), ["engine"])
        entry |= {key: stamp["cell"][key] for key in ("stops", "epoch")}
        overrides = Decoding(**stamp["cell"]["decoding"]).overrides()
        settings = {name: overrides.get(name, value) for name, value in stamp["cell"]["variant"]["settings"].items()}
        entry |= {"settings": settings, "overridden": overrides, "calls": table.num_rows}
        # The engine that generated, which may be another machine's and not the one in `packages`.
        scored, about = parquet.read(paths.cell(cell), ["item_id", "refused"])
        entry["hosts"] = about["labels"].get("hosts")
        entry["dropped_parameters"] = about["labels"].get("dropped")
        entry["refused"] = {row["item_id"]: row["refused"] for row in scored.to_pylist() if row.get("refused")}
        entry["engines"] = sorted(table["engine"].unique().to_pylist())
        described["models"][stamp["cell"]["model"]] |= stamp["model"]
    for name in {cell.split("/")[1] for cell in cells}:
        dataset = stamped.read(paths.benchmark(name), Dataset)
        gold_check = stamped.read(paths.gold_check(name), GoldCheck)
        described["benchmarks"][name] |= {
            **dataset.provenance.model_dump(mode="json"),
            "warnings": [*dataset.provenance.warnings, *gold_check.warnings],
            "n_scored": None if "race" in described else len(dataset.items),
        }
    for name, entry in described.get("judges", {}).items():
        if paths.model(name).exists():
            entry["revision"] = stamped.read(paths.model(name), PinnedModel).revision
    packages = {"bigotok": __version__, "python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            packages[name] = metadata.version(name)
    manifest = {
        "version": stamped.FORMAT_VERSION,
        **described,
        "packages": packages,
        "source": package_digest(),
    }
    write_atomically(paths.manifest, json.dumps(manifest, indent=2) + "\n")
