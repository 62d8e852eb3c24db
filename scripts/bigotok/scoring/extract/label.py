"""Answers that name one of a list of labels. Lettered options, in `choice.py`, can be named in the same way."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from bigotok.scoring.extract.markup import without_markup
from bigotok.scoring.extract.reply import NoAnswer, Reading, Statement, sentences, text_before
from bigotok.scoring.extract.words import ABSTAINS, CONCLUDES, CORRECTION, DECIDES, FILLER, HEDGE, NEGATION

# What turns an option down, before it ("not (A)", "we rule out (A)") or after it ("(A) is wrong").
_REJECTED_BEFORE = re.compile(
    rf"(?:{NEGATION}|\b(?:eliminat\w+|rul\w+ out|exclud\w+|unlike|except)|\bno(?:thing)?(?= ))"
    r"(?: be| the| an?| in| options?)*\W*$",
    re.IGNORECASE,
)
_REJECTED_AFTER = re.compile(
    rf"(?:{NEGATION}|\b(?:incorrect|wrong|false|absent|ruled out|eliminated|too \w+|fails?|distractors?))",
    re.IGNORECASE,
)
# "(B) is the best", "(B) Venus - correct", or a tick.
_ENDORSED = re.compile(
    r"(?:\b(?:is|be|seems)(?: the| therefore| clearly)*(?: most| only)? |[-–—:(.] ?)"
    r"(?:correct|right(?! )|right (?:answer|option|choice|one)|best|answer)\b|[✓✔✅]",
    re.IGNORECASE,
)
# The options that were weighed before the verdict ("Between A and B, ..."), and the reason after it ("because ...").
_ASIDE = re.compile(
    r"^(?:(?:After|Among|Between|Of|Comparing|Considering) .*?(?:and|or) |(?:Although|Though|While|Despite) )[^,]*, "
    r"|(?:,? (?:because|since)|, (?:as|which|(?:al|even )?though|while|whereas|despite)) (?!.*\bso\b).*"
)
# What may come before the name at the opening of an answer.
_LEAD = re.compile(rf"[\W_]*{FILLER}(?:(?:in |at )?(?:the|an?) )?(?:(?:label|class|category)\b\W*)?", re.IGNORECASE)
# What follows an opening name that is the answer, and not the subject of a longer sentence.
_STANDS_ALONE = re.compile(r"[^\w\s]| *(?:$|\n|[-–—(]|(?:because|since|as)\b)|(?<=\)) (?!is |seems |could |may )")
# A sentence with one of these grants an option something, and does not put it forward.
_CONCEDES = re.compile(r"\b(?:merely|(?<!the )only|but|however|instead|whereas)\b", re.IGNORECASE)
# What joins two options at the opening of an answer: "(A) or (B)", "A, C", "A/B".
_JOINT = re.compile(rf"[\s,.)]*(?:{HEDGE}|and|/|,)\s*")
# What joins options that share one verdict, as in "(A), (B) and (C) are wrong".
_RUN_JOINT = re.compile(r"[\s,()]*(?:and|n?or)?[\s(]*")
# What leads from an option to the verdict on it: the " Mercury is " of "(A) Mercury is too small".
_BEFORE_VERDICT = re.compile(
    r"[^,;]{0,60}?(?:\b(?:is|are|was|were|does|do|can|would|seems)(?: also| clearly)? ?|[-–—:(] ?)"
)
# A name must not be part of a longer word or number, the start of "none of" or "no one", or the word "A" or "I".
_BEFORE_NAME = re.compile(r"(?<![^\W_])(?<!-)(?<!\w[_'])(?<!\d[.,/])")
_AFTER_NAME = re.compile(
    r"(?![^\W_]|[_-][^\W_]|[.,/]\d|\+|(?<=\b[Nn]one) of\b|(?<=\b[Nn]o) one\b"
    r"|(?<=\b[AI])(?:'\w| (?!(?:because|since|as|or|and|is|which)\b)[a-z]))"
)


class Mention(NamedTuple):
    """A place where a text names an option, and the answer that this stands for."""

    start: int
    end: int
    answer: str


class LabelReader:
    """Reads the option that a reply names, given the name of each answer."""

    def __init__(self, names: Mapping[str, str], keeps_markup: bool = False) -> None:
        self._written_names = names
        self.keeps_markup = keeps_markup

    @cached_property
    def _names(self) -> list[tuple[str, str, str]]:
        """Each answer, with its name as a reply would have it, and that name folded."""
        names = []
        for answer, written in self._written_names.items():
            name = written if self.keeps_markup else without_markup(written).strip().lstrip("$")
            name = name.rstrip("?.") or name
            if name:
                names.append((answer, name, _folded(name)))
        return names

    def stated(self, statement: Statement) -> Reading:
        """Read the option with which the statement opens, or else the one in its first sentence."""
        text = statement.text.strip()
        if self._lists_options(text):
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
        parts = sentences(reply)
        for sentence in filter(_ENDORSED.search, reversed(parts)):
            reading = self._read_sentence(sentence)
            if isinstance(reading, str):
                return reading
        first = self._leading_mention(reply)
        if first and _STANDS_ALONE.match(reply, first.end) and not self._lists_options(reply):
            reading = self._read_opening(reply)
            is_whole_reply = first.end == len(reply)
            if is_whole_reply or (reading == self._read_sentence(parts[0]) and not CORRECTION.search(reply)):
                return reading
        lines = reply.splitlines()
        prose_lines = [line for line in lines if not self._is_entry(line)]
        reviews_options = len(lines) - len(prose_lines) > 1
        return self._read_conclusion(sentences("\n".join(prose_lines)) if reviews_options else parts)

    def _read_conclusion(self, parts: list[str]) -> Reading:
        """Read the last sentence that names an option. If others are put forward too, it must show that it decides."""
        with_letters = [sentence for sentence in parts[:-1] if self._letter_mentions(sentence)]
        candidates = [*(with_letters or parts[:-1]), *parts[-1:]]
        readings = ((sentence, self._read_sentence(sentence)) for sentence in reversed(candidates))
        put_forward = (pair for pair in readings if pair[1] is not NoAnswer.SILENT)
        sentence, last = next(put_forward, ("", NoAnswer.SILENT))
        subject = re.split(r"\b(?:is|are|was|be|has)\b", sentence)[0]  # "Mars is red" only describes an option
        ends_working = len(parts) > 2 and sentence in parts[-2:] and self._read_sentence(subject) is NoAnswer.SILENT
        has_sign = any(sign.search(sentence) for sign in (CONCLUDES, DECIDES, CORRECTION))
        if (ends_working and not _CONCEDES.search(sentence)) or has_sign or len(sentence.split()) < 3:
            return last
        firm = {reading for text, reading in [(sentence, last), *put_forward] if not _CONCEDES.search(text)}
        answers = firm or {last}
        return answers.pop() if len(answers) == 1 else NoAnswer.UNDECIDED

    def _read_opening(self, text: str) -> Reading:
        """Read the option with which `text` begins, unless it offers a second: "(A) Mercury or (B) Venus"."""
        first = self._leading_mention(text)
        if not first:
            return NoAnswer.SILENT
        rest = text[first.end :].partition("\n")[0]
        unpunctuated = rest.lstrip(").:- ")
        repetition = self._leading_mention(unpunctuated)
        if repetition and repetition.answer == first.answer:  # the option's text, after its letter
            rest = unpunctuated[repetition.end :]
        joint = _JOINT.match(rest)
        second = self._leading_mention(rest[joint.end() :]) if joint else None
        if not joint or not second or second.answer == first.answer:
            return first.answer
        # In "(B), and (C) is too cold" the second option only begins an explanation.
        begins_explanation = "or" not in joint[0] and re.match(r" \w", rest[joint.end() + second.end :])
        return first.answer if begins_explanation else NoAnswer.UNDECIDED

    def _read_sentence(self, sentence: str) -> Reading:
        """Read the one option that the main clause, or else the whole sentence, names and does not turn down."""
        for clause in dict.fromkeys((_ASIDE.sub("", sentence), sentence)):
            if mentions := self._letter_mentions(clause) or self.name_mentions(clause):
                answers = {mention.answer for mention in mentions if not _is_rejected(clause, mention, mentions)}
                if len(answers) == 1:
                    return answers.pop()
                return NoAnswer.UNDECIDED if answers else NoAnswer.SILENT
        if len(sentence) < 5:  # such as "b."
            return self._read_opening(sentence)
        return NoAnswer.UNDECIDED if ABSTAINS.search(sentence) else NoAnswer.SILENT

    def _leading_mention(self, text: str) -> Mention | None:
        mentions = self.name_mentions(text[:1000]) if text else []
        return mentions[0] if mentions and _LEAD.fullmatch(text[: mentions[0].start]) else None

    def _letter_mentions(self, sentence: str) -> list[Mention]:
        return []

    def _is_entry(self, line: str) -> bool:
        """Whether the line could be one of a list that goes through the options."""
        first = self._leading_mention(line)
        return bool(first and _STANDS_ALONE.match(line, first.end))

    def _lists_options(self, text: str) -> bool:
        """Whether the text opens by going through the options, rather than with its answer."""
        lines = text.splitlines()[:2]
        return len(lines) == 2 and all(map(self._is_entry, lines))

    def name_mentions(self, text: str) -> list[Mention]:
        """Find the names, in any case. Of two that overlap, the longer counts, or else the one written exactly."""
        folded_text = _folded(text)
        found = []
        for answer, name, folded_name in self._names:
            start = -1
            while (start := folded_text.find(folded_name, start + 1)) >= 0:
                end = start + len(name)
                is_inexact = text[start:end] != name
                may_be_a_word = is_inexact and len(name) <= 2 and len(text) > 4  # in a sentence, "a" is not label A
                if _BEFORE_NAME.match(text, start) and _AFTER_NAME.match(text, end) and not may_be_a_word:
                    found.append((start, -end, is_inexact, answer))
        mentions: list[Mention] = []
        for start, negated_end, _, answer in sorted(found):
            if not mentions or start >= mentions[-1].end:
                mentions.append(Mention(start, -negated_end, answer))
        return mentions


def _folded(text: str) -> str:
    """Return the text in lower case, with spaces for underscores and hyphens between words. Its length is the same."""
    lower = text.replace("İ", "I").lower()
    return re.sub(r"[_-](?<=[^\W_].)(?=[^\W_])", " ", lower) if "_" in lower or "-" in lower else lower


def _is_rejected(sentence: str, mention: Mention, mentions: list[Mention]) -> bool:
    """Whether the sentence turns the option down, alone or in a run such as "(A) and (B) are wrong"."""
    start, end, _ = mention
    for other in reversed(mentions):
        if other.end <= start and _RUN_JOINT.fullmatch(sentence[other.end : start]):
            start = other.start
    for other in mentions:
        if other.start >= end and _RUN_JOINT.fullmatch(sentence[end : other.start]):
            end = other.end
    next_start = min((other.start for other in mentions if other.start >= end), default=len(sentence))
    before_verdict = _BEFORE_VERDICT.match(sentence[end:next_start])
    if before_verdict and _REJECTED_AFTER.match(sentence, end + before_verdict.end()):
        return True
    return bool(_REJECTED_BEFORE.search(text_before(sentence, start, 40)))
