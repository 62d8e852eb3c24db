"""What the readers of all kinds of answer share: the part of a reply that counts, and where it states an answer.

A *cue* is a phrase such as "the answer is". A *statement* is what follows a cue, or is in a box, tags or a call.
"""

import json
import re
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple, Protocol

from bigotok.calls.cues import CUE, before_first_cue
from bigotok.calls.next_question import is_next_question
from bigotok.scoring.extract.markers import final_text
from bigotok.scoring.extract.markup import plain_signs, without_markup
from bigotok.scoring.extract.words import HEDGE


class NoAnswer(Enum):
    """The two ways in which a piece of text can fail to give an answer."""

    SILENT = auto()  # nothing here: look elsewhere
    UNDECIDED = auto()  # a hedge or an impossible answer: look no further


Reading = str | NoAnswer


class Statement(NamedTuple):
    """A place where a reply states its answer."""

    text: str  # from the answer onwards
    enclosed: bool  # by a box, tags or a call, so that `text` is the answer and nothing else


class AnswerReader(Hashable, Protocol):
    """A reader interprets one kind of answer, such as a number or a choice."""

    keeps_markup: bool  # as it may be a part of the answer

    def stated(self, statement: Statement) -> Reading:
        """Read the answer that follows a cue, or that stands in a box or in tags."""

    def implied(self, reply: str) -> Reading:
        """Read the answer of a whole reply in which no statement gives one."""


# Working that a prompt has asked for in tags. It is read only if nothing else is there.
_TAGGED_WORKING = re.compile(r"<(reasoning|scratchpad|analysis|reflection|rationale|work)>(?:(?!<\1>).)*?</\1>", re.S)
_NEXT_TURN = re.compile(r"\n(?:\*\*)?(?:(?P<question>Q|Question)|User|Human):")
# Before a cue, these make it a supposition or a remark about another answer: "if the answer is", "a wrong answer is".
_NOT_ASSERTED = re.compile(
    r"\b(?:(?:if|whether|suppose|assume|assuming)(?: that)? (?:the|our|my)(?: correct| final)?"
    r"|wrong|incorrect|tempting|naive|this|that|each|no|which) $",
    re.IGNORECASE,
)
# <answer>42</answer>. The closing tag may be missing at the end of the reply.
_ANSWER_TAGS = re.compile(r"<(answer|final_answer)>((?:(?!</?\1>).){0,2000})(?:</\1>|\Z)", re.IGNORECASE | re.DOTALL)
# An answer as an agent's action: Answer("C"), final_answer(answer=42) or Finish[Paris].
_CALL = re.compile(
    r"""(?:[Aa]nswer|ANSWER|\b[Ff]inish|\b[Ss]ubmit)[(\[](?!s\))\ *(?:\w+\ ?=\ ?(?=["'\d]))?
        (?: "([^"\n]*)" | '([^'\n]*)' | ((?:[^()\[\]\n]|\([^()\n]*\)){1,200})(?=[)\]][.*`]*$) )
        (?=\ *[)\]]|,\ ?\w+=)""",
    re.MULTILINE | re.VERBOSE,
)
_CALL_PIECES = ("er(", "er[", "ER(", "ish(", "ish[", "mit(")  # far quicker to search for than a whole call
# A string in double quotes, with any escapes.
_JSON_STRING = re.compile(r'\s*"(?:\\.|[^"\\])*"')
# In a decoded JSON string, these come from LaTeX commands such as \boxed and \frac, or from a broken escape.
_MISREAD_ESCAPE = re.compile(r"[\b\f\t\r\ud800-\udfff]")
_BRACED = re.compile(r'\{(?=.*\w)[^"]*\}')  # but not JSON, or a run of brackets
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
# A line break, or the space after the end of a sentence. An initial, as in "M. Lind", ends none.
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)[\"')]*\s+(?![\s✓✔✅❌])|(?<=[.!?]\*\*)\s+|\n+")
# Bounds, so that an output that loops to a cap of thousands of tokens is read in a moment.
_MAX_REACH = 4000  # characters after a cue that may belong to its answer
_MAX_MATCHES = 12  # only the last so many cues, boxes and tags are read
_KEPT_AT_EACH_END = 500  # characters that are read at each end of a long sentence


def visible(text: str) -> str:
    """Return the part of a reply that counts: its final text, up to any next question that the model has made up."""
    reply = plain_signs(final_text(text))
    if "</" in reply and "answer>" not in reply:
        reply = _TAGGED_WORKING.sub("\n", reply).strip() or reply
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


def prepared(reader: AnswerReader, text: str) -> str:
    """Return the text as the reader is to see it. This is the one place where markup comes off."""
    return text if reader.keeps_markup else without_markup(text).strip()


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
    if ("(" in reply or "[" in reply) and any(piece in reply for piece in _CALL_PIECES):
        for call in _last_matches(_CALL, reply):
            by_position.append((call.start(), Statement("".join(call.groups("")), enclosed=True)))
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
        if _BRACED.fullmatch(content) and _up_to_closing_brace(content[1:]) == content[1:-1]:
            content = content[1:-1]  # a prompt's template had doubled its braces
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
