"""Merging one store into another, and deleting from one."""

import json
import logging
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bigotok.calls.secrets import hidden_in_model
from bigotok.errors import BigotokError
from bigotok.files.hashing import canonical
from bigotok.files.parquet import Row
from bigotok.store.inventory import SECTIONS, batches, counts_of, identity_of, locations, stem_of
from bigotok.store.location import Section, StoreLocation, as_parquet, is_uri
from bigotok.store.locks import is_in_use
from bigotok.store.writer import recover_rescued

log = logging.getLogger(__name__)


class Merged(NamedTuple):
    completions: int
    damaged: list[str]  # the source's files that could not be copied


def merge(source: Path | str, target: Path | str, model_ids: Collection[str] | None = None) -> Merged:
    """Copy the files that the target lacks, with secrets masked. The source is only read.

    `model_ids` limits it to these models. Otherwise the studies' revisions and redo counts are copied too.
    """
    copied = 0
    damaged = []
    for location in locations(str(source)):
        if model_ids is not None and identity_of(location).get("id") not in model_ids:
            continue
        for section in SECTIONS:
            merged = _copy_missing_files(location.beside(section), target)
            damaged += merged.damaged
            if section == "completions":
                copied += merged.completions
    are_both_folders = not (is_uri(str(source)) or is_uri(str(target)))
    if model_ids is None and are_both_folders:
        with _writing_to(target):
            _copy_study_records(Path(source), Path(target))
    return Merged(copied, damaged)


def _copy_missing_files(origin: StoreLocation, target: Path | str) -> Merged:
    destination = origin.within(str(target))
    present = {Path(file).stem for file in destination.files()}
    copied = 0
    damaged = []
    for batch in batches(origin, skip=present):
        if batch.damage:
            damaged.append(batch.file)
        if batch.rows and stem_of(batch) not in present:
            content = as_parquet(map(_with_secrets_masked, batch.rows))
            with _writing_to(target):
                destination.add(content, stem_of(batch))
            copied += len(batch.rows)
    return Merged(copied, damaged)


def require_idle(location: StoreLocation) -> None:
    if is_in_use(location):
        raise BigotokError(f"a job is using {location.name} in {location.store}. Wait for it to end, or stop it.")


def delete(location: StoreLocation, sections: Sequence[Section]) -> None:
    """Remove a model's calls. Their counts stay, without prompts or replies, so that they count against a cap."""
    with _writing_to(location.store):
        recover_rescued(location)
        request = canonical({"model": identity_of(location)})  # all that is kept of each request
        for section in map(location.beside, sections):
            for batch in batches(section):
                if batch.damage:
                    log.warning(
                        "%s is damaged, so what it cost is not known. It is left for you to delete.", batch.file
                    )
                elif batch.file.endswith(".parquet"):
                    counts = (counts_of(row) | {"request": request} for row in batch.rows)
                    location.beside("spent").add(as_parquet(counts), stem_of(batch))
                    section.remove(batch.file)


def _copy_study_records(source: Path, target: Path) -> None:
    for record in source.glob("studies/**/*.json"):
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
        raise BigotokError(
            f"cannot write to the store {store} ({error.strerror or error}). Check its permissions and free space, "
            "and run this again."
        ) from error
