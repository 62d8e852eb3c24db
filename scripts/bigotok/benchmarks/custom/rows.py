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
from bigotok.benchmarks.custom.doubts import check_guesses, check_set_labels
from bigotok.benchmarks.custom.golds import empty_value_error, read_answers, read_rationale
from bigotok.benchmarks.custom.options import with_options
from bigotok.benchmarks.custom.prompt_checks import check_prompt_columns
from bigotok.benchmarks.custom.settings import ReadSettings
from bigotok.benchmarks.dataset import Item, Turn
from bigotok.errors import BigotokError, KeyNeededError
from bigotok.files.hashing import digest
from bigotok.files.tabular.table import Row, Table, column_name

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_TOTALS = re.compile(r"(?i)(?:grand |sub)?totals?:?|sum|average")
_MAX_SHARE_OF_SLIPS = 0.2  # if more of the answers than this are no numbers, the task is taken to mix kinds


class Example(NamedTuple):
    """One row in both of its uses: as an item to score, and as an exemplar if it is held out."""

    item: Item
    question: str  # as an exemplar shows it, after any turns that not all rows share; duplicate rows have the same
    answer: str  # as an exemplar shows it, such as "(B) blue"
    rationale: str


class Contents(NamedTuple):
    """All that was read from a user's table, before any row is held out or sampled."""

    source: str
    columns: Columns
    examples: list[Example]
    warnings: list[str]
    table: Table  # with a row for each example


def read_contents(table: Table, settings: ReadSettings) -> Contents:
    """Find the table's columns, check those guesses, and make an example of each row."""
    columns = find_columns(table, settings)
    check_prompt_columns(table, columns, settings)
    rows_in_all = len(table.rows)
    if settings.skip_unanswered and columns.answer:
        table = _without_unanswered(table, columns)

    chat_column = next((name for name in columns.question if is_chat(table, name)), None)
    conversations = [_conversation(row, columns, chat_column, settings.template) for row in table.rows]
    histories = [history for history, _ in conversations]
    questions = [question for _, question in conversations]
    check_guesses(table, columns, settings, _with_histories(questions, histories))
    answers = read_answers(table, columns, settings, questions)
    check_set_labels(table, columns, settings, answers[0][0].choices or ())
    examples = _examples(table, columns, settings, histories, questions, answers)

    warnings = _warnings(table, columns, settings, examples)
    if skipped := rows_in_all - len(table.rows):
        warnings.append(f"{skipped} of {rows_in_all} rows have no answer, and are left out")
    return Contents(table.source, columns, examples, warnings, table)


def _examples(
    table: Table,
    columns: Columns,
    settings: ReadSettings,
    histories: Sequence[tuple[Turn, ...]],
    bare_questions: Sequence[str],
    answers: Sequence[list[Answer]],
) -> list[Example]:
    """Make an example of each row, from its history, its question without options, and its accepted answers."""
    main_answers = [accepted[0] for accepted in answers]
    same_options = len({answer.choices for answer in main_answers}) == 1
    task_description = _task_description(main_answers, same_options)
    questions = [
        _with_choices(question, answer, same_options)
        for question, answer in zip(bare_questions, main_answers, strict=True)
    ]
    whole_questions = _with_histories(questions, histories)
    ids = _ids(table.rows, columns, whole_questions)

    groups = _groups(table, settings.group)

    next_position = Counter[str]()  # by subtask
    examples = []
    for index, row in enumerate(table.rows):
        answer, *others = answers[index]
        subtask = row.text(columns.subtask) or "all"
        item = Item(
            id=ids[index],
            subtask=subtask,
            position=next_position[subtask],
            question=questions[index],
            gold=answer.gold,
            also_gold=tuple(other.gold for other in others),
            kind=answer.kind if all(other.kind == answer.kind for other in others) else "freeform",
            choices=answer.choices,
            history=(*histories[index], *task_description),
            variables={name: _variable(row, table.require(name)) for name in settings.variables} or None,
            group=groups[index],
        )
        next_position[subtask] += 1
        examples.append(Example(item, whole_questions[index], _as_exemplar(answer), read_rationale(row, columns)))
    return examples


def _groups(table: Table, name: str | None) -> Sequence[str | None]:
    """Return each row's value in the column that `group` names. The column keeps any other role that it has."""
    if name is None:
        return [None] * len(table.rows)
    column = table.require(name)
    groups = ["\n".join(row.entries(column)) for row in table.rows]
    for row, group in zip(table.rows, groups, strict=True):
        if not group:  # it could stand for no group, or for the one above, as in a spreadsheet's merged cells
            raise BigotokError(
                f"{row.place}: '{column}' is empty, and `group` names it. Fill it in; for an item that stands alone, "
                "with a value of its own."
            )
    return groups


def _with_histories(questions: Sequence[str], histories: Sequence[tuple[Turn, ...]]) -> list[str]:
    """Put the text of each row's earlier turns before its question, unless all rows have the same turns."""
    if len(set(histories)) == 1:
        return list(questions)
    return [
        "\n".join([*(turn.content for turn in history), question])
        for question, history in zip(questions, histories, strict=True)
    ]


def _variable(row: Row, column: str) -> str:
    """Return a column's value for a strategy's `messages`. A list is written as JSON."""
    value = row.values.get(column, "")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _without_unanswered(table: Table, columns: Columns) -> Table:
    rows = [row for row in table.rows if any(entry for name in columns.answer for entry in row.entries(name))]
    if not rows:
        raise BigotokError(f"{table.source}: no row has an answer in '{columns.answer[0]}'. Name another `answer`.")
    return replace(table, rows=rows)


def _warnings(table: Table, columns: Columns, settings: ReadSettings, examples: Sequence[Example]) -> list[str]:
    warnings = _non_number_warnings(table, settings, examples)
    variables = list(map(column_name, settings.variables))
    if unused := [name for name in columns.unused(table) if name not in variables]:
        warnings.append(f"the model is not shown these columns: {', '.join(unused[:20])}")
    return warnings


def _non_number_warnings(table: Table, settings: ReadSettings, examples: Sequence[Example]) -> list[str]:
    """Warn of free text among numbers. It is an error under `kind: number`, and if it is rare enough to be a slip."""
    text_indexes = [index for index, example in enumerate(examples) if example.item.kind == "freeform"]
    if not text_indexes:
        return []
    place = table.rows[text_indexes[0]].place
    gold = examples[text_indexes[0]].item.gold
    if settings.kind == "number":
        raise BigotokError(f"{place}: the answer '{gold}' is not a number. Correct it, or remove `kind`.")
    if len(text_indexes) == len(examples):
        return []
    if len(text_indexes) <= _MAX_SHARE_OF_SLIPS * len(examples):
        raise KeyNeededError(
            f"{place}: the answer '{gold}' is not a number, as nearly all others are. Correct it; or, if it is right, "
            "set `kind: math`, which takes both numbers and words.",
            keys=["kind"],
        )
    return [f"{len(text_indexes)} answers are not numbers, and are compared as text: '{gold}' is one"]


def _conversation(
    row: Row, columns: Columns, chat_column: str | None, template: str | None
) -> tuple[tuple[Turn, ...], str]:
    """Return the turns before the row's question, which only a chat has, and the question."""
    parts = {name: "\n".join(row.entries(name)) for name in columns.question}
    history: list[Turn] = []
    if chat_column and f"{chat_column}.role" in row.values:
        *history, last_turn = _turns(row, chat_column)
        parts[chat_column] = last_turn.content
    if not any(parts.values()):
        raise empty_value_error(row, columns.question[-1])
    if _TOTALS.fullmatch("".join(parts.values())):
        raise BigotokError(f"{row.place}: this is a row of totals, not a question. Delete it.")
    if template:
        question = _filled_template(template, parts)
    elif len(parts) == 1:
        question = parts[columns.question[0]]
    else:
        question = "\n".join(f"{_heading(name)}{text}" for name, text in parts.items() if text)
    return tuple(history), question.strip()


def _filled_template(template: str, parts: dict[str, str]) -> str:
    def replacement(field: re.Match[str]) -> str:
        if field[1]:
            return parts[column_name(field[1])]
        return "{" if field[0] == "{{" else "}"

    return TEMPLATE_FIELD.sub(replacement, template)


def _heading(column: str) -> str:
    return "" if column.isdecimal() else f"{column.replace('_', ' ').capitalize()}: "


def _turns(row: Row, chat_column: str) -> list[Turn]:
    """Return the row's chat messages, which the column holds as JSON. The last must not be the assistant's."""
    text = row.text(chat_column)
    messages = json.loads(text) if text.startswith("[") else [json.loads(text)]
    turns = []
    for message in messages:
        role = _ROLES.get(message.get("role"))
        content = message.get("content")
        if message.get("name") in ("example_user", "example_assistant"):  # as OpenAI's evals write exemplars
            role = message["name"].removeprefix("example_")
        if not (role and isinstance(content, str)):
            raise BigotokError(f"{row.place}: each message needs text, and the role system, user or assistant.")
        turns.append(Turn(role, content.strip()))  # type: ignore[arg-type]
    if turns[-1].role == "assistant":
        raise BigotokError(
            f"{row.place}: '{chat_column}' ends with the assistant's turn. Move that to a column `answer`."
        )
    return turns


def _with_choices(question: str, answer: Answer, same_options: bool) -> str:
    """Return the question with its options. Labels that all items share stand in the system message instead."""
    by_name = answer.kind == "label" or (answer.kind == "set" and not answer.lettered)
    if not (answer.listed and answer.choices) or (by_name and same_options):
        return question
    if by_name:
        request = "Choose from these:" if answer.kind == "set" else "Answer with one of these:"
        return "\n".join([question, request, *(f"- {label}" for label in answer.choices)])
    return with_options(question, answer.choices)


def _task_description(answers: Sequence[Answer], same_options: bool) -> tuple[Turn, ...]:
    """Return a system turn that says what form every answer takes, for labels, sets and JSON. Others need none."""
    first = answers[0]
    if first.kind == "label" and same_options:
        description = "\n".join(["Answer with one of these labels:", *(first.choices or ())])
    elif first.kind == "set":
        description = _set_description(first, same_options)
    elif first.kind == "json" and first.gold:
        shape = _shape([json.loads(answer.gold) for answer in answers])
        description = f"Give the answer as JSON, in this form: {shape}"
    else:
        return ()
    return (Turn("system", description),)


def _set_description(answer: Answer, same_options: bool) -> str:
    if answer.lettered:
        entries = "options' letters"
    elif answer.choices:
        entries = "labels"
    else:
        entries = "answers"
    request = f"Give all the {entries} that apply, with commas between them."
    if answer.choices and same_options and not answer.lettered:
        return "\n".join([request, "The labels are:", *answer.choices])
    return request


def _shape(values: Sequence[object]) -> str:
    """Return the keys that these JSON values have, with dots for their contents: {"name": ..., "tags": [...]}."""
    if objects := [value for value in values if isinstance(value, dict)]:
        fields = []
        for key in dict.fromkeys(key for value in objects for key in value):
            inner_shape = _shape([value.get(key) for value in objects])
            fields.append(f"{json.dumps(key, ensure_ascii=False)}: {inner_shape}")
        return "{" + ", ".join(fields) + "}"
    if lists := [value for value in values if isinstance(value, list)]:
        entries = [entry for value in lists for entry in value]
        return f"[{_shape(entries)}]"
    return "..."


def _as_exemplar(answer: Answer) -> str:
    if answer.kind != "choice":
        return answer.gold
    option = answer.choices[ascii_uppercase.index(answer.gold)] if answer.choices else ""
    return f"({answer.gold}) {option}".strip()


def _ids(rows: Sequence[Row], columns: Columns, questions: Sequence[str]) -> list[str]:
    """Return each row's id: from the id column, or else a hash of the question, which adding rows does not change."""
    seen = Counter[str]()
    ids = []
    for row, question in zip(rows, questions, strict=True):
        name = row.text(columns.id) or digest(question)[:10]
        seen[name] += 1
        if seen[name] > 1 and row.text(columns.id):
            raise BigotokError(f"{row.place}: the id '{name}' is used twice. Make it unique, or set `id: []`.")
        ids.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return ids
