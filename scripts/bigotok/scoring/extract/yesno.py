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
    sentences,
    text_before,
    without_markup,
)

# What may come before the word at the opening of an answer: quotes, a letter such as "(A)", and filler.
_LEAD = re.compile(rf"[\s:\"'(\[>#-]*(?:\(?[A-B][).] )?{FILLER}[\"'(\[]*", re.IGNORECASE)
_NEGATED = re.compile(rf"{NEGATION}(?: be| an?| \w+ly)* $", re.IGNORECASE)
# Before a word, these only report or suppose it: "Ravi says yes", "whether it is valid". "I would say" asserts it.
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
# Words that stand for a label at the opening of an answer.
_EQUIVALENT = {"yes": "true|yep|yeah", "no": "false|nope", "true": "yes", "false": "no"}
# "True and False is False" opens with working, not with its answer.
_WORKING = re.compile(r"[^,]{0,40}(?:\bis\b|=|\bevaluates)")
# The start of a clause that gives a reason, and leads to no further conclusion.
_REASON = re.compile(r"(?<=\w),? (?:because|since|although|even though)\b(?!.*\b(?:so|therefore)\b)")


class YesNoReader:
    """Reads which of two labels a reply asserts, in lower case. To deny one is to assert the other."""

    def __init__(self, choices: Sequence[str] | None) -> None:
        self._pair = [choice.strip().lower() for choice in choices or ("yes", "no")]
        if len(self._pair) != 2:
            raise ValueError(f"a yesno answer has two choices, not {len(self._pair)}")
        self._labels = _pattern_for_pair({label: re.escape(label) for label in self._pair}, self._pair)
        self._equivalents = _pattern_for_pair(_EQUIVALENT, self._pair)
        self._paraphrases = _pattern_for_pair(_PARAPHRASES, self._pair)

    def stated(self, statement: Statement) -> Reading:
        """Read the label with which the statement opens, or else, if it is short, the one in its first sentence."""
        parts = [part for part in sentences(without_markup(statement.text)) if re.search(r"\w", part)]
        if not parts:
            return NoAnswer.SILENT
        reading = self._read_opening(parts[0])
        if reading is NoAnswer.SILENT and len(parts) < 3:
            return self._read_sentence(parts[0], self._labels)
        return reading

    def implied(self, reply: str) -> Reading:
        """Read the reply's opening; or else its last label; or else a paraphrase in its last or first sentence."""
        text = without_markup(reply)
        parts = sentences(text)
        may_open_with_answer = parts and not CORRECTION.search(text) and not _WORKING.match(parts[0])
        if may_open_with_answer:
            reading = self._read_opening(parts[0])
            if reading is not NoAnswer.SILENT:
                return reading
        for sentence in reversed(parts):
            reading = self._read_sentence(sentence, self._labels)
            if reading is not NoAnswer.SILENT:
                return reading
        for sentence in parts[-1:] + parts[:1]:
            reading = self._read_sentence(sentence, self._paraphrases)
            if reading is not NoAnswer.SILENT:
                return reading
        return NoAnswer.SILENT

    def _read_opening(self, sentence: str) -> Reading:
        """Read the label with which the sentence begins. "Yes and no" is a hedge."""
        # In "Yes, it is False" the yes only acknowledges the question.
        pattern = self._labels if self._labels.search(sentence) else self._equivalents
        lead = _LEAD.match(sentence)
        word = pattern.match(sentence, lead.end() if lead else 0)
        if not word or _qualifies_next_word(word):
            return NoAnswer.SILENT
        joint = re.match(rf"\W*(?:{HEDGE}|and|/) ?", sentence[word.end() :])
        other = joint and pattern.match(sentence, word.end() + joint.end())
        hedged = other and other.lastgroup != word.lastgroup and _STANDS_ALONE.match(sentence, other.end())
        return NoAnswer.UNDECIDED if hedged else self._label_of(word)

    def _read_sentence(self, sentence: str, pattern: re.Pattern[str]) -> Reading:
        """Read the last label that the sentence's main clause asserts, in the words that the pattern matches."""
        if sentence.endswith("?"):
            return NoAnswer.SILENT
        clause = _REASON.split(sentence)[0]
        words = [word for word in pattern.finditer(clause) if _is_asserted(word)]
        if not words:
            return NoAnswer.UNDECIDED if _ABSTAINS.search(sentence.rstrip(".")) else NoAnswer.SILENT
        last = words[-1]
        hedged = len(words) > 1 and re.fullmatch(rf"\W*(?:{HEDGE}|nor|/)\W*", clause[words[-2].end() : last.start()])
        if hedged:
            return NoAnswer.UNDECIDED
        negation = _NEGATED.search(text_before(clause, last.start(), 40))
        return self._label_of(last, negated=bool(negation))

    def _label_of(self, word: re.Match[str], negated: bool = False) -> str:
        first, second = self._pair
        if word.lastgroup == "second":
            return first if negated else second
        return second if negated else first


def _qualifies_next_word(word: re.Match[str]) -> bool:
    """Whether the word is the "no" of a phrase such as "no conflict"."""
    return word[0].lower() == "no" and not _STANDS_ALONE.match(word.string, word.end())


def _is_asserted(word: re.Match[str]) -> bool:
    if _qualifies_next_word(word):
        return False
    return not _NOT_ASSERTED.search(text_before(word.string, word.start(), 60))


def _pattern_for_pair(patterns: dict[str, str], pair: list[str]) -> re.Pattern[str]:
    """Join the two labels' patterns into one for whole words, with the groups `first` and `second`."""
    matches_nothing = "(?!)"
    first, second = (patterns.get(label, matches_nothing) for label in pair)
    return re.compile(rf"(?<![\w-])(?:(?P<first>{first})|(?P<second>{second}))(?!\w)", re.IGNORECASE)
