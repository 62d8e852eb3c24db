"""What all kinds of answer share: the part of a reply that counts, and where it states an answer."""

import json
import re
import unicodedata
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple, Protocol

from bigotok.files.text import FULL_WIDTH
from bigotok.scoring.extract.cues import CUE, before_first_cue
from bigotok.scoring.extract.markers import final_text


class NoAnswer(Enum):
    SILENT = auto()  # nothing here: look elsewhere
    UNDECIDED = auto()  # a hedge or an impossible answer: look no further


Reading = str | NoAnswer


class Statement(NamedTuple):
    text: str  # from the answer onwards
    enclosed: bool  # by a box or tags, so that `text` is the answer and nothing else


class AnswerReader(Hashable, Protocol):
    def stated(self, statement: Statement) -> Reading: ...

    def implied(self, reply: str) -> Reading: ...


_PLAIN_SIGNS = FULL_WIDTH | str.maketrans(
    {"−": "-", "‑": "-", "。": ". ", "’": "'", "“": '"', "”": '"', "\u200b": "", "\r": ""}
)
_NEXT_QUESTION = re.compile(r"\n(?:\*\*)?(?:Q|Question|User|Human):")
_RETRACTION = re.compile(
    r"\b(?:no,? wait|(?:wait|actually),? no|correction:|I meant?|scratch that)(?!\w)", re.IGNORECASE
)
# Before a cue, these make it a supposition or a remark about some other answer.
_NOT_ASSERTED = re.compile(
    r"\b(?:(?:if|whether|suppose|assume|assuming)(?: that)? (?:the|our|my)(?: correct| final)?"
    r"|wrong|incorrect|tempting|naive|this|that|each|no|which) $",
    re.IGNORECASE,
)
_TAGS = re.compile(r"<(answer|final_answer)>((?:(?!</?\1>).){0,2000})(?:</\1>|\Z)", re.IGNORECASE | re.DOTALL)
_JSON_STRING = re.compile(r'\s*"(?:\\.|[^"\\])*"')
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_WRAPPER = re.compile(r"\\(?:text(?:bf|it|rm|tt)?|math(?:bf|rm|it|tt)|mbox|boxed|fbox|bf) ?\{([^{}]*)\}")
_EMPHASIS = re.compile(r"[*`$]|(?<!\w)_+|_+(?!\w)|</?(?:b|i|em|strong)>")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)[\"')*]*\s+|\n+")
# Bounds, so that an output that loops to a cap of thousands of tokens is read in a moment.
MAX_REACH = 4000  # characters after a cue that may belong to its answer
_LAST = 12  # cues, boxes and tags that are read
_SENTENCE_ENDS = 500  # characters that are read at each end of a sentence

CORRECTION = re.compile(r"\b(?:wait|actually|on (?:second thought|reflection)|correction)\b", re.IGNORECASE)
NEGATION = r"(?:\bnot|n't|\bnever|\bcannot|\bneither|\bnor|\brather than|\binstead of)"
HEDGE = r"(?:or(?: (?:maybe|perhaps|possibly|even))?|and/or)"
# Words that may stand between a cue and its answer.
FILLER = (
    r"(?:(?:therefore|thus|then|hence|indeed|actually|clearly|definitely|simply|just|likely|most|probably|"
    r"still|also|exactly|about|approximately|around|roughly|either|equal to)\b[, ]*)*"
)


def plain_signs(text: str) -> str:
    """The text with ASCII in place of full-width characters and typographers' quotes and minus signs."""
    if text.isascii():
        return text.replace("\r", "").strip()
    return unicodedata.normalize("NFC", text).translate(_PLAIN_SIGNS).strip()


def visible(text: str) -> str:
    """The reply's final text, in plain signs, up to any next question that the model has made up."""
    reply = plain_signs(final_text(text))
    if ":" not in reply:
        return reply
    for cue in _NEXT_QUESTION.finditer(reply):
        if not (before := reply[: cue.start()].rstrip()).endswith(":"):  # "You asked:" leads to a restatement
            return before
    return reply


def statements(reply: str, joint: str = HEDGE) -> list[Statement]:
    """The places that state an answer, in order. `joint` is as for `boxes`."""
    found = [(tag.start(), Statement(tag[2].strip(), True)) for tag in _last(_TAGS, reply)] if "<" in reply else []
    found += boxes(reply, joint) if "\\" in reply else []
    offset = max(0, before_first_cue(reply) - 1)
    for start, statement in _after_cues(reply[offset:], offset > 0):
        if _asserts(reply[max(0, offset + start - 40) : offset + start]):
            found.append((offset + start, statement))
    return [statement for _, statement in sorted(found)]


@lru_cache(maxsize=1024)  # an item's chains mostly end in the same few words
def _after_cues(ending: str, is_cut: bool) -> list[tuple[int, Statement]]:
    """Each cue's place, and what follows it. The first character of an ending that was cut is only its context."""
    cues = _last(CUE, ending, int(is_cut))
    return [(cue.start(), _statement(cue[0], ending[cue.end() : cue.end() + MAX_REACH])) for cue in cues]


def _statement(cue: str, text: str) -> Statement:
    """What follows a cue. The value of a JSON field has its escapes resolved, unless they are LaTeX's commands."""
    if '"' in cue and (literal := _JSON_STRING.match(text)) and "\\" in literal[0]:
        with suppress(ValueError):
            if not re.search(r"[\b\f\t\r\ud800-\udfff]", value := json.loads(literal[0])):
                return Statement(value, True)
    return Statement(text, False)


@lru_cache(maxsize=1024)
def _asserts(before_cue: str) -> bool:
    return not _NOT_ASSERTED.search(before_cue)


def retracted(statement: Statement) -> Statement:
    """What follows "no, wait" in a statement, if it takes its answer back."""
    retractions = _last(_RETRACTION, statement.text)
    return Statement(statement.text[retractions[-1].end() :].lstrip(",:. ") if retractions else "", False)


def _last(pattern: re.Pattern[str], reply: str, start: int = 0) -> deque[re.Match[str]]:
    return deque(pattern.finditer(reply, start), _LAST)


def boxes(reply: str, joint: str = HEDGE) -> Iterator[tuple[int, Statement]]:
    """Yield each LaTeX box with its position. Boxes with a `joint` between them make one, joined by "or"."""
    previous = ""
    previous_end = 0
    for box in _last(_BOX, reply):
        depth = 1
        for brace in re.finditer(r"(?<!\\)[{}]", reply[box.end() : box.end() + MAX_REACH]):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                content = reply[box.end() : box.end() + brace.start()]
                if previous and re.fullmatch(rf"[$\\()\s,]*{joint}[$\\()\s]*", reply[previous_end : box.start()]):
                    content = f"{previous} or {content}"
                yield box.start(), Statement(content, True)
                previous = content
                previous_end = box.end() + brace.end()
                break


def without_latex(text: str) -> str:
    """Drop math delimiters, spacing and font commands, and keep what they hold."""
    if "\\" not in text:
        return text
    for _ in range(4):  # levels of nesting
        text = _WRAPPER.sub(r"\1", text)
    text = re.sub(r"\\[()\[\]]|\\(?:left|right|displaystyle)\b|\\!", "", text)
    return re.sub(r"\\([$%&#_{}])", r"\1", re.sub(r"\\[,;: ]|\\q?quad\b", " ", text))


def plain(text: str) -> str:
    """The text without LaTeX and Markdown emphasis."""
    return _EMPHASIS.sub("", without_latex(text))


def sentences(text: str) -> list[str]:
    return [_shortened(sentence) for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


def _shortened(sentence: str) -> str:
    if len(sentence) <= 2 * _SENTENCE_ENDS:
        return sentence
    return f"{sentence[:_SENTENCE_ENDS].rpartition(' ')[0]} ... {sentence[-_SENTENCE_ENDS:].partition(' ')[2]}"
