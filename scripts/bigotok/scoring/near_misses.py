"""Looking among a cell's wrong replies for signs that the scoring is at fault, and for the key that would cure it.

A reply that holds its gold is often wrong all the same. So a key is named only if scoring with it makes many more
replies right, and more than luck would.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.benchmarks.dataset import Item
from bigotok.scoring.base import Scorer
from bigotok.scoring.extract.markers import final_text
from bigotok.scoring.extract.reply import last_sentence, text_before
from bigotok.scoring.extract.words import NEGATION
from bigotok.scoring.near_numbers import near_number
from bigotok.scoring.quantities import quantity_in

SCORERS = ("exact", "math")  # those whose wrong replies are looked at
MAX_EXAMINED = 200  # items of a cell
_MANY_REPLIES = 3  # a fault is named if it explains at least this many, and this share of those examined
_MANY_SHARE = 0.05
_SIGNIFICANCE = 0.001  # the probability up to which a key's successes are not put down to luck
_OPEN_GUESS_CHANCE = 0.1  # of guessing an answer that is not one of a few options
_TOLERANCES = ("0.1%", "1%", "5%")
_WAY_ON = "If they are truly wrong, set `check_near_misses: false`."
_ENDING_CHARS = 300  # characters of a reply in which its answer is looked for
_VALUE_PATTERNS = {"choice": "[A-Z]", "number": r"-?[\d,.]*\d"}

Replies = Sequence[tuple[Item, str]]
_Entry = TypeVar("_Entry")


class _Fault(NamedTuple):
    """A way in which the scoring may be at fault."""

    misses: Replies  # the wrong replies that it explains
    symptom: str  # completes the sentence "These replies ..."
    cure: str
    may_be_luck: bool = False


class NearMisses(NamedTuple):
    """How many of a cell's replies the likeliest fault in the scoring would explain."""

    share: float | None  # of the examined replies, in percent
    note: str | None  # only if there are many

    def labels(self) -> dict[str, Any]:
        """Return the summary's columns for them."""
        return {} if self.share is None else {"near_misses": self.share, "near_miss_note": self.note}


def sample(entries: Sequence[_Entry]) -> Sequence[_Entry]:
    """Take up to `MAX_EXAMINED` evenly spaced entries, so that every subtask has its share."""
    step = max(1, math.ceil(len(entries) / MAX_EXAMINED))
    return entries[::step]


def find(replies: Replies, scorer: Scorer, remembered: Scorer | None = None) -> NearMisses:
    """Find the fault that explains the most wrong replies.

    `remembered` is a copy of the scorer that has read these replies already, and so saves reading them again.
    """
    if not replies:
        return NearMisses(None, None)
    score = (remembered or scorer).score
    wrong = [(item, reply) for item, reply in replies if score(item, reply).value < 1]
    many = max(_MANY_REPLIES, _MANY_SHARE * len(replies))
    faults = [_scale_fault(wrong), *_format_faults(replies, wrong, scorer, many), _wordiness_fault(replies, wrong)]
    noted = [fault for fault in faults if len(fault.misses) >= many and not fault.may_be_luck]
    fault = max(noted or faults, key=lambda fault: len(fault.misses))
    share = 100 * len(fault.misses) / len(replies)
    return NearMisses(share, _note(fault, len(replies)) if noted else None)


def _note(fault: _Fault, examined_count: int) -> str:
    item, reply = fault.misses[0]
    example = " ".join(final_text(reply).split())
    if len(example) > 80:
        example = f"...{example[-77:]}"
    return (
        f"{len(fault.misses)} of {examined_count} replies are scored wrong, and {fault.symptom}. One is "
        f"“{example}”, where the gold is “{item.gold}”. {fault.cure} {_WAY_ON}"
    )


def _scale_fault(wrong: Replies) -> _Fault:
    """Find the numbers that a `unit` or a `tolerance` would make right."""
    misses = []
    chances = []
    units: list[str] = []
    worst_error = Fraction(0)
    for item, reply in wrong:
        gold = quantity_in(item.gold) if item.kind in ("number", "math") else None
        if gold is None or gold.value == 0:
            continue
        answer = quantity_in(reply)
        near = near_number(answer, gold) if answer else None
        if near is None:
            continue
        chances.append(near.chance)
        if not near.agrees:
            continue
        misses.append((item, reply))
        worst_error = max(worst_error, near.error)
        if near.unit and near.unit not in units:
            units.append(near.unit)
    symptom = "equal the gold but for scale or rounding"
    return _Fault(misses, symptom, _scale_cure(units, worst_error), _may_be_luck(len(misses), chances))


def _scale_cure(units: list[str], worst_error: Fraction) -> str:
    keys = []
    if len(units) == 1:
        keys.append(f"`unit: {units[0]}`")
    elif units:
        keys.append(f"`unit: [{', '.join(units)}]`")
    if worst_error:
        tolerance = next(percent for percent in _TOLERANCES if worst_error <= Fraction(percent.removesuffix("%")) / 100)
        keys.append(f"`tolerance: {tolerance}`")
    return f"If they are right, set {' and '.join(keys)}."


def _format_faults(replies: Replies, wrong: Replies, scorer: Scorer, many: float) -> Iterator[_Fault]:
    """Yield a fault for each `answer_pattern` that would read many more replies right than the extractor does.

    The patterns that are tried are the three commonest surroundings of the gold in the wrong replies.
    """
    patterns = Counter(pattern for item, reply in wrong for pattern in _patterns_around_gold(item, reply))
    right_without_pattern = len(replies) - len(wrong)
    wrong_ids = {item.id for item, _ in wrong}
    for pattern, count in patterns.most_common(3):
        if count < many:
            return
        rules = AnswerRules(answer_pattern=pattern)
        matched = [(item, reply) for item, reply in replies if rules.find(final_text(reply))]
        right_count = 0
        misses = []
        chances = []  # a reply that goes through all the options holds the gold too, and a pattern may hit on it
        for item, reply in matched:
            rescored = scorer.score(_with_pattern(item, pattern), reply)
            right_count += rescored.value == 1
            if rescored.value == 1 and item.id in wrong_ids:
                misses.append((item, reply))
            if rescored.vote != scorer.score(item, reply).vote:
                chances.append(1 / item.options if item.options else _OPEN_GUESS_CHANCE)
        if right_count - right_without_pattern >= many:
            yaml_quoted = pattern.replace("'", "''")
            cure = f"If that is their answer, set `answer_pattern: '{yaml_quoted}'`."
            symptom = "hold the gold in a format that is not read"
            yield _Fault(misses, symptom, cure, _may_be_luck(len(misses), chances))


def _patterns_around_gold(item: Item, reply: str) -> set[str]:
    """For each place near the reply's end that has the gold, return a pattern of the word and signs around it."""
    ending = final_text(reply)[-_ENDING_CHARS:]
    whole_gold = rf"(?<![^\W_])(?<!\d[.,]){re.escape(item.gold)}(?![^\W_]|[.,]\d)"
    patterns = set()
    for gold in re.finditer(whole_gold, ending):
        # A word and then signs, as in `RESULT<`, or else several signs.
        before = re.search(r"(?:[^\W\d]+[^\w\n]{1,6}|[^\w\s]{2,6} ?)$", text_before(ending, gold.start(), 30))
        after = re.match(r"[^\w\s]{0,3}", ending[gold.end() :])
        if before and after:
            any_text = ".+?" if after[0] else ".+"
            value = _VALUE_PATTERNS.get(item.kind, any_text)
            patterns.add(f"{_escaped(before[0])}({value}){_escaped(after[0])}")
    return patterns


def _escaped(text: str) -> str:
    return re.escape(text).replace("\\ ", " ")


def _with_pattern(item: Item, pattern: str) -> Item:
    rules = (item.rules or AnswerRules()).model_copy(update={"answer_pattern": pattern})
    return item.model_copy(update={"rules": rules})


def _may_be_luck(hits: int, chances: Sequence[float]) -> bool:
    """Whether tries with these chances could well give so many hits, by a one-sided binomial test at their mean."""
    trials = len(chances)
    if not trials:
        return True
    chance = sum(chances) / trials
    counts = range(hits, trials + 1)
    p_value = sum(math.comb(trials, count) * chance**count * (1 - chance) ** (trials - count) for count in counts)
    return round(p_value, 9) > _SIGNIFICANCE


def _wordiness_fault(replies: Replies, wrong: Replies) -> _Fault:
    all_golds = {item.gold.casefold() for item, _ in replies if item.kind == "freeform"}
    misses = [
        (item, reply)
        for item, reply in wrong
        if item.kind == "freeform" and _concludes_with_gold(item, reply, all_golds)
    ]
    cure = "If they are right, set `scorer: f1`, a judge, or an `answer_pattern`."
    return _Fault(misses, "hold the gold among other words", cure)


def _concludes_with_gold(item: Item, reply: str, all_golds: Iterable[str]) -> bool:
    """Whether the reply's last sentence holds a gold that is not in the question, and no denial or rival answer."""
    sentence = last_sentence(final_text(reply)[-_ENDING_CHARS:])
    folded = sentence.casefold()
    question = item.question.casefold()
    golds = [gold.casefold() for gold in item.golds]
    holds_gold = any(_holds_words(folded, gold) for gold in golds if gold not in question)
    if not holds_gold or re.search(NEGATION, sentence):
        return False
    expected_text = "\n".join([question, *golds])
    has_rival = any(_holds_words(folded, gold) for gold in all_golds if gold not in expected_text)
    hedges = _holds_words(folded, "or") and not any(_holds_words(gold, "or") for gold in golds)
    return not (has_rival or hedges)


def _holds_words(text: str, words: str) -> bool:
    return words in text and bool(re.search(r"\w", words) and re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text))
