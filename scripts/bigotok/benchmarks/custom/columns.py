"""Which of a table's columns hold the question, the answer and the rest."""

import re
from collections.abc import Collection, Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen
from bigotok.files.tabular.table import Table, column_name

# For each role, tiers of names. The first tier that the table has a name from decides.
_GUESSES = {
    "question": (
        "question questions",
        "prompt input problem query q",
        "text ticket ticket_text message body description sentence review comment content email",
    ),
    "answer": (
        "answer answers correct_answer expected_answer final_answer answerkey answer_key gold gold_answer",
        "target label expected expected_output ground_truth reference answers.text",
        "correct category class intent sentiment output solution",
    ),
    "rationale": ("rationale explanation reasoning working chain_of_thought cot", "solution"),
    "subtask": ("subtask",),
    "id": ("id item_id", "question_id ticket_id"),
}
_BEFORE_A_QUESTION = ("context", "passage")
_BEFORE_A_TEXT = ("title", "subject")
_OPTION = re.compile(r"(?:(?:options?|choices?|answer)[_.]?)([a-z]|\d\d?)|([a-z])")
Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)]


class ColumnNames(Frozen):
    """The columns that a study names. Any other is guessed, and an empty list stands for none."""

    question: Names | None = None  # several are joined, each under its name
    answer: str | None = None
    choices: Names | None = None  # a column for each option, or one that lists them
    rationale: Names | None = None
    subtask: Names | None = None
    id: Names | None = None

    def is_header(self, names: Collection[str]) -> bool:
        wanted = {"question": self.question, "answer": self.answer and (self.answer,)}
        return all(
            {*map(column_name, given)} <= set(names) if given else set(" ".join(_GUESSES[role]).split()) & set(names)
            for role, given in wanted.items()
        )


class Columns(NamedTuple):
    question: tuple[str, ...]
    answer: str
    choices: tuple[str, ...]
    rationale: str | None
    subtask: str | None
    id: str | None

    def unused(self, table: Table) -> list[str]:
        used = {*self.question, *self.choices, self.answer, self.rationale, self.subtask, self.id}
        return [name for name in table.columns if name not in used]


class UnknownColumnError(BigotokError):
    """The question or the answer cannot be told from the columns' names."""


def find_columns(table: Table, mapped: ColumnNames) -> Columns:
    named: dict[str, Any] = {role: (v,) if isinstance(v, str) else v for role, v in vars(mapped).items()}
    found = {role: tuple(map(table.require, named[role])) for role in Columns._fields if named[role] is not None}
    for role in Columns._fields:
        free = [name for name in table.columns if not any(name in names for names in found.values())]
        if role not in found:
            found[role] = tuple(map(table.require, _options(free) if role == "choices" else _guess(table, role, free)))
        if role in ("question", "answer") and not found[role]:
            raise UnknownColumnError(
                f"{table.source}: which column holds the {role}? Name it with `{role}:` in the study, or head it "
                f"'{role}'. The columns are: {table.listing}."
            )
        if role not in ("question", "choices") and len(found[role]) > 1:
            raise BigotokError(f"{table.source}: `{role}` takes one column.")
    single = (next(iter(found[role]), None) for role in ("rationale", "subtask", "id"))
    return Columns(found["question"], found["answer"][0], found["choices"], *single)


def _guess(table: Table, role: str, free: Sequence[str]) -> list[str]:
    for tier, names in enumerate(_GUESSES[role]):
        if len(found := [name for name in dict.fromkeys(free) if name in names.split()]) > 1:
            raise UnknownColumnError(
                f"{table.source}: the {role} could be in {' or '.join(found)}. Name it with `{role}:` in the study."
            )
        if found and role == "question":
            before = _BEFORE_A_QUESTION + (_BEFORE_A_TEXT if tier == 2 else ())
            return [name for name in before if name in free] + found
        if found:
            return found
    return []


def _options(free: Sequence[str]) -> list[str]:
    """The columns of options: one that lists them, or a series such as A, B, C or option_1, option_2."""
    if listed := [name for name in ("choices", "options", "choices.text") if name in free]:
        return listed[:1]
    marks = {match[1] or match[2]: name for name in free if (match := _OPTION.fullmatch(name))}
    for run in ("abcdefghijklmnopqrstuvwxyz", [*map(str, range(26))], [*map(str, range(1, 27))]):
        length = next((i for i, mark in enumerate(run) if mark not in marks), len(run))
        if length > 1:
            return [marks[mark] for mark in run[:length]]
    return []
