"""What a verdict's money rests on: the input that is taken as cached, and the machines of hosted models."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from bigotok.analysis.hosting import HOURS_A_MONTH, machines_for


class Footing(NamedTuple):
    """One cell's money. NaN stands for what does not apply."""

    name: str
    model: str
    accuracy: float
    cost: float  # of an item; for a hosted model, at full load
    cached: float  # percent of its input
    per_hour: float  # for one machine

    @property
    def is_hosted(self) -> bool:
        return self.per_hour > 0


class Hosting(NamedTuple):
    """A hosted cell, against one that is priced by the token. Volumes are in items a month."""

    name: str
    machine_cost: float  # US$ a month
    capacity: float  # the volume that one machine serves
    machines: int | None  # for the goal's volume, if it has one
    rival: str | None
    break_even: float | None  # the least volume at which hosting costs no more; None if there is none, or no rival


def hosting_of(footings: Sequence[Footing], named: Sequence[str], items: float | None) -> list[Hosting]:
    """Set one cell of each hosted model against one priced cell: the first that is `named`, or the most accurate."""

    def rank(footing: Footing) -> tuple[int, float]:
        return named.index(footing.name) if footing.name in named else len(named), -footing.accuracy

    ranked = sorted(footings, key=rank)
    rival = next((footing for footing in ranked if not footing.is_hosted), None)
    by_model: dict[str, Hosting] = {}
    for cell in ranked:
        if cell.is_hosted and cell.model not in by_model:
            machine_cost = cell.per_hour * HOURS_A_MONTH
            by_model[cell.model] = Hosting(
                cell.name,
                machine_cost,
                capacity=machine_cost / cell.cost if cell.cost else inf,
                machines=int(machines_for(items, cell.cost, cell.per_hour)) if items else None,
                rival=rival.name if rival else None,
                break_even=machine_cost / rival.cost if rival and cell.cost < rival.cost else None,
            )
    return list(by_model.values())
