"""The `standard` protocol's extractor: one for every strategy.

It reads a reply as a marker would. The last stated answer counts ("the answer is", a box, answer
tags); without one, the conclusion of the text does. A hedge, or a reply cut off inside its thinking,
has no answer.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from bigotok.errors import unknown
from bigotok.scoring.extract.choice import ChoiceReader
from bigotok.scoring.extract.freeform import FreeformReader
from bigotok.scoring.extract.number import NumberReader
from bigotok.scoring.extract.reply import Reader, Reading, Statement, Verdict, retracted, statements, visible
from bigotok.scoring.extract.yesno import YesNoReader


def extract_answer(text: str, kind: str, choices: Sequence[str] | None = None) -> str | None:
    """The answer that a reply gives, or None.

    `kind` is `number` (a canonical decimal), `choice` (the bare letter; `choices` are the options' texts),
    `yesno` (lower case; `choices` replaces the pair yes, no) or `freeform`.
    """
    reader = _reader(kind, tuple(choices) if choices else None)
    reply = visible(text)
    for statement in reversed(statements(reply)):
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
        case "freeform":
            return FreeformReader()
    raise ValueError(unknown("kind of answer", kind, ("number", "choice", "yesno", "freeform")))
