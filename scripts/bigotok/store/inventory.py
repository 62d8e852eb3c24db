"""A whole store: the models that it holds, merging it into another, and deleting from it."""

import json
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import pyarrow.parquet as pq
from pyarrow import fs

from bigotok.calls.secrets import hidden_in_model
from bigotok.errors import BigotokError
from bigotok.files import parquet
from bigotok.files.hashing import canonical
from bigotok.files.parquet import Row
from bigotok.store.location import SCHEMA, Section, StoreLocation, is_uri, open_file_system
from bigotok.store.writer import recover_rescued

SECTIONS: tuple[Section, ...] = get_args(Section)


def locations(store: str) -> list[StoreLocation]:
    """Each model's location. Completions that a killed job left in a journal are taken in first."""
    system, root = open_file_system(store)
    selectors = (fs.FileSelector(f"{root}/{section}", allow_not_found=True) for section in SECTIONS)
    names = {entry.base_name for selector in selectors for entry in system.get_file_info(selector) if not entry.is_file}
    found = [StoreLocation(store, name) for name in sorted(names)]
    for location in found:
        recover_rescued(location)
    return found


def identity_of(location: StoreLocation) -> dict[str, Any]:
    """The model's identity as its calls state it, with secrets hidden. Empty if it has none."""
    for file in (file for section in SECTIONS for file in location.beside(section).files()):
        for row in rows_in(location, file, ["request"]):
            return hidden_in_model(json.loads(row["request"])["model"])
    return {}


def rows_in(location: StoreLocation, file: str, columns: Sequence[str] | None = None) -> list[Row]:
    try:
        with location.open(file) as source, pq.ParquetFile(source, page_checksum_verification=True) as opened:
            parquet.stamp_of(opened, file)
            rows: list[Row] = opened.read(columns).to_pylist()
    except (OSError, ValueError) as error:
        raise BigotokError(f"the store file {file} cannot be read ({error}). Restore it, or move it away.") from error
    return rows


def merge(source: Path | str, target: Path | str, model_ids: Collection[str] | None = None) -> int:
    """Copy the files that the target lacks, with secrets masked. Returns how many completions they hold.

    `model_ids` limits it to these models. Otherwise the studies' revisions and redo counts are copied too.
    """
    copied = 0
    for location in locations(str(source)):
        if model_ids is not None and identity_of(location).get("id") not in model_ids:
            continue
        for section in SECTIONS:
            own = location.beside(section)
            other = own.within(str(target))
            present = {Path(file).stem for file in other.files()}
            for file in (file for file in own.files() if Path(file).stem not in present):
                rows = list(map(_masked, rows_in(own, file)))
                other.add(parquet.encode(rows, SCHEMA, "completions", {}), Path(file).stem)
                copied += len(rows) * (section == "completions")
    if model_ids is None and not (is_uri(str(source)) or is_uri(str(target))):
        for kept in Path(source).glob("studies/**/*.json"):
            if not (copy := Path(target) / kept.relative_to(source)).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(kept, copy)
    return copied


def _masked(row: Row) -> Row:
    if '"extra_body"' not in row["request"]:
        return row
    request = json.loads(row["request"])
    return row | {"request": canonical(request | {"model": hidden_in_model(request["model"])})}


def delete(location: StoreLocation, sections: Sequence[Section]) -> None:
    """Remove a model's calls. Their counts stay, without prompts or replies, so that they count against a cap."""
    model = canonical({"model": identity_of(location)})
    for own in map(location.beside, sections):
        for file in own.files():
            location.beside("spent").add(
                parquet.encode(_counts(own, file, model), SCHEMA, "completions", {}), Path(file).stem
            )
            own.remove(file)


def _counts(location: StoreLocation, file: str, request: str) -> Iterator[Row]:
    for row in rows_in(location, file):  # a reply's length stands in for a count that the server left out
        yield row | {"request": request, "text": " " * len(row["text"].encode()) if row["tokens_out"] is None else ""}
