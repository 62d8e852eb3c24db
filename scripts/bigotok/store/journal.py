"""A writer's journal: each completion as a line of JSON, from its arrival until it is in a Parquet file."""

import json
import logging
import os
from contextlib import suppress
from pathlib import Path

from bigotok.calls.completion import plausible_count
from bigotok.files import parquet
from bigotok.files.locks import try_lock
from bigotok.files.parquet import Row
from bigotok.store.location import StoreLocation, as_parquet, new_stem

log = logging.getLogger(__name__)


class Journal:
    """The file for one batch of completions: a line with the format's version, and then a line for each.

    Its writer holds a lock beside it. A journal whose lock is free was therefore left by a job that died.
    """

    def __init__(self, folder: Path) -> None:
        self._file = folder / f"{new_stem()}.journal"
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = try_lock(self._file.with_suffix(".lock"))
        self._stream = self._file.open("ab", buffering=0)
        self.append({"version": parquet.FORMAT_VERSION})

    def append(self, row: Row) -> None:
        self._stream.write(f"{json.dumps(row)}\n".encode())

    def discard(self) -> None:
        self._stream.close()
        _remove(self._file)
        self._lock = None  # which releases it


def journals_of(location: StoreLocation) -> list[Path]:
    """Return the location's journals, of live jobs and dead ones."""
    folder = location.local_folder
    if not folder.is_dir():
        return []
    is_trusted = location.folder or folder.stat().st_uid == os.getuid()  # anyone can write to the temporary folder
    return sorted(folder.glob("*.journal")) if is_trusted else []


def read_journal(file: Path) -> list[Row] | None:
    """Return the journal's completions, or None if a later release wrote it."""
    lines = []
    for line in file.read_bytes().splitlines():
        with suppress(ValueError):  # the last may be cut short
            lines.append(json.loads(line))
    if not lines:
        return []
    header, *rows = lines
    if header.get("version", 0) > parquet.FORMAT_VERSION:
        return None
    return [_with_plausible_counts(row) for row in rows]


def _with_plausible_counts(row: Row) -> Row:
    """Migrate a row of an earlier release, which kept any count that a server sent, even one too large to store."""
    return row | {name: plausible_count(value) for name, value in row.items() if name.startswith("tokens_")}


def recover_journals(location: StoreLocation) -> None:
    """Move into the store the completions in its abandoned journals."""
    for file in journals_of(location):
        with suppress(FileNotFoundError):  # its writer, or another job, has just finished with it
            lock = try_lock(file.with_suffix(".lock"))
            if not lock:  # its writer is alive
                continue
            rows = read_journal(file)
            if rows:
                location.add(as_parquet(rows), file.stem)
                log.info("Took %d completions from the journal of a job that was killed.", len(rows))
            if rows is not None:
                _remove(file)
            lock.release()


def _remove(file: Path) -> None:
    file.unlink(missing_ok=True)
    file.with_suffix(".lock").unlink(missing_ok=True)
