"""Published benchmarks that are one table, read from a pinned revision on the hub or from a local copy."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from bigotok.benchmarks.base import Benchmark, provenance_of
from bigotok.benchmarks.dataset import Dataset, Item, Layouts
from bigotok.benchmarks.sampling import stratified_sample
from bigotok.errors import BigotokError
from bigotok.files.tabular import read_table
from bigotok.files.tabular.records import read_hub
from bigotok.files.tabular.table import Row, Table

_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".parquet")
CHOICE_SYSTEM = 'Choose one option. If you write more than its letter, end with "The answer is (LETTER)."'


class Tabled(Benchmark):
    """A benchmark with a row for each item. A subclass says where the table is, and how a row becomes an item."""

    config: ClassVar[str | None] = None
    split: ClassVar[str] = "test"
    pinned: ClassVar[str]  # the commit of the default `hub`
    columns: ClassVar[Mapping[str, tuple[str, ...]]]  # for each needed field, the names that copies give it

    hub: str
    path: Path | None = None  # a file, or a folder of the splits' files

    @abstractmethod
    def fields(self, row: Row) -> dict[str, Any]:
        """Return the fields of the row's `Item`, except its position. `id` and `subtask` may be empty."""

    @abstractmethod
    def layouts(self, subtasks: Sequence[str]) -> dict[str, Layouts]: ...

    def data_files(self) -> list[Path]:
        """Return `path` if it is a file, or else the tables in it and in its `data` folder."""
        if not self.path:
            return []
        if self.path.is_file():
            return [self.path]
        files = [*self.path.glob("*"), *self.path.glob("data/*")]
        return sorted(file for file in files if file.suffix in _SUFFIXES)

    def load(self, seed: int, exemplars: int) -> Dataset:
        """Read the scored split, and warn if it has another number of items than the original."""
        table = self.table(self.split)
        items = self._items(table)
        subtasks = list(dict.fromkeys(item.subtask for item in items))
        layouts = self.layouts(subtasks)
        warnings = []
        if len(items) != self.size:
            warnings.append(
                f"{table.source} has {len(items)} items where {self.task} has {self.size}, so results may not compare"
            )
        provenance = provenance_of(table.source, items, layouts, warnings)
        return Dataset(items=tuple(stratified_sample(items, self.limit, seed)), layouts=layouts, provenance=provenance)

    def _items(self, table: Table) -> list[Item]:
        next_position = Counter[str]()  # by subtask
        items = []
        for number, row in enumerate(table.rows):
            fields = self.fields(row)
            item_id = fields.get("id") or f"{self.task}/{number}"
            subtask = fields.get("subtask") or self.task
            fields |= {"id": item_id, "subtask": subtask, "position": next_position[subtask]}
            items.append(Item.model_validate(fields))
            next_position[subtask] += 1
        for item_id, count in Counter(item.id for item in items).items():
            if count > 1:
                raise BigotokError(f"{table.source}: the id '{item_id}' is used twice. Restore the original.")
        return items

    def table(self, split: str) -> Table:
        """Read a split from the local copy or the hub. Raises an error if it lacks one of `columns`."""
        if self.path:
            table = read_table(self._local_file(split), self._is_header)
        else:
            is_default_hub = self.hub == type(self).model_fields["hub"].default
            revision = self.pinned if is_default_hub else None
            table = read_hub(self.hub, self.config, split, revision)
        for names in self.columns.values():
            if not set(names) & set(table.columns):
                raise BigotokError(
                    f"{table.source} has no column '{names[0]}', so it is not {self.task} as published. Restore the "
                    "original; or set `task: own` to read it as your own data."
                )
        return table

    def _is_header(self, names: Collection[str]) -> bool:
        return any(name in names for name in self.columns["question"])

    def _local_file(self, split: str) -> Path:
        """Return the file that is named for the split or the config. For the scored split, a lone file will do."""
        files = self.data_files()
        candidates = [file for file in files if file.name.startswith((split, self.config or split))]
        if not candidates and split == self.split:
            candidates = files
        if len(candidates) != 1:
            raise BigotokError(f"{self.path} needs one file of {self.task}'s {split} split, such as {split}.jsonl.")
        return candidates[0]

    def required_text(self, row: Row, field: str) -> str:
        """Return the row's value under any of the field's names in `columns`. Raises an error if it has none."""
        names = self.columns[field]
        for name in names:
            if text := row.text(name):
                return text
        raise BigotokError(f"{row.place}: '{names[0]}' is empty. Restore the original.")
