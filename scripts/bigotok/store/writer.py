"""Adding completions to the store: to a journal at once, and as a Parquet file every few seconds.

Writers do not wait for one another. Each adds whole files under unique names, by rename or upload, and no file is ever
changed. A journal's lock only tells whether its writer is alive. Of two completions with one key, the one in the first
file by name is used.
"""

import logging
import os
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from bigotok.calls.completion import Completion, Request
from bigotok.errors import BigotokError
from bigotok.files.parquet import Row
from bigotok.store.journal import Journal, recover_journals
from bigotok.store.location import (
    COMPLETION_FIELDS,
    StoreLocation,
    as_parquet,
    local_stand_in,
    make_stand_in,
    unwritable,
    write_cure,
)

log = logging.getLogger(__name__)
FLUSH_SECONDS = 20.0
MAX_WAIT_SECONDS = 600.0  # how long completions that can be written nowhere wait for space


def as_row(request: Request, completion: Completion) -> Row:
    fields = {name: getattr(completion, name) for name, _ in COMPLETION_FIELDS}
    return {"key": request.key, "request": request.as_stored(), **fields}


class Writer:
    """A context manager that flushes completions from a thread, so that a long engine step cannot delay it."""

    def __init__(self, location: StoreLocation, interval: float = FLUSH_SECONDS) -> None:
        self._location = location
        self._interval = interval
        self._held: list[Row] = []  # the rows that are in no Parquet file yet
        self._journals: list[Journal] = []  # the journals that hold those rows
        self._open_journal: Journal | None = None  # the one of them that is still being written
        self._mutex = threading.Lock()
        self.written: deque[tuple[str, list[str]]] = deque()  # each file and its keys, for the caller to take
        self._failure: OSError | None = None  # set while two or more flushes in a row have failed
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._flush_regularly, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def add(self, request: Request, completion: Completion) -> None:
        """Queue a completion. Raises an error once flushes keep failing, so that no more work is lost."""
        row = as_row(request, completion)
        if completion.finish_reason == "refused":
            self._location.beside("refusals").add(as_parquet([row]))
            return
        with self._mutex, suppress(OSError):  # a full disk is for the flush to deal with
            self._held.append(row)
            if not self._open_journal:
                if not self._location.folder:
                    make_stand_in(self._location.store)
                self._open_journal = Journal(self._location.local_folder)
                self._journals.append(self._open_journal)
            self._open_journal.append(row)
        if self._failure:
            raise unwritable(self._location.store, self._failure)

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        """Flush what is left. If the store cannot take it, try this machine's temporary folder, and then wait."""
        self._closing.set()
        self._thread.join()
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        while failure := self._flush(self._location):
            count = len(self._held)
            problem = f"cannot write to the store {self._location.store} ({failure.strerror or failure})"
            cure = write_cure(failure)
            if self._rescue():
                raise BigotokError(
                    f"{problem}. The last {count} completions are safe in {local_stand_in(self._location.store)} on "
                    f"{socket.gethostname()}. {cure} and run again: a job on that machine takes them in. From "
                    "another, add that folder with `bigotok store merge`."
                )
            if time.monotonic() > deadline:
                raise BigotokError(f"{problem}. The last {count} completions are lost. {cure}.")
            log.warning("%s. Holding %d completions in memory. %s now.", problem, count, cure)
            time.sleep(self._interval)

    def _rescue(self) -> bool:
        """Write the held rows to this machine's temporary folder, and return whether that worked."""
        try:
            make_stand_in(self._location.store)
        except OSError:
            return False
        return self._flush(_rescue_location(self._location)) is None

    def _flush_regularly(self) -> None:
        failed_last_time = False
        while not self._closing.wait(self._interval):
            failure = self._flush(self._location)
            if failure:
                log.warning("could not write to the store (%s); the completions are still held.", failure)
            self._failure = failure if failed_last_time else None  # a single failure may be a passing one
            failed_last_time = failure is not None

    def _flush(self, location: StoreLocation) -> OSError | None:
        """Write the held rows as one Parquet file, and discard their journals. Returns the error if that fails."""
        with self._mutex:
            batch = self._held[:]
            journals = self._journals[:]
            self._open_journal = None  # rows that arrive from now on go to a new one
        if not batch:
            return None
        try:
            file = location.add(as_parquet(batch))
        except OSError as error:
            return error
        with self._mutex:
            del self._held[: len(batch)]
            del self._journals[: len(journals)]
        for journal in journals:
            journal.discard()
        self.written.append((file, [row["key"] for row in batch]))
        return None


def _rescue_location(location: StoreLocation) -> StoreLocation:
    """Return where completions go when the store is full."""
    return location.within(str(local_stand_in(location.store)))


def recover_rescued(location: StoreLocation) -> None:
    """Move into the store what an earlier job left in a journal, or on this machine when the store was full."""
    try:
        recover_journals(location)
    except OSError as error:
        raise unwritable(location.store, error) from error
    for file in map(Path, _rescue_location(location).files()):
        try:
            if file.stat().st_uid != os.getuid():  # anyone can write to the temporary folder
                continue
            location.add(file.read_bytes())
        except FileNotFoundError:  # another worker took it
            continue
        except OSError as error:
            raise unwritable(location.store, error) from error
        file.unlink(missing_ok=True)
        log.info("Took the rescued completions of %s into the store.", file)
