"""Looking completions up by key."""

import logging
from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa
import pyarrow.parquet as pq

from bigotok import parquet
from bigotok.completion import Completion
from bigotok.store.shelf import COMPLETION_FIELDS, Shelf

log = logging.getLogger(__name__)
_FILES_HELD = 64


class Reader:
    """The shelf as it stood when this was made. Only keys are read until a completion is asked for.

    Where two writers stored one key, the file whose name sorts first wins.
    """

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._files = shelf.files()
        self._completions = lru_cache(maxsize=_FILES_HELD)(self._load)
        self._index()

    def __len__(self) -> int:
        return len(self._home)

    def get(self, key: str) -> Completion | None:
        while (file := self._home.get(key)) is not None:
            if (completions := self._completions(file)) is not None:
                return completions[key]
            self._index()
        return None

    def _index(self) -> None:
        self._home: dict[str, str] = {}
        stored = 0
        for file in self._files[::-1]:
            if (table := self._read(file, ["key"])) is not None:
                self._home.update(dict.fromkeys(table["key"].to_pylist(), file))
                stored += table.num_rows
        self.doubled = stored - len(self._home)  # completions that lost to another with their key

    def _load(self, file: str) -> dict[str, Completion] | None:
        table = self._read(file, ["key", *(name for name, _ in COMPLETION_FIELDS)])
        if table is None:
            return None
        rows = table.to_pylist()[::-1]
        return {key: Completion(**row) for row in rows if (key := row.pop("key"))}

    def _read(self, file: str, columns: Sequence[str]) -> pa.Table | None:
        """None for a damaged file. One that is merely out of reach is an error: its work is not lost."""
        try:
            source = self._shelf.open(file)
        except OSError as error:
            raise self._shelf.unreachable(error) from error
        try:
            with source, pq.ParquetFile(source, page_checksum_verification=True) as opened:
                parquet.stamp_of(opened, file)
                return opened.read(columns, use_threads=False)
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None) or str(error).startswith("AWS Error"):
                raise self._shelf.unreachable(error) from error
            log.warning(
                "the store file %s is damaged (%s). It is left in place and skipped; calls that only it "
                "held are generated again. Restore it from a backup, or delete it to end this warning.",
                file,
                str(error).strip().rstrip("."),
            )
            self._files.remove(file)
            return None
