"""A row's options, and which of them its answer names."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from string import ascii_uppercase

from bigotok.benchmarks.custom.columns import SCORED_OPTIONS, Columns, own_labels
from bigotok.errors import BigotokError, KeyNeededError
from bigotok.files.hashing import seed_from
from bigotok.files.tabular.numbers import readings
from bigotok.files.tabular.table import Row

Given = tuple[str, str]  # the place, and the answer as it is written
LETTER = re.compile(r"\(?([A-Za-z])[).]?")
MAX_LETTERS = len(ascii_uppercase)


def folded(text: str) -> str:
    return " ".join(text.casefold().split())


def read_options(row: Row, columns: Columns) -> tuple[str, ...]:
    """The row's options, without their own letters. Where one column is always the right one, they are shuffled."""
    if columns.choices == (SCORED_OPTIONS,):
        options = list(option_scores(row))
    elif len(columns.choices) > 1:
        options = [text for name in columns.choices for text in row.entries(name) or [""]]
    else:
        options = _listed(row.values.get(columns.choices[0], ""))
    while options and not options[-1]:  # a question may have fewer options than others
        options.pop()
    if len(options) < 2 or not all(options):
        raise BigotokError(
            f"{row.place}: it needs two or more options, with none empty before the last. In one column, write them "
            'as ["red", "blue"] or as red | blue.'
        )
    if columns.answer[0] in columns.choices:
        return shuffled(options)
    marked = [
        re.fullmatch(rf"(?s)\(?{letter}(?:[).:] +|\)|[.:、](?![A-Z]\.|\d+$))(.+)", text)
        for letter, text in zip(ascii_uppercase, options, strict=False)
    ]
    return (
        tuple(match[1] for match in marked if match) if all(marked) and len(options) <= MAX_LETTERS else tuple(options)
    )


def shuffled(options: Sequence[str]) -> tuple[str, ...]:
    """The different options, in an order that depends on their texts alone."""
    return tuple(sorted(set(options), key=lambda option: seed_from(sorted(options), option)))


def option_scores(row: Row) -> dict[str, float]:
    try:
        return {option.strip(): float(score) for option, score in json.loads(row.text(SCORED_OPTIONS)).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise BigotokError(f"{row.place}: '{SCORED_OPTIONS}' must give each option a number. Correct it.") from error


def list_literal(text: str) -> list[str] | None:
    """The entries of a list that is written in JSON or Python, or None if the text is no such list."""
    for parse in (json.loads, ast.literal_eval) if text.startswith("[") else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return [str(entry).strip() for entry in parse(text)]
    return None


def _listed(value: str | list[str]) -> list[str]:
    if isinstance(value, list):
        return list(value)
    return list_literal(value) or [option.strip() for option in value.split("\n" if "\n" in value else "|")]


def by_own_labels(rows: Sequence[Row], columns: Columns, given: Sequence[Given]) -> list[int] | None:
    """Each answer's index among its row's own labels for the options, if every row has it there."""
    labels = [row.entries(own_labels(columns.choices[0]) or "") for row in rows]
    if all(text in own for (_, text), own in zip(given, labels, strict=True)):
        return [own.index(text) for (_, text), own in zip(given, labels, strict=True)]
    return None


def option_indexes(given: Sequence[Given], options: Sequence[tuple[str, ...]], way: str | None) -> list[int]:
    """Match each answer to its option by text, letter or index. All rows must use the same one of these."""
    ways: dict[str, Callable[[str, tuple[str, ...]], int]] = {
        "letter": lambda text, _: ascii_uppercase.find(m[1].upper()) if (m := LETTER.fullmatch(text)) else -1,
        "text": _by_text,
        "index0": lambda text, _: int(text) if text.isdecimal() and len(text) < 4 else -1,
        "index1": lambda text, _: int(text) - 1 if text.isdecimal() and len(text) < 4 else -1,
    }
    tried = {
        name: [
            i if 0 <= (i := find(text, own)) < len(own) else -1 for (_, text), own in zip(given, options, strict=True)
        ]
        for name, find in ways.items()
        if way not in ways or way == name
    }
    whole = {name: found for name, found in tried.items() if -1 not in found}
    if not whole:
        row = min(tried.values(), key=lambda found: found.count(-1)).index(-1)
        raise BigotokError(
            f"{given[row][0]}: the answer '{given[row][1]}' names none of its options in the way that the other rows "
            "do. Give each answer as its option's letter, or each as its text."
        )
    if len({tuple(found) for found in whole.values()}) > 1:
        raise KeyNeededError(
            f"{given[0][0]}: an answer such as '{given[0][1]}' could name its option in more than one way. Set "
            f"`answer_as` to {' or '.join(whole)} on the benchmark.",
            keys=["answer_as"],
        )
    return next(iter(whole.values()))


def _by_text(text: str, options: tuple[str, ...]) -> int:
    for same in (str, folded, lambda value: readings(value).get(".", value)):
        if same(text) in (listed := [same(option) for option in options]):
            return listed.index(same(text))
    return -1


def with_options(question: str, options: Sequence[str]) -> str:
    lines = (f"({letter}) {text}" for letter, text in zip(ascii_uppercase, options, strict=False))
    return "\n".join([question, "Options:", *lines])
