"""Which of a table's columns hold the question, the answer and the rest."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from string import ascii_lowercase
from typing import Any, NamedTuple

from bigotok.benchmarks.custom.settings import ReadSettings
from bigotok.errors import BigotokError, KeyNeededError
from bigotok.files.tabular.table import Table, column_name

LABEL_NAMES = ("label", "gold_label", "category", "class", "intent", "sentiment", "labels")
# For each role, tiers of names. The first tier that the table has a name from decides.
_GUESSES = {
    "question": (
        "question questions question.stem question.text question_text squestion",
        "prompt input problem query q messages",
        "text ticket ticket_text message body description sentence review comment content email",
        "instruction ctx goal",
    ),
    "answer": (
        "answer answers correct_answer expected_answer final_answer answerkey answer_key gold gold_answer best_answer",
        "target label gold_label expected expected_output ground_truth reference ideal golden golden_answers "
        "correct_answers reward_model.ground_truth lsolutions cop",
        "correct category class intent sentiment output solution",
        "labels",
    ),
    "rationale": ("rationale explanation reasoning working chain_of_thought cot", "solution"),
    "subtask": ("subtask",),
    "id": ("id item_id", "question_id ticket_id"),
}
_SINGLE_COLUMN_ROLES = ("rationale", "subtask", "id")
_TEXT_TIER = 2  # of the question's names: those of a text to classify, such as a ticket
# Columns that are shown before the question, in this order.
_BEFORE_A_QUESTION = (
    "task_prefix", "instruction", "instructions", "context", "passage", "background", "scenario", "story", "article",
    "document", "paragraph", "table", "premise", "body",
)  # fmt: skip
_BEFORE_A_TEXT = ("title", "subject")
_ALSO_ACCEPTED = ("correct_answers", "aliases", "answer_aliases", "answer.aliases")
# Names such as choices, answer_options and question.choices.text.
_LISTS_OF_OPTIONS = re.compile(r"(?:\w+\.)?(?:(?:answer_)?(?:choices|options)|endings|candidates)(?:\.text)?")
_WRONG_OPTIONS = re.compile(r"(?:distractors?|(?:incorrect|wrong)_?answers?)_?\d?")  # distractor1, wrong_answers
_OPTION_PREFIX = re.compile(r"(?:options?|choices?|answer|ans|opt?|sol|ending|)[_.]?")  # in option_1, opa, sol1 and a
_SERIES_MARKS = (list(ascii_lowercase), list(map(str, range(26))), list(map(str, range(1, 27))))
_ANSWER_FIELDS = {"text", "value", "spans", "number", "aliases", "answer"}  # of an object that wraps an answer
TEMPLATE_FIELD = re.compile(r"\{\{|\}\}|\{([^\W][\w .-]*)\}")  # {column}, or a doubled brace that stands for one
ASSERTIONS = "_expected"  # how the names of promptfoo's columns of assertions begin
_WITHOUT_GOLDS = (
    "If there is none, a study can do without (docs/scoring.md): `answer_from: MODEL/STRATEGY` takes one cell's "
    "answers for the golds, `scorer: {judge: MODEL, rubric: TEXT}` has a model grade the replies, and "
    "`scorer: {file: check.py}` has your function, which can read the other columns."
)
SCORED_OPTIONS = "target_scores"  # BIG-bench's object of each option's score


class Columns(NamedTuple):
    """The names of the columns that have each role. They are in the order in which roles are guessed."""

    question: tuple[str, ...]
    answer: tuple[str, ...]
    choices: tuple[str, ...]
    rationale: str | None
    subtask: str | None
    id: str | None

    def unused(self, table: Table) -> list[str]:
        """Return the columns that have a value in some row, and no role."""
        used = {*self.question, *self.choices, *self.answer, self.rationale, self.subtask, self.id}
        used |= {option_labels_column(name) for name in self.choices}
        return [name for name in _filled_columns(table) if not is_within(name, used)]


class UnknownColumnError(KeyNeededError):
    """The question or the answer cannot be told from the columns' names."""


class NoGoldsError(KeyNeededError):
    """No column is known to hold answers, which a scorer function can do without."""


class UnknownAnswerError(UnknownColumnError, NoGoldsError):
    """A column may hold answers under an unknown name."""


def option_labels_column(choices: str) -> str | None:
    """Return the column in which each row would label its options: choices.label for choices.text."""
    return f"{choices.removesuffix('.text')}.label" if choices.endswith(".text") else None


def is_header(settings: ReadSettings, names: Collection[str]) -> bool:
    """Whether a row with these names has columns for the question and the answer, as named or as usual."""
    question_columns = _template_columns(settings) or settings.question
    has_question = _has_role(names, "question", question_columns)
    needs_answer = settings.answer != ()
    return has_question and (not needs_answer or _has_role(names, "answer", settings.answer))


def _has_role(names: Collection[str], role: str, named_columns: Sequence[str] | None = None) -> bool:
    if named_columns:
        return set(map(column_name, named_columns)) <= set(names)
    usual_names = " ".join(_GUESSES[role]).split()
    return not set(usual_names).isdisjoint(names)


def find_columns(table: Table, settings: ReadSettings) -> Columns:
    """Give each role the columns that the settings name for it, and guess the others from their names."""
    named: dict[str, Any] = vars(settings) | {"question": _template_columns(settings) or settings.question}
    by_role = {role: tuple(map(table.require, named[role])) for role in Columns._fields if named[role] is not None}
    if SCORED_OPTIONS in table.objects and "answer" not in by_role:
        by_role["answer"] = (SCORED_OPTIONS,)

    for role in Columns._fields:
        if role not in by_role:
            by_role[role] = tuple(map(table.require, _guess(table, role, by_role)))
        is_required = role == "question" or (role == "answer" and settings.answer is None)
        if is_required and not by_role[role]:
            raise _missing_column_error(table, role)
        if role in _SINGLE_COLUMN_ROLES and len(by_role[role]) > 1:
            raise BigotokError(f"{table.source}: `{role}` takes one column.")

    single_columns = [by_role[role][0] if by_role[role] else None for role in _SINGLE_COLUMN_ROLES]
    return Columns(by_role["question"], by_role["answer"], by_role["choices"], *single_columns)


def _guess(table: Table, role: str, by_role: dict[str, tuple[str, ...]]) -> list[str]:
    """Guess the role's columns among those that no role has yet."""
    taken = {name for names in by_role.values() for name in names}
    free = [name for name in [*_filled_columns(table), *table.objects] if not is_within(name, taken)]
    if role == "choices":
        return _guess_options(table, free, by_role["answer"])
    return _guess_by_name(table, role, free)


def _missing_column_error(table: Table, role: str) -> KeyNeededError:
    if table.deeper:
        message = f"{table.source}: its items are nested deeper. Set `records: {table.deeper}` to read them."
        return KeyNeededError(message, keys=["records"])
    if role == "answer" and any(name.startswith(ASSERTIONS) for name in table.columns):
        return assertions_error(table)
    question = f"{table.source}: which column holds the {role}? Name it with `{role}:`, or head it '{role}'."
    listing = f"The columns are: {table.listing}."
    if role == "question":
        return UnknownColumnError(f"{question} {listing}", keys=[role])
    return UnknownAnswerError(f"{question} {listing} {_WITHOUT_GOLDS}", keys=[role, "scorer"])


def assertions_error(table: Table) -> KeyNeededError:
    return NoGoldsError(
        f"{table.source}: `__expected` holds promptfoo's assertions, which are no gold answers. Add a column of "
        "answers; or set `scorer: {file: check.py}`, whose function can read them in `row`.",
        keys=["scorer"],
    )


def is_chat(table: Table, name: str) -> bool:
    """Whether the column holds chat messages, each with a role and content."""
    return {f"{name}.role", f"{name}.content"} <= set(table.columns)


def column_series(names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each run of columns such as a, b, c or option_1, option_2, as a pair of their prefix and their names."""
    by_prefix = defaultdict[str, dict[str, str]](dict)
    for name in names:
        if match := re.fullmatch(r"(?P<prefix>.*?)(?P<mark>\d\d?|[a-z])", name):
            by_prefix[match["prefix"]][match["mark"]] = name
    for prefix, name_by_mark in by_prefix.items():
        for marks in _SERIES_MARKS:
            run = [name_by_mark[mark] for mark in takewhile(name_by_mark.__contains__, marks)]
            if len(run) > 1:
                yield prefix, run
                break


def _template_columns(settings: ReadSettings) -> tuple[str, ...]:
    fields = [field for field in TEMPLATE_FIELD.findall(settings.template or "") if field]
    return tuple(dict.fromkeys(fields))


def _filled_columns(table: Table) -> list[str]:
    return [name for name in table.columns if any(name in row.values for row in table.rows)] or table.columns


def is_within(name: str, columns: Collection[str | None]) -> bool:
    """Whether the name is one of the columns, or a field of one, as answer.text is of answer."""
    parents = [name[:index] for index, character in enumerate(name) if character == "."]
    return any(candidate in columns for candidate in (name, *parents))


def _guess_by_name(table: Table, role: str, free: Sequence[str]) -> list[str]:
    """Return the free columns that have the role's usual names, with those that go with them, such as a context."""
    if role == "answer":
        # Failing a filled column, an empty one is taken, so that the error can name its first row.
        usable = list(free) if _has_role(free, role) else table.columns
    else:
        usable = [name for name in free if name in table.columns or is_chat(table, name)]

    for tier, usual_names in enumerate(_GUESSES[role]):
        matches = [name for name in dict.fromkeys(usable) if name in usual_names.split()]
        if not matches:
            continue
        if len(matches) > 1:
            raise UnknownColumnError(
                f"{table.source}: the {role} could be in {' or '.join(matches)}. Name it with `{role}:`.", keys=[role]
            )
        (match,) = matches
        if role == "question":
            context_names = _BEFORE_A_QUESTION + _BEFORE_A_TEXT if tier == _TEXT_TIER else _BEFORE_A_QUESTION
            context = [name for name in context_names if name in usable and name != match]
            return [*context, match]
        if role == "answer":
            also_accepted = [name for name in _ALSO_ACCEPTED if name in free and name != match]
            return [_answer_column(table, match), *also_accepted]
        return matches
    return []


def _answer_column(table: Table, answer: str) -> str:
    """Return the answer's column. For an object that wraps an answer, return the column of its text."""
    fields = {name.removeprefix(f"{answer}.") for name in table.columns if name.startswith(f"{answer}.")}
    if answer in table.columns or not fields & _ANSWER_FIELDS:
        return answer
    for field, companion in (("text", "answer_start"), ("value", "aliases")):  # as in SQuAD, and in TriviaQA
        if field in fields and (companion in fields or len(fields) == 1):
            return f"{answer}.{field}"
    raise KeyNeededError(
        f"{table.source}: '{answer}' is an object. Name the field that is the answer, as in "
        f"`answer: {answer}.{min(fields & _ANSWER_FIELDS)}`; or `answer: {answer}` to score all of it as JSON.",
        keys=["answer"],
    )


def _guess_options(table: Table, free: Sequence[str], answer: tuple[str, ...]) -> list[str]:
    """Return the columns of options: one that lists them, the answer's with those of wrong answers, or a series."""
    if not answer:
        return []
    if answer == (SCORED_OPTIONS,):
        return [SCORED_OPTIONS]
    free = [name for name in free if name in table.columns]
    if lists := [name for name in free if _LISTS_OF_OPTIONS.fullmatch(name)]:
        return lists[:1]
    wrong = [name for name in free if _WRONG_OPTIONS.fullmatch(name)]
    is_list_of_wrong = len(wrong) == 1 and isinstance(table.rows[0].values.get(wrong[0]), list)
    if len(wrong) > 1 or (is_list_of_wrong and len(answer) == 1):
        return [answer[0], *wrong]
    return next((run for prefix, run in column_series(free) if _OPTION_PREFIX.fullmatch(prefix)), [])
