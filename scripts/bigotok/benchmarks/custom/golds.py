"""Each row's accepted answers, as the table writes them and as an item has them."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from string import ascii_uppercase

from bigotok.benchmarks.custom.answers import MAX_LABELS, Answer, guess_kind, interpret, labels_in, offered
from bigotok.benchmarks.custom.columns import LABEL_NAMES, SCORED_OPTIONS, Columns
from bigotok.benchmarks.custom.options import (
    by_own_labels,
    folded,
    list_literal,
    option_indexes,
    option_scores,
    read_options,
)
from bigotok.benchmarks.custom.sets import NONE, joined, looks_like_sets, open_set, set_entries
from bigotok.benchmarks.custom.settings import ReadSettings
from bigotok.errors import BigotokError, KeyNeededError
from bigotok.files.tabular.table import Row, Table

_WORKED = re.compile(r"(?s)(.+)\n#### (.+)")  # GSM8K's way of giving the working with the answer
_SHEET_ERROR = re.compile(r"#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")


def read_answers(
    table: Table, columns: Columns, settings: ReadSettings, questions: Sequence[str]
) -> list[list[Answer]]:
    """Each row's accepted answers, with the main one first."""
    if not columns.answer:
        return [[_open_answer(row, columns, settings)] for row in table.rows]
    if settings.kind == "set":
        return [[answer] for answer in _read_sets(table, columns, settings)]
    in_lists = _written_as_lists(table, columns, settings)
    texts = [_texts(row, columns, settings, in_lists) for row in table.rows]
    owners = [index for index, own in enumerate(texts) for _ in own]
    given = [(table.rows[owner].place, text) for owner, own in enumerate(texts) for text in own]
    by_name = settings.kind == "label"
    several = len(owners) > len(texts)
    _doubt_single_labels(table, columns, settings, [text for _, text in given], questions)
    if settings.labels:
        named = all(folded(text) in map(folded, settings.labels) for _, text in given)
        indexes = option_indexes(
            given, [settings.labels] * len(given), settings.answer_as or ("text" if named else None)
        )
        answers = [offered(settings.labels, index, by_name=by_name) for index in indexes]
    elif columns.choices and settings.kind in (None, "choice", "label"):
        if several and columns.choices != (SCORED_OPTIONS,) and settings.answer_as != "list":
            raise KeyNeededError(
                f"{next(row.place for row, own in zip(table.rows, texts, strict=True) if len(own) > 1)}: the answer "
                "names several options. Set `kind: set` if all of them are needed, or `answer_as: list` if any one "
                "of them is right.",
                keys=["kind", "answer_as"],
            )
        rows = [table.rows[owner] for owner in owners]
        options = [read_options(row, columns) for row in rows]
        way = "text" if columns.answer[0] in columns.choices else settings.answer_as
        indexes = (not way and by_own_labels(rows, columns, given)) or option_indexes(given, options, way)
        answers = [offered(own, index, by_name=by_name) for own, index in zip(options, indexes, strict=True)]
    else:
        kind = settings.kind or guess_kind(
            [text for _, text in given], questions, named_as_labels=columns.answer[0] in LABEL_NAMES
        )
        kind = "freeform" if several and not settings.kind and kind in ("choice", "label") else kind
        answers = interpret(given, [questions[owner] for owner in owners], kind, settings.decimal, table.semicolons)
    each = iter(answers)
    return [list(islice(each, len(own))) for own in texts]


def _open_answer(row: Row, columns: Columns, settings: ReadSettings) -> Answer:
    """An answer with no gold. Under `answer_from` it has the kind and the options that replies are read for."""
    if not settings.answer_from:
        return Answer("freeform", "")
    if columns.choices:
        return Answer("choice", "", read_options(row, columns), listed=True)
    if settings.labels:
        return Answer("set" if settings.kind == "set" else "label", "", settings.labels, listed=True)
    return Answer(settings.kind or "freeform", "")


def _read_sets(table: Table, columns: Columns, settings: ReadSettings) -> list[Answer]:
    options = [read_options(row, columns) if columns.choices else settings.labels or () for row in table.rows]
    entries = [_set_entries(row, columns, settings, names) for row, names in zip(table.rows, options, strict=True)]
    given = [(row.place, entry) for row, listed in zip(table.rows, entries, strict=True) for entry in listed]
    way: str | None = None if settings.answer_as == "list" else settings.answer_as
    if not options[0]:
        labels = tuple(labels_in([entry for _, entry in given]).values())
        if len(labels) > min(MAX_LABELS, len(given) / 2):  # listing them would give the answers away
            return [Answer("set", open_set(listed) or NONE) for listed in entries]
        options = [labels] * len(table.rows)
    if not columns.choices and all(folded(entry) in map(folded, options[0]) for _, entry in given):
        way = way or "text"
    each_entrys_options = [names for names, listed in zip(options, entries, strict=True) for _ in listed]
    indexes = iter(option_indexes(given, each_entrys_options, way))
    answers = []
    for names, listed in zip(options, entries, strict=True):
        is_lettered = bool(columns.choices) and offered(names, 0).kind == "choice"
        gold = joined(list(islice(indexes, len(listed))), ascii_uppercase if is_lettered else names)
        answers.append(Answer("set", gold, names, listed=True, lettered=is_lettered))
    return answers


def _set_entries(row: Row, columns: Columns, settings: ReadSettings, names: Sequence[str]) -> list[str]:
    values = [value for name in columns.answer for value in row.entries(name)]
    if not values:
        raise unanswered(row, columns.answer[0])
    is_one_list = len(values) > 1 and len(columns.answer) == 1
    return (
        values
        if is_one_list
        else [entry for value in values for entry in set_entries(value, names, settings.separator)]
    )


def _doubt_single_labels(
    table: Table, columns: Columns, settings: ReadSettings, texts: Sequence[str], questions: Sequence[str]
) -> None:
    """Raise an error if values that would each be read as one label or number seem to list several labels."""
    if settings.kind or not (example := looks_like_sets(texts)):
        return
    known = [
        *(settings.labels or ()),
        *(text for row in table.rows if columns.choices for text in read_options(row, columns)),
    ]
    is_label_column = columns.answer[0] in LABEL_NAMES or bool(known)
    if folded(example) not in map(folded, known) and (is_label_column or guess_kind(texts, questions) == "choice"):
        raise KeyNeededError(
            f"{table.source}: an answer such as '{example}' seems to list several labels. Set `kind: set` if all of "
            "them are needed; or `kind: choice` if it is one label, or `kind: number` if it is one number.",
            keys=["kind"],
        )


def working(row: Row, columns: Columns) -> str:
    """The row's rationale: from its column, or else the worked solution that its answer stands in."""
    text = "\n".join(row.entries(columns.answer[0])) if columns.answer else ""
    return "\n".join(row.entries(columns.rationale or "")) or _split_solution(text)[0]


def _texts(row: Row, columns: Columns, settings: ReadSettings, in_lists: bool) -> list[str]:
    if columns.answer == (SCORED_OPTIONS,):
        scores = option_scores(row)
        return [option for option, score in scores.items() if score == max(scores.values())]
    if settings.kind == "json" and isinstance(value := row.values.get(columns.answer[0]), list):
        return [json.dumps(value, ensure_ascii=False)]
    texts = [
        text
        for name in columns.answer
        for entry in row.entries(name)
        for text in _split(entry, name, settings, in_lists)
    ]
    if not (texts := list(dict.fromkeys(filter(None, texts)))):
        raise unanswered(row, columns.answer[0])
    if _SHEET_ERROR.fullmatch(texts[0]):
        raise BigotokError(f"{row.place}: the answer is a spreadsheet's error, {texts[0]}. Mend its formula.")
    return [_split_solution(text)[1] for text in texts]


def _split(text: str, column: str, settings: ReadSettings, in_lists: bool) -> Iterator[str]:
    separator = settings.separator or ("; " if column == "correct_answers" else None)
    for entry in (in_lists and list_literal(text)) or [text]:
        yield from map(str.strip, entry.split(separator)) if separator else [entry]


def _written_as_lists(table: Table, columns: Columns, settings: ReadSettings) -> bool:
    """Whether text such as ['a', 'b'] lists accepted answers, and is not itself the answer."""
    name = columns.answer[-1]
    values = (row.values.get(name) for row in table.rows)
    if settings.answer_as == "list":
        return True
    if settings.kind == "json" or not all(isinstance(v, str) and v[1:2] in "'\"" and list_literal(v) for v in values):
        return False
    if name.endswith("s"):  # answers, aliases
        return True
    if not settings.kind:
        raise KeyNeededError(
            f"{table.rows[0].place}: '{name}' holds a list. Set `answer_as: list` if any one entry is right, or "
            "`kind: freeform` if the whole list is the answer.",
            keys=["answer_as", "kind"],
        )
    return False


def _split_solution(text: str) -> tuple[str, str]:
    """A worked solution's working and its answer, after #### or in its last box. Other text has no working."""
    if worked := _WORKED.fullmatch(text):
        return worked[1], worked[2]
    before, box, rest = text.rpartition("\\boxed{")
    depth = 1
    for brace in re.finditer(r"(?<!\\)[{}]", rest) if box else ():
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            return text if before.strip("$ ") else "", rest[: brace.start()].strip()
    return "", text


def unanswered(row: Row, column: str) -> BigotokError:
    message = f"{empty(row, column)} To leave out all such rows, set `skip_unanswered: true`."
    return KeyNeededError(message, keys=["skip_unanswered"])


def empty(row: Row, column: str) -> BigotokError:
    return BigotokError(f"{row.place}: '{column}' is empty. Fill it in, or delete the row if it is a total or a note.")
