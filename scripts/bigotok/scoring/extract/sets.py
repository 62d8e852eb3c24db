"""Answers that are sets: several labels, or all the options that apply.

Only a plain list is read. One with an entry that is not known, or with alternatives, is no answer.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_uppercase

from bigotok.benchmarks.custom.sets import NONE, open_set
from bigotok.scoring.extract.reply import FILLER, HEDGE, NoAnswer, Reading, Statement, plain, sentences

_LEAD = re.compile(rf"[\s:\"'\[{{>#•-]*{FILLER}(?:(?:both|only|options?|labels?)\b[: ]*)*", re.IGNORECASE)
_JOINT = re.compile(
    r"""["' ]*(?:[,;|/&、+]\s*(?:and\b)?|\band\b|和|\n\s*(?:[-•]|\d+\.)?|(?<=\ ))[ "']*(?:option\ )?""",
    re.IGNORECASE | re.VERBOSE,
)
_LETTER = re.compile(r"\(([A-Za-z])\)|([A-Z])(?![A-Za-z0-9'])\)?")
_LETTER_RUN = re.compile(r"[A-Z]{2,}(?![A-Za-z0-9])")
# What may follow a whole list.
_ENDING = re.compile(
    r"""["'\]} ]*(?:$|\n|[.!](?!\S)
        |,?\ ?\b(?:because|since|as|which|only|(?:is|are)\ (?:both\ |all\ )?(?:correct|right|true))\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_BEFORE_A_LIST = re.compile(r":|\b(?:is|are|so|therefore|thus|choose|select)\b,?", re.IGNORECASE)


@lru_cache(maxsize=64)
def set_reader(choices: tuple[str, ...] | None, *, by_name: bool) -> "SetReader":
    return SetReader(choices or (), by_name)


class SetReader:
    def __init__(self, choices: Sequence[str], by_name: bool) -> None:
        """With `by_name`, the choices are labels, and have no letters."""
        self._letters = "" if by_name else ascii_uppercase[: len(choices)]
        self._shown = list(self._letters or choices)
        self._longest_first = sorted(range(len(choices)), key=lambda index: -len(choices[index]))
        self._names = [re.compile(rf"{_spelling(text)}(?![^\W_]|[.]\d)", re.IGNORECASE) for text in choices]

    def stated(self, statement: Statement) -> Reading:
        text = plain(statement.text)
        lead = _LEAD.match(text)
        return self._list(text[lead.end() :] if lead and self._entry(text.lstrip(), 0) is None else text.lstrip())

    def implied(self, reply: str) -> Reading:
        """A list that the reply consists of, or that its last sentence ends in."""
        last = "".join(sentences(reply)[-1:])
        tails = [last[lead.end() :] for lead in _BEFORE_A_LIST.finditer(last)][-4:]
        is_list = all(len(line.split()) < 12 for line in reply.splitlines()) and "\n\n" not in reply
        for text in [*([reply] if is_list else []), *reversed(tails), last]:
            if isinstance(reading := self.stated(Statement(text, False)), str):
                return reading
        return NoAnswer.SILENT

    def _list(self, text: str) -> Reading:
        if not self._names:
            return _open_list(text)
        indexes: set[int] = set()
        end = 0
        start = 0
        while entry := self._entry(text, start):
            found, end = entry
            indexes |= found
            if not (joint := _JOINT.match(text, end)):
                break
            start = joint.end()
        if not indexes:
            return NONE if re.match(rf"{NONE}\b", text, re.IGNORECASE) else NoAnswer.SILENT
        if not _ENDING.match(text, end):
            return NoAnswer.UNDECIDED
        return ", ".join(self._shown[index] for index in sorted(indexes))

    def _entry(self, text: str, start: int) -> tuple[set[int], int] | None:
        """The choices that the entry at `start` names, and its end."""
        letter = _LETTER.match(text, start)
        named = next(((i, m.end()) for i in self._longest_first if (m := self._names[i].match(text, start))), None)
        if letter and (index := self._letters.find((letter[1] or letter[2]).upper())) >= 0:
            if named and named[1] > letter.end() + 1:  # an option's text that begins as a letter does
                return {named[0]}, named[1]
            gap = re.match(r"[.: (-]*", text[letter.end() :])
            own_text = self._names[index].match(text, letter.end() + (gap.end() if gap else 0))
            end = own_text.end() + text.startswith(")", own_text.end()) if own_text else letter.end()
            return {index}, end
        if named:
            return {named[0]}, named[1]
        run = _LETTER_RUN.match(text, start)
        if run and set(run[0]) <= set(self._letters):
            return set(map(self._letters.index, run[0])), run.end()
        return None


def _open_list(text: str) -> Reading:
    first = "".join(sentences(text)[:1]).rstrip(".")
    if re.search(rf"\b{HEDGE}\b", first):
        return NoAnswer.UNDECIDED
    entries = [entry.strip(" \"'[]{}") for entry in re.split(r"[,;|]\s*(?:and\b)?|\band\b", first)]
    return open_set(entries) or NoAnswer.SILENT


def _spelling(text: str) -> str:
    """A pattern for the text, in which spaces and underscores are alike."""
    words = re.split(r"(?<=\w)[\s_]+(?=\w)", plain(text).strip().rstrip(".") or text)
    return r"[\s_]+".join(map(re.escape, words))
