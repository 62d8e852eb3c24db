"""What all kinds of answer share: the part of a reply that counts, and where it states an answer."""

import re
from collections import deque
from collections.abc import Hashable, Iterator
from enum import Enum, auto
from typing import NamedTuple, Protocol

from bigotok.calls.thinking import after_thinking
from bigotok.files.text import FULL_WIDTH


class Verdict(Enum):
    SILENT = auto()  # nothing here: look elsewhere
    UNDECIDED = auto()  # a hedge or an impossible answer: look no further


Reading = str | Verdict


class Statement(NamedTuple):
    text: str  # from the answer onwards
    enclosed: bool  # by a box or tags, so that `text` is the answer and nothing else


class Reader(Hashable, Protocol):
    def stated(self, statement: Statement) -> Reading: ...

    def implied(self, reply: str) -> Reading: ...


_PLAIN_SIGNS = FULL_WIDTH | str.maketrans(
    {"−": "-", "‑": "-", "。": ". ", "’": "'", "“": '"', "”": '"', "\u200b": "", "\r": ""}
)
_END_TOKEN = re.compile(r"<\|[\w▁]+\|>|</s>|<end_of_turn>|<eos>")
_NEXT_QUESTION = re.compile(r"\n(?:\*\*)?(?:Q|Question|User|Human):")
_OTHER_TRACE = re.compile(r"<(/?)(?:thinking|thought)>|\[(/?)THINK\]")
_RETRACTION = re.compile(
    r"\b(?:no,? wait|(?:wait|actually),? no|correction:|I meant?|scratch that)(?!\w)", re.IGNORECASE
)
_CUE = re.compile(
    r"""(?: \b(?:answer|(?:correct|right|best|final)\ (?:option|choice|response|result|letter))
            (?:\ (?:to|for)\ (?:the|this|your|that)\ (?:\w+\ )?(?:question|problem|puzzle)|\ here|,\ \w+,)?
            [*_]{0,3}
            (?: \ ?[:=] | "\ ?: | \ [-–—]\  | \ (?:is|was|(?:would|should|must|will|has\ to)\ be)\b [*_]{0,3}\ ?:? )
          | ^[#*_\ ]{0,8}(?:final\ )?answer[*_\ ]{0,4}$
          | ^\#\#\#\#\ ?(?=[-$]{0,2}[\d.,]*\d\.?[\ ]*$)
          | 答案[是为]?:? )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_CUE_WORDS = ("answer", "correct ", "right ", "best ", "final ", "####", "答案")  # every cue has one of them
_CUE_LEAD = 8  # characters of a cue that can come before it
# Before a cue, these make it a supposition or a remark about some other answer.
_NOT_ASSERTED = re.compile(
    r"\b(?:(?:if|whether|suppose|assume|assuming)(?: that)? (?:the|our|my)(?: correct| final)?"
    r"|wrong|incorrect|tempting|naive|this|that|each|no|which) $",
    re.IGNORECASE,
)
_TAGS = re.compile(r"<(answer|final_answer)>((?:(?!</?\1>).){0,2000})(?:</\1>|\Z)", re.IGNORECASE | re.DOTALL)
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


def visible(text: str) -> str:
    """The reply without its thinking, and without what follows the end of its turn."""
    if "<" in text or "THINK]" in text:
        text = _OTHER_TRACE.sub(r"<\1\2think>", text)
    reply = after_thinking(text) or ""
    reply = (reply.replace("\r", "") if reply.isascii() else reply.translate(_PLAIN_SIGNS)).strip()
    reply = next((part for part in _END_TOKEN.split(reply) if part.strip()), "").strip()
    for cue in _NEXT_QUESTION.finditer(reply):
        if not (before := reply[: cue.start()].rstrip()).endswith(":"):  # "You asked:" leads to a restatement
            return before
    return reply


def statements(reply: str) -> list[Statement]:
    """The places that state an answer, in order."""
    found = [(tag.start(), Statement(tag[2].strip(), True)) for tag in _last(_TAGS, reply)] if "<" in reply else []
    found += _boxes(reply) if "\\" in reply else []
    for cue in _last(_CUE, reply, _before_first_cue(reply)):
        if not _NOT_ASSERTED.search(reply[max(0, cue.start() - 40) : cue.start()]):
            found.append((cue.start(), Statement(reply[cue.end() : cue.end() + MAX_REACH], False)))
    return [statement for _, statement in sorted(found)]


def retracted(statement: Statement) -> Statement:
    """What follows "no, wait" in a statement, if it takes its answer back."""
    retractions = _last(_RETRACTION, statement.text)
    return Statement(statement.text[retractions[-1].end() :].lstrip(",:. ") if retractions else "", False)


def _last(pattern: re.Pattern[str], reply: str, start: int = 0) -> deque[re.Match[str]]:
    return deque(pattern.finditer(reply, start), _LAST)


def _before_first_cue(reply: str) -> int:
    """The index from which to search for `_CUE`, found by plain search, which is many times quicker."""
    lower = reply.lower()
    if len(lower) != len(reply):
        return 0
    first = min((at for word in _CUE_WORDS if (at := lower.find(word)) >= 0), default=len(reply))
    return max(0, first - _CUE_LEAD)


def _boxes(reply: str) -> Iterator[tuple[int, Statement]]:
    """Yield each LaTeX box with its position. Boxes joined by "or" make one hedged statement."""
    previous, previous_end = "", 0
    for box in _last(_BOX, reply):
        depth = 1
        for brace in re.finditer(r"(?<!\\)[{}]", reply[box.end() : box.end() + MAX_REACH]):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                content = reply[box.end() : box.end() + brace.start()]
                if previous and re.fullmatch(rf"[$\\()\s,]*{HEDGE}[$\\()\s]*", reply[previous_end : box.start()]):
                    content = f"{previous} or {content}"
                yield box.start(), Statement(content, True)
                previous, previous_end = content, box.end() + brace.end()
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
