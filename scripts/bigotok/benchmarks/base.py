"""What a benchmark provides: its settings in the study file, and a way to load it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import NonNegativeInt, PositiveInt

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.benchmarks.dataset import Dataset, Item, Layouts, Provenance, Style
from bigotok.benchmarks.sampling import stratified_sample
from bigotok.errors import BigotokError
from bigotok.files.hashing import digest


class Benchmark(AnswerRules):
    """A benchmark's entry in a study. Subclasses add their own keys."""

    task: ClassVar[str]
    size: ClassVar[int]  # items, with no `limit`
    max_exemplars: ClassVar[Mapping[Style, int]] = {}  # no entry: any number

    k: NonNegativeInt
    limit: PositiveInt | None = None

    @abstractmethod
    def load(self, seed: int, exemplars: int) -> Dataset:
        """The items to score. `exemplars` is the most that any prompt will ask for."""

    def dataset(self, seed: int, exemplars: int) -> Dataset:
        """What `load` gives, with the study's rules for answers on each item."""
        loaded = self.load(seed, exemplars)
        if not (rules := self.answer_rules()):
            return loaded
        if rules.relaxes_numbers and not any(item.kind in ("number", "math") for item in loaded.items):
            raise BigotokError(
                f"{loaded.provenance.source}: `tolerance` and `unit` are for numbers, and its answers are of the kind "
                f"`{loaded.items[0].kind}`. Remove them, or set `kind: number`."
            )
        return loaded.with_items(item.model_copy(update={"rules": rules}) for item in loaded.items)

    def reference(self) -> str | None:
        """The MODEL/STRATEGY whose answers stand in for the golds, if there are none."""
        return None

    def with_variables(self, names: Sequence[str]) -> Self:
        """The benchmark, with these columns on each item for `messages`. Raises an error if it lacks one."""
        if others := [name for name in names if name != "question"]:
            raise BigotokError(f"{self.task} has no column '{others[0]}'. It offers only {{{{ question }}}}.")
        return self

    def rows(self) -> Mapping[str, dict[str, Any]]:
        """Each item's row in the user's table, by its id. Only a scorer function reads them."""
        return {}

    def expected_items(self) -> int:
        """About how many items `load` will give. Needs no network."""
        return min(self.limit or self.size, self.size)

    def local_files(self) -> list[Path]:
        """Files whose change must reload the benchmark."""
        return []

    def missing_exemplars(self, style: Style, k: int) -> str | None:
        """If it lacks `k` exemplars in this style, the end of a message: how many it has, and the cure."""
        most = self.max_exemplars.get(style, k)
        return f"{most}. Lower k." if k > most else None


class Published(Benchmark):
    """A published benchmark, read from the hub or from `path` and checked against the original's checksums."""

    items_sha256: ClassVar[str]
    exemplars_sha256: ClassVar[str]

    hub: str
    path: Path | None = None

    @abstractmethod
    def read(self) -> tuple[list[Item], dict[str, Layouts]]:
        """Every item in file order, and each subtask's layouts."""

    def local_files(self) -> list[Path]:
        patterns = ("*.json*", "*/*.json", "*/*.csv")
        return sorted(f for pattern in patterns for f in self.path.glob(pattern)) if self.path else []

    def load(self, seed: int, exemplars: int) -> Dataset:
        items, layouts = self.read()
        found = provenance(str(self.path or self.hub), items, layouts)
        warnings = [f"{item.id}: {item.flag}" for item in items if item.flag]
        for what, ours, original in (
            ("items", found.items_sha256, self.items_sha256),
            ("exemplars", found.exemplars_sha256, self.exemplars_sha256),
        ):
            if ours != original:
                warnings.append(
                    f"the checksum of the {what} in {found.source} ({ours[:12]}) differs from the original "
                    f"{self.task}'s ({original[:12]}), so results may not compare with published ones"
                )
        return Dataset(
            items=tuple(stratified_sample(items, self.limit, seed)),
            layouts=layouts,
            provenance=found.model_copy(update={"warnings": tuple(warnings)}),
        )

    def check_count(self, source: object, found: int, expected: int) -> None:
        if found != expected:
            raise BigotokError(
                f"{source} holds {found} items where {self.task} has {expected}. Restore the original "
                "files; to score fewer items, set `limit`."
            )


def provenance(source: str, items: Sequence[Item], layouts: Mapping[str, Layouts]) -> Provenance:
    """The data's source and checksums. They hash content and not files, so hub and local copies agree."""
    shown = {
        f"{subtask}/{style}": [layout.system, [(e.question, e.target) for e in layout.exemplars]]
        for subtask, styles in layouts.items()
        for style, layout in styles.items()
    }
    return Provenance(
        source=source,
        n_items=len(items),
        items_sha256=digest([(item.id, item.question, item.gold) for item in items]),
        exemplars_sha256=digest(shown),
    )
