"""Reading each row's accepted answers from a user's table, into the form that an item has."""

import json
import re
from collections.abc import Sequence
from itertools import islice
from string import ascii_uppercase

from bigotok.benchmarks.custom.answers import MAX_LABELS, Answer, guess_kind, offered_answer, parse_golds
from bigotok.benchmarks.custom.columns import LABEL_NAMES, SCORED_OPTIONS, Columns
from bigotok.benchmarks.custom.labels import labels_in
from bigotok.benchmarks.custom.options import (
    WrittenAnswer,
    folded,
    indexes_by_row_labels,
    label_form,
    list_literal,
    option_indexes,
    option_scores,
    read_options,
)
from bigotok.benchmarks.custom.sets import NONE, joined_set, likely_set_among, open_set, set_entries
from bigotok.benchmarks.custom.settings import ReadSettings
from bigotok.benchmarks.dataset import Kind
from bigotok.errors import BigotokError, KeyNeededError
from bigotok.files.tabular.table import Row, Table, Value

_WORKED = re.compile(r"(?s)(.+)\n#### (.+)")  # GSM8K's way of giving the working with the answer
_UNESCAPED_BRACE = re.compile(r"(?<!\\)[{}]")
_SHEET_ERROR = re.compile(r"#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")


def read_answers(
    table: Table, columns: Columns, settings: ReadSettings, questions: Sequence[str]
) -> list[list[Answer]]:
    """Return each row's accepted answers, with the main one first."""
    if not columns.answer:
        return [[_answer_without_gold(row, columns, settings)] for row in table.rows]
    if settings.kind == "set":
        return [[answer] for answer in _read_sets(table, columns, settings)]

    in_lists = _written_as_lists(table, columns, settings)
    texts_by_row = [_answer_texts(row, columns, settings, in_lists) for row in table.rows]
    # The answers of all rows are parsed in one flat list, since their kind is judged from them all.
    row_indexes = [index for index, texts in enumerate(texts_by_row) for _ in texts]
    written = [(row.place, text) for row, texts in zip(table.rows, texts_by_row, strict=True) for text in texts]
    _check_not_sets(table, columns, settings, [text for _, text in written], questions)

    if settings.labels:
        answers = _label_answers(written, settings.labels, settings)
    elif columns.choices and settings.kind in (None, "choice", "label"):
        if columns.choices != (SCORED_OPTIONS,) and settings.answer_as != "list":
            _check_one_option_each(table.rows, texts_by_row)
        answers = _option_answers(written, [table.rows[index] for index in row_indexes], columns, settings)
    else:
        some_row_has_several = len(written) > len(table.rows)
        kind = settings.kind or _guessed_kind(written, questions, columns, some_row_has_several)
        answers_questions = [questions[index] for index in row_indexes]
        answers = parse_golds(written, answers_questions, kind, settings.decimal, table.semicolons)

    remaining = iter(answers)
    return [list(islice(remaining, len(texts))) for texts in texts_by_row]


def read_written_answers(
    source: str,
    golds: Sequence[tuple[str, Value]],
    questions: Sequence[str],
    settings: ReadSettings,
    *,
    semicolons: bool,
) -> list[list[Answer]]:
    """Read golds that come with no table, as an import's do. Each has its place, for messages."""
    table = Table(source, ["gold"], [Row(place, {"gold": value}) for place, value in golds], semicolons)
    columns = Columns(question=(), answer=("gold",), choices=(), rationale=None, subtask=None, id=None)
    return read_answers(table, columns, settings, questions)


def _label_answers(written: Sequence[WrittenAnswer], labels: tuple[str, ...], settings: ReadSettings) -> list[Answer]:
    """Match each answer to one of the study's `labels`."""
    way = settings.answer_as or ("text" if _all_are_among(written, labels) else None)
    indexes = option_indexes(written, [labels] * len(written), way)
    return [offered_answer(labels, index, by_name=settings.kind == "label") for index in indexes]


def _all_are_among(written: Sequence[WrittenAnswer], labels: Sequence[str]) -> bool:
    label_forms = set(map(label_form, labels))
    return all(label_form(text) in label_forms for _, text in written)


def _check_one_option_each(rows: Sequence[Row], texts_by_row: Sequence[list[str]]) -> None:
    for row, texts in zip(rows, texts_by_row, strict=True):
        if len(texts) > 1:
            raise KeyNeededError(
                f"{row.place}: the answer names several options. Set `kind: set` if all of them are needed, or "
                "`answer_as: list` if any one of them is right.",
                keys=["kind", "answer_as"],
            )


def _option_answers(
    written: Sequence[WrittenAnswer], rows: Sequence[Row], columns: Columns, settings: ReadSettings
) -> list[Answer]:
    """Match each answer to one of its row's options. `rows` has the row of each answer."""
    options = [read_options(row, columns) for row in rows]
    way = "text" if columns.answer[0] in columns.choices else settings.answer_as
    indexes = None if way else indexes_by_row_labels(rows, columns, written)
    if not indexes:
        indexes = option_indexes(written, options, way)
    by_name = settings.kind == "label"
    return [
        offered_answer(row_options, index, by_name=by_name) for row_options, index in zip(options, indexes, strict=True)
    ]


def _guessed_kind(
    written: Sequence[WrittenAnswer], questions: Sequence[str], columns: Columns, some_row_has_several: bool
) -> Kind:
    kind = guess_kind([text for _, text in written], questions, named_as_labels=columns.answer[0] in LABEL_NAMES)
    if some_row_has_several and kind in ("choice", "label"):  # they are spellings of one answer, and not classes
        return "freeform"
    return kind


def _answer_without_gold(row: Row, columns: Columns, settings: ReadSettings) -> Answer:
    """Return an answer with no gold. Under `answer_from` it has the kind and the options that replies are read for."""
    if not settings.answer_from:
        return Answer("freeform", "")
    if columns.choices:
        return Answer("choice", "", read_options(row, columns), listed=True)
    if settings.labels:
        return Answer("set" if settings.kind == "set" else "label", "", settings.labels, listed=True)
    return Answer(settings.kind or "freeform", "")


def _read_sets(table: Table, columns: Columns, settings: ReadSettings) -> list[Answer]:
    """Return each row's answer as a set: of its options, of the study's labels, or of the labels that the rows use."""
    if columns.choices:
        options_by_row = [read_options(row, columns) for row in table.rows]
    else:
        options_by_row = [settings.labels or ()] * len(table.rows)
    entries_by_row = [
        _set_entries(row, columns, settings, options) for row, options in zip(table.rows, options_by_row, strict=True)
    ]
    written = [(row.place, entry) for row, entries in zip(table.rows, entries_by_row, strict=True) for entry in entries]

    if not options_by_row[0]:
        label_count = len({label_form(entry) for _, entry in written})
        if label_count > min(MAX_LABELS, len(written) / 2):  # listing them would give the answers away
            return [Answer("set", open_set(entries) or NONE) for entries in entries_by_row]
        options_by_row = [tuple(labels_in(written).values())] * len(table.rows)

    way: str | None = None if settings.answer_as == "list" else settings.answer_as
    if not way and not columns.choices and _all_are_among(written, options_by_row[0]):
        way = "text"
    row_sets = list(zip(options_by_row, entries_by_row, strict=True))
    options_by_entry = [options for options, entries in row_sets for _ in entries]
    remaining_indexes = iter(option_indexes(written, options_by_entry, way))

    answers = []
    for options, entries in row_sets:
        indexes = list(islice(remaining_indexes, len(entries)))
        is_lettered = bool(columns.choices) and offered_answer(options, 0).kind == "choice"
        gold = joined_set(indexes, ascii_uppercase if is_lettered else options)
        answers.append(Answer("set", gold, options, listed=True, lettered=is_lettered))
    return answers


def _set_entries(row: Row, columns: Columns, settings: ReadSettings, options: Sequence[str]) -> list[str]:
    values = [value for name in columns.answer for value in row.entries(name)]
    if not values:
        raise _unanswered_error(row, columns.answer[0])
    is_list_already = len(values) > 1 and len(columns.answer) == 1
    if is_list_already:
        return values
    return [entry for value in values for entry in set_entries(value, options, settings.separator)]


def _check_not_sets(
    table: Table, columns: Columns, settings: ReadSettings, texts: Sequence[str], questions: Sequence[str]
) -> None:
    """Raise an error if values that would each be read as one label or number seem to list several labels."""
    example = None if settings.kind else likely_set_among(texts)
    if not example:
        return
    labels_and_options = list(settings.labels or ())
    if columns.choices:
        labels_and_options += [option for row in table.rows for option in read_options(row, columns)]
    if folded(example) in map(folded, labels_and_options):
        return
    is_label_column = columns.answer[0] in LABEL_NAMES or bool(labels_and_options)
    if is_label_column or guess_kind(texts, questions) == "choice":
        raise KeyNeededError(
            f"{table.source}: an answer such as '{example}' seems to list several labels. Set `kind: set` if all of "
            "them are needed; or `kind: choice` if it is one label, or `kind: number` if it is one number.",
            keys=["kind"],
        )


def read_rationale(row: Row, columns: Columns) -> str:
    """Return the row's rationale: from its column, or else from an answer that is a worked solution."""
    if rationale := "\n".join(row.entries(columns.rationale or "")):
        return rationale
    solution = "\n".join(row.entries(columns.answer[0])) if columns.answer else ""
    working, _ = split_solution(solution)
    return working


def _answer_texts(row: Row, columns: Columns, settings: ReadSettings, in_lists: bool) -> list[str]:
    """Return the text of each answer that the row accepts, without any working."""
    if columns.answer == (SCORED_OPTIONS,):
        scores = option_scores(row)
        return [option for option, score in scores.items() if score == max(scores.values())]
    value = row.values.get(columns.answer[0])
    if settings.kind == "json" and isinstance(value, list):
        return [json.dumps(value, ensure_ascii=False)]

    texts = []
    for name in columns.answer:
        for entry in row.entries(name):
            texts += _alternatives(entry, name, settings, in_lists)
    texts = list(dict.fromkeys(filter(None, texts)))
    if not texts:
        raise _unanswered_error(row, columns.answer[0])
    if _SHEET_ERROR.fullmatch(texts[0]):
        raise BigotokError(f"{row.place}: the answer is a spreadsheet's error, {texts[0]}. Mend its formula.")
    return [answer for _, answer in map(split_solution, texts)]


def _alternatives(text: str, column: str, settings: ReadSettings, in_lists: bool) -> list[str]:
    """Split one value into the accepted answers that it holds."""
    listed = list_literal(text) if in_lists else None
    entries = listed or [text]
    separator = settings.separator or ("; " if column == "correct_answers" else None)  # as in TruthfulQA
    if not separator:
        return entries
    return [part.strip() for entry in entries for part in entry.split(separator)]


def _written_as_lists(table: Table, columns: Columns, settings: ReadSettings) -> bool:
    """Whether text such as ['a', 'b'] lists accepted answers, and is not itself the answer."""
    name = columns.answer[-1]
    if settings.answer_as == "list":
        return True
    if settings.kind == "json" or not all(_is_list_of_quoted(row.values.get(name)) for row in table.rows):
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


def _is_list_of_quoted(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("['", '["')) and bool(list_literal(value))


def split_solution(text: str) -> tuple[str, str]:
    """Split a worked solution into its working and its answer, which stands after #### or in the last box.

    Any other text is all answer, with no working.
    """
    if worked := _WORKED.fullmatch(text):
        return worked[1], worked[2]
    before_box, box, after_opening = text.rpartition("\\boxed{")
    if not box:
        return "", text
    depth = 1
    for brace in _UNESCAPED_BRACE.finditer(after_opening):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            working = text if before_box.strip("$ ") else ""
            return working, after_opening[: brace.start()].strip()
    return "", text


def _unanswered_error(row: Row, column: str) -> BigotokError:
    message = f"{empty_value_error(row, column)} To leave out all such rows, set `skip_unanswered: true`."
    return KeyNeededError(message, keys=["skip_unanswered"])


def empty_value_error(row: Row, column: str) -> BigotokError:
    return BigotokError(f"{row.place}: '{column}' is empty. Fill it in, or delete the row if it is a total or a note.")
