"""Naming imported cells, so that each name can be a folder and different things keep different names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from bigotok.files.hashing import digest
from bigotok.files.paths import CELL
from bigotok.importers.imported import ImportedCell

_MAX_CHARS = 90
_MAX_BYTES = 200  # a file's name may have 255


def cell_labels(cells: Sequence[ImportedCell], model: str | None, benchmark: str | None) -> Iterator[dict[str, Any]]:
    """Each cell's identifying columns. A second run of one cell gets `_run2`."""
    models = _model_names([model or cell.model for cell in cells])
    benchmarks = _folder_names([benchmark or cell.benchmark for cell in cells])
    strategies = _folder_names([cell.strategy for cell in cells])
    seen = Counter[str]()
    for cell, *names in zip(cells, models, benchmarks, strategies, strict=True):
        labels = dict(zip(("model", "benchmark", "strategy"), names, strict=True))
        cell_id = CELL.format(**labels).lower()
        seen[cell_id] += 1
        if seen[cell_id] > 1:
            labels["strategy"] += f"_run{seen[cell_id]}"
        yield labels | {"k": cell.k, "p": cell.p, "model_id": model or cell.model, "base": "imported"}


def _model_names(models: Sequence[str]) -> list[str]:
    """The models without their publishers, which tools write in many ways."""
    cached = [re.search(r"models--[^/]*--([^/]+)/snapshots/", model) for model in models]  # folders of the hub's cache
    short = [
        match[1] if match else model.rstrip("/").rpartition("/")[2] for model, match in zip(models, cached, strict=True)
    ]
    return _folder_names(short)


def _folder_names(names: Sequence[str]) -> list[str]:
    """Each name with only letters, digits and `._-`. Names that this would make equal get a hash each."""
    safe = {name: _safe(name) for name in names}
    owners = Counter(safe.values())
    return [
        safe[name] if owners[safe[name]] == 1 or safe[name] == name else f"{safe[name]}-{digest(name)[:4]}"
        for name in names
    ]


def _safe(name: str) -> str:
    signs = (sign if unicodedata.category(sign)[0] in "LMN" or sign in "._-" else " " for sign in name)
    joined = re.sub(" +", "_", "".join(signs)).lstrip("._-")[:_MAX_CHARS]
    return joined.encode()[:_MAX_BYTES].decode(errors="ignore") or "unnamed"
