"""The `standard` protocol's answer extractor, which is the same for every strategy.

It reads a reply as someone marking an exam would. The last stated answer counts ("the answer is", a box, answer
tags, a call); without one, an answer that the reply sets apart; and without that, the conclusion of the text.
Several candidates with no sign of which is meant are no answer, and nor is thinking that never ends.

`reply.py` finds the places where an answer is stated, and each kind of answer has a reader that interprets them.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_uppercase
from typing import get_args

from bigotok.benchmarks.dataset import Item, Kind
from bigotok.calls.cues import dots_mark_thousands
from bigotok.errors import unknown
from bigotok.files.hashing import canonical
from bigotok.scoring.extract.choice import ChoiceReader
from bigotok.scoring.extract.expression import BOX_JOINT, ExpressionReader, normal_form
from bigotok.scoring.extract.freeform import FreeformReader
from bigotok.scoring.extract.highlights import highlighted
from bigotok.scoring.extract.label import LabelReader
from bigotok.scoring.extract.markers import final_text
from bigotok.scoring.extract.markup import with_plain_cues, without_markup
from bigotok.scoring.extract.number import NumberReader
from bigotok.scoring.extract.numerals import without_dotted_thousands
from bigotok.scoring.extract.reply import AnswerReader, NoAnswer, Reading, Statement, prepared, statements, visible
from bigotok.scoring.extract.sets import SetReader
from bigotok.scoring.extract.structured import fields, last_json
from bigotok.scoring.extract.words import HEDGE, RETRACTION
from bigotok.scoring.extract.yesno import YesNoReader

# A number with no needless zero or sign: 0, -12 or 0.25, but not 012 or 0.250.
_CANONICAL_DECIMAL = re.compile(r"0|-?[1-9]\d*|-?(?:0|[1-9]\d*)\.\d*[1-9]", re.ASCII)
# A whole sentence after a cue, as in "Answer: She pays **$45** for 3 shirts."
_SENTENCE_AFTER_CUE = re.compile(r"\**\s+([A-Z][a-z]+ (?!because|since|as )[a-z])")


def extract_answer(text: str, kind: str, choices: Sequence[str] | None = None) -> str | None:
    """Return the answer that a reply gives, or None.

    `kind` is `number` (a canonical decimal), `choice` (the bare letter; `choices` are the options' texts),
    `label` (one of `choices`), `yesno` (lower case; `choices` replaces the pair yes, no), `math`, `json`, `freeform` or
    `set` (the letters of all the options that it names, or with no `choices` its entries, with commas between).
    """
    if kind == "json":
        return last_json(final_text(text))
    reader = _reader_for(kind, tuple(choices) if choices else None)
    answer = read(reader, text)
    names_no_option = kind == "choice" and choices and answer and answer not in ascii_uppercase[: len(choices)]
    return None if names_no_option else answer


def answer_to(item: Item, reply: str) -> str | None:
    """Return the reply's answer to the item. The caller first applies any `answer_pattern`, with `narrowed`."""
    if item.kind == "set":
        reader = _reader_for("set", item.choices, by_name=_gold_is_in_labels(item))
        return read(reader, reply)
    return extract_answer(reply, item.kind, item.choices)


def narrowed(item: Item, reply: str) -> str:
    """Narrow the reply to what the item's `answer_pattern` matches, in answer tags, or to nothing if there is no match.

    Without a pattern, the reply is returned as it is.
    """
    if not (item.rules and item.rules.answer_pattern):
        return reply
    matched = item.rules.find(final_text(reply))
    return f"<answer>{matched}</answer>" if matched else ""


def _gold_is_in_labels(item: Item) -> bool:
    """Whether a set's gold is written in labels, and not in the letters of options."""
    entries = item.gold.split(", ")
    all_are_choices = all(entry in (item.choices or ()) for entry in entries)
    all_could_be_letters = all(len(entry) == 1 for entry in entries)
    return all_are_choices or not all_could_be_letters


def read(reader: AnswerReader, text: str) -> str | None:
    """Read the last statement that says something, or else what the reply sets apart, or else what it implies."""
    reply = visible(text)
    reply = with_plain_cues(reply)
    if type(reader) is NumberReader and dots_mark_thousands(reply):
        reply = without_dotted_thousands(reply, certain=True)
    box_joint = BOX_JOINT if type(reader) is ExpressionReader else HEDGE
    for statement in reversed(statements(reply, box_joint)):
        reading = _read_statement(reader, statement)
        if reading is not NoAnswer.SILENT:
            break
    else:
        reading = highlighted(reader, reply) or reader.implied(prepared(reader, reply))
    return reading if isinstance(reading, str) else None


@lru_cache(maxsize=1024)  # an item's chains mostly end in the same few words
def _read_statement(reader: AnswerReader, statement: Statement) -> Reading:
    """Read a statement. If it corrects itself, as in "30... no wait, 29", the correction comes first."""
    plain = Statement(prepared(reader, statement.text), statement.enclosed)
    *taken_back, correction = RETRACTION.split(plain.text)
    reading = reader.stated(Statement(correction, enclosed=False)) if taken_back else NoAnswer.SILENT
    if reading is not NoAnswer.SILENT:
        return reading
    sentence = _SENTENCE_AFTER_CUE.match(statement.text)
    bold_answer = highlighted(reader, statement.text[sentence.start(1) :]) if sentence else None
    return bold_answer or reader.stated(plain)


@lru_cache(maxsize=1024)
def normalise(answer: str, kind: str) -> str:
    """Return the answer in the form in which answers are compared and votes are counted."""
    if kind == "number" and not _CANONICAL_DECIMAL.fullmatch(answer):
        return extract_answer(answer, kind) or answer
    if kind == "math":
        return normal_form(answer)
    if kind == "json":
        return canonical(fields(answer))
    if kind == "freeform":
        return _normal_free_text(answer)
    return answer


def _normal_free_text(answer: str) -> str:
    """Drop case, extra spaces, a final full stop, and commas other than those before a digit."""
    if not re.search(r"\w", answer):
        return "".join(answer.split())  # spacing between symbols means nothing
    without_commas = re.sub(r",(?!\d)", " ", unicodedata.normalize("NFC", answer))
    words = without_commas.casefold().split()
    return " ".join(words).rstrip(".")


@lru_cache(maxsize=64)
def _reader_for(kind: str, choices: tuple[str, ...] | None, by_name: bool = False) -> AnswerReader:
    match kind:
        case "number":
            return NumberReader()
        case "choice":
            return ChoiceReader(choices)
        case "yesno":
            return YesNoReader(choices)
        case "label":
            if not choices:
                raise ValueError("a label answer needs its choices")
            keeps_markup = any(without_markup(label) != label for label in choices)  # as the labels $ and $$ need
            return LabelReader({label: label for label in choices}, keeps_markup)
        case "math":
            return ExpressionReader()
        case "set":
            return SetReader(choices or (), by_name)
        case "freeform":
            return FreeformReader()
    raise ValueError(unknown("kind of answer", kind, get_args(Kind)))
