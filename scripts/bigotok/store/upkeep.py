"""Merging one store into another, and deleting from one."""

import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import NamedTuple

from bigotok.calls.secrets import hidden_in_model
from bigotok.errors import BigotokError
from bigotok.files.hashing import canonical
from bigotok.files.parquet import Row
from bigotok.store.inventory import SECTIONS, batches, counts_of, locations, stem_of
from bigotok.store.location import Section, StoreLocation, as_parquet, is_uri, unwritable
from bigotok.store.locks import is_in_use
from bigotok.store.writer import recover_rescued

log = logging.getLogger(__name__)


class Merged(NamedTuple):
    completions: int
    kept: int  # calls that the source answered otherwise, for which the target keeps its own answer
    damaged: list[str]  # the source's files that could not be copied


def merge(source: str, target: str) -> Merged:
    """Copy the calls that the target lacks, with secrets masked. The source is only read.

    Where both have answered a call, the target's answer stays, and the source's counts only as money spent.
    """
    origins = locations(source)
    destinations = [origin.within(target) for origin in origins]
    for destination in destinations:
        require_idle(destination)
    had_calls = any(destination.files() for destination in destinations)
    copied = 0
    kept = 0
    damaged = []
    with _writing_to(target):
        for origin, section in product(origins, SECTIONS):
            merged = _copy_missing_calls(origin.beside(section), target)
            damaged += merged.damaged
            if section == "completions":
                copied += merged.completions
                kept += merged.kept
        if not (is_uri(source) or is_uri(target)):
            _copy_study_records(Path(source), Path(target), with_epochs=not had_calls)
    return Merged(copied, kept, damaged)


def _copy_missing_calls(origin: StoreLocation, target: str) -> Merged:
    destination = origin.within(target)
    stems = {Path(file).stem for file in destination.files()}
    present = [row for batch in batches(destination, ["key", "id"]) for row in batch.rows]
    ids = {row["id"] for row in present}
    # Every attempt at a call was paid for, so what was spent is told apart by its id alone.
    keys = set() if origin.section == "spent" else {row["key"] for row in present}
    copied = 0
    kept = 0
    damaged = []
    for batch in batches(origin, skip=stems):
        if batch.damage:
            damaged.append(batch.file)
        if stem_of(batch) in stems:
            continue
        rows = [_with_secrets_masked(row) for row in batch.rows if row["id"] not in ids]
        missing = [row for row in rows if row["key"] not in keys]
        duplicates = [row for row in rows if row["key"] in keys]
        if missing:
            destination.add(as_parquet(missing), stem_of(batch))
        if duplicates:
            _keep_counts(destination, duplicates, f"{stem_of(batch)}-duplicates")
        copied += len(missing)
        kept += len(duplicates)
    return Merged(copied, kept, damaged)


def _keep_counts(location: StoreLocation, rows: Sequence[Row], stem: str) -> None:
    """Record what these calls cost, without their prompts and replies."""
    model = hidden_in_model(json.loads(rows[0]["request"])["model"])
    request = canonical({"model": model})
    counts = (counts_of(row) | {"request": request} for row in rows)
    location.beside("spent").add(as_parquet(counts), stem)


def require_idle(location: StoreLocation) -> None:
    if is_in_use(location):
        raise BigotokError(f"a job is using {location.name} in {location.store}. Wait for it to end, or stop it.")


def delete(location: StoreLocation, sections: Sequence[Section]) -> None:
    """Remove a model's calls. Their counts stay, without prompts or replies, so that they count against a cap."""
    with _writing_to(location.store):
        recover_rescued(location)
        for section in map(location.beside, sections):
            for batch in batches(section):
                if batch.damage:
                    log.warning(
                        "%s is damaged, so what it cost is not known. It is left for you to delete.", batch.file
                    )
                elif batch.file.endswith(".parquet"):
                    _keep_counts(location, batch.rows, stem_of(batch))
                    section.remove(batch.file)


def _copy_study_records(source: Path, target: Path, *, with_epochs: bool) -> None:
    """Copy the studies' revisions and redo counts that the target lacks.

    A redo count turns a study to other calls, so it would replace answers in a target that has some.
    """
    for record in source.glob("studies/**/*.json"):
        if record.name == "epochs.json" and not with_epochs:
            continue
        copy = target / record.relative_to(source)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(record, copy)


def _with_secrets_masked(row: Row) -> Row:
    if '"extra_body"' not in row["request"]:
        return row
    request = json.loads(row["request"])
    return row | {"request": canonical(request | {"model": hidden_in_model(request["model"])})}


@contextmanager
def _writing_to(store: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unwritable(store, error) from error
