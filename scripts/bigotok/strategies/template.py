"""A strategy's `messages`: turns that are sent as they are written, but for each {{ column }}."""

import re
from collections.abc import Iterable, Mapping

from bigotok.benchmarks.dataset import Turn
from bigotok.calls.completion import Message

_FIELD = re.compile(r"\{\{\s*(\w[^{}]*?)\s*\}\}")


def fields_of(turns: Iterable[Turn]) -> list[str]:
    """Return the names of the columns that the turns use, each once."""
    names = [name for turn in turns for name in _FIELD.findall(turn.content)]
    return list(dict.fromkeys(names))


def filled(turns: Iterable[Turn], values: Mapping[str, str]) -> list[Message]:
    """Return the turns with each field replaced by its value. Braces in a value stay as they are."""

    def value_of(field: re.Match[str]) -> str:
        return values[field[1]]

    return [Message(role=role, content=_FIELD.sub(value_of, content)) for role, content in turns]
