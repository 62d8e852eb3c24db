"""Answers that are one of two labels, such as yes and no, or valid and invalid."""

import re
from collections.abc import Sequence
from itertools import chain

from bigotok.scoring.extract.label import LabelReader, Mention
from bigotok.scoring.extract.reply import NoAnswer, Reading, sentences, text_before
from bigotok.scoring.extract.words import ABSTAINS, CORRECTION, FILLER, HEDGE, NEGATION

# What may come before the word at the opening of an answer: signs, a letter such as "(A)", and filler.
_LEAD = re.compile(rf"\W*(?:[A-B][).] )?{FILLER}[\"'(\[]*", re.IGNORECASE)
_NEGATED = re.compile(rf"{NEGATION}(?: be| an?| \w+ly)* $", re.IGNORECASE)
# Before a word, these only report or suppose it: "Ravi says yes", "whether it is valid". "I would say" asserts it.
_NOT_ASSERTED = re.compile(
    r"\b(?:says|(?<!would )(?<!'d )(?<!I )say|said|claims?|whether|if)\b(?: [\w']+){0,4}[ ,:\"']+$", re.IGNORECASE
)
# "No" is an answer when nothing it could qualify follows, unlike in "no conflict".
_QUALIFIES = re.compile(
    r"no(?!\w) ?-?(?!(?:because|since|as|or|and|but|it|s?he|they|you|we|i|the|that|this)\b)\w", re.I
)
_UNSURE = re.compile(r"\b(?:unclear|not clear|unknown|uncertain|maybe\.?$|it depends)", re.IGNORECASE)
# Conclusions that answer a yes-or-no question in its own words.
_PARAPHRASES = {"yes": r"plausible|tells? the truth|telling the truth", "no": r"implausible|lies|is lying"}
# Words that stand for a label at the opening of an answer.
_EQUIVALENT = {"yes": "true|yep|yeah", "no": "false|nope", "true": "yes", "false": "no"}
# "True and False is False" opens with working, not with its answer.
_WORKING = re.compile(r"[^,]{0,40}(?:\bis\b|=|\bevaluates)")
# The start of a clause that gives a reason, and leads to no further conclusion.
_REASON = re.compile(r"(?<=\w),? (?:because|since|although|even though)\b(?!.*\b(?:so|therefore)\b)")


class YesNoReader(LabelReader):
    """Reads which of two labels a reply asserts, in lower case. To deny one is to assert the other."""

    def __init__(self, choices: Sequence[str] | None) -> None:
        self._pair = [choice.strip().lower() for choice in choices or ("yes", "no")]
        if len(self._pair) != 2:
            raise ValueError(f"a yesno answer has two choices, not {len(self._pair)}")
        super().__init__({label: label for label in self._pair})
        self._labels = self._pattern({label: re.escape(label) for label in self._pair})
        self._equivalents = self._pattern(_EQUIVALENT)
        self._paraphrases = self._pattern(_PARAPHRASES)

    def implied(self, reply: str) -> Reading:
        """Read the reply's opening; or else its last label; or else a paraphrase in its last or first sentence."""
        parts = sentences(reply)
        may_open_with_answer = parts and not CORRECTION.search(reply) and not _WORKING.match(parts[0])
        if may_open_with_answer and (reading := self._read_opening(reply)) is not NoAnswer.SILENT:
            return reading
        by_label = map(self._read_sentence, reversed(parts))
        by_paraphrase = (self._read_sentence(sentence, self._paraphrases) for sentence in parts[-1:] + parts[:1])
        readings = chain(by_label, by_paraphrase)
        return next((reading for reading in readings if reading is not NoAnswer.SILENT), NoAnswer.SILENT)

    def _leading_mention(self, text: str) -> Mention | None:
        # In "Yes, it is False" the yes only acknowledges the question.
        first_sentence = re.split(r"[.!?]\s|\n", text.lstrip(), maxsplit=1)[0]
        pattern = self._labels if self._labels.search(first_sentence) else self._equivalents
        lead = _LEAD.match(text)
        word = pattern.match(text, lead.end() if lead else 0)
        if not word or _QUALIFIES.match(text, word.start()):
            return None
        return Mention(word.start(), word.end(), self._label_of(word))

    def _read_sentence(self, sentence: str, pattern: re.Pattern[str] | None = None) -> Reading:
        """Read the last label that the sentence's main clause asserts, by name or in the pattern's words."""
        if sentence.endswith("?"):
            return NoAnswer.SILENT
        clause = _REASON.split(sentence)[0]
        words = [word for word in (pattern or self._labels).finditer(clause) if _is_asserted(word)]
        if not words:
            return NoAnswer.UNDECIDED if ABSTAINS.search(sentence) or _UNSURE.search(sentence) else NoAnswer.SILENT
        last = words[-1]
        hedged = len(words) > 1 and re.fullmatch(rf"\W*(?:{HEDGE}|nor|/)\W*", clause[words[-2].end() : last.start()])
        if hedged:
            return NoAnswer.UNDECIDED
        negation = _NEGATED.search(text_before(clause, last.start(), 40))
        return self._label_of(last, negated=bool(negation))

    def _label_of(self, word: re.Match[str], negated: bool = False) -> str:
        first, second = self._pair
        return second if (word.lastgroup == "second") != negated else first

    def _pattern(self, patterns: dict[str, str]) -> re.Pattern[str]:
        """Join the two labels' patterns into one for whole words, with the groups `first` and `second`."""
        matches_nothing = "(?!)"
        first, second = (patterns.get(label, matches_nothing) for label in self._pair)
        return re.compile(rf"(?<![\w-])(?:(?P<first>{first})|(?P<second>{second}))(?!\w)", re.IGNORECASE)


def _is_asserted(word: re.Match[str]) -> bool:
    is_reported = _NOT_ASSERTED.search(text_before(word.string, word.start(), 60))
    return not (is_reported or _QUALIFIES.match(word.string, word.start()))
