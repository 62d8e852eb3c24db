"""A strategy's `messages`: turns that are sent as they are written, but for each {{ column }}."""

import re
from collections.abc import Iterable, Mapping

from bigotok.benchmarks.dataset import Turn
from bigotok.calls.completion import Message

_FIELD = re.compile(r"\{\{\s*(\w[^{}]*?)\s*\}\}")


def fields_of(turns: Iterable[Turn]) -> list[str]:
    """The names of the columns that the turns use, each once."""
    return list(dict.fromkeys(name for turn in turns for name in _FIELD.findall(turn.content)))


def filled(turns: Iterable[Turn], values: Mapping[str, str]) -> list[Message]:
    """The turns with each field replaced by its value. Braces in a value stay as they are."""
    return [Message(role=role, content=_FIELD.sub(lambda field: values[field[1]], content)) for role, content in turns]
