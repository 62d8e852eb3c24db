"""Published benchmarks that are one table, read from a pinned revision on the hub or from a local copy."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from bigotok.benchmarks.base import Benchmark, provenance
from bigotok.benchmarks.dataset import Dataset, Item, Layouts
from bigotok.benchmarks.sampling import stratified_sample
from bigotok.errors import BigotokError
from bigotok.files.tabular import read_table
from bigotok.files.tabular.records import read_hub
from bigotok.files.tabular.table import Row, Table

_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".parquet")
CHOICE_SYSTEM = 'Choose one option. If you write more than its letter, end with "The answer is (LETTER)."'


class Tabled(Benchmark):
    config: ClassVar[str | None] = None
    split: ClassVar[str] = "test"
    pinned: ClassVar[str]  # the commit of the default `hub`
    columns: ClassVar[Mapping[str, tuple[str, ...]]]  # for each needed field, the names that copies give it

    hub: str
    path: Path | None = None  # a file, or a folder of the splits' files

    @abstractmethod
    def fields(self, row: Row) -> dict[str, Any]:
        """The row's item, less its position, as fields of `Item`. `id` and `subtask` may be empty."""

    @abstractmethod
    def layouts(self, subtasks: Sequence[str]) -> dict[str, Layouts]: ...

    def local_files(self) -> list[Path]:
        if not self.path or self.path.is_file():
            return [self.path] if self.path else []
        return sorted(
            file for pattern in ("*", "data/*") for file in self.path.glob(pattern) if file.suffix in _SUFFIXES
        )

    def load(self, seed: int, exemplars: int) -> Dataset:
        table = self.table(self.split)
        positions = Counter[str]()
        items = list[Item]()
        for number, row in enumerate(table.rows):
            fields = self.fields(row)
            subtask = fields["subtask"] = fields.get("subtask") or self.task
            fields |= {"id": fields.get("id") or f"{self.task}/{number}", "position": positions[subtask]}
            items.append(Item.model_validate(fields))
            positions[subtask] += 1
        if twice := [name for name, count in Counter(item.id for item in items).items() if count > 1]:
            raise BigotokError(f"{table.source}: the id '{twice[0]}' is used twice. Restore the original.")
        layouts = self.layouts(list(positions))
        differs = f"{table.source} has {len(items)} items where {self.task} has {self.size}, so results may not compare"
        found = provenance(table.source, items, layouts).model_copy(
            update={"warnings": (differs,) * (len(items) != self.size)}
        )
        return Dataset(items=tuple(stratified_sample(items, self.limit, seed)), layouts=layouts, provenance=found)

    def table(self, split: str) -> Table:
        if self.path:
            table = read_table(self.file(split), lambda names: bool(set(self.columns["question"]) & set(names)))
        else:
            original = self.hub == type(self).model_fields["hub"].default
            table = read_hub(self.hub, self.config, split, self.pinned if original else None)
        if missing := [names[0] for names in self.columns.values() if not set(names) & set(table.columns)]:
            raise BigotokError(
                f"{table.source} has no column '{missing[0]}', so it is not {self.task} as published. Restore the "
                "original; or set `task: own` to read it as your own data."
            )
        return table

    def file(self, split: str) -> Path:
        """The split's local file: the one named for it, or for the scored split the only one."""
        files = self.local_files()
        named = [file for file in files if file.name.startswith((split, self.config or split))]
        if len(found := named or (files if split == self.split else [])) != 1:
            raise BigotokError(f"{self.path} needs one file of {self.task}'s {split} split, such as {split}.jsonl.")
        return found[0]

    def text(self, row: Row, field: str) -> str:
        if not (text := next(filter(None, map(row.text, self.columns[field])), "")):
            raise BigotokError(f"{row.place}: '{self.columns[field][0]}' is empty. Restore the original.")
        return text
