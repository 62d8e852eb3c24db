"""The `standard` protocol's extractor: one for every strategy.

It reads a reply as a marker would. The last stated answer counts ("the answer is", a box, answer
tags); without one, the conclusion of the text does. A hedge, or a reply cut off inside its thinking,
has no answer.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import get_args

from bigotok.benchmarks.dataset import Kind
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
from bigotok.scoring.extract.reply import HEDGE, Reader, Reading, Statement, Verdict, retracted, statements, visible
from bigotok.scoring.extract.structured import fields, last_json
from bigotok.scoring.extract.yesno import YesNoReader


def extract_answer(text: str, kind: str, choices: Sequence[str] | None = None) -> str | None:
    """The answer that a reply gives, or None.

    `kind` is `number` (a canonical decimal), `choice` (the bare letter; `choices` are the options' texts),
    `label` (one of `choices`), `yesno` (lower case; `choices` replaces the pair yes, no), `math`, `json` or `freeform`.
    """
    if kind == "json":
        return last_json(final_text(text))
    reader = _reader(kind, tuple(choices) if choices else None)
    reply = visible(text)
    if kind == "number" and dots_mark_thousands(reply):
        reply = without_dotted_thousands(reply, certain=True)
    for statement in reversed(statements(reply, BOX_JOINT if kind == "math" else HEDGE)):
        if (verdict := _stated(reader, statement)) is not Verdict.SILENT:
            return verdict if isinstance(verdict, str) else None
    verdict = reader.implied(reply)
    return verdict if isinstance(verdict, str) else None


@lru_cache(maxsize=1024)  # an item's chains mostly end in the same few words
def _stated(reader: Reader, statement: Statement) -> Reading:
    correction = retracted(statement)
    verdict = reader.stated(correction) if correction.text else Verdict.SILENT
    return reader.stated(statement) if verdict is Verdict.SILENT else verdict


@lru_cache(maxsize=1024)
def normalise(answer: str, kind: str) -> str:
    """The form in which answers are compared and votes are counted."""
    if kind == "number":
        return extract_answer(answer, kind) or answer
    if kind == "math":
        return normal_form(answer)
    if kind == "json":
        return canonical(fields(answer))
    if kind == "freeform" and not re.search(r"\w", answer):
        return "".join(answer.split())  # spacing between symbols means nothing
    return " ".join(re.sub(r",(?!\d)", " ", answer).casefold().split()).rstrip(".") if kind == "freeform" else answer


@lru_cache(maxsize=64)
def _reader(kind: str, choices: tuple[str, ...] | None) -> Reader:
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
        case "freeform":
            return FreeformReader()
    raise ValueError(unknown("kind of answer", kind, get_args(Kind)))
