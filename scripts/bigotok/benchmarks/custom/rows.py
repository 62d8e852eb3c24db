"""From the rows of a user's table to items."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import NamedTuple

from bigotok.benchmarks.custom.answers import Answer
from bigotok.benchmarks.custom.columns import TEMPLATE_FIELD, Columns, find_columns, is_chat
from bigotok.benchmarks.custom.doubts import check_guesses
from bigotok.benchmarks.custom.golds import empty, read_answers, working
from bigotok.benchmarks.custom.options import with_options
from bigotok.benchmarks.custom.settings import ReadSettings
from bigotok.benchmarks.dataset import Item, Turn
from bigotok.errors import BigotokError
from bigotok.files.hashing import digest
from bigotok.files.tabular.table import Row, Table, column_name

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


class Example(NamedTuple):
    item: Item
    question: str  # as an exemplar gives it, with what is particular to it in its history; equal for duplicates
    answer: str  # likewise
    rationale: str


class Contents(NamedTuple):
    source: str
    columns: Columns
    examples: list[Example]
    warnings: list[str]
    table: Table  # with a row for each example


def read_contents(table: Table, settings: ReadSettings) -> Contents:
    columns = find_columns(table, settings)
    rows_in_all = len(table.rows)
    if settings.skip_unanswered and columns.answer:
        table = _answered(table, columns)
    chat = next((name for name in columns.question if is_chat(table, name)), None)
    histories, questions = zip(
        *(_conversation(row, columns, chat, settings.template) for row in table.rows), strict=True
    )
    shared = len(set(histories)) == 1
    before = [[] if shared else [turn.content for turn in history] for history in histories]
    check_guesses(table, columns, settings, ["\n".join([*own, q]) for own, q in zip(before, questions, strict=True)])
    answers = read_answers(table, columns, settings, questions)
    same_options = len({own[0].choices for own in answers}) == 1
    told = _task_description([own[0] for own in answers], same_options)
    questions = tuple(_shown(question, own[0], same_options) for question, own in zip(questions, answers, strict=True))
    whole = ["\n".join([*own, question]) for own, question in zip(before, questions, strict=True)]
    positions = Counter[str]()
    examples = []
    for index, (row, name) in enumerate(zip(table.rows, _ids(table.rows, columns, whole), strict=True)):
        (answer, *others) = answers[index]
        subtask = row.text(columns.subtask) or "all"
        item = Item(
            id=name,
            subtask=subtask,
            position=positions[subtask],
            question=questions[index],
            gold=answer.gold,
            also_gold=tuple(other.gold for other in others),
            kind=answer.kind if all(other.kind == answer.kind for other in others) else "freeform",
            choices=answer.choices,
            history=(*histories[index], *told),
            variables={name: _variable(row, table.require(name)) for name in settings.variables} or None,
        )
        positions[subtask] += 1
        examples.append(Example(item, whole[index], _as_exemplar(answer), working(row, columns)))
    warnings = _warnings(table, columns, settings, examples)
    if skipped := rows_in_all - len(table.rows):
        warnings.append(f"{skipped} of {rows_in_all} rows have no answer, and are left out")
    return Contents(table.source, columns, examples, warnings, table)


def _variable(row: Row, column: str) -> str:
    """A column's value for `messages`. A list is written as JSON."""
    value = row.values.get(column, "")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _answered(table: Table, columns: Columns) -> Table:
    rows = [row for row in table.rows if any(entry for name in columns.answer for entry in row.entries(name))]
    if not rows:
        raise BigotokError(f"{table.source}: no row has an answer in '{columns.answer[0]}'. Name another `answer`.")
    return replace(table, rows=rows)


def _warnings(table: Table, columns: Columns, settings: ReadSettings, examples: Sequence[Example]) -> list[str]:
    warnings = []
    if odd := [
        (row.place, e.item.gold) for row, e in zip(table.rows, examples, strict=True) if e.item.kind == "freeform"
    ]:
        if settings.kind == "number":
            raise BigotokError(f"{odd[0][0]}: the answer '{odd[0][1]}' is not a number. Correct it, or remove `kind`.")
        if len(odd) < len(examples):
            warnings.append(f"{len(odd)} answers are not numbers, and are compared as text: '{odd[0][1]}' is one")
    if (
        settings.kind == "set"
        and (labels := examples[0].item.choices)
        and not columns.choices
        and all(map(str.isdecimal, labels))
    ):
        warnings.append("its labels are class numbers, whose meaning the model is not told. Name them with `labels`")
    variables = list(map(column_name, settings.variables))
    if leaked := [name for name in columns.answer if name in variables]:
        warnings.append(f"a strategy's `messages` show the model the column of answers, '{leaked[0]}'")
    if unused := [name for name in columns.unused(table) if name not in variables]:
        warnings.append(f"the model is not shown these columns: {', '.join(unused[:20])}")
    return warnings


def _conversation(row: Row, columns: Columns, chat: str | None, template: str | None) -> tuple[tuple[Turn, ...], str]:
    """The turns before the row's question, if it is a chat, and the question."""
    parts = {name: "\n".join(row.entries(name)) for name in columns.question}
    turns = _turns(row, chat) if chat and f"{chat}.role" in row.values else []
    if chat and turns:
        parts[chat] = turns.pop().content
    if not any(parts.values()):
        raise empty(row, columns.question[-1])
    if re.fullmatch(r"(?i)(?:grand |sub)?totals?:?|sum|average", "".join(parts.values())):
        raise BigotokError(f"{row.place}: this is a row of totals, not a question. Delete it.")
    if template:
        question = TEMPLATE_FIELD.sub(lambda field: parts[column_name(field[1])] if field[1] else field[0][0], template)
    elif len(parts) == 1:
        question = parts[columns.question[0]]
    else:
        question = "\n".join(f"{_heading(name)}{text}" for name, text in parts.items() if text)
    return tuple(turns), question.strip()


def _heading(column: str) -> str:
    return "" if column.isdecimal() else f"{column.replace('_', ' ').capitalize()}: "


def _turns(row: Row, chat: str) -> list[Turn]:
    turns = []
    for message in json.loads(row.text(chat)) if row.text(chat).startswith("[") else [json.loads(row.text(chat))]:
        role = _ROLES.get(message.get("role"))
        content = message.get("content")
        if message.get("name") in ("example_user", "example_assistant"):  # as OpenAI's evals write exemplars
            role = message["name"].removeprefix("example_")
        if not (role and isinstance(content, str)):
            raise BigotokError(f"{row.place}: each message needs text, and the role system, user or assistant.")
        turns.append(Turn(role, content.strip()))  # type: ignore[arg-type]
    if turns[-1].role == "assistant":
        raise BigotokError(f"{row.place}: '{chat}' ends with the assistant's turn. Move that to a column `answer`.")
    return turns


def _shown(question: str, answer: Answer, same_options: bool) -> str:
    """The question with its options. Labels that all items share stand in the system message instead."""
    by_name = answer.kind == "label" or (answer.kind == "set" and not answer.lettered)
    if not (answer.listed and answer.choices) or (by_name and same_options):
        return question
    if by_name:
        request = "Choose from these:" if answer.kind == "set" else "Answer with one of these:"
        return "\n".join([question, request, *(f"- {label}" for label in answer.choices)])
    return with_options(question, answer.choices)


def _task_description(answers: Sequence[Answer], same_options: bool) -> tuple[Turn, ...]:
    """A system turn with what every answer must be like: one of the labels, or JSON with certain fields."""
    if answers[0].kind == "label" and same_options:
        return (Turn("system", "\n".join(["Answer with one of these labels:", *(answers[0].choices or ())])),)
    if answers[0].kind == "set":
        entries = "options' letters" if answers[0].lettered else "labels" if answers[0].choices else "answers"
        request = f"Give all the {entries} that apply, with commas between them."
        labels = answers[0].choices if same_options and not answers[0].lettered else None
        return (Turn("system", "\n".join([request, "The labels are:", *labels]) if labels else request),)
    if answers[0].kind != "json" or not answers[0].gold:
        return ()
    shape = _shape([json.loads(answer.gold) for answer in answers])
    return (Turn("system", f"Give the answer as JSON, in this form: {shape}"),)


def _shape(values: Sequence[object]) -> str:
    """The keys that these JSON values have, with dots in place of their contents."""
    if objects := [value for value in values if isinstance(value, dict)]:
        keys = dict.fromkeys(key for each in objects for key in each)
        parts = (
            f"{json.dumps(key, ensure_ascii=False)}: {_shape([each.get(key) for each in objects])}" for key in keys
        )
        return f"{{{', '.join(parts)}}}"
    lists = [value for value in values if isinstance(value, list)]
    return f"[{_shape([entry for each in lists for entry in each])}]" if lists else "..."


def _as_exemplar(answer: Answer) -> str:
    if answer.kind != "choice":
        return answer.gold
    return f"({answer.gold}) {answer.choices[ascii_uppercase.index(answer.gold)] if answer.choices else ''}".strip()


def _ids(rows: Sequence[Row], columns: Columns, questions: Sequence[str]) -> list[str]:
    """Each row's id: from the id column, or else a hash of the question, which adding rows does not change."""
    seen = Counter[str]()
    ids = []
    for row, question in zip(rows, questions, strict=True):
        name = row.text(columns.id) or digest(question)[:10]
        seen[name] += 1
        if seen[name] > 1 and row.text(columns.id):
            raise BigotokError(f"{row.place}: the id '{name}' is used twice. Make it unique, or set `id: []`.")
        ids.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return ids
