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
_FILES_HELD = 32
_COLUMNS = ["key", *Completion._fields]
_SCHEMA = pa.schema([("key", pa.string()), *COMPLETION_FIELDS])


class Reader:
    """A snapshot of one model's completions. Only keys are read until a completion is asked for.

    Where two writers stored one key, the file whose name sorts first wins.
    """

    def __init__(self, location: StoreLocation) -> None:
        self._location = location
        self._files = location.files() + location.beside("refusals").files()
        self._completions = lru_cache(maxsize=_FILES_HELD)(self._load)
        self._columns = lru_cache(maxsize=_FILES_HELD)(lambda file: self._read(file, _COLUMNS))
        self._unwritten: dict[str, Completion] = {}
        self._index()

    def __len__(self) -> int:
        return len(self._home)

    def get(self, key: str) -> Completion | None:
        if key in self._unwritten:
            return self._unwritten[key]
        while (file := self._home.get(key)) is not None:
            if (completions := self._completions(file)) is not None:
                return completions[key]
            self._index()
        return None

    def table(self, keys: Sequence[str]) -> pa.Table | None:
        """The completions with these keys as columns, in the same order. None unless intact files hold them all."""
        import pyarrow.compute as pc  # slow to import, and a generation job has no use for it

        files = set(map(self._home.get, keys))
        if None in files:
            return None
        tables = [self._columns(file) for file in self._files if file in files]
        if len(tables) < len(files) or any(table is None for table in tables):
            return None
        stored = pa.concat_tables([_SCHEMA.empty_table(), *tables], promote_options="default")
        return stored.take(pc.index_in(pa.array(keys, pa.string()), stored["key"]))

    def hold(self, key: str, completion: Completion) -> None:
        """Serve a completion that this process has generated, until `add_file` says where it was written."""
        self._unwritten[key] = completion

    def add_file(self, file: str, keys: Iterable[str]) -> None:
        """Index a file that this process has written since the snapshot."""
        self._files.append(file)
        for key in keys:
            self._home[key] = file
            self._unwritten.pop(key, None)

    def _index(self) -> None:
        self._home: dict[str, str] = {}
        stored = 0
        for file in self._files[::-1]:
            if (table := self._read(file, ["key"])) is not None:
                self._home.update(dict.fromkeys(table["key"].to_pylist(), file))
                stored += table.num_rows
        self.duplicates = stored - len(self._home)  # completions that lost to another with their key

    def _load(self, file: str) -> dict[str, Completion] | None:
        if (table := self._read(file, _COLUMNS)) is None:
            return None
        unknown: list[Any] = [None] * table.num_rows  # for a column that older files lack
        keys, *columns = (table[name].to_pylist()[::-1] if name in table.column_names else unknown for name in _COLUMNS)
        return dict(zip(keys, map(Completion._make, zip(*columns, strict=True)), strict=True))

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
