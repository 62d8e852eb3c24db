"""`bigotok import`: the whole analysis of results that exist, with no generation."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bigotok.analysis.summary import COLUMNS, cell_id
from bigotok.analysis.token_cost import with_average_tc
from bigotok.calls.prices import read_prices
from bigotok.cli.out_folder import claim
from bigotok.errors import BigotokError
from bigotok.files.csv_writer import write_csv
from bigotok.files.paths import DEFAULT_PRICES
from bigotok.files.tabular.records import json_documents
from bigotok.files.text import check_size, decode, read_bytes, suffix_of
from bigotok.importers import inspect_log, item_table, lm_eval
from bigotok.importers.cells import count_tokens, write_cell
from bigotok.importers.imported import ImportedCell
from bigotok.importers.scoring import score_unscored
from bigotok.report.build import read_summary
from bigotok.report.closing import closing_summary
from bigotok.report.manifest import describe_tables, write_manifest
from bigotok.report.whole import write_whole_report

_IN_A_FOLDER = ("samples_*.jsonl", "*.eval", "????-??-??T*.json")


@dataclass(frozen=True)
class Settings:
    model: str | None
    benchmark: str | None
    tokenizer: str | None
    filter: str | None
    metric: str | None
    prices: Path | None


def import_results(sources: Sequence[str], out: Path, settings: Settings) -> None:
    prices = read_prices(price_file := settings.prices or DEFAULT_PRICES)
    cells = [imported for source in sources for imported in _read(source, settings)]
    for imported in cells:
        if twice := [name for name, count in Counter(r.id for r in imported.results).items() if count > 1]:
            raise BigotokError(
                f"{imported.files[0]}: {imported.strategy} has the item '{twice[0]}' twice. Keep one row for it."
            )
        score_unscored(imported)
    measure, counted = count_tokens(cells, settings.tokenizer)
    files = list(dict.fromkeys(file for imported in cells for file in imported.files))
    paths, rows, described = claim(out, files, unless_it_holds="prepared"), [], []
    for imported, labels, tokens in zip(cells, _labels(cells, settings), counted, strict=True):
        price = prices.find(labels["model"], labels["model_id"])
        rows.append(
            write_cell(paths, labels, imported, measure, price) | {"warning": "; ".join(imported.notes) or None}
        )
        sentence = f"{cell_id(labels)}: {len(imported.results)} items. Scores: {imported.scored_by}. Tokens: {tokens}."
        described.append(sentence)
        print(sentence + "".join(f"\n  Note: {note}." for note in imported.notes))
    write_csv(paths.summary, with_average_tc(pd.DataFrame(rows)).reindex(columns=COLUMNS))
    write_manifest(paths, describe_tables(out.resolve().name, files) | {"imported": described})
    write_whole_report(paths, price_file, items=True)
    print(f"\n{closing_summary(paths, read_summary(paths))}")


def _read(source: str, settings: Settings) -> list[ImportedCell]:
    """`source` is a path, or NAME=PATH to name its strategy."""
    name, _, path = ("", "", source) if Path(source).exists() or "=" not in source else source.partition("=")
    files = _files(Path(path))
    samples = [file for file in files if _is_lm_eval(file)]
    cells = lm_eval.read(samples, settings.filter, settings.metric)
    cells += [imported for file in files if file not in samples for imported in _other(file, settings)]
    for imported in cells if name else ():
        imported.strategy = name + (str(imported.p) if len({each.p for each in cells}) > 1 else "")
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


def _first_document(file: Path) -> dict[str, Any]:
    check_size(file)
    first = next(json_documents(file, decode(file, read_bytes(file))), ("", None))[1]
    return first if isinstance(first, dict) else {}


def _is_lm_eval(file: Path) -> bool:
    return suffix_of(file) == ".jsonl" and bool(
        lm_eval.SAMPLES.fullmatch(file.name) or "resps" in _first_document(file)
    )


def _other(file: Path, settings: Settings) -> list[ImportedCell]:
    if file.suffix == ".eval":
        return [inspect_log.read(file, inspect_log.read_archive(file), settings.metric)]
    if suffix_of(file) == ".json" and "eval" in (log := _first_document(file)):
        return [inspect_log.read(file, log, settings.metric)]
    return item_table.read(file)


def _labels(cells: Sequence[ImportedCell], settings: Settings) -> Iterator[dict[str, Any]]:
    """Names become folders. A second run of one cell gets `_run2`."""
    seen = Counter[str]()
    for imported in cells:
        model = settings.model or imported.model
        names = (_short(model), settings.benchmark or imported.benchmark, imported.strategy)
        labels = dict(zip(("model", "benchmark", "strategy"), map(_folder_name, names), strict=True))
        seen[cell_id(labels).lower()] += 1
        if (run := seen[cell_id(labels).lower()]) > 1:
            labels["strategy"] += f"_run{run}"
        yield labels | {"k": imported.k, "p": imported.p, "model_id": model, "base": "imported"}


def _short(model: str) -> str:
    """Without its publisher, also where it is a folder of the hub's cache."""
    cached = re.search(r"models--[^/]*--([^/]+)/snapshots/", model)
    return cached[1] if cached else model.rstrip("/").rpartition("/")[2]


def _folder_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "_", name).lstrip("._-")[:90] or "unnamed"
