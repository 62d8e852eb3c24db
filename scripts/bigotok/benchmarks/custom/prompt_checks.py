"""Stopping where a prompt would show the model the answer, or a column's name in place of its text."""

import re

from bigotok.benchmarks.custom.columns import Columns, is_within
from bigotok.benchmarks.custom.settings import ReadSettings
from bigotok.errors import BigotokError
from bigotok.files.tabular.table import Table, column_name

_DOUBLE_BRACES = re.compile(r"\{\{([^{}]+)\}\}")


def check_prompt_columns(table: Table, columns: Columns, settings: ReadSettings) -> None:
    """Raise an error if the question or a strategy's `messages` give the answer away, or `template` misses a column."""
    for name in (*columns.question, *map(column_name, settings.variables)):
        if any(_overlap(name, answer) for answer in columns.answer):
            raise BigotokError(
                f"{table.source}: the prompt would show the model '{name}', which holds the answer. Take it out of "
                "the prompt, or name another column as the `answer`."
            )
        if columns.answer and columns.rationale and _overlap(name, columns.rationale):
            raise BigotokError(
                f"{table.source}: the prompt would show the model '{name}', which is taken for the worked answer. "
                "Take it out of the prompt; or, if the model is meant to see it, set `rationale: []`."
            )
    for field in _DOUBLE_BRACES.finditer(settings.template or ""):
        name = column_name(field[1])
        if name in table.columns and name not in columns.answer:
            raise BigotokError(
                f"{table.source}: {field[0]} in `template` would not be filled in. Write {{{name}}} for that column."
            )


def _overlap(first: str, second: str) -> bool:
    """Whether the two columns are the same, or one is a field of the other."""
    return is_within(first, [second]) or is_within(second, [first])
