"""Stopping where guessed columns could hide a part of the question, or score against the wrong column."""

import re
import statistics
from collections import defaultdict
from collections.abc import Sequence

from bigotok.benchmarks.custom.columns import ASSERTIONS, LABEL_NAMES, Columns, assertions_error, column_series
from bigotok.benchmarks.custom.settings import ReadSettings
from bigotok.errors import KeyNeededError
from bigotok.files.tabular.numbers import readings
from bigotok.files.tabular.table import Table

# Words in the names of columns that describe an item, or give its answer away.
_NOT_FOR_THE_MODEL = re.compile(
    r"(?:^|[_.])(?:\w{0,3}id|idx|index|source|url|link|split|type|level|topic|subject|category|domain|tags?|date|"
    r"author|notes?|comments?|remarks?|meta\w*|extra_info|canary|loc|l?equations?|formula|solutions?|explanation|"
    r"exp|rationale|justification|reasoning|answers?|expected|target|output|labels?)(?:$|[_.])"
)
_NAMES_AN_OPTION = re.compile(r"\(?[A-Ja-j][).]?|\d")  # B, (b) or 2
_WEAK_ANSWER_NAMES = ("category", "class", "intent", "sentiment", "output", "solution", "correct")
MIN_PROSE_WORDS = 4
MIN_PROSE_CHARS = 40
_SAMPLE_ROWS = 200


def check_guesses(table: Table, columns: Columns, settings: ReadSettings, questions: Sequence[str]) -> None:
    """Raise an error that names the key to set, if a column that has no role may need one.

    A role that the settings name is not doubted.
    """
    if not columns.answer:  # the other columns are for the scorer
        return
    if columns.answer[0].startswith(ASSERTIONS) and not settings.kind:
        raise assertions_error(table)
    unused = columns.unused(table)
    unexplained = [name for name in unused if not _NOT_FOR_THE_MODEL.search(name)]
    answers = [" ".join(row.entries(columns.answer[0])) for row in table.rows]

    if not settings.answer:
        _check_answer(table, columns, unused, unexplained)
    options_are_settled = settings.choices is not None or columns.choices or settings.labels or settings.kind
    if not options_are_settled and all(map(_NAMES_AN_OPTION.fullmatch, answers)):
        _check_options(table, unexplained, answers)
    if not (settings.question or settings.template):
        _check_question(table, columns, unexplained, questions)
        _check_twins(table, columns, unexplained, questions, answers)
    if not (settings.kind or settings.labels or settings.instruction or settings.template or columns.choices):
        _check_class_numbers(table, columns.answer[0], answers)


def check_set_labels(table: Table, columns: Columns, settings: ReadSettings, labels: Sequence[str]) -> None:
    """Refuse sets of labels such as 0, 1 and 2, if nothing tells the model what they stand for."""
    are_explained = settings.labels or settings.instruction or settings.template or settings.variables
    if settings.kind != "set" or columns.choices or are_explained:
        return
    if labels and all(map(str.isdecimal, labels)):
        raise KeyNeededError(
            f"{table.source}: its labels are class numbers, whose meaning the model is not told. Name them in order "
            "with `labels: [first, second, ...]`; or list the numbers there, if they are the answers.",
            keys=["labels"],
        )


def _check_class_numbers(table: Table, column: str, answers: Sequence[str]) -> None:
    """Refuse labels such as 0, 1 and 2, if nothing tells the model what they stand for."""
    is_label_column = column in LABEL_NAMES or (column.isdecimal() and len(table.columns) > 2)
    if is_label_column and are_class_numbers(answers):
        raise KeyNeededError(
            f"{table.source}: the column '{column}' holds class numbers, whose meaning the model is not "
            "told. Name them in order with `labels: [first, second, ...]`; or set `kind: number` if the numbers are "
            "the answers.",
            keys=["labels", "kind"],
        )


def _check_answer(table: Table, columns: Columns, unused: Sequence[str], unexplained: Sequence[str]) -> None:
    """Refuse a column such as `category` as the answer, if another column could be it."""
    chosen = columns.answer[0]
    if chosen not in _WEAK_ANSWER_NAMES:
        return
    rivals = [name for name in unused if re.search(r"answer|gold|truth|expected", name)]
    if chosen == "category" and "question" in columns.question:  # a question's category is seldom its answer
        rivals += unexplained
    if rivals:
        raise KeyNeededError(
            f"{table.source}: the answer could be in {rivals[0]} or {chosen}. Name it with `answer:`.", keys=["answer"]
        )


def _check_options(table: Table, unexplained: Sequence[str], answers: Sequence[str]) -> None:
    """Refuse answers such as B or 2, if some columns that have no role could be their options."""
    if candidates := _possible_options(table, unexplained, fewest=max(2, len(set(answers)))):
        listing = ", ".join(candidates)
        raise KeyNeededError(
            f"{table.source}: the answers look like options' letters or numbers. If the options are among "
            f"{listing}, set `choices: [{listing}]`; if there are none, `choices: []`.",
            keys=["choices"],
        )


def _possible_options(table: Table, names: Sequence[str], fewest: int) -> list[str]:
    """Return a series of columns, or else a column of lists, or else the columns of text if there are enough."""
    for _, run in column_series(names):
        return run
    for name in names:
        if any(len(row.entries(name)) > 1 for row in table.rows[:_SAMPLE_ROWS]):
            return [name]
    text_columns = [name for name in names if not readings("".join(table.rows[0].entries(name)))]
    return text_columns if len(text_columns) >= fewest else []


def _check_question(table: Table, columns: Columns, unexplained: Sequence[str], questions: Sequence[str]) -> None:
    """Refuse to leave out a column of prose that the question does not already hold, as the model may need it."""
    for name in unexplained:
        texts = [" ".join(row.entries(name)) for row in table.rows[:_SAMPLE_ROWS]]
        unseen = [
            text for text, question in zip(texts, questions, strict=False) if text.lower() not in question.lower()
        ]
        if unseen and statistics.median(map(_prose_score, unseen)) >= 1:
            raise _question_error(table, columns, name, "holds text that the model would not see")


def _prose_score(text: str) -> float:
    """Return 1 or more for text that has enough words, or enough characters, to be prose."""
    return len(text.split()) / MIN_PROSE_WORDS + len(text) // MIN_PROSE_CHARS


def _check_twins(
    table: Table, columns: Columns, unexplained: Sequence[str], questions: Sequence[str], answers: Sequence[str]
) -> None:
    """Refuse to leave out a column that tells twins apart: rows that ask the same and have different answers.

    Twins in up to a tenth of the rows are let pass.
    """
    indexes_by_question = defaultdict[str, list[int]](list)
    for index, question in enumerate(questions):
        indexes_by_question[question].append(index)
    twin_groups = [group for group in indexes_by_question.values() if len({answers[index] for index in group}) > 1]
    if 10 * sum(map(len, twin_groups)) <= len(questions):
        return
    for name in unexplained:
        if all(_differs_among(table, name, group) for group in twin_groups):
            raise _question_error(table, columns, name, "tells apart rows that ask the same and have different answers")


def _differs_among(table: Table, column: str, row_indexes: Sequence[int]) -> bool:
    return len({tuple(table.rows[index].entries(column)) for index in row_indexes}) > 1


def _question_error(table: Table, columns: Columns, name: str, why: str) -> KeyNeededError:
    question_columns = ", ".join(columns.question)
    return KeyNeededError(
        f"{table.source}: the column '{name}' {why}. Set `question: [{name}, {question_columns}]` to show it, or "
        f"`question: [{question_columns}]` to leave it out.",
        keys=["question"],
    )


def are_class_numbers(answers: Sequence[str]) -> bool:
    """Whether the answers recur, and are all the whole numbers from 0 or from 1 up to some last one."""
    distinct = set(answers)
    runs = ({str(number) for number in range(first, first + len(distinct))} for first in (0, 1))
    return 2 <= len(distinct) <= len(answers) // 2 and distinct in runs
