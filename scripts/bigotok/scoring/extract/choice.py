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
    plain,
    sentences,
)

_CONNECTIVE = r"(?:because|since|as|or|and|which|is|seems|fits|not)\b"
# A letter that opens an answer. "A" and "I" are also words, and so is any letter in "e.g.".
_OPENING = re.compile(
    rf"""[\s:"'>#-]*(?i:{FILLER}(?:(?:the\ )?(?:option|choice|letter)\ )?)
         (?: [(\[{{<]\ ?([A-Za-z])\ ?[)\]}}>]
           | ([A-Za-z])(?=\)|[.:,;!"](?!\w)|'(?!\w)|/[A-Z]\b|[\u3000-\ud7af]|\ *(?:$|\n|[-–—(]\ ?\w))
           | ([B-HJ-Z])(?=\ ) | ([AI])(?=\ {_CONNECTIVE}) )""",
    re.VERBOSE,
)
_LABEL = re.compile(
    r"""(?<![\w])[(\[]([A-Z])[)\]] | (?i:\b(?:option|choice|letter))\ \(?([A-Z]|[b-h])\b
      | (?<![\w(])([A-Z])\) | 选项\ ?([A-Z])(?=\ ?是?(?:对|正确))
      | (?:\bis|'s|\bbe|\bchoose|\bpick|\bselect|\bwith|\bsay|\bso|\bleaves|\bnot|\bor|\beither|:|fore,)
        \ ([A-Z])(?=[.,;!]|$|\ (?:or|because)\b)
      | (?:^|(?<=,\ )|(?<=[Ss]o\ )|(?<=\bbut\ ))([A-Z])(?=\ (?:is|seems|fits)\b|\.?$|\.\ )""",
    re.VERBOSE,
)
_REJECTED_BEFORE = re.compile(
    rf"(?:{NEGATION}|\b(?:eliminat\w+|rul\w+ out|exclud\w+|unlike|except))(?: be| the| an?| in| options?)*\W*$",
    re.I,
)
_REJECTED_AFTER = re.compile(
    rf"(?:{NEGATION}|\b(?:incorrect|wrong|false|ruled out|eliminated|too \w+|fails?|distractors?))",
    re.IGNORECASE,
)
_ENDORSED = re.compile(
    r"(?:\b(?:is|be|seems)(?: the| therefore| clearly)*(?: most| only)? |[-–—:(.] ?)"
    r"(?:correct|right(?! )|right (?:answer|option|choice|one)|best|answer)\b|[✓✔✅]",
    re.IGNORECASE,
)
_ABSTAINS = re.compile(
    r"\bnone of (?:the|these|them)\b|\b(?:cannot|can't|unable to|impossible to) (?:tell|decide|say|choose)",
    re.I,
)
# The options that were weighed, before the verdict, and the reason, after it.
_ASIDE = re.compile(
    r"^(?:After|Among|Between|Of|Comparing|Considering) .*?(?:and|or) [^,]*, "
    r"|(?:,? (?:because|since)|, as) (?!.*\bso\b).*"
)
_ARTICLE = re.compile(r"\W*(?:(?:in |at )?(?:the|an?) )?", re.IGNORECASE)
_JOINT = re.compile(rf"[\s,.)]*(?:{HEDGE}|and|/|,)\s*")


class _Mention(NamedTuple):
    start: int
    end: int
    letter: str


class ChoiceReader:
    def __init__(self, choices: Sequence[str] | None) -> None:
        self._letters = ascii_uppercase[: len(choices)] if choices else ascii_uppercase
        texts = {letter: _option_text(text) for letter, text in zip(ascii_uppercase, choices or (), strict=False)}
        self._texts = {letter: text for letter, text in texts.items() if text}

    def stated(self, statement: Statement) -> Reading:
        text = plain(statement.text).strip()
        if self._lists_options(text):
            return NoAnswer.SILENT
        if (reading := self._opening(text)) is not NoAnswer.SILENT:
            return reading
        # After a cue that opens the reply comes the whole working, not the answer.
        parts = sentences(text)
        return self._sentence(parts[0]) if parts and (len(parts) < 3 or self._labels(parts[0])) else NoAnswer.SILENT

    def implied(self, reply: str) -> Reading:
        text = plain(reply).strip()
        parts = sentences(text)
        for sentence in reversed(parts):
            if _ENDORSED.search(sentence) and isinstance(reading := self._sentence(sentence), str):
                return reading
        listed = self._lists_options(text)
        opens_with_answer = parts and not listed and not CORRECTION.search(text)
        if opens_with_answer and self._sentence(parts[0]) == (reading := self._opening(text)) != NoAnswer.SILENT:
            return reading
        if sum(bool(_OPENING.match(line)) for line in text.splitlines()) > 1:  # a review of the options
            parts = sentences("\n".join(line for line in text.splitlines() if not _OPENING.match(line)))
        labelled = [sentence for sentence in parts[:-1] if self._labels(sentence)]
        for sentence in [*parts[-1:], *reversed(labelled), *reversed(parts[:-1])]:
            if (reading := self._sentence(sentence)) is not NoAnswer.SILENT:
                return reading
        return NoAnswer.SILENT

    def _opening(self, text: str) -> Reading:
        """The option, by letter or by text, with which `text` begins."""
        if not (first := self._leading(text)):
            return NoAnswer.SILENT
        rest = text[first.end :].partition("\n")[0]
        if (own := self._leading(rest.lstrip(").:- "))) and own.letter == first.letter:
            rest = rest.lstrip(").:- ")[own.end :]
        if (joint := _JOINT.match(rest)) and (second := self._leading(rest[joint.end() :])):
            explained = "or" not in joint[0] and re.match(r" \w", rest[joint.end() + second.end :])
            if second.letter != first.letter and not explained:
                return NoAnswer.UNDECIDED
        return first.letter if first.letter in self._letters else NoAnswer.UNDECIDED

    def _leading(self, text: str) -> _Mention | None:
        named = next((m for m in self._named(text[:1000]) if _ARTICLE.fullmatch(text[: m.start])), None)
        label = _OPENING.match(text)
        if not label or (named and named.end > label.end()):
            return named
        letter = "".join(label.groups("")).upper()
        return named if named and letter not in self._letters else _Mention(0, label.end(), letter)

    def _lists_options(self, text: str) -> bool:
        """Whether the text opens by going through the options from A, rather than with its answer."""
        letters = ["".join(m.groups("")).upper() for line in text.splitlines() if (m := _OPENING.match(line))]
        return (
            letters[:2] == ["A", "B"] and bool(_OPENING.match(text)) and "\n\n" not in text.split("B")[0].strip()[:200]
        )

    def _sentence(self, sentence: str) -> Reading:
        """The one option that a sentence puts forward. Letters outrank texts."""
        for clause in (_ASIDE.sub("", sentence), sentence):
            if mentions := self._labels(clause) or self._named(clause):
                sentence = clause
                break
        if not mentions and (opening := self._leading(sentence)) and len(sentence) < 5:
            mentions = [opening]
        if not mentions:
            return NoAnswer.UNDECIDED if _ABSTAINS.search(sentence) else NoAnswer.SILENT
        kept = {mention.letter for mention in mentions if not _rejected(sentence, mention, mentions)}
        if len(kept) == 1 and kept <= set(self._letters):
            return kept.pop()
        return NoAnswer.UNDECIDED if kept else NoAnswer.SILENT

    def _labels(self, sentence: str) -> list[_Mention]:
        """Letters, each with its option's text where that follows. One inside an option's text is none."""
        found = [_Mention(*m.span(m.lastindex or 0), "".join(m.groups("")).upper()) for m in _LABEL.finditer(sentence)]
        named = self._named(sentence) if found else []
        labels = []
        for label in found:
            if not any(m.start <= label.start < m.end and m.end - m.start > 3 for m in named):
                own = [m.end for m in named if m.letter == label.letter and 0 < m.start - label.end <= 3]
                labels.append(label._replace(end=max([label.end, *own])))
        return labels

    def _named(self, text: str) -> list[_Mention]:
        """Options whose text appears, as whole words and not inside a longer option's."""
        lower = text.lower()
        found = [
            _Mention(*match.span(), letter)
            for letter, option in self._texts.items()
            if option.lower() in lower
            for match in re.finditer(
                rf"(?<![\w-])(?<!\d[.,/]){re.escape(option)}(?!\w|[-.,/]\d|-\w|(?<=\bnone) of\b|(?<=\bno) one\b)",
                text,
                re.I,
            )
        ]
        exact = [m for m in found if text[m.start : m.end] == self._texts[m.letter]]
        found = [m for m in found if m in exact or not any(m[:2] == other[:2] for other in exact)]
        return sorted(
            m for m in found if not any(o.start <= m.start and m.end <= o.end and o[:2] != m[:2] for o in found)
        )


def _option_text(text: str) -> str:
    return plain(text).strip().rstrip(".")


def _rejected(sentence: str, mention: _Mention, mentions: list[_Mention]) -> bool:
    """Whether the sentence turns the option down, alone or in a run such as "(A) and (B) are wrong"."""
    start = mention.start
    end = mention.end
    for other in reversed(mentions):
        if other.end <= start and re.fullmatch(r"[\s,()]*(?:and|n?or)?[\s(]*", sentence[other.end : start]):
            start = other.start
    for other in mentions:
        if other.start >= end and re.fullmatch(r"[\s,()]*(?:and|n?or)?[\s(]*", sentence[end : other.start]):
            end = other.end
    following = min((other.start for other in mentions if other.start >= end), default=len(sentence))
    verdict = re.match(
        r"[^,;]{0,60}?(?:\b(?:is|are|was|were|does|do|can|would|seems)(?: also| clearly)? ?|[-–—:(] ?)",
        sentence[end:following],
    )
    after = verdict and _REJECTED_AFTER.match(sentence, end + verdict.end())
    return bool(after or _REJECTED_BEFORE.search(sentence[max(0, start - 40) : start]))
