"""Stopping where guessed columns could hide a part of the question, or score against the wrong column."""

import re
import statistics
from collections import defaultdict
from collections.abc import Sequence

from bigotok.benchmarks.custom.columns import ASSERTIONS, LABEL_NAMES, Columns, no_golds_in_assertions, series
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
_NAMES_AN_OPTION = re.compile(r"\(?[A-Ja-j][).]?|\d")
MIN_PROSE_WORDS = 4
MIN_PROSE_CHARS = 40
_SAMPLE = 200  # rows


def check_guesses(table: Table, columns: Columns, settings: ReadSettings, questions: Sequence[str]) -> None:
    """Raise an error that names one key, if a column that has no role may need one. A named role is not doubted."""
    unused = columns.unused(table)
    unknown = [name for name in unused if not _NOT_FOR_THE_MODEL.search(name)]
    question_named = bool(settings.question or settings.template)
    if not columns.answer:  # the other columns are for the scorer
        return
    if columns.answer[0].startswith(ASSERTIONS) and not settings.kind:
        raise no_golds_in_assertions(table)
    answers = [" ".join(row.entries(columns.answer[0])) for row in table.rows]
    if not settings.answer:
        _check_answer(table, columns, unused)
    lettered = all(map(_NAMES_AN_OPTION.fullmatch, answers))
    if lettered and settings.choices is None and not (columns.choices or settings.labels or settings.kind):
        _check_options(table, unknown, answers)
    if not question_named:
        _check_question(table, columns, unknown, questions)
        _check_twins(table, columns, unknown, questions, answers)
    explained = settings.kind or settings.labels or settings.instruction or settings.template or columns.choices
    is_label_column = columns.answer[0] in LABEL_NAMES or (columns.answer[0].isdecimal() and len(table.columns) > 2)
    if not explained and is_label_column and are_class_numbers(answers):
        raise KeyNeededError(
            f"{table.source}: the column '{columns.answer[0]}' holds class numbers, whose meaning the model is not "
            "told. Name them in order with `labels: [first, second, ...]`; or set `kind: number` if the numbers are "
            "the answers.",
            keys=["labels", "kind"],
        )


def _check_answer(table: Table, columns: Columns, unused: Sequence[str]) -> None:
    """A column such as `category` is the answer only where nothing else could be."""
    chosen = columns.answer[0]
    if chosen not in ("category", "class", "intent", "sentiment", "output", "solution", "correct"):
        return
    rivals = [name for name in unused if re.search(r"answer|gold|truth|expected", name)]
    if chosen == "category" and "question" in columns.question:
        rivals += [name for name in unused if not _NOT_FOR_THE_MODEL.search(name)]
    if rivals:
        raise KeyNeededError(
            f"{table.source}: the answer could be in {rivals[0]} or {chosen}. Name it with `answer:`.", keys=["answer"]
        )


def _check_options(table: Table, unknown: Sequence[str], answers: Sequence[str]) -> None:
    lists = [name for name in unknown if any(len(row.entries(name)) > 1 for row in table.rows[:_SAMPLE])]
    texts = [name for name in unknown if not readings("".join(table.rows[0].entries(name)))]
    enough = texts if len(texts) >= max(2, len(set(answers))) else []
    if found := next((run for _, run in series(unknown)), lists[:1]) or enough:
        raise KeyNeededError(
            f"{table.source}: the answers look like options' letters or numbers. If the options are among "
            f"{', '.join(found)}, set `choices: [{', '.join(found)}]`; if there are none, `choices: []`.",
            keys=["choices"],
        )


def _check_question(table: Table, columns: Columns, unknown: Sequence[str], questions: Sequence[str]) -> None:
    """Prose that the model is not shown, and that the question does not already hold, may be needed."""
    for name in unknown:
        texts = [" ".join(row.entries(name)) for row in table.rows[:_SAMPLE]]
        new = [text for text, question in zip(texts, questions, strict=False) if text.lower() not in question.lower()]
        if new and statistics.median(len(t.split()) / MIN_PROSE_WORDS + len(t) // MIN_PROSE_CHARS for t in new) >= 1:
            raise _question_needed(table, columns, name, "holds text that the model would not see")


def _check_twins(
    table: Table, columns: Columns, unknown: Sequence[str], questions: Sequence[str], answers: Sequence[str]
) -> None:
    """Where rows ask the same and have different answers, a column that tells them all apart is needed."""
    groups = defaultdict[str, list[int]](list)
    for index, question in enumerate(questions):
        groups[question].append(index)
    twins = [group for group in groups.values() if len({answers[index] for index in group}) > 1]
    for name in unknown if 10 * sum(map(len, twins)) > len(questions) else ():
        if all(len({tuple(table.rows[index].entries(name)) for index in group}) > 1 for group in twins):
            raise _question_needed(
                table, columns, name, "tells apart rows that ask the same and have different answers"
            )


def _question_needed(table: Table, columns: Columns, name: str, why: str) -> KeyNeededError:
    shown = ", ".join(columns.question)
    return KeyNeededError(
        f"{table.source}: the column '{name}' {why}. Set `question: [{name}, {shown}]` to show it, or "
        f"`question: [{shown}]` to leave it out.",
        keys=["question"],
    )


def are_class_numbers(answers: Sequence[str]) -> bool:
    distinct = set(answers)
    runs = ({str(number) for number in range(first, first + len(distinct))} for first in (0, 1))
    return 2 <= len(distinct) <= len(answers) // 2 and distinct in runs
