"""Naming imported cells, so that each name can be a folder and different things keep different names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from bigotok.files.hashing import digest
from bigotok.files.paths import CELL
from bigotok.importers.imported import ImportedCell

_MAX_CHARS = 90
_MAX_BYTES = 200  # a file's name may have 255
_HUB_CACHE_FOLDER = re.compile(r"models--[^/]*--([^/]+)/snapshots/")  # models--PUBLISHER--NAME/snapshots/


def cell_labels(cells: Sequence[ImportedCell], model: str | None, benchmark: str | None) -> Iterator[dict[str, Any]]:
    """Yield each cell's identifying columns. A second run of one cell gets `_run2`.

    `model` and `benchmark`, if set, replace the names that the sources give.
    """
    models = _folder_names([_without_publisher(model or cell.model) for cell in cells])
    benchmarks = _folder_names([benchmark or _benchmark_of(cell, cells) for cell in cells])
    strategies = _folder_names([cell.strategy for cell in cells])
    runs = Counter[str]()
    for index, cell in enumerate(cells):
        labels = {"model": models[index], "benchmark": benchmarks[index], "strategy": strategies[index]}
        cell_id = CELL.format(**labels).lower()
        runs[cell_id] += 1
        if runs[cell_id] > 1:
            labels["strategy"] += f"_run{runs[cell_id]}"
        yield labels | {"k": cell.k, "p": cell.p, "model_id": model or cell.model, "base": "imported"}


def _benchmark_of(cell: ImportedCell, cells: Sequence[ImportedCell]) -> str:
    """Return the cell's benchmark, after the folders that tell its data file from others of that name."""
    if cell.data_folder is None:
        return cell.benchmark
    folders = [other.data_folder.parts for other in cells if other.data_folder and other.benchmark == cell.benchmark]
    levels = zip(*folders, strict=False)
    shared_levels = list(takewhile(lambda names: len(set(names)) == 1, levels))
    return "/".join([*cell.data_folder.parts[len(shared_levels) :], cell.benchmark])


def _without_publisher(model: str) -> str:
    """Return the model's own name. Tools write what comes before it in many ways."""
    if cached := _HUB_CACHE_FOLDER.search(model):
        return cached[1]
    return model.rstrip("/").rpartition("/")[2]


def _folder_names(names: Sequence[str]) -> list[str]:
    """Return each name with only letters, digits and `._-`. Names that this would make equal get a hash each."""
    safe_names = {name: _safe_name(name) for name in names}
    uses = Counter(safe_names.values())
    folders = {}
    for name, safe_name in safe_names.items():
        clashes = uses[safe_name] > 1 and safe_name != name
        folders[name] = f"{safe_name}-{digest(name)[:4]}" if clashes else safe_name
    return [folders[name] for name in names]


def _safe_name(name: str) -> str:
    spaced = "".join(character if _is_safe(character) else " " for character in name)
    shortened = re.sub(" +", "_", spaced).lstrip("._-")[:_MAX_CHARS]
    return shortened.encode()[:_MAX_BYTES].decode(errors="ignore") or "unnamed"


def _is_safe(character: str) -> bool:
    is_letter_mark_or_number = unicodedata.category(character)[0] in "LMN"  # in any script
    return is_letter_mark_or_number or character in "._-"
