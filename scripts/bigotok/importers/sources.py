"""Telling which tool wrote a file, and reading it with that tool's importer."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files.tabular.records import json_documents
from bigotok.files.text import check_size, decode, read_bytes, suffix_of
from bigotok.importers import inspect_log, item_table, lm_eval
from bigotok.importers.imported import ImportedCell

_IN_A_FOLDER = ("samples_*.jsonl", "*.eval", "????-??-??T*.json")


def read_source(
    source: str, only_filter: str | None, metric: str | None, columns: Mapping[str, str]
) -> list[ImportedCell]:
    """The cells in a file or folder. `source` is its path, or NAME=PATH to name the strategy."""
    name, _, path = ("", "", source) if Path(source).exists() or "=" not in source else source.partition("=")
    samples: list[Path] = []
    others = [cell for file in _files(Path(path)) for cell in _read(file, metric, columns, samples)]
    cells = lm_eval.read(samples, only_filter, metric) + others
    for cell in cells if name else ():
        cell.strategy = name + (str(cell.p) if len({each.p for each in cells}) > 1 else "")
    return cells


def _files(path: Path) -> list[Path]:
    if run := re.fullmatch(r"results_(\d{4}-.*)\.json", path.name):
        files = sorted(path.parent.glob(f"samples_*_{run[1]}.jsonl"))
    else:
        files = sorted(file for pattern in _IN_A_FOLDER for file in path.rglob(pattern)) if path.is_dir() else [path]
    if not files:
        raise BigotokError(
            f"{path}: no lm-eval samples or Inspect logs. Run lm-eval with --log_samples, or name a file."
        )
    return files


def _read(file: Path, metric: str | None, columns: Mapping[str, str], samples: list[Path]) -> Iterator[ImportedCell]:
    """Yield the file's cells; or add it to `samples`, if it is lm-eval's, whose files are read together."""
    suffix = suffix_of(file)
    first = None
    if suffix in (".json", ".jsonl") and not lm_eval.SAMPLES.fullmatch(file.name):
        check_size(file)
        first = next(json_documents(file, decode(file, read_bytes(file))), ("", None))[1]
    first = first if isinstance(first, dict) else {}
    if lm_eval.SAMPLES.fullmatch(file.name) or (suffix == ".jsonl" and "resps" in first):
        samples.append(file)
    elif file.suffix == ".eval" or (suffix == ".json" and "eval" in first):
        yield inspect_log.read(file, metric)
    else:
        yield from item_table.read(file, columns)
