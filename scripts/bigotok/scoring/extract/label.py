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
    without_latex,
)

_LEAD = re.compile(rf"[\s:\"'`*$(\[>#_]*{FILLER}(?:(?:the )?(?:label|class|category)\b:? )?[\"'`*(\[]*", re.IGNORECASE)
_NEGATED = re.compile(rf"{NEGATION}(?: be| the| an?)*\W*$", re.IGNORECASE)
_ALTERNATIVE = re.compile(rf"\W*(?:{HEDGE}|/)\W*")
_REASON = re.compile(r"(?<=\S),? (?:because|since|as|which)\b.*")
_IS_WORD = re.compile(r"[AI] (?!(?:because|since|as|or|and|is|which)\b)[a-z]|I'")  # and not the label A or I


class LabelReader:
    """Labels match whatever their case, and with spaces for underscores. Those of one or two letters keep case."""

    def __init__(self, labels: Sequence[str] | None) -> None:
        if not labels:
            raise ValueError("a label answer needs its choices")
        self._labels = sorted(labels, key=len, reverse=True)
        self._by_name = {label.casefold(): label for label in labels}
        names = "|".join(f"({_pattern(label)})" for label in self._labels)
        self._pattern = re.compile(rf"(?<![^\W_])(?<!\w[_'])(?<!\d[.,])(?:{names})(?![^\W_]|_[^\W_]|[.,]\d|\+)")

    def stated(self, statement: Statement) -> Reading:
        parts = [part for part in sentences(without_latex(statement.text)) if part.strip("*_: ")]
        if not parts:
            return NoAnswer.SILENT
        reading = self._opening(parts[0])
        return self._sentence(parts[0]) if reading is NoAnswer.SILENT and len(parts) < 3 else reading

    def implied(self, reply: str) -> Reading:
        parts = sentences(without_latex(reply))
        bare = [label for part in parts if (label := self._alone(part))]
        if len(set(bare)) > 1:  # it goes through the labels
            parts = [part for part in parts if not self._alone(part)]
        elif bare:
            return bare[0]
        return next(
            (reading for part in parts[::-1] if (reading := self._sentence(part)) is not NoAnswer.SILENT),
            NoAnswer.SILENT,
        )

    def _alone(self, text: str) -> str | None:
        """The label that the text consists of, if it does."""
        bare = text.strip(" *`\"'.()[]")
        if text in self._labels or bare in self._labels:
            return text if text in self._labels else bare
        match = self._pattern.fullmatch(bare)
        return self._label(match) if match else self._by_name.get(bare.casefold())

    def _opening(self, sentence: str) -> Reading:
        lead = _LEAD.match(sentence)
        found = self._mentions(sentence)
        if label := self._alone(sentence):
            return label
        if not (lead and found and found[0].start() <= lead.end()):
            return NoAnswer.SILENT
        hedged = len(found) > 1 and _ALTERNATIVE.fullmatch(sentence, found[0].end(), found[1].start())
        return NoAnswer.UNDECIDED if hedged else self._label(found[0])

    def _sentence(self, sentence: str) -> Reading:
        """The one label that the sentence's main clause, or else all of it, names and does not deny."""
        for clause in (_REASON.sub("", sentence), sentence):
            found = [
                m for m in self._mentions(clause) if not _NEGATED.search(clause[max(0, m.start() - 40) : m.start()])
            ]
            if labels := set(map(self._label, found)):
                return labels.pop() if len(labels) == 1 else NoAnswer.UNDECIDED
        return NoAnswer.SILENT

    def _mentions(self, text: str) -> list[re.Match[str]]:
        return [match for match in self._pattern.finditer(text) if not _IS_WORD.match(text, match.start())]

    def _label(self, match: re.Match[str]) -> str:
        return self._labels[(match.lastindex or 1) - 1]


def _pattern(label: str) -> str:
    words = r"[\s_-]+".join(map(re.escape, re.split(r"(?<=[^\W_])[\s_-]+(?=[^\W_])", label.rstrip("?.") or label)))
    return f"(?i:{words})" if len(label) > 2 else words
