"""Which of a table's columns hold the question, the answer and the rest."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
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
_BEFORE_A_QUESTION = (
    "task_prefix", "instruction", "instructions", "context", "passage", "background", "scenario", "story", "article",
    "document", "paragraph", "table", "premise", "body",
)  # fmt: skip
_BEFORE_A_TEXT = ("title", "subject")
_ALSO_ACCEPTED = ("correct_answers", "aliases", "answer_aliases", "answer.aliases")
_LISTS_OF_OPTIONS = re.compile(r"(?:\w+\.)?(?:(?:answer_)?(?:choices|options)|endings|candidates)(?:\.text)?")
_WRONG_OPTIONS = re.compile(r"(?:distractors?|(?:incorrect|wrong)_?answers?)_?\d?")
_OPTION_PREFIX = re.compile(r"(?:options?|choices?|answer|ans|opt?|sol|ending|)[_.]?")
_ANSWER_FIELDS = {"text", "value", "spans", "number", "aliases", "answer"}  # of an object that wraps an answer
TEMPLATE_FIELD = re.compile(r"\{\{|\}\}|\{([^\W][\w .-]*)\}")
ASSERTIONS = "_expected"  # how the names of promptfoo's columns of assertions begin
_WITHOUT_GOLDS = "If there is none, set `scorer: {file: check.py}`, whose function can read the other columns."
SCORED_OPTIONS = "target_scores"  # BIG-bench's object of each option's score


class Columns(NamedTuple):
    question: tuple[str, ...]
    answer: tuple[str, ...]
    choices: tuple[str, ...]
    rationale: str | None
    subtask: str | None
    id: str | None

    def unused(self, table: Table) -> list[str]:
        """The columns that have a value in some row, and no role."""
        used = {*self.question, *self.choices, *self.answer, self.rationale, self.subtask, self.id}
        used |= {own_labels(name) for name in self.choices}
        return [name for name in _filled(table) if not used & {name, *_parents(name)}]


class UnknownColumnError(KeyNeededError):
    """The question or the answer cannot be told from the columns' names."""


class NoGoldsError(KeyNeededError):
    """No column is known to hold answers, which a scorer function can do without."""


class UnknownAnswerError(UnknownColumnError, NoGoldsError):
    """A column may hold answers under an unknown name."""


def own_labels(choices: str) -> str | None:
    """The column in which each row would name its options, beside a column such as choices.text."""
    return f"{choices.removesuffix('.text')}.label" if choices.endswith(".text") else None


def is_header(settings: ReadSettings, names: Collection[str]) -> bool:
    wanted = {"question": _template_columns(settings) or settings.question or None, "answer": settings.answer}
    return all(
        {*map(column_name, given)} <= set(names) if given else set(" ".join(_GUESSES[role]).split()) & set(names)
        for role, given in wanted.items()
        if given != ()
    )


def find_columns(table: Table, settings: ReadSettings) -> Columns:
    named: dict[str, Any] = vars(settings) | {"question": _template_columns(settings) or settings.question}
    found = {role: tuple(map(table.require, named[role])) for role in Columns._fields if named[role] is not None}
    if SCORED_OPTIONS in table.objects and "answer" not in found:
        found["answer"] = (SCORED_OPTIONS,)
    for role in Columns._fields:
        taken = {name for names in found.values() for name in names}
        free = [name for name in [*_filled(table), *table.objects] if not taken & {name, *_parents(name)}]
        if role not in found:
            guessed = _options(table, free, found["answer"]) if role == "choices" else _guess(table, role, free)
            found[role] = tuple(map(table.require, guessed))
        if not found[role] and (role == "question" or (role == "answer" and settings.answer is None)):
            raise _not_found(table, role)
        if role not in ("question", "answer", "choices") and len(found[role]) > 1:
            raise BigotokError(f"{table.source}: `{role}` takes one column.")
    single = (next(iter(found[role]), None) for role in ("rationale", "subtask", "id"))
    return Columns(found["question"], found["answer"], found["choices"], *single)


def _not_found(table: Table, role: str) -> KeyNeededError:
    if table.deeper:
        message = f"{table.source}: its items are nested deeper. Set `records: {table.deeper}` to read them."
        return KeyNeededError(message, keys=["records"])
    if role == "answer" and any(name.startswith(ASSERTIONS) for name in table.columns):
        return no_golds_in_assertions(table)
    question = f"{table.source}: which column holds the {role}? Name it with `{role}:`, or head it '{role}'."
    listing = f"The columns are: {table.listing}."
    if role == "question":
        return UnknownColumnError(f"{question} {listing}", keys=[role])
    return UnknownAnswerError(f"{question} {listing} {_WITHOUT_GOLDS}", keys=[role, "scorer"])


def no_golds_in_assertions(table: Table) -> KeyNeededError:
    return NoGoldsError(
        f"{table.source}: `__expected` holds promptfoo's assertions, which are no gold answers. Add a column of "
        "answers; or set `scorer: {file: check.py}`, whose function can read them in `row`.",
        keys=["scorer"],
    )


def is_chat(table: Table, name: str) -> bool:
    return {f"{name}.role", f"{name}.content"} <= set(table.columns)


def series(names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each run of columns such as A, B, C or option_1, option_2, with what their names begin with."""
    marks = defaultdict[str, dict[str, str]](dict)
    for name in names:
        if match := re.fullmatch(r"(.*?)(\d\d?|[a-z])", name):
            marks[match[1]][match[2]] = name
    for prefix, own in marks.items():
        for run in (ascii_lowercase, [*map(str, range(26))], [*map(str, range(1, 27))]):
            if (length := next((i for i, mark in enumerate(run) if mark not in own), len(run))) > 1:
                yield prefix, [own[mark] for mark in run[:length]]
                break


def _template_columns(settings: ReadSettings) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, TEMPLATE_FIELD.findall(settings.template or ""))))


def _filled(table: Table) -> list[str]:
    return [name for name in table.columns if any(name in row.values for row in table.rows)] or table.columns


def _parents(name: str) -> list[str]:
    return [name[:at] for at, sign in enumerate(name) if sign == "."]


def _guess(table: Table, role: str, free: Sequence[str]) -> list[str]:
    usable = [name for name in free if name in table.columns or role == "answer" or is_chat(table, name)]
    if role == "answer":  # an empty one is then reported by its row, unless there is another
        usable = usable if set(usable) & set(" ".join(_GUESSES[role]).split()) else table.columns
    for tier, names in enumerate(_GUESSES[role]):
        if len(found := [name for name in dict.fromkeys(usable) if name in names.split()]) > 1:
            raise UnknownColumnError(
                f"{table.source}: the {role} could be in {' or '.join(found)}. Name it with `{role}:`.", keys=[role]
            )
        if found and role == "question":
            before = _BEFORE_A_QUESTION + (_BEFORE_A_TEXT if tier == 2 else ())
            return [name for name in before if name in usable and name not in found] + found
        if found and role == "answer":
            return [
                _unwrapped(table, found[0]),
                *(name for name in _ALSO_ACCEPTED if name in free and name not in found),
            ]
        if found:
            return found
    return []


def _unwrapped(table: Table, answer: str) -> str:
    """The answer's column; for an object that wraps an answer, as SQuAD's and TriviaQA's do, that of its text."""
    fields = {name.removeprefix(f"{answer}.") for name in table.columns if name.startswith(f"{answer}.")}
    if answer in table.columns or not fields & _ANSWER_FIELDS:
        return answer
    for field, beside in (("text", {"answer_start"}), ("value", {"aliases"})):
        if field in fields and (fields & beside or len(fields) == 1):
            return f"{answer}.{field}"
    raise KeyNeededError(
        f"{table.source}: '{answer}' is an object. Name the field that is the answer, as in "
        f"`answer: {answer}.{min(fields & _ANSWER_FIELDS)}`; or `answer: {answer}` to score all of it as JSON.",
        keys=["answer"],
    )


def _options(table: Table, free: Sequence[str], answer: tuple[str, ...]) -> list[str]:
    """The columns of options: one that lists them, a series, or the answer's and those of wrong answers."""
    free = [name for name in free if name in table.columns]
    if not answer:
        return []
    if answer == (SCORED_OPTIONS,):
        return [SCORED_OPTIONS]
    if listed := [name for name in free if _LISTS_OF_OPTIONS.fullmatch(name)]:
        return listed[:1]
    wrong = [name for name in free if _WRONG_OPTIONS.fullmatch(name)]
    if len(wrong) > 1 or (wrong and isinstance(table.rows[0].values.get(wrong[0]), list) and len(answer) == 1):
        return [answer[0], *wrong]
    return next((run for prefix, run in series(free) if _OPTION_PREFIX.fullmatch(prefix)), [])
