"""Answers that name one of a list of labels, which have no letters."""

import re
from collections.abc import Sequence

from bigotok.scoring.extract.reply import (
    FILLER,
    HEDGE,
    NEGATION,
    NoAnswer,
    Reading,
    Statement,
    sentences,
    text_before,
    without_latex,
)

# What may come before the label at the opening of an answer: quotes, emphasis, filler and "the label:".
_LEAD = re.compile(rf"[\s:\"'`*$(\[>#_]*{FILLER}(?:(?:the )?(?:label|class|category)\b:? )?[\"'`*(\[]*", re.IGNORECASE)
_NEGATED = re.compile(rf"{NEGATION}(?: be| the| an?)*\W*$", re.IGNORECASE)
_ALTERNATIVE = re.compile(rf"\W*(?:{HEDGE}|/)\W*")
_REASON = re.compile(r"(?<=\S),? (?:because|since|as|which)\b.*")
# The word "A" or "I", as in "A donor" and "I'd", and not the label of that name.
_ORDINARY_WORD = re.compile(r"[AI] (?!(?:because|since|as|or|and|is|which)\b)[a-z]|I'")
# A label must not be part of a longer word, name or number: `card` is not in `card_lost`, nor A in A+.
_BEFORE_LABEL = r"(?<![^\W_])(?<!\w[_'])(?<!\d[.,])"
_AFTER_LABEL = r"(?![^\W_]|_[^\W_]|[.,]\d|\+)"


class LabelReader:
    """Reads the label that a reply names.

    A label matches in any case, and with spaces for its underscores. Within a sentence, one of one or two letters
    must be in its own case.
    """

    def __init__(self, labels: Sequence[str] | None) -> None:
        if not labels:
            raise ValueError("a label answer needs its choices")
        self._labels = sorted(labels, key=len, reverse=True)
        self._by_folded_name = {label.casefold(): label for label in labels}
        group_for_each_label = "|".join(f"({_label_pattern(label)})" for label in self._labels)
        self._pattern = re.compile(f"{_BEFORE_LABEL}(?:{group_for_each_label}){_AFTER_LABEL}")

    def stated(self, statement: Statement) -> Reading:
        """Read the label with which the statement opens, or else, if it is short, the one in its first sentence."""
        parts = [part for part in sentences(without_latex(statement.text)) if part.strip("*_: ")]
        if not parts:
            return NoAnswer.SILENT
        reading = self._read_opening(parts[0])
        if reading is NoAnswer.SILENT and len(parts) < 3:
            return self._read_sentence(parts[0])
        return reading

    def implied(self, reply: str) -> Reading:
        """Read the one label that stands as a sentence of its own, or else the last sentence that names a label."""
        parts = sentences(without_latex(reply))
        lone_labels = {label for label in map(self._lone_label, parts) if label}
        if len(lone_labels) == 1:
            return lone_labels.pop()
        if lone_labels:  # the reply goes through the labels, which is no answer
            parts = [part for part in parts if not self._lone_label(part)]
        for sentence in reversed(parts):
            reading = self._read_sentence(sentence)
            if reading is not NoAnswer.SILENT:
                return reading
        return NoAnswer.SILENT

    def _lone_label(self, text: str) -> str | None:
        """Return the label that is the whole of the text, if one is."""
        if text in self._labels:
            return text
        bare = text.strip(" *`\"'.()[]")
        if bare in self._labels:
            return bare
        match = self._pattern.fullmatch(bare)
        return self._label_of(match) if match else self._by_folded_name.get(bare.casefold())

    def _read_opening(self, sentence: str) -> Reading:
        """Read the label with which the sentence begins. "A or B" is a hedge."""
        if label := self._lone_label(sentence):
            return label
        lead = _LEAD.match(sentence)
        mentions = self._mentions(sentence)
        opens_with_label = lead and mentions and mentions[0].start() <= lead.end()
        if not opens_with_label:
            return NoAnswer.SILENT
        hedged = len(mentions) > 1 and _ALTERNATIVE.fullmatch(sentence, mentions[0].end(), mentions[1].start())
        return NoAnswer.UNDECIDED if hedged else self._label_of(mentions[0])

    def _read_sentence(self, sentence: str) -> Reading:
        """Read the one label that the sentence's main clause, or else all of it, names and does not deny."""
        for clause in (_REASON.sub("", sentence), sentence):
            labels = {self._label_of(mention) for mention in self._mentions(clause) if not _is_negated(mention)}
            if labels:
                return labels.pop() if len(labels) == 1 else NoAnswer.UNDECIDED
        return NoAnswer.SILENT

    def _mentions(self, text: str) -> list[re.Match[str]]:
        return [match for match in self._pattern.finditer(text) if not _ORDINARY_WORD.match(text, match.start())]

    def _label_of(self, mention: re.Match[str]) -> str:
        group_number = mention.lastindex or 1
        return self._labels[group_number - 1]


def _is_negated(mention: re.Match[str]) -> bool:
    return bool(_NEGATED.search(text_before(mention.string, mention.start(), 40)))


def _label_pattern(label: str) -> str:
    """Return a pattern for the label in which spaces, underscores and hyphens between its words are alike."""
    unpunctuated = label.rstrip("?.") or label
    words = re.split(r"(?<=[^\W_])[\s_-]+(?=[^\W_])", unpunctuated)
    pattern = r"[\s_-]+".join(map(re.escape, words))
    return f"(?i:{pattern})" if len(label) > 2 else pattern
