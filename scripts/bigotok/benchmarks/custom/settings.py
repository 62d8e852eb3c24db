"""The keys of a study that say how to read a custom benchmark's table (docs/own-task.md)."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from bigotok.benchmarks.dataset import Kind
from bigotok.files.frozen import Frozen

# Names of columns. A study may give a single one without a list.
Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)]
AnswerAs = Literal["text", "letter", "index0", "index1", "list"]


class ReadSettings(Frozen):
    """Which columns have which role, and how their values are read.

    A role that is not named is guessed, and an empty list says that no column has it.
    """

    question: Names | None = None  # several are joined, each under its name
    template: str | None = None  # the question, with {column} fields
    answer: Names | None = None  # several hold answers that are all accepted
    choices: Names | None = None  # a column for each option, or one that lists them
    rationale: Names | None = None
    subtask: Names | None = None
    id: Names | None = None
    group: str | None = None  # a column whose value is the same for items that are not independent
    header: bool | None = None  # false numbers the columns from 1
    kind: Kind | None = None
    labels: tuple[str, ...] | None = Field(default=None, min_length=2)
    answer_as: AnswerAs | None = None
    separator: str | None = Field(default=None, min_length=1)  # between accepted answers in one value
    decimal: Literal[".", ","] | None = None
    instruction: str | None = None
    skip_unanswered: bool = False
    answer_from: str | None = None  # the MODEL/STRATEGY whose answers stand in for a column of them
    variables: Names = ()  # the columns that a strategy's `messages` name; reading the study fills them in
