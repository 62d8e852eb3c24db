"""Answers that pick one of several lettered options."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from bigotok.scoring.extract.label import LabelReader, Mention
from bigotok.scoring.extract.words import FILLER

_CONNECTIVE = r"(?:because|since|as|or|and|which|is|seems|fits|not)\b"
# A letter that opens an answer, after any filler or "option". It takes one of three forms, a line each:
# - in brackets: "(b)";
# - before punctuation or the end of its line: "B.", "b)", but not the "e" of "e.g.";
# - a capital before a space. "A" and "I" are also words, so they need a connective: "A because".
_OPENING_LETTER = re.compile(
    rf"""[\s:"'>#(\[-]*?(?i:{FILLER}(?:(?:the\ )?(?:option|choice|letter)\ )?)
         (?: [(\[{{<]\ ?([A-Za-z])\ ?[)\]}}>]
           | ([A-Za-z])(?=[)\]]|[.:,;!"](?!\w)|'(?!\w)|/[A-Z]\b|[\u3000-\ud7af]|\ *(?:$|\n|[-–—(]\ ?\w))
           | ([B-HJ-Z])(?=\ ) | ([AI])(?=\ {_CONNECTIVE}) )""",
    re.VERBOSE,
)
# A letter anywhere in a sentence: "(B)", "option b", "B)", Chinese for "option B is right", a letter after a word
# that leads to it ("I choose B."), or one that begins a clause ("so B is ...").
_LETTER_IN_SENTENCE = re.compile(
    r"""(?<![\w])[(\[]([A-Z])(?:[)\]]|(?=(?:,|\ or|\ and)\ [A-Z]\b))
      | (?i:\b(?:option|choice|letter))(?:":)?\ ["(]?([A-Z]|[b-h])\b
      | (?<![\w(])([A-Z])\) | 选项\ ?([A-Z])(?=\ ?是?(?:对|正确))
      | (?:\bis|'s|\bbe|\bchoose|\bpick|\bselect|\bwith|\bsay|\b[Ss]o|\bleaves|\bnot|\bor|\beither|:
         |fore,?|[Hh]ence,?|[Tt]hus,?)\ ([A-Z])(?=[.,;!]|$|\ (?:or|because)\b)
      | (?:^|(?<=,\ )|(?<=[Ss]o\ )|(?<=\bbut\ ))([A-Z])(?=\ (?:is|seems|fits)\b|\.?$|\.\ )""",
    re.VERBOSE,
)


class ChoiceReader(LabelReader):
    """Reads the letter of the option that a reply picks. A mention of its letter outranks one of its text."""

    def __init__(self, choices: Sequence[str] | None) -> None:
        super().__init__(dict(zip(ascii_uppercase, choices or (), strict=False)))
        self._letters = ascii_uppercase[: len(choices)] if choices else ascii_uppercase

    def _leading_mention(self, text: str) -> Mention | None:
        """Return the mention with which the text begins. "A cat" is an option's text, if one reads so, and not A."""
        by_letter = _OPENING_LETTER.match(text)
        if not by_letter:
            return super()._leading_mention(text)
        letter = _letter_of(by_letter)
        is_all_there_is = letter in self._letters and text[by_letter.end() :] in ("", ".")
        by_text = None if is_all_there_is else super()._leading_mention(text)
        if by_text and (by_text.end > by_letter.end() or letter not in self._letters):
            return by_text
        return Mention(0, by_letter.end(), letter)

    def _letter_mentions(self, sentence: str) -> list[Mention]:
        """Find the options' letters. A mention takes in its option's text, where that follows the letter."""
        matches = list(_LETTER_IN_SENTENCE.finditer(sentence))
        texts = self.name_mentions(sentence) if matches else []
        mentions = []
        for match in matches:
            start, end = match.span(match.lastindex or 0)
            letter = _letter_of(match)
            if any(text.start <= start < text.end and text.end - text.start > 3 for text in texts):
                continue  # it is part of an option's text, such as "Vitamin C"
            text_ends = [text.end for text in texts if text.answer == letter and 0 < text.start - end <= 3]
            mentions.append(Mention(start, max([end, *text_ends]), letter))
        return mentions

    def _is_entry(self, line: str) -> bool:
        return bool(_OPENING_LETTER.match(line))

    def _lists_options(self, text: str) -> bool:
        """Whether the text opens by going through the options from A, rather than with its answer."""
        if "\n" not in text or not _OPENING_LETTER.match(text):
            return False
        openings = map(_OPENING_LETTER.match, text.splitlines())
        letters = [_letter_of(opening) for opening in openings if opening]
        before_b = text.split("B")[0].strip()[:200]
        return letters[:2] == ["A", "B"] and "\n\n" not in before_b  # an empty line sets A apart, as the answer


def _letter_of(match: re.Match[str]) -> str:
    """Return the letter from a pattern that has a group for each form of it."""
    return "".join(match.groups("")).upper()
