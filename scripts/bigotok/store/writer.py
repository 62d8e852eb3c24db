"""Adding completions to the store: to a journal at once, and as a Parquet file every few seconds."""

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
from bigotok.files import parquet
from bigotok.files.parquet import Row
from bigotok.store.journal import Journal, recover_journals
from bigotok.store.location import COMPLETION_FIELDS, SCHEMA, StoreLocation, local_stand_in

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
        self._held: list[Row] = []
        self._journals: list[Journal] = []  # of the held rows
        self._journal: Journal | None = None  # the one of them that is still being written
        self._mutex = threading.Lock()
        self.written: deque[tuple[str, list[str]]] = deque()  # each file and its keys, for the caller to take
        self._failure: OSError | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._flush_regularly, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def add(self, request: Request, completion: Completion) -> None:
        """Queue a completion. Raises an error once flushes keep failing, so that no more work is lost."""
        row = as_row(request, completion)
        if completion.finish_reason == "refused":
            self._location.beside("refusals").add(parquet.encode([row], SCHEMA, "completions", {}))
            return
        with self._mutex, suppress(OSError):  # a full disk is for the flush to deal with
            self._held.append(row)
            if not self._journal:
                self._journal = Journal(self._location.local_folder)
                self._journals.append(self._journal)
            self._journal.append(row)
        if self._failure:
            raise self._location.unreachable(self._failure)

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._closing.set()
        self._thread.join()
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        while failure := self._flush(self._location):
            count = len(self._held)
            problem = f"cannot write to the store {self._location.store} ({failure.strerror or failure})"
            rescue = _rescue_location(self._location)
            if not self._flush(rescue):
                raise BigotokError(
                    f"{problem}. The last {count} completions are safe in {rescue.store} on "
                    f"{socket.gethostname()}. Free some space and run again: a job on that machine takes "
                    "them in, or copy that folder's contents into the store."
                )
            if time.monotonic() > deadline:
                raise BigotokError(f"{problem}. The last {count} completions are lost. Free some space.")
            log.warning("%s. Holding %d completions in memory: free some space now.", problem, count)
            time.sleep(self._interval)

    def _flush_regularly(self) -> None:
        previous = None
        while not self._closing.wait(self._interval):
            failure = self._flush(self._location)
            if failure:
                log.warning("could not write to the store (%s); the completions are still held.", failure)
            self._failure, previous = previous and failure, failure  # one failure may be passing

    def _flush(self, location: StoreLocation) -> OSError | None:
        with self._mutex:
            batch = self._held[:]
            journals = self._journals[:]
            self._journal = None
        if batch:
            try:
                file = location.add(parquet.encode(batch, SCHEMA, "completions", {}))
            except OSError as error:
                return error
            with self._mutex:
                del self._held[: len(batch)], self._journals[: len(journals)]
            for journal in journals:
                journal.discard()
            self.written.append((file, [row["key"] for row in batch]))
        return None


def _rescue_location(location: StoreLocation) -> StoreLocation:
    """Where completions go when the store is full."""
    return location.within(str(local_stand_in(location.store)))


def recover_rescued(location: StoreLocation) -> None:
    """Move into the store what an earlier job left in a journal, or on this machine when the store was full."""
    try:
        recover_journals(location)
    except OSError as error:
        raise location.unreachable(error) from error
    for file in map(Path, _rescue_location(location).files()):
        try:
            if file.stat().st_uid != os.getuid():  # anyone can write to the temporary folder
                continue
            location.add(file.read_bytes())
        except FileNotFoundError:  # another worker took it
            continue
        except OSError as error:
            raise location.unreachable(error) from error
        file.unlink(missing_ok=True)
        log.info("Took the rescued completions of %s into the store.", file)
