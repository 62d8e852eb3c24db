"""The `standard` protocol's extractor: one for every strategy.

It reads a reply as a marker would. The last stated answer counts ("the answer is", a box, answer
tags); without one, the conclusion of the text does. A hedge, or a reply cut off inside its thinking,
has no answer.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import get_args

from bigotok.benchmarks.dataset import Item, Kind
from bigotok.errors import unknown
from bigotok.files.hashing import canonical
from bigotok.scoring.extract.choice import ChoiceReader
from bigotok.scoring.extract.cues import dots_mark_thousands
from bigotok.scoring.extract.expression import BOX_JOINT, ExpressionReader, normal_form
from bigotok.scoring.extract.freeform import FreeformReader
from bigotok.scoring.extract.label import LabelReader
from bigotok.scoring.extract.markers import final_text
from bigotok.scoring.extract.number import NumberReader
from bigotok.scoring.extract.numerals import without_dotted_thousands
from bigotok.scoring.extract.reply import (
    HEDGE,
    AnswerReader,
    NoAnswer,
    Reading,
    Statement,
    retracted,
    statements,
    visible,
)
from bigotok.scoring.extract.sets import set_reader
from bigotok.scoring.extract.structured import fields, last_json
from bigotok.scoring.extract.yesno import YesNoReader

_CANONICAL = re.compile(r"0|-?[1-9]\d*|-?(?:0|[1-9]\d*)\.\d*[1-9]", re.ASCII)


def extract_answer(text: str, kind: str, choices: Sequence[str] | None = None) -> str | None:
    """The answer that a reply gives, or None.

    `kind` is `number` (a canonical decimal), `choice` (the bare letter; `choices` are the options' texts),
    `label` (one of `choices`), `yesno` (lower case; `choices` replaces the pair yes, no), `math`, `json`, `freeform` or
    `set` (the letters of all the options that it names, or with no `choices` its entries, with commas between).
    """
    if kind == "json":
        return last_json(final_text(text))
    return _read(_reader(kind, tuple(choices) if choices else None), text, kind)


def answer_to(item: Item, reply: str) -> str | None:
    """The reply's answer to the item. Any `answer_pattern` must have been applied, by `narrowed`."""
    if item.kind == "set":
        return _read(set_reader(item.choices, by_name=_names_labels(item)), reply, "set")
    return extract_answer(reply, item.kind, item.choices)


def narrowed(item: Item, reply: str) -> str:
    """The reply as the item's `answer_pattern` leaves it: what that finds, in answer tags, or else nothing."""
    if not (item.rules and item.rules.answer_pattern):
        return reply
    found = item.rules.find(final_text(reply))
    return f"<answer>{found}</answer>" if found else ""


def _names_labels(item: Item) -> bool:
    """Whether a set's gold is written in labels, and not in the letters of options."""
    entries = item.gold.split(", ")
    return all(entry in (item.choices or ()) for entry in entries) or not all(len(entry) == 1 for entry in entries)


def _read(reader: AnswerReader, text: str, kind: str) -> str | None:
    reply = visible(text)
    if kind == "number" and dots_mark_thousands(reply):
        reply = without_dotted_thousands(reply, certain=True)
    for statement in reversed(statements(reply, BOX_JOINT if kind == "math" else HEDGE)):
        if (verdict := _stated(reader, statement)) is not NoAnswer.SILENT:
            return verdict if isinstance(verdict, str) else None
    verdict = reader.implied(reply)
    return verdict if isinstance(verdict, str) else None


@lru_cache(maxsize=1024)  # an item's chains mostly end in the same few words
def _stated(reader: AnswerReader, statement: Statement) -> Reading:
    correction = retracted(statement)
    verdict = reader.stated(correction) if correction.text else NoAnswer.SILENT
    return reader.stated(statement) if verdict is NoAnswer.SILENT else verdict


@lru_cache(maxsize=1024)
def normalise(answer: str, kind: str) -> str:
    """The form in which answers are compared and votes are counted."""
    if kind == "number":
        return answer if _CANONICAL.fullmatch(answer) else extract_answer(answer, kind) or answer
    if kind == "math":
        return normal_form(answer)
    if kind == "json":
        return canonical(fields(answer))
    if kind == "freeform" and not re.search(r"\w", answer):
        return "".join(answer.split())  # spacing between symbols means nothing
    if kind == "freeform":
        words = re.sub(r",(?!\d)", " ", unicodedata.normalize("NFC", answer)).casefold().split()
        return " ".join(words).rstrip(".")
    return answer


@lru_cache(maxsize=64)
def _reader(kind: str, choices: tuple[str, ...] | None) -> AnswerReader:
    match kind:
        case "number":
            return NumberReader()
        case "choice":
            return ChoiceReader(choices)
        case "yesno":
            return YesNoReader(choices)
        case "label":
            return LabelReader(choices)
        case "math":
            return ExpressionReader()
        case "set":
            return set_reader(choices, by_name=False)
        case "freeform":
            return FreeformReader()
    raise ValueError(unknown("kind of answer", kind, get_args(Kind)))
