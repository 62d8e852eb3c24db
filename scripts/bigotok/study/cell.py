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
    repeats: int = 1  # runs of each item, under consecutive seeds
    epoch: str | None = None  # set once the cell has been redone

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

    def covers(self, other: "Cell") -> bool:
        """Whether the other cell's calls are the first few of this one's, as SC5's are of SC10's."""
        ours = self.variant
        theirs = other.variant
        nested = ours.strategy == theirs.strategy and theirs.p < ours.p and ours.definition.nested_in_p
        return nested and self.family == other.family

    def labels(self) -> dict[str, Any]:
        """The columns that identify the cell in the summary."""
        variant = self.variant
        folder = self.decoding.folder
        settings = variant.settings | ({} if variant.think is None else {"think": variant.think})
        if self.decoding.temperature:
            settings.setdefault("temperature", self.decoding.temperature)
        overrides = self.decoding.overrides()
        if "temperature" in overrides:
            settings.pop("temperature", None)
            if isinstance(temperature := overrides["temperature"], int | float):
                settings["temperature"] = temperature
        effort = [f"effort={variant.effort}"] * bool(variant.effort)
        return {
            "model": self.model,
            "benchmark": self.benchmark,
            "strategy": variant.name,
            "k": variant.k,
            "p": variant.p,
            "base": variant.strategy,
            "settings": " ".join([*(f"{name}={value:g}" for name, value in settings.items()), *effort]) or None,
            "formula": variant.formula,
            "model_id": folder.name if folder else str(overrides.get("model") or self.decoding.id),
        }


def uncovered(cells: Sequence[Cell]) -> list[Cell]:
    """The cells that may make a call which no other of them makes."""
    return [cell for cell in cells if not any(other.covers(cell) for other in cells)]
