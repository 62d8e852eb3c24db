"""Answers that are sets: several labels, or all the options that apply.

Only a plain list is read. One with an entry that is not known, or with alternatives, is no answer.
"""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from bigotok.benchmarks.custom.sets import NONE, open_set
from bigotok.scoring.extract.label import LabelReader
from bigotok.scoring.extract.reply import NoAnswer, Reading, Statement, last_sentence, sentences
from bigotok.scoring.extract.words import FILLER, HEDGE

# What may come before the list: quotes, a bracket or bullet, filler, and words such as "both" and "options".
_LEAD = re.compile(rf"[\s:\"'\[{{>#•-]*{FILLER}(?:(?:both|only|options?|labels?)\b[: ]*)*", re.IGNORECASE)
# What separates two entries: a sign such as a comma, "and", a new line with any bullet, or only a space.
_JOINT = re.compile(
    r"""["' ]*(?:[,;|/&、+]\s*(?:and\b)?|\band\b|和|\n\s*(?:[-•]|\d+\.)?|(?<=\ ))[ "']*(?:option\ )?""",
    re.IGNORECASE | re.VERBOSE,
)
# One letter, as in "(b)", "B" or "B)"; and several with nothing between them, as in "BD".
_LETTER = re.compile(r"\(([A-Za-z])\)|([A-Z])(?![A-Za-z0-9'])\)?")
_LETTER_RUN = re.compile(r"[A-Z]{2,}(?![A-Za-z0-9])")
# What may follow a whole list: the end of its line or sentence, a reason, or "are correct".
_ENDING = re.compile(
    r"""["'\]} ]*(?:$|\n|[.!](?!\S)
        |,?\ ?\b(?:because|since|as|which|only|(?:is|are)\ (?:both\ |all\ )?(?:correct|right|true))\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_BEFORE_A_LIST = re.compile(r":|\b(?:is|are|so|therefore|thus|choose|select)\b,?", re.IGNORECASE)


class _Entry(NamedTuple):
    """One entry of a list. It names one choice, or several if it is a run of letters."""

    indexes: set[int]  # of the choices
    end: int


class SetReader:
    """Reads a list of choices, and gives their letters or labels in the choices' order, with commas between."""

    keeps_markup = False

    def __init__(self, choices: Sequence[str], by_name: bool) -> None:
        """With `by_name`, the choices are labels, and have no letters."""
        self._letters = "" if by_name else ascii_uppercase[: len(choices)]
        self._answer_names = list(self._letters or choices)
        self._texts = LabelReader({str(index): choice for index, choice in enumerate(choices)})

    def stated(self, statement: Statement) -> Reading:
        """Read the list with which the statement opens, after any filler that is not itself a choice."""
        text = statement.text
        lead = _LEAD.match(text)
        if lead and self._entry_at(text.lstrip(), 0) is None:
            return self._read_list(text[lead.end() :])
        return self._read_list(text.lstrip())

    def implied(self, reply: str) -> Reading:
        """Read a list that is the whole of the reply, or that its last sentence ends in."""
        has_short_lines = all(len(line.split()) < 12 for line in reply.splitlines())
        candidates = [reply] if has_short_lines and "\n\n" not in reply else []
        sentence = last_sentence(reply)
        endings = [sentence[lead.end() :] for lead in _BEFORE_A_LIST.finditer(sentence)]
        candidates += reversed(endings[-4:])
        candidates.append(sentence)
        for text in candidates:
            reading = self.stated(Statement(text, enclosed=False))
            if isinstance(reading, str):
                return reading
        return NoAnswer.SILENT

    def _read_list(self, text: str) -> Reading:
        if not self._answer_names:
            return _read_open_list(text)
        indexes: set[int] = set()
        start = 0
        end = 0
        while entry := self._entry_at(text, start):
            indexes |= entry.indexes
            end = entry.end
            joint = _JOINT.match(text, end)
            if not joint:
                break
            start = joint.end()
        if not indexes:
            return NONE if re.match(rf"{NONE}\b", text, re.IGNORECASE) else NoAnswer.SILENT
        if not _ENDING.match(text, end):
            return NoAnswer.UNDECIDED
        return ", ".join(self._answer_names[index] for index in sorted(indexes))

    def _entry_at(self, text: str, start: int) -> _Entry | None:
        """Read the entry at `start`: a letter, a choice's text, or a run of letters."""
        by_text = self._text_entry_at(text, start)
        letter = _LETTER.match(text, start)
        index = self._letters.find((letter[1] or letter[2]).upper()) if letter else -1
        if letter and index >= 0:
            if by_text and by_text.end > letter.end() + 1:  # a choice's text that begins as a letter does: "A cat"
                return by_text
            return _Entry({index}, self._end_of_lettered_entry(text, index, letter.end()))
        if by_text:
            return by_text
        run = _LETTER_RUN.match(text, start)
        if run and set(run[0]) <= set(self._letters):
            return _Entry(set(map(self._letters.index, run[0])), run.end())
        return None

    def _text_entry_at(self, text: str, start: int) -> _Entry | None:
        rest = text[start : start + 1000]
        for form in (rest, rest.partition(",")[0]):  # "3,1" is two entries, unless it is one choice's text
            mentions = self._texts.name_mentions(form)
            if mentions and not form[: mentions[0].start].strip("$"):
                return _Entry({int(mentions[0].answer)}, start + mentions[0].end)
        return None

    def _end_of_lettered_entry(self, text: str, index: int, letter_end: int) -> int:
        """Return where an entry ends: after its letter, or after its choice's text, as in "B (birch)"."""
        text_start = len(text) - len(text[letter_end:].lstrip(".: (-"))
        choice_text = self._text_entry_at(text, text_start)
        if not choice_text or index not in choice_text.indexes:
            return letter_end
        has_closing_bracket = text.startswith(")", choice_text.end)
        return choice_text.end + 1 if has_closing_bracket else choice_text.end


def _read_open_list(text: str) -> Reading:
    """Read the first sentence as a list of any entries, for a benchmark that has no choices."""
    parts = sentences(text)
    first_sentence = parts[0].rstrip(".") if parts else ""
    if re.search(rf"\b{HEDGE}\b", first_sentence):
        return NoAnswer.UNDECIDED
    pieces = re.split(r"[,;|]\s*(?:and\b)?|\band\b", first_sentence)
    entries = [piece.strip(" \"'[]{}") for piece in pieces]
    return open_set(entries) or NoAnswer.SILENT
