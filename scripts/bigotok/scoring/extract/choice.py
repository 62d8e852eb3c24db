"""Answers that pick one of several lettered options."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from bigotok.scoring.extract.reply import (
    CORRECTION,
    FILLER,
    HEDGE,
    NEGATION,
    NoAnswer,
    Reading,
    Statement,
    sentences,
    text_before,
    without_markup,
)

_CONNECTIVE = r"(?:because|since|as|or|and|which|is|seems|fits|not)\b"
# A letter that opens an answer, after any filler or "option". It takes one of three forms, a line each:
# - in brackets: "(b)";
# - before punctuation or the end of its line: "B.", "b)", but not the "e" of "e.g.";
# - a capital before a space. "A" and "I" are also words, so they need a connective: "A because".
_OPENING_LETTER = re.compile(
    rf"""[\s:"'>#-]*(?i:{FILLER}(?:(?:the\ )?(?:option|choice|letter)\ )?)
         (?: [(\[{{<]\ ?([A-Za-z])\ ?[)\]}}>]
           | ([A-Za-z])(?=\)|[.:,;!"](?!\w)|'(?!\w)|/[A-Z]\b|[\u3000-\ud7af]|\ *(?:$|\n|[-–—(]\ ?\w))
           | ([B-HJ-Z])(?=\ ) | ([AI])(?=\ {_CONNECTIVE}) )""",
    re.VERBOSE,
)
# A letter anywhere in a sentence: "(B)", "option b", "B)", Chinese for "option B is right", a letter after a word
# that leads to it ("I choose B."), or one that begins a clause ("so B is ...").
_LETTER_IN_SENTENCE = re.compile(
    r"""(?<![\w])[(\[]([A-Z])[)\]] | (?i:\b(?:option|choice|letter))\ \(?([A-Z]|[b-h])\b
      | (?<![\w(])([A-Z])\) | 选项\ ?([A-Z])(?=\ ?是?(?:对|正确))
      | (?:\bis|'s|\bbe|\bchoose|\bpick|\bselect|\bwith|\bsay|\bso|\bleaves|\bnot|\bor|\beither|:|fore,)
        \ ([A-Z])(?=[.,;!]|$|\ (?:or|because)\b)
      | (?:^|(?<=,\ )|(?<=[Ss]o\ )|(?<=\bbut\ ))([A-Z])(?=\ (?:is|seems|fits)\b|\.?$|\.\ )""",
    re.VERBOSE,
)
# What turns an option down, before it ("not (A)", "we rule out (A)") or after it ("(A) is wrong").
_REJECTED_BEFORE = re.compile(
    rf"(?:{NEGATION}|\b(?:eliminat\w+|rul\w+ out|exclud\w+|unlike|except))(?: be| the| an?| in| options?)*\W*$",
    re.I,
)
_REJECTED_AFTER = re.compile(
    rf"(?:{NEGATION}|\b(?:incorrect|wrong|false|ruled out|eliminated|too \w+|fails?|distractors?))",
    re.IGNORECASE,
)
# "(B) is the best", "(B) Venus - correct", or a tick.
_ENDORSED = re.compile(
    r"(?:\b(?:is|be|seems)(?: the| therefore| clearly)*(?: most| only)? |[-–—:(.] ?)"
    r"(?:correct|right(?! )|right (?:answer|option|choice|one)|best|answer)\b|[✓✔✅]",
    re.IGNORECASE,
)
_ABSTAINS = re.compile(
    r"\bnone of (?:the|these|them)\b|\b(?:cannot|can't|unable to|impossible to) (?:tell|decide|say|choose)",
    re.I,
)
# The options that were weighed before the verdict ("Between A and B, ..."), and the reason after it ("because ...").
_ASIDE = re.compile(
    r"^(?:After|Among|Between|Of|Comparing|Considering) .*?(?:and|or) [^,]*, "
    r"|(?:,? (?:because|since)|, as) (?!.*\bso\b).*"
)
_ARTICLE = re.compile(r"\W*(?:(?:in |at )?(?:the|an?) )?", re.IGNORECASE)
# What joins two options at the opening of an answer: "(A) or (B)", "A, C", "A/B".
_JOINT = re.compile(rf"[\s,.)]*(?:{HEDGE}|and|/|,)\s*")
# What joins options that share one verdict, as in "(A), (B) and (C) are wrong".
_RUN_JOINT = re.compile(r"[\s,()]*(?:and|n?or)?[\s(]*")
# What leads from an option to the verdict on it: the " Mercury is " of "(A) Mercury is too small".
_BEFORE_VERDICT = re.compile(
    r"[^,;]{0,60}?(?:\b(?:is|are|was|were|does|do|can|would|seems)(?: also| clearly)? ?|[-–—:(] ?)"
)
# An option's text must not be part of a longer word or number, nor the start of "none of" or "no one".
_BEFORE_OPTION_TEXT = r"(?<![\w-])(?<!\d[.,/])"
_AFTER_OPTION_TEXT = r"(?!\w|[-.,/]\d|-\w|(?<=\bnone) of\b|(?<=\bno) one\b)"


class _Mention(NamedTuple):
    """A place where a text names an option, by its letter or by its text."""

    start: int
    end: int
    letter: str

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    def is_inside(self, other: "_Mention") -> bool:
        return other.start <= self.start and self.end <= other.end and self.span != other.span


class ChoiceReader:
    """Reads the letter of the option that a reply picks. The reply may name it by its letter or by its text."""

    def __init__(self, choices: Sequence[str] | None) -> None:
        self._letters = ascii_uppercase[: len(choices)] if choices else ascii_uppercase
        self._texts: dict[str, str] = {}  # by letter
        for letter, choice in zip(ascii_uppercase, choices or (), strict=False):
            if text := without_markup(choice).strip().rstrip("."):
                self._texts[letter] = text

    def stated(self, statement: Statement) -> Reading:
        """Read the option with which the statement opens, or else the one in its first sentence."""
        text = without_markup(statement.text).strip()
        if _lists_options(text):
            return NoAnswer.SILENT
        reading = self._read_opening(text)
        if reading is not NoAnswer.SILENT:
            return reading
        # After a cue that opens the reply comes the whole working. Its first sentence counts only if it has a letter.
        parts = sentences(text)
        if parts and (len(parts) < 3 or self._letter_mentions(parts[0])):
            return self._read_sentence(parts[0])
        return NoAnswer.SILENT

    def implied(self, reply: str) -> Reading:
        """Read the last option that is called correct; or else the reply's opening; or else its conclusion."""
        text = without_markup(reply).strip()
        parts = sentences(text)
        for sentence in reversed(parts):
            if _ENDORSED.search(sentence):
                reading = self._read_sentence(sentence)
                if isinstance(reading, str):
                    return reading
        may_open_with_answer = parts and not _lists_options(text) and not CORRECTION.search(text)
        if may_open_with_answer:
            reading = self._read_opening(text)
            if reading is not NoAnswer.SILENT and reading == self._read_sentence(parts[0]):
                return reading
        return self._read_conclusion(text, parts)

    def _read_conclusion(self, text: str, parts: list[str]) -> Reading:
        """Read the last of the text's sentences, `parts`. Failing that, go back: first to those with a letter."""
        lines = text.splitlines()
        prose_lines = [line for line in lines if not _OPENING_LETTER.match(line)]
        reviews_options = len(lines) - len(prose_lines) > 1
        if reviews_options:
            parts = sentences("\n".join(prose_lines))
        earlier = parts[:-1]
        with_letters = [sentence for sentence in earlier if self._letter_mentions(sentence)]
        for sentence in [*parts[-1:], *reversed(with_letters), *reversed(earlier)]:
            reading = self._read_sentence(sentence)
            if reading is not NoAnswer.SILENT:
                return reading
        return NoAnswer.SILENT

    def _read_opening(self, text: str) -> Reading:
        """Read the option, by letter or by text, with which `text` begins."""
        first = self._leading_mention(text)
        if not first:
            return NoAnswer.SILENT
        rest_of_line = text[first.end :].partition("\n")[0]
        if self._offers_another(first.letter, rest_of_line) or first.letter not in self._letters:
            return NoAnswer.UNDECIDED
        return first.letter

    def _offers_another(self, letter: str, rest: str) -> bool:
        """Whether the text after an option goes on to offer a second one, as in "(A) Mercury or (B) Venus"."""
        unpunctuated = rest.lstrip(").:- ")
        repetition = self._leading_mention(unpunctuated)
        if repetition and repetition.letter == letter:  # the option's text, after its letter
            rest = unpunctuated[repetition.end :]
        joint = _JOINT.match(rest)
        if not joint:
            return False
        after_joint = rest[joint.end() :]
        second = self._leading_mention(after_joint)
        if not second or second.letter == letter:
            return False
        # In "(B), and (C) is too cold" the second option only begins an explanation.
        begins_explanation = "or" not in joint[0] and re.match(r" \w", after_joint[second.end :])
        return not begins_explanation

    def _leading_mention(self, text: str) -> _Mention | None:
        """Return the mention with which the text begins. "A cat" is an option's text, if one reads so, and not A."""
        text_mentions = self._text_mentions(text[:1000])
        by_text = next((mention for mention in text_mentions if _ARTICLE.fullmatch(text[: mention.start])), None)
        by_letter = _OPENING_LETTER.match(text)
        if not by_letter:
            return by_text
        letter = _letter_of(by_letter)
        if by_text and (by_text.end > by_letter.end() or letter not in self._letters):
            return by_text
        return _Mention(0, by_letter.end(), letter)

    def _read_sentence(self, sentence: str) -> Reading:
        """Read the one option that a sentence puts forward and does not turn down."""
        clause, mentions = self._clause_with_mentions(sentence)
        if not mentions:
            return NoAnswer.UNDECIDED if _ABSTAINS.search(sentence) else NoAnswer.SILENT
        letters = {mention.letter for mention in mentions if not _is_rejected(clause, mention, mentions)}
        if len(letters) == 1 and letters <= set(self._letters):
            return letters.pop()
        return NoAnswer.UNDECIDED if letters else NoAnswer.SILENT

    def _clause_with_mentions(self, sentence: str) -> tuple[str, list[_Mention]]:
        """Return the main clause and the options that it names; or, if it names none, the same for the whole sentence.

        Letters outrank texts.
        """
        for clause in (_ASIDE.sub("", sentence), sentence):
            mentions = self._letter_mentions(clause) or self._text_mentions(clause)
            if mentions:
                return clause, mentions
        bare_letter = self._leading_mention(sentence) if len(sentence) < 5 else None  # such as "b."
        return sentence, [bare_letter] if bare_letter else []

    def _letter_mentions(self, sentence: str) -> list[_Mention]:
        """Find the options' letters. A mention takes in its option's text, where that follows the letter."""
        matches = list(_LETTER_IN_SENTENCE.finditer(sentence))
        texts = self._text_mentions(sentence) if matches else []
        mentions = []
        for match in matches:
            start, end = match.span(match.lastindex or 0)
            letter = _letter_of(match)
            if any(text.start <= start < text.end and text.end - text.start > 3 for text in texts):
                continue  # it is part of an option's text, such as "Vitamin C"
            text_ends = [text.end for text in texts if text.letter == letter and 0 < text.start - end <= 3]
            mentions.append(_Mention(start, max([end, *text_ends]), letter))
        return mentions

    def _text_mentions(self, text: str) -> list[_Mention]:
        """Find the options whose text appears, as whole words and not inside a longer option's."""
        lower = text.lower()
        mentions: list[_Mention] = []
        for letter, option in self._texts.items():
            if option.lower() in lower:
                pattern = _BEFORE_OPTION_TEXT + re.escape(option) + _AFTER_OPTION_TEXT
                mentions += [_Mention(*match.span(), letter) for match in re.finditer(pattern, text, re.IGNORECASE)]
        # Where options differ only in case, the one that is written exactly wins.
        exact = {mention for mention in mentions if text[mention.start : mention.end] == self._texts[mention.letter]}
        exact_spans = {mention.span for mention in exact}
        mentions = [mention for mention in mentions if mention in exact or mention.span not in exact_spans]
        return sorted(mention for mention in mentions if not any(map(mention.is_inside, mentions)))


def _letter_of(match: re.Match[str]) -> str:
    """Return the letter from a pattern that has a group for each form of it."""
    return "".join(match.groups("")).upper()


def _lists_options(text: str) -> bool:
    """Whether the text opens by going through the options from A, rather than with its answer."""
    if not _OPENING_LETTER.match(text):
        return False
    openings = map(_OPENING_LETTER.match, text.splitlines())
    letters = [_letter_of(opening) for opening in openings if opening]
    before_b = text.split("B")[0].strip()[:200]
    return letters[:2] == ["A", "B"] and "\n\n" not in before_b  # an empty line sets A apart, as the answer


def _is_rejected(sentence: str, mention: _Mention, mentions: list[_Mention]) -> bool:
    """Whether the sentence turns the option down, alone or in a run such as "(A) and (B) are wrong"."""
    start, end = _span_of_run(sentence, mention, mentions)
    next_start = min((other.start for other in mentions if other.start >= end), default=len(sentence))
    before_verdict = _BEFORE_VERDICT.match(sentence[end:next_start])
    if before_verdict and _REJECTED_AFTER.match(sentence, end + before_verdict.end()):
        return True
    return bool(_REJECTED_BEFORE.search(text_before(sentence, start, 40)))


def _span_of_run(sentence: str, mention: _Mention, mentions: list[_Mention]) -> tuple[int, int]:
    """Widen the mention's span to the whole run of options that it stands in."""
    start, end = mention.span
    for other in reversed(mentions):
        if other.end <= start and _RUN_JOINT.fullmatch(sentence[other.end : start]):
            start = other.start
    for other in mentions:
        if other.start >= end and _RUN_JOINT.fullmatch(sentence[end : other.start]):
            end = other.end
    return start, end
