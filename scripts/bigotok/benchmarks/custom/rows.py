"""From the rows of a user's table to items."""

import ast
import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import Literal, NamedTuple

from bigotok.benchmarks.custom.answers import Answer, AnswerAs, among_options, interpret
from bigotok.benchmarks.custom.columns import ColumnNames, Columns, find_columns
from bigotok.benchmarks.dataset import Item, Kind
from bigotok.errors import BigotokError
from bigotok.files.hashing import digest
from bigotok.files.tabular.table import Row, Table

_WORKED = re.compile(r"(?s)(.+)\n#### (.+)")  # GSM8K's way of giving the working with the answer


class ReadSettings(ColumnNames):
    """The keys of a study that say how to read a custom benchmark's table."""

    kind: Kind | None = None
    answer_as: AnswerAs | None = None
    decimal: Literal[".", ","] | None = None


class Example(NamedTuple):
    item: Item
    answer: str  # as an exemplar gives it
    rationale: str


class Contents(NamedTuple):
    source: str
    columns: Columns
    examples: list[Example]
    warnings: list[str]


def read_contents(table: Table, reading: ReadSettings) -> Contents:
    columns = find_columns(table, reading)
    questions = [_question(row, columns) for row in table.rows]
    given, rationales = zip(*(_answer(row, columns) for row in table.rows), strict=True)
    if columns.choices and reading.kind in (None, "choice"):
        answers = among_options(given, [_options(row, columns) for row in table.rows], reading.answer_as)
    else:
        answers = interpret(given, questions, reading.kind, reading.decimal, table.semicolons)
    warnings = []
    if odd := [pair for pair, answer in zip(given, answers, strict=True) if answer.kind == "freeform"]:
        if reading.kind == "number":
            raise BigotokError(f"{odd[0][0]}: the answer '{odd[0][1]}' is not a number. Correct it, or remove `kind`.")
        if len(odd) < len(answers):
            warnings.append(f"{len(odd)} answers are not numbers, and are compared as text: '{odd[0][1]}' is one")
    if unused := columns.unused(table):
        warnings.append(f"the model is not shown these columns: {', '.join(unused[:20])}")
    questions = [_with_options(question, answer) for question, answer in zip(questions, answers, strict=True)]
    positions, examples = Counter[str](), []
    for row, name, question, answer, rationale in zip(
        table.rows, _ids(table.rows, columns, questions), questions, answers, rationales, strict=True
    ):
        subtask = row.text(columns.subtask) or "all"
        known = {"gold": answer.gold, "kind": answer.kind, "choices": answer.choices}
        item = Item.model_validate(
            {"id": name, "subtask": subtask, "position": positions[subtask], "question": question, **known}
        )
        positions[subtask] += 1
        examples.append(Example(item, _as_exemplar(answer), rationale))
    return Contents(table.source, columns, examples, warnings)


def _question(row: Row, columns: Columns) -> str:
    parts = {name: text for name in columns.question if (text := row.text(name))}
    if not parts:
        raise _empty(row, columns.question[-1])
    if re.fullmatch(r"(?i)(?:grand |sub)?totals?:?|sum|average", "".join(parts.values())):
        raise BigotokError(f"{row.place}: this is a row of totals, not a question. Delete it.")
    if len(columns.question) == 1:
        return parts[columns.question[0]]
    return "\n".join(f"{name.replace('_', ' ').capitalize()}: {text}" for name, text in parts.items())


def _answer(row: Row, columns: Columns) -> tuple[tuple[str, str], str]:
    """The row's gold answer, with its place in the file, and its rationale."""
    if not (text := row.text(columns.answer)):
        raise _empty(row, columns.answer)
    if re.fullmatch(r"#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)", text):
        raise BigotokError(f"{row.place}: the answer is a spreadsheet's error, {text}. Mend its formula.")
    worked = _WORKED.fullmatch(text)
    return (row.place, worked[2] if worked else text), row.text(columns.rationale) or (worked[1] if worked else "")


def _empty(row: Row, column: str) -> BigotokError:
    return BigotokError(f"{row.place}: '{column}' is empty. Fill it in, or delete the row if it is a total or a note.")


def _options(row: Row, columns: Columns) -> tuple[str, ...]:
    if len(columns.choices) > 1:
        options = [row.text(name) for name in columns.choices]
    else:
        options = _listed(row.values.get(columns.choices[0], ""))
    while options and not options[-1]:  # a question may have fewer options than others
        options.pop()
    if not 2 <= len(options) <= len(ascii_uppercase) or not all(options):
        raise BigotokError(
            f"{row.place}: it needs 2 to 26 options, with none empty before the last. In one column, write them "
            'as ["red", "blue"] or as red | blue.'
        )
    marked = [
        re.fullmatch(rf"(?s)\(?{letter}[).:] +(.+)", text)
        for letter, text in zip(ascii_uppercase, options, strict=False)
    ]
    return tuple(match[1] for match in marked if match) if all(marked) else tuple(options)


def _listed(value: str | list[str]) -> list[str]:
    if isinstance(value, list):
        return list(value)
    if value.startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return [str(option).strip() for option in parse(value)]
    return [option.strip() for option in value.split("\n" if "\n" in value else "|")]


def _with_options(question: str, answer: Answer) -> str:
    if not (answer.listed and answer.choices):
        return question
    lines = (f"({letter}) {text}" for letter, text in zip(ascii_uppercase, answer.choices, strict=False))
    return "\n".join([question, "Options:", *lines])


def _as_exemplar(answer: Answer) -> str:
    if answer.kind != "choice":
        return answer.gold
    return f"({answer.gold}) {answer.choices[ascii_uppercase.index(answer.gold)] if answer.choices else ''}".strip()


def _ids(rows: Sequence[Row], columns: Columns, questions: Sequence[str]) -> list[str]:
    """Each row's id: from the id column, or else a hash of the question, which adding rows does not change."""
    seen, ids = Counter[str](), []
    for row, question in zip(rows, questions, strict=True):
        name = row.text(columns.id) or digest(question)[:10]
        seen[name] += 1
        if seen[name] > 1 and row.text(columns.id):
            raise BigotokError(f"{row.place}: the id '{name}' is used twice. Make it unique, or set `id: []`.")
        ids.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return ids
