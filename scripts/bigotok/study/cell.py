"""A cell of the grid: one model, one benchmark and one strategy."""

from collections.abc import Sequence
from typing import Any

from bigotok.backends.model import Decoding
from bigotok.calls.stops import Stops
from bigotok.files.frozen import Frozen
from bigotok.study.variant import Variant


class Cell(Frozen):
    """All that determines the cell's calls, apart from the benchmark's data and the model's files."""

    model: str
    benchmark: str
    variant: Variant
    decoding: Decoding
    stops: Stops
    keep_own_exemplar: bool
    seed: int
    repeats: int = 1  # runs of each item: the variant's variations in turn, under each of consecutive seeds
    epoch: str | None = None  # set once the cell has been redone
    model_title: str | None = None

    @property
    def id(self) -> str:
        return f"{self.model}/{self.benchmark}/{self.variant.name}"

    @property
    def name(self) -> str:
        """The cell as MODEL/STRATEGY, which tells it from the others on its benchmark."""
        return f"{self.model}/{self.variant.name}"

    @property
    def family(self) -> str:
        """A name that is the same for cells that share their chains."""
        return f"{self.model}/{self.benchmark}/{self.variant.family}"

    @property
    def seeds(self) -> int:
        return self.repeats // len(self.variant.variations)

    def covers(self, other: "Cell") -> bool:
        """Whether the other cell's calls are the first few of this one's, as SC5's are of SC10's."""
        is_larger_vote = self.variant.strategy == other.variant.strategy and self.variant.p > other.variant.p
        return is_larger_vote and self.variant.definition.nested_in_p and self.family == other.family

    def labels(self) -> dict[str, Any]:
        """The columns that identify the cell in the summary."""
        variant = self.variant
        folder = self.decoding.folder
        return {
            "model": self.model,
            "benchmark": self.benchmark,
            "strategy": variant.name,
            "k": variant.k,
            "p": variant.p,
            "base": variant.strategy,
            "settings": self._settings_text(),
            "formula": variant.formula,
            "model_id": folder.name if folder else str(self.decoding.overrides().get("model") or self.decoding.id),
            "variations": len(variant.variations),
            "title": variant.title,
            "model_title": self.model_title,
        }

    def _settings_text(self) -> str | None:
        """The settings as they are sent, such as `k=8 p=5 temperature=0.5`. None if there are none."""
        settings = dict(self.variant.settings)
        if self.variant.think is not None:
            settings["think"] = self.variant.think
        if self.decoding.temperature:
            settings.setdefault("temperature", self.decoding.temperature)
        overrides = self.decoding.overrides()
        if "temperature" in overrides:
            settings.pop("temperature", None)
            if isinstance(overrides["temperature"], int | float):
                settings["temperature"] = overrides["temperature"]

        parts = [f"{name}={value:g}" for name, value in settings.items()]
        if self.variant.effort:
            parts.append(f"effort={self.variant.effort}")
        return " ".join(parts) or None


def uncovered(cells: Sequence[Cell]) -> list[Cell]:
    """The cells that may make a call which no other of them makes."""
    return [cell for cell in cells if not any(other.covers(cell) for other in cells)]
