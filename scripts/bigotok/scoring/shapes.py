"""Free text whose gold is an option, an amount, a date or another short form with digits, such as a time.

The gold gives only the shape to look for, so the right value is not favoured over a wrong one.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from bigotok.benchmarks.dataset import Item
from bigotok.scoring.base import Score
from bigotok.scoring.extract import extract_answer, normalise, read
from bigotok.scoring.extract.reply import NoAnswer, Reading, Statement, sentences
from bigotok.scoring.extract.words import HEDGE, NEGATION

_MAX_GOLD_CHARS = 30
_OPTION = re.compile(r"\([A-Z]\)")
_CURRENCY = re.compile(r"[$€£¥₹]")
# A number with any currency, scale or percent sign. One with a leading zero, such as 007, is a code.
_AMOUNT = re.compile(
    r"-?[$€£¥₹]?-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?(?: (?:thousand|[mb]illion|trillion))?(?: ?[%€])?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"""(?<![\w./-])(?: \d{{4}}[-/]\d\d?[-/]\d\d? | \d\d?[-/.]\d\d?[-/.]\d{{4}}
                       | (?:{_MONTH}\ {_DAY}|{_DAY}\ (?:of\ )?{_MONTH}),?\ \d{{4}} )(?!\w|[-./]\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_TIME_VERSION_OR_DATE = re.compile(rf"\d:\d|\d\.\d+\.\d|{_DATE.pattern}", _DATE.flags)
_DOUBT = re.compile(rf"{NEGATION}|\b{HEDGE}\b", re.IGNORECASE)
_VERB = re.compile(r"\b(?:is|was|be)\b|=")


def score_by_shape(item: Item, reply: str, as_written: Score) -> Score:
    """Score the part of the reply that has the gold's shape, or return `as_written` if there is no such part."""
    if as_written.value and as_written.answer:  # it is still given the vote of its value
        shape = _shape_of(as_written.answer)
        return as_written._replace(vote=shape.value_of(as_written.answer)) if shape else as_written
    shape = _shape_of(item.gold)
    part = shape.find(reply) if shape else None
    if not shape or not part:
        return as_written
    value = shape.value_of(part)
    golds = [gold for gold in item.golds if _shape_of(gold) == shape and shape.value_of(gold) == value]
    if golds and all(_currencies_differ(reply, gold) for gold in golds):
        return as_written
    return Score(float(bool(golds)), part, value)


@dataclass(frozen=True)
class _Shape:
    """How to find an answer of one shape in a reply, and the form in which two such answers are compared."""

    find: Callable[[str], str | None]
    value_of: Callable[[str], str]


class _PatternReader:
    """Reads the one match of a pattern in the sentence that gives the answer."""

    keeps_markup = False

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self.pattern = pattern

    def find(self, reply: str) -> str | None:
        return read(self, reply)

    def stated(self, statement: Statement) -> Reading:
        return self._read_first(sentences(statement.text)[:1])

    def implied(self, reply: str) -> Reading:
        return self._read_first(sentences(reply)[::-1])

    def _read_first(self, parts: list[str]) -> Reading:
        """Read the first of the sentences that has a match. In "A day after X is Y", that is Y."""
        for sentence in filter(self.pattern.search, parts):
            if _DOUBT.search(sentence):
                return NoAnswer.UNDECIDED
            predicate = _VERB.split(sentence)[-1]
            matches = set(self.pattern.findall(predicate) or self.pattern.findall(sentence))
            return matches.pop() if len(matches) == 1 else NoAnswer.UNDECIDED
        return NoAnswer.SILENT


def _option_in(reply: str) -> str | None:
    letter = extract_answer(reply, "choice")
    return f"({letter})" if letter else None


def _amount_in(reply: str) -> str | None:
    is_part_of_something_else = _TIME_VERSION_OR_DATE.search(extract_answer(reply, "freeform") or "")
    return None if is_part_of_something_else else extract_answer(reply, "number")


def _as_text(text: str) -> str:
    return normalise(text, "freeform")


def _as_date(text: str) -> str:
    """Return the date as year-month-day. One that could have its day or its month first stays in its own order."""
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    if name := re.search(_MONTH, text, re.IGNORECASE):
        day, year = numbers
        return f"{year}-{_MONTHS.index(name[0][:3].lower()) + 1}-{day}"
    first, second, third = numbers
    if first > 31:
        return f"{first}-{second}-{third}"
    month, day = sorted((first, second))
    return f"{third}-{month}-{day}" if day > 12 or day == month else f"{first}/{second}/{third}"


_OPTION_SHAPE = _Shape(_option_in, _as_text)
_AMOUNT_SHAPE = _Shape(_amount_in, lambda amount: normalise(amount, "number"))
_DATE_SHAPE = _Shape(_PatternReader(_DATE).find, _as_date)


@lru_cache(maxsize=1024)
def _shape_of(gold: str) -> _Shape | None:
    if _OPTION.fullmatch(gold):
        return _OPTION_SHAPE
    if len(gold) > _MAX_GOLD_CHARS or not re.search(r"\d", gold):
        return None
    if _AMOUNT.fullmatch(gold):
        return _AMOUNT_SHAPE
    if _DATE.fullmatch(gold):
        return _DATE_SHAPE
    return _shape_for_pattern("".join(map(_run_pattern, re.findall(r"\d+|[^\W\d]+|.", gold))))


def _run_pattern(run: str) -> str:
    """Return a pattern for any digits in place of digits, and any letters in place of letters."""
    if run.isdecimal():
        return r"\d+"
    return r"[^\W\d]+" if run.isalpha() else re.escape(run)


@lru_cache(maxsize=1024)
def _shape_for_pattern(pattern: str) -> _Shape:
    """Return the shape of a match that is no piece of a longer word, number, date or power."""
    whole = re.compile(rf"(?<![\w.,:/^–-]){pattern}(?![\w^]|[-.,:/]\d| (?:thousand|[mb]illion|trillion))")
    return _Shape(_PatternReader(whole).find, _as_text)


def _currencies_differ(reply: str, gold: str) -> bool:
    """Whether both name a currency, and the reply's last is not the gold's."""
    in_reply = _CURRENCY.findall(reply)
    in_gold = _CURRENCY.findall(gold)
    return bool(in_reply and in_gold) and in_reply[-1] != in_gold[0]
