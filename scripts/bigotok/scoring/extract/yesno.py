"""Answers that are one of two labels, such as yes and no, or valid and invalid."""

import re
from collections.abc import Sequence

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

_LEAD = re.compile(rf"[\s:\"'(\[>#-]*(?:\(?[A-B][).] )?{FILLER}[\"'(\[]*", re.IGNORECASE)
_NEGATED = re.compile(rf"{NEGATION}(?: be| an?| \w+ly)* $", re.IGNORECASE)
_NOT_ASSERTED = re.compile(
    r"\b(?:says|(?<!would )(?<!'d )(?<!I )say|said|claims?|whether|if)\b(?: [\w']+){0,4}[ ,:\"']+$", re.IGNORECASE
)
# "No" is an answer when nothing it could qualify follows, unlike in "no conflict".
_STANDS_ALONE = re.compile(r"(?! ?-?\w)| (?:because|since|as|or|and|but|it|he|she|they|you|we|i|the|that|this)\b", re.I)
_ABSTAINS = re.compile(
    r"\b(?:unclear|not clear|unknown|uncertain|maybe$|it depends|"
    r"(?:cannot|can't|impossible to|unable to) (?:be )?(?:tell|say|determine|know))",
    re.IGNORECASE,
)
# Conclusions that answer a yes-or-no question in its own words.
_PARAPHRASES = {
    "yes": r"plausible|tells? the truth|telling the truth",
    "no": r"implausible|lies|is lying",
}
_EQUIVALENT = {"yes": "true|yep|yeah", "no": "false|nope", "true": "yes", "false": "no"}


class YesNoReader:
    def __init__(self, choices: Sequence[str] | None) -> None:
        self._pair = [choice.strip().lower() for choice in choices or ("yes", "no")]
        if len(self._pair) != 2:
            raise ValueError(f"a yesno answer has two choices, not {len(self._pair)}")
        self._labels = _either({label: re.escape(label) for label in self._pair}, self._pair)
        self._equivalents = _either(_EQUIVALENT, self._pair)
        self._paraphrases = _either(_PARAPHRASES, self._pair)

    def stated(self, statement: Statement) -> Reading:
        parts = [s for s in sentences(plain(statement.text)) if re.search(r"\w", s)]
        if not parts:
            return NoAnswer.SILENT
        if (reading := self._opening(parts[0])) is not NoAnswer.SILENT or len(parts) > 2:
            return reading
        return self._sentence(parts[0], self._labels)

    def implied(self, reply: str) -> Reading:
        text = plain(reply)
        parts = sentences(text)
        # "True and False is False" opens with working, not with its answer.
        working = not parts or CORRECTION.search(text) or re.match(r"[^,]{0,40}(?:\bis\b|=|\bevaluates)", parts[0])
        if not working and (reading := self._opening(parts[0])) is not NoAnswer.SILENT:
            return reading
        for sentence in reversed(parts):
            if (reading := self._sentence(sentence, self._labels)) is not NoAnswer.SILENT:
                return reading
        for sentence in parts[-1:] + parts[:1]:
            if (reading := self._sentence(sentence, self._paraphrases)) is not NoAnswer.SILENT:
                return reading
        return NoAnswer.SILENT

    def _opening(self, sentence: str) -> Reading:
        lead = _LEAD.match(sentence)
        # In "Yes, it is False" the yes only acknowledges the question.
        for words in [self._labels] if self._labels.search(sentence) else [self._equivalents]:
            word = words.match(sentence, lead.end() if lead else 0)
            if word and (word[0].lower() != "no" or _STANDS_ALONE.match(sentence, word.end())):
                joint = re.match(rf"\W*(?:{HEDGE}|and|/) ?", sentence[word.end() :])
                other = joint and words.match(sentence, word.end() + joint.end())
                hedged = other and other.lastgroup != word.lastgroup and _STANDS_ALONE.match(sentence, other.end())
                return NoAnswer.UNDECIDED if hedged else self._label(word)
        return NoAnswer.SILENT

    def _sentence(self, sentence: str, words: re.Pattern[str]) -> Reading:
        """The last label that the sentence's main clause asserts."""
        if sentence.endswith("?"):
            return NoAnswer.SILENT
        main = re.split(r"(?<=\w),? (?:because|since|although|even though)\b(?!.*\b(?:so|therefore)\b)", sentence)[0]
        found = [
            word
            for word in words.finditer(main)
            if (word[0].lower() != "no" or _STANDS_ALONE.match(main, word.end()))
            and not _NOT_ASSERTED.search(main[max(0, word.start() - 60) : word.start()])
        ]
        if not found:
            return NoAnswer.UNDECIDED if _ABSTAINS.search(sentence.rstrip(".")) else NoAnswer.SILENT
        last = found[-1]
        if len(found) > 1 and re.fullmatch(rf"\W*(?:{HEDGE}|nor|/)\W*", main[found[-2].end() : last.start()]):
            return NoAnswer.UNDECIDED
        return self._label(last, negated=bool(_NEGATED.search(main[max(0, last.start() - 40) : last.start()])))

    def _label(self, word: re.Match[str], negated: bool = False) -> str:
        return self._pair[(word.lastgroup == "second") != negated]


def _either(patterns: dict[str, str], pair: list[str]) -> re.Pattern[str]:
    """A pattern for whole words that stand for the first or the second label."""
    first, second = (patterns.get(label, "(?!)") for label in pair)
    return re.compile(rf"(?<![\w-])(?:(?P<first>{first})|(?P<second>{second}))(?!\w)", re.IGNORECASE)
