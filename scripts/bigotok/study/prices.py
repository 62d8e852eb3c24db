"""The dated price list."""

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import NonNegativeFloat

from bigotok.frozen import Frozen
from bigotok.study.document import Document


class Price(Frozen):
    """US$ per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat


class _PriceFile(Frozen):
    date: datetime.date
    source: str | None = None
    models: dict[str, Any]


@dataclass(frozen=True)
class Prices:
    date: datetime.date
    models: dict[str, Price]


def read_prices(file: Path) -> Prices:
    document = Document(file)
    listed = document.check(_PriceFile, (), document.data)
    return Prices(listed.date, {name: document.check(Price, ("models", name), v) for name, v in listed.models.items()})
