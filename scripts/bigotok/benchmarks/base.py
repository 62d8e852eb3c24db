"""What a benchmark provides: its settings in the study file, and a way to load it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import NonNegativeInt, PositiveInt

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.benchmarks.dataset import Dataset, Item, Layouts, Provenance, Style
from bigotok.benchmarks.review_sheet import with_marks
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
    check_near_misses: bool = True  # false once the user has found that the replies which look right are wrong
    reviews: Path | None = None  # the sheet in which a person marks replies

    @abstractmethod
    def load(self, seed: int, exemplars: int) -> Dataset:
        """Return the items to score, and their layouts. `exemplars` is the most that any prompt will ask for."""

    def dataset(self, seed: int, exemplars: int) -> Dataset:
        """Return what `load` gives, with the study's rules for answers and a person's marks on each item."""
        loaded = self.load(seed, exemplars)
        if self.reviews:
            loaded = with_marks(loaded, self.reviews)
        rules = self.answer_rules()
        if not rules:
            return loaded
        if rules.relaxes_numbers and not any(item.kind in ("number", "math") for item in loaded.items):
            raise BigotokError(
                f"{loaded.provenance.source}: `tolerance` and `unit` are for numbers, and its answers are of the kind "
                f"`{loaded.items[0].kind}`. Remove them, or set `kind: number`."
            )
        return loaded.with_items(item.model_copy(update={"rules": rules}) for item in loaded.items)

    def reference(self) -> str | None:
        """Return the MODEL/STRATEGY whose answers stand in for the golds, if the benchmark has none."""
        return None

    def with_variables(self, names: Sequence[str]) -> Self:
        """Return the benchmark with these columns on each item, for `messages`. Raises an error if it lacks one."""
        if missing := [name for name in names if name != "question"]:
            raise BigotokError(f"{self.task} has no column '{missing[0]}'. It offers only {{{{ question }}}}.")
        return self

    def rows(self) -> Mapping[str, dict[str, Any]]:
        """Return each item's row in the user's table, by the item's id. Only a scorer function reads them."""
        return {}

    def expected_items(self) -> int:
        """Estimate how many items `load` will give, without using the network."""
        return min(self.limit or self.size, self.size)

    def local_files(self) -> list[Path]:
        """Return the files that the benchmark is read from, so that a change to one loads it again."""
        return [*self.data_files(), self.reviews] if self.reviews and self.reviews.exists() else self.data_files()

    def data_files(self) -> list[Path]:
        return []

    def missing_exemplars(self, style: Style, k: int) -> str | None:
        """Return None if the benchmark has `k` exemplars in this style.

        Otherwise return the end of an error message, which says how many it has and what to do.
        """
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
        """Return every item in file order, and each subtask's layouts."""

    def data_files(self) -> list[Path]:
        if not self.path:
            return []
        patterns = ("*.json*", "*/*.json", "*/*.csv")
        return sorted(file for pattern in patterns for file in self.path.glob(pattern))

    def load(self, seed: int, exemplars: int) -> Dataset:
        """Read the benchmark, and warn of flagged items and of any difference from the original."""
        items, layouts = self.read()
        provenance = provenance_of(str(self.path or self.hub), items, layouts)
        flags = [f"{item.id}: {item.flag}" for item in items if item.flag]
        warnings = (*flags, *self._checksum_warnings(provenance))
        return Dataset(
            items=tuple(stratified_sample(items, self.limit, seed)),
            layouts=layouts,
            provenance=provenance.model_copy(update={"warnings": warnings}),
        )

    def _checksum_warnings(self, provenance: Provenance) -> list[str]:
        checksums = {
            "items": (provenance.items_sha256, self.items_sha256),
            "exemplars": (provenance.exemplars_sha256, self.exemplars_sha256),
        }
        return [
            f"the checksum of the {part} in {provenance.source} ({actual[:12]}) differs from the original "
            f"{self.task}'s ({original[:12]}), so results may not compare with published ones"
            for part, (actual, original) in checksums.items()
            if actual != original
        ]

    def check_count(self, source: object, count: int, expected: int) -> None:
        if count != expected:
            raise BigotokError(
                f"{source} holds {count} items where {self.task} has {expected}. Restore the original "
                "files; to score fewer items, set `limit`."
            )


def provenance_of(
    source: str, items: Sequence[Item], layouts: Mapping[str, Layouts], warnings: Sequence[str] = ()
) -> Provenance:
    """Record the data's source and checksums. They hash content and not files, so hub and local copies agree."""
    prompt_parts = {}
    for subtask, styles in layouts.items():
        for style, layout in styles.items():
            exemplars = [(exemplar.question, exemplar.target) for exemplar in layout.exemplars]
            prompt_parts[f"{subtask}/{style}"] = [layout.system, exemplars]
    return Provenance(
        source=source,
        n_items=len(items),
        items_sha256=digest([(item.id, item.question, item.gold) for item in items]),
        exemplars_sha256=digest(prompt_parts),
        warnings=tuple(warnings),
    )
