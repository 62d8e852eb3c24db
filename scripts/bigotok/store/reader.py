"""Looking completions up by key."""

import logging
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bigotok.calls.completion import Completion
from bigotok.files import parquet
from bigotok.store.location import COMPLETION_FIELDS, StoreLocation, is_damage

log = logging.getLogger(__name__)
_FILES_CACHED = 32
_COLUMNS = ["key", *Completion._fields]
_SCHEMA = pa.schema([("key", pa.string()), *COMPLETION_FIELDS])


class Reader:
    """A snapshot of one model's completions. Only keys are read until a completion is asked for.

    Where two writers stored one key, the file whose name sorts first wins.
    """

    def __init__(self, location: StoreLocation) -> None:
        self._location = location
        self._files = location.files() + location.beside("refusals").files()
        self._completions_in = lru_cache(maxsize=_FILES_CACHED)(self._load_completions)
        self._table_in = lru_cache(maxsize=_FILES_CACHED)(lambda file: self._read(file, _COLUMNS))
        self._unwritten: dict[str, Completion] = {}
        self._build_index()

    def __len__(self) -> int:
        return len(self._file_of_key)

    def get(self, key: str) -> Completion | None:
        """Return the completion with this key, or None if the store lacks it."""
        if key in self._unwritten:
            return self._unwritten[key]
        while (file := self._file_of_key.get(key)) is not None:
            completions = self._completions_in(file)
            if completions is not None:
                return completions[key]
            self._build_index()  # the file turned out to be damaged, and another may have the key
        return None

    def table(self, keys: Sequence[str]) -> pa.Table | None:
        """Return the completions with these keys as a table, in the same order. None unless intact files hold all."""
        import pyarrow.compute as pc  # slow to import, and a generation job has no use for it

        files = set(map(self._file_of_key.get, keys))
        if None in files:
            return None
        tables = [self._table_in(file) for file in self._files if file in files]
        if len(tables) < len(files) or any(table is None for table in tables):
            return None
        stored = pa.concat_tables([_SCHEMA.empty_table(), *tables], promote_options="default")
        row_numbers = pc.index_in(pa.array(keys, pa.string()), stored["key"])
        return stored.take(row_numbers)

    def hold(self, key: str, completion: Completion) -> None:
        """Serve a completion that this process has generated, until `add_file` says where it was written."""
        self._unwritten[key] = completion

    def add_file(self, file: str, keys: Iterable[str]) -> None:
        """Index a file that this process has written since the snapshot."""
        self._files.append(file)
        for key in keys:
            self._file_of_key[key] = file
            self._unwritten.pop(key, None)

    def _build_index(self) -> None:
        self._file_of_key: dict[str, str] = {}
        stored = 0
        for file in self._files[::-1]:  # backwards, so that the first file with a key has the last word
            table = self._read(file, ["key"])
            if table is not None:
                self._file_of_key.update(dict.fromkeys(table["key"].to_pylist(), file))
                stored += table.num_rows
        self.duplicates = stored - len(self._file_of_key)  # completions that lost to another with their key

    def _load_completions(self, file: str) -> dict[str, Completion] | None:
        """Return a file's completions by key, or None if it is damaged."""
        table = self._read(file, _COLUMNS)
        if table is None:
            return None

        def reversed_column(name: str) -> list[Any]:
            """Rows are taken backwards, so that the first with a key wins."""
            if name not in table.column_names:  # older files lack some columns
                return [None] * int(table.num_rows)
            return list(reversed(table[name].to_pylist()))

        keys, *columns = map(reversed_column, _COLUMNS)
        completions = map(Completion._make, zip(*columns, strict=True))
        return dict(zip(keys, completions, strict=True))

    def _read(self, file: str, columns: Sequence[str]) -> pa.Table | None:
        """Read columns of a file. Returns None if it is damaged, and raises an error if it is only unreachable."""
        try:
            source = self._location.open(file)
        except OSError as error:
            raise self._location.unreachable(error) from error
        try:
            with source, pq.ParquetFile(source, page_checksum_verification=True) as opened:
                parquet.stamp_of(opened, file)
                return opened.read(columns, use_threads=False)
        except (OSError, ValueError) as error:
            if not is_damage(error):
                raise self._location.unreachable(error) from error
            log.warning(
                "the store file %s is damaged (%s). It is left in place and skipped; calls that only it "
                "held are generated again. Restore it from a backup, or delete it to end this warning.",
                file,
                str(error).strip().rstrip("."),
            )
            self._files = [other for other in self._files if other != file]
            return None
