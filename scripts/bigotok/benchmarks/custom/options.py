"""A row's options, and which of them its answer names."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from string import ascii_uppercase

from bigotok.benchmarks.custom.columns import SCORED_OPTIONS, Columns, option_labels_column
from bigotok.errors import BigotokError, KeyNeededError
from bigotok.files.hashing import seed_from
from bigotok.files.tabular.numbers import readings
from bigotok.files.tabular.table import Row
from bigotok.files.text import FULL_WIDTH

WrittenAnswer = tuple[str, str]  # its row's place, for messages, and its text as the table has it
LETTER = re.compile(r"\(?([A-Za-z])[).]?")  # A, a, (A), A) or A.
MAX_LETTERS = len(ascii_uppercase)
_QUOTES = "\"'`“”‘’"
_LIST_ENTRY = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d[\d.e+-]*+"""  # a text in quotes, or a number
_NO_OPTION = -1  # the index of an answer that names none


def folded(text: str) -> str:
    """Return the text in a form that ignores case and spacing."""
    return " ".join(text.casefold().split())


def label_form(text: str) -> str:
    """Return a label in a form that ignores case, width, spacing, quotes around it, and a stop or comma after it."""
    plain = folded(text.translate(FULL_WIDTH))
    return plain.lstrip(_QUOTES + " ").rstrip(_QUOTES + " .,;:。") or plain


def read_options(row: Row, columns: Columns) -> tuple[str, ...]:
    """Return the row's options, without their letters. Where one column is always the right one, they are shuffled."""
    if columns.choices == (SCORED_OPTIONS,):
        options = list(option_scores(row))
    elif len(columns.choices) > 1:
        options = [text for name in columns.choices for text in row.entries(name) or [""]]
    else:
        options = _options_in(row.values.get(columns.choices[0], ""))
    while options and not options[-1]:  # a question may have fewer options than others
        options.pop()
    if len(options) < 2 or not all(options):
        raise BigotokError(
            f"{row.place}: it needs two or more options, with none empty before the last. In one column, write them "
            'as ["red", "blue"] or as red | blue.'
        )
    if columns.answer and columns.answer[0] in columns.choices:
        return shuffled(options)
    return _without_letters(options)


def _without_letters(options: Sequence[str]) -> tuple[str, ...]:
    """Take the letters off options such as "A) red" and "B) blue", but only if each option starts with its own."""
    if len(options) > MAX_LETTERS:
        return tuple(options)
    texts = []
    for letter, option in zip(ascii_uppercase, options, strict=False):
        # "(A) red", "A. red", "A)red" or "A.red"; but not initials such as "A.D. 79", or a number such as "A.1".
        match = re.fullmatch(rf"(?s)\(?{letter}(?:[).:] +|\)|[.:、](?![A-Z]\.|\d+$))(.+)", option)
        if not match:
            return tuple(options)
        texts.append(match[1])
    return tuple(texts)


def shuffled(options: Sequence[str]) -> tuple[str, ...]:
    """Return the distinct options, in an order that depends on their texts alone."""
    return tuple(sorted(set(options), key=lambda option: seed_from(sorted(options), option)))


def option_scores(row: Row) -> dict[str, float]:
    """Return each option's score, from a row in BIG-bench's format."""
    try:
        return {option.strip(): float(score) for option, score in json.loads(row.text(SCORED_OPTIONS)).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise BigotokError(f"{row.place}: '{SCORED_OPTIONS}' must give each option a number. Correct it.") from error


def list_literal(text: str) -> list[str] | None:
    """Return the entries of a list that is written as JSON, Python or numpy do, or None if the text is no list."""
    if not text.startswith("["):
        return None
    if re.fullmatch(rf"\[\s*(?:(?:{_LIST_ENTRY})\s*)++\]", text):
        text = f"[{', '.join(re.findall(_LIST_ENTRY, text))}]"  # numpy prints no commas
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return [str(entry).strip() for entry in parse(text)]
    return None


def _options_in(value: str | list[str]) -> list[str]:
    """Return the options that one value holds: as a list, as a list's text, on lines, or between bars."""
    if isinstance(value, list):
        return list(value)
    separator = "\n" if "\n" in value else "|"
    return list_literal(value) or [option.strip() for option in value.split(separator)]


def indexes_by_row_labels(rows: Sequence[Row], columns: Columns, written: Sequence[WrittenAnswer]) -> list[int] | None:
    """Return each answer's index among the labels that its own row gives the options, as ARC's rows do.

    Returns None unless every answer is among its row's labels.
    """
    labels_column = option_labels_column(columns.choices[0]) or ""
    indexes = []
    for row, (_, text) in zip(rows, written, strict=True):
        labels = row.entries(labels_column)
        if text not in labels:
            return None
        indexes.append(labels.index(text))
    return indexes


def option_indexes(written: Sequence[WrittenAnswer], options: Sequence[tuple[str, ...]], way: str | None) -> list[int]:
    """Return the index of each answer among its options.

    An answer names its option by letter, by text, or by an index from 0 or from 1, and all rows must do so in the
    same way. Unless `way` says which, each is tried, and it is an error if two fit all rows with different results.
    """
    ways_to_try = [way] if way in _WAYS else list(_WAYS)
    indexes_by_way = {name: _indexes(name, written, options) for name in ways_to_try}
    fitting = {name: indexes for name, indexes in indexes_by_way.items() if _NO_OPTION not in indexes}
    if not fitting:
        nearest_fit = min(indexes_by_way.values(), key=lambda indexes: indexes.count(_NO_OPTION))
        place, text = written[nearest_fit.index(_NO_OPTION)]
        raise BigotokError(
            f"{place}: the answer '{text}' names none of its options in the way that the other rows "
            "do. Give each answer as its option's letter, or each as its text."
        )
    if len({tuple(indexes) for indexes in fitting.values()}) > 1:
        place, text = written[0]
        raise KeyNeededError(
            f"{place}: an answer such as '{text}' could name its option in more than one way. Set "
            f"`answer_as` to {' or '.join(fitting)} on the benchmark.",
            keys=["answer_as"],
        )
    return next(iter(fitting.values()))


def _indexes(way: str, written: Sequence[WrittenAnswer], options: Sequence[tuple[str, ...]]) -> list[int]:
    find_index = _WAYS[way]
    indexes = []
    for (_, text), row_options in zip(written, options, strict=True):
        index = find_index(text, row_options)
        indexes.append(index if 0 <= index < len(row_options) else _NO_OPTION)
    return indexes


def _by_letter(text: str) -> int:
    match = LETTER.fullmatch(text)
    return ascii_uppercase.find(match[1].upper()) if match else _NO_OPTION


def _by_number(text: str, first: int) -> int:
    return int(text) - first if text.isdecimal() and len(text) < 4 else _NO_OPTION


def _by_text(text: str, options: tuple[str, ...]) -> int:
    """Look for the text as it is, then in looser forms, and last as a number, so that 0.50 finds 0.5."""
    for normal_form in (str, folded, label_form, _number_or_text):
        wanted = normal_form(text)
        forms = [normal_form(option) for option in options]
        if wanted in forms:
            return forms.index(wanted)
    return _NO_OPTION


def _number_or_text(text: str) -> object:
    return readings(text).get(".", text)


# How an answer can name its option, by the values of `answer_as`.
_WAYS: dict[str, Callable[[str, tuple[str, ...]], int]] = {
    "letter": lambda text, _: _by_letter(text),
    "text": _by_text,
    "index0": lambda text, _: _by_number(text, first=0),
    "index1": lambda text, _: _by_number(text, first=1),
}


def with_options(question: str, options: Sequence[str]) -> str:
    """Return the question followed by its lettered options, one on each line."""
    lines = (f"({letter}) {text}" for letter, text in zip(ascii_uppercase, options, strict=False))
    return "\n".join([question, "Options:", *lines])
