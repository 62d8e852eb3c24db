"""What the readers of all kinds of answer share: the part of a reply that counts, and where it states an answer.

A *cue* is a phrase such as "the answer is". A *statement* is what follows a cue, or the content of a box or of tags.
"""

import json
import re
import unicodedata
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple, Protocol

from bigotok.calls.cues import CUE, before_first_cue
from bigotok.calls.next_question import is_next_question
from bigotok.files.text import FULL_WIDTH
from bigotok.scoring.extract.markers import final_text


class NoAnswer(Enum):
    """The two ways in which a piece of text can fail to give an answer."""

    SILENT = auto()  # nothing here: look elsewhere
    UNDECIDED = auto()  # a hedge or an impossible answer: look no further


Reading = str | NoAnswer


class Statement(NamedTuple):
    """A place where a reply states its answer."""

    text: str  # from the answer onwards
    enclosed: bool  # by a box or tags, so that `text` is the answer and nothing else


class AnswerReader(Hashable, Protocol):
    """A reader interprets one kind of answer, such as a number or a choice."""

    def stated(self, statement: Statement) -> Reading:
        """Read the answer that follows a cue, or that stands in a box or in tags."""

    def implied(self, reply: str) -> Reading:
        """Read the answer of a whole reply in which no statement gives one."""


_PLAIN_SIGNS = FULL_WIDTH | str.maketrans(
    {"−": "-", "‑": "-", "。": ". ", "’": "'", "“": '"', "”": '"', "\u200b": "", "\r": ""}
)
_NEXT_TURN = re.compile(r"\n(?:\*\*)?(?:(?P<question>Q|Question)|User|Human):")
# Words that take back the answer before them, as in "30... no wait, 29".
_RETRACTION = re.compile(
    r"\b(?:no,? wait|(?:wait|actually),? no|correction:|I meant?|scratch that)(?!\w)", re.IGNORECASE
)
# Before a cue, these make it a supposition or a remark about another answer: "if the answer is", "a wrong answer is".
_NOT_ASSERTED = re.compile(
    r"\b(?:(?:if|whether|suppose|assume|assuming)(?: that)? (?:the|our|my)(?: correct| final)?"
    r"|wrong|incorrect|tempting|naive|this|that|each|no|which) $",
    re.IGNORECASE,
)
# <answer>42</answer>. The closing tag may be missing at the end of the reply.
_ANSWER_TAGS = re.compile(r"<(answer|final_answer)>((?:(?!</?\1>).){0,2000})(?:</\1>|\Z)", re.IGNORECASE | re.DOTALL)
# A string in double quotes, with any escapes.
_JSON_STRING = re.compile(r'\s*"(?:\\.|[^"\\])*"')
# In a decoded JSON string, these come from LaTeX commands such as \boxed and \frac, or from a broken escape.
_MISREAD_ESCAPE = re.compile(r"[\b\f\t\r\ud800-\udfff]")
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
# A font or box command around text that has no braces, such as \textbf{42}.
_LATEX_WRAPPER = re.compile(r"\\(?:text(?:bf|it|rm|tt)?|math(?:bf|rm|it|tt)|mbox|boxed|fbox|bf) ?\{([^{}]*)\}")
# Markdown's and HTML's emphasis, and dollar signs. An underscore inside a word is none.
_EMPHASIS = re.compile(r"[*`$]|(?<!\w)_+|_+(?!\w)|</?(?:b|i|em|strong)>")
# A line break, or the space after the end of a sentence. An initial, as in "M. Lind", ends none.
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)[\"')*]*\s+|\n+")
# Bounds, so that an output that loops to a cap of thousands of tokens is read in a moment.
_MAX_REACH = 4000  # characters after a cue that may belong to its answer
_MAX_MATCHES = 12  # only the last so many cues, boxes and tags are read
_KEPT_AT_EACH_END = 500  # characters that are read at each end of a long sentence

# Words which show that a reply changes its mind, so that its opening is not its answer.
CORRECTION = re.compile(r"\b(?:wait|actually|on (?:second thought|reflection)|correction)\b", re.IGNORECASE)
NEGATION = r"(?:\bnot|n't|\bnever|\bcannot|\bneither|\bnor|\brather than|\binstead of)"
HEDGE = r"(?:or(?: (?:maybe|perhaps|possibly|even))?|and/or)"
# Words that may stand between a cue and its answer.
FILLER = (
    r"(?:(?:therefore|thus|then|hence|indeed|actually|clearly|definitely|simply|just|likely|most|probably|"
    r"still|also|exactly|about|approximately|around|roughly|either|equal to)\b[, ]*)*"
)


def plain_signs(text: str) -> str:
    """Replace full-width characters, and typographers' quotes and minus signs, with their ASCII forms."""
    if text.isascii():
        return text.replace("\r", "").strip()
    return unicodedata.normalize("NFC", text).translate(_PLAIN_SIGNS).strip()


def visible(text: str) -> str:
    """Return the part of a reply that counts: its final text, up to any next question that the model has made up."""
    reply = plain_signs(final_text(text))
    if ":" not in reply:
        return reply
    for turn in _NEXT_TURN.finditer(reply):
        before = reply[: turn.start()].rstrip()
        if before.endswith(":"):  # after "You asked:" the question is only restated
            continue
        onwards = reply[turn.start() :]
        if not turn["question"] or is_next_question(before, onwards) or _is_left_unanswered(onwards):
            return before
    return reply


def _is_left_unanswered(question: str) -> bool:
    """Whether a reply ends with this question, or in the middle of it."""
    question = question.strip()
    has_more = "\n" in question or question.partition("?")[2] or CUE.search(question)
    return not has_more


def statements(reply: str, joint: str = HEDGE) -> list[Statement]:
    """Return the places that state an answer, in order. `joint` is the pattern that makes two boxes one answer."""
    by_position: list[tuple[int, Statement]] = []
    if "<" in reply:
        for tag in _last_matches(_ANSWER_TAGS, reply):
            by_position.append((tag.start(), Statement(tag[2].strip(), enclosed=True)))
    if "\\" in reply:
        by_position.extend(_boxes(reply, joint))
    offset = max(0, before_first_cue(reply) - 1)
    for start, statement in _after_cues(reply[offset:], offset > 0):
        position = offset + start
        if _is_asserted(text_before(reply, position, 40)):
            by_position.append((position, statement))
    return [statement for _, statement in sorted(by_position)]


@lru_cache(maxsize=1024)  # an item's chains mostly end in the same few words
def _after_cues(ending: str, is_cut: bool) -> list[tuple[int, Statement]]:
    """Return each cue's position in the ending of a reply, with the statement that follows it.

    If the ending was cut from a longer reply, its first character is there only so that word boundaries are seen.
    """
    cues = _last_matches(CUE, ending, start=1 if is_cut else 0)
    return [(cue.start(), _statement_after(cue)) for cue in cues]


def _statement_after(cue: re.Match[str]) -> Statement:
    """Return what follows a cue. A JSON field's value has its escapes resolved, unless they are LaTeX's commands."""
    text = cue.string[cue.end() : cue.end() + _MAX_REACH]
    literal = _JSON_STRING.match(text) if '"' in cue[0] else None
    if literal and "\\" in literal[0]:
        with suppress(ValueError):
            value = json.loads(literal[0])
            if not _MISREAD_ESCAPE.search(value):
                return Statement(value, enclosed=True)
    return Statement(text, enclosed=False)


@lru_cache(maxsize=1024)
def _is_asserted(before_cue: str) -> bool:
    return not _NOT_ASSERTED.search(before_cue)


def after_retraction(statement: Statement) -> Statement:
    """Return what follows the last "no, wait" in a statement. Its text is empty if nothing is taken back."""
    retractions = _last_matches(_RETRACTION, statement.text)
    if not retractions:
        return Statement("", enclosed=False)
    correction = statement.text[retractions[-1].end() :]
    return Statement(correction.lstrip(",:. "), enclosed=False)


def _last_matches(pattern: re.Pattern[str], reply: str, start: int = 0) -> deque[re.Match[str]]:
    return deque(pattern.finditer(reply, start), _MAX_MATCHES)


def _boxes(reply: str, joint: str) -> Iterator[tuple[int, Statement]]:
    """Yield each LaTeX box with its position. A box that follows another after a `joint` holds both: "3 or 4"."""
    between_boxes = rf"[$\\()\s,]*{joint}[$\\()\s]*"
    previous_content = ""
    previous_end = 0
    for box in _last_matches(_BOX, reply):
        content = _up_to_closing_brace(reply[box.end() : box.end() + _MAX_REACH])
        if content is None:
            continue
        end = box.end() + len(content) + len("}")
        if previous_content and re.fullmatch(between_boxes, reply[previous_end : box.start()]):
            content = f"{previous_content} or {content}"
        yield box.start(), Statement(content, enclosed=True)
        previous_content = content
        previous_end = end


def _up_to_closing_brace(text: str) -> str | None:
    """Given the text after an opening brace, return what the braces hold, or None if they are never closed."""
    depth = 1
    for brace in re.finditer(r"(?<!\\)[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return text[: brace.start()]
    return None


def text_before(text: str, position: int, length: int) -> str:
    """Return up to `length` characters before the position, so that a search of them takes bounded time."""
    return text[max(0, position - length) : position]


def without_latex(text: str) -> str:
    """Drop math delimiters, spacing and font commands, and keep what they hold."""
    if "\\" not in text:
        return text
    for _ in range(4):  # levels of nesting
        text = _LATEX_WRAPPER.sub(r"\1", text)
    text = re.sub(r"\\[()\[\]]|\\(?:left|right|displaystyle)\b|\\!", "", text)  # delimiters
    text = re.sub(r"\\[,;: ]|\\q?quad\b", " ", text)  # spacing
    return re.sub(r"\\([$%&#_{}])", r"\1", text)  # escaped signs


def without_markup(text: str) -> str:
    """Drop LaTeX's commands and Markdown's emphasis."""
    return _EMPHASIS.sub("", without_latex(text))


def sentences(text: str) -> list[str]:
    """Split the text into sentences and lines. A very long one loses its middle."""
    stripped = map(str.strip, _SENTENCE_END.split(text))
    return [_shortened(sentence) for sentence in stripped if sentence]


def last_sentence(text: str) -> str:
    parts = sentences(text)
    return parts[-1] if parts else ""


def _shortened(sentence: str) -> str:
    if len(sentence) <= 2 * _KEPT_AT_EACH_END:
        return sentence
    opening = sentence[:_KEPT_AT_EACH_END].rpartition(" ")[0]
    ending = sentence[-_KEPT_AT_EACH_END:].partition(" ")[2]
    return f"{opening} ... {ending}"
