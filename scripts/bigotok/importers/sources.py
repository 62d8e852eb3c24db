"""Telling which tool wrote a file, and reading it with that tool's importer."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from bigotok.errors import BigotokError
from bigotok.files.tabular.records import json_documents
from bigotok.files.text import check_size, decode, read_bytes, suffix_of
from bigotok.importers import inspect_log, item_table, lm_eval
from bigotok.importers.imported import ImportedCell

_LOG_PATTERNS = ("samples_*.jsonl", "*.eval", "????-??-??T*.json")  # lm-eval's, and Inspect's two formats


def read_source(
    source: str, only_filter: str | None, metric: str | None, columns: Mapping[str, str]
) -> list[ImportedCell]:
    """Return the cells in a file or folder. `source` is its path, or NAME=PATH to name the strategy."""
    if Path(source).exists() or "=" not in source:
        strategy, path = "", source
    else:
        strategy, _, path = source.partition("=")

    lm_eval_files = []  # are read together, since the tasks of a group make one cell
    other_cells = []
    for file in _files(Path(path)):
        match _format_of(file):
            case "lm-eval":
                lm_eval_files.append(file)
            case "inspect":
                other_cells.append(inspect_log.read(file, metric))
            case "table":
                other_cells += item_table.read(file, columns)
    cells = lm_eval.read(lm_eval_files, only_filter, metric) + other_cells

    if strategy:
        chains_differ = len({cell.p for cell in cells}) > 1
        for cell in cells:
            cell.strategy = f"{strategy}{cell.p}" if chains_differ else strategy
    return cells


def _files(path: Path) -> list[Path]:
    """Return the files to read. An lm-eval results file stands for the samples files of its run."""
    if run := re.fullmatch(r"results_(\d{4}-.*)\.json", path.name):
        files = sorted(path.parent.glob(f"samples_*_{run[1]}.jsonl"))
    elif path.is_dir():
        files = sorted(file for pattern in _LOG_PATTERNS for file in path.rglob(pattern))
    else:
        files = [path]
    if not files:
        raise BigotokError(
            f"{path}: no lm-eval samples or Inspect logs. Run lm-eval with --log_samples, or name a file."
        )
    return files


def _format_of(file: Path) -> Literal["lm-eval", "inspect", "table"]:
    """Tell the file's format from its name, or else from the keys of its first JSON object."""
    if lm_eval.SAMPLES.fullmatch(file.name):
        return "lm-eval"
    suffix = suffix_of(file)
    if suffix == ".jsonl" and "resps" in _first_keys(file):
        return "lm-eval"
    if file.suffix == ".eval" or (suffix == ".json" and "eval" in _first_keys(file)):
        return "inspect"
    return "table"


def _first_keys(file: Path) -> list[str]:
    check_size(file)
    documents = json_documents(file, decode(file, read_bytes(file)))
    _, first = next(documents, ("", None))
    return list(first) if isinstance(first, dict) else []
