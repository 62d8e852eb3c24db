"""Looking among a cell's wrong replies for signs that the scoring is at fault, and for the key that would cure it.

A reply that holds its gold is often wrong all the same. So a key is named only if scoring with it makes many more
replies right, and more than luck would.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.benchmarks.dataset import Item
from bigotok.scoring.base import Scorer
from bigotok.scoring.extract.markers import final_text
from bigotok.scoring.extract.numerals import canonical_decimal
from bigotok.scoring.extract.reply import NEGATION, last_sentence, text_before
from bigotok.scoring.quantities import PERCENT, UNIT_SCALES, Quantity, quantity_in

SCORERS = ("exact", "math")  # those whose wrong replies are looked at
MAX_EXAMINED = 200  # items of a cell
_MANY_REPLIES = 3  # a fault is named if it explains at least this many, and this share of those examined
_MANY_SHARE = 0.1
_SIGNIFICANCE = 0.001  # the probability below which a pattern's successes are not put down to guessing
_OPEN_GUESS_CHANCE = 0.1  # of guessing an answer that is not one of a few options
_TOLERANCES = ("0.1%", "1%", "5%")
_ENDING_CHARS = 300  # characters of a reply in which its answer is looked for
_VALUE_PATTERNS = {"choice": "[A-Z]", "number": r"-?[\d,.]*\d"}

Replies = Sequence[tuple[Item, str]]
_Entry = TypeVar("_Entry")


class _Fault(NamedTuple):
    """A way in which the scoring may be at fault."""

    misses: Replies  # the wrong replies that it explains
    symptom: str  # completes the sentence "These replies ..."
    cure: str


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
    faults = [_scale_fault(wrong), *_format_faults(replies, wrong, scorer, many), _wordiness_fault(wrong)]
    fault = max(faults, key=lambda fault: len(fault.misses))
    share = 100 * len(fault.misses) / len(replies)
    if len(fault.misses) < many:
        return NearMisses(share, None)
    return NearMisses(share, _note(fault, len(wrong), len(replies)))


def _note(fault: _Fault, wrong_count: int, examined_count: int) -> str:
    item, reply = fault.misses[0]
    example = " ".join(final_text(reply).split())
    if len(example) > 80:
        example = f"...{example[-77:]}"
    return (
        f"{len(fault.misses)} of the {wrong_count} wrong replies among {examined_count} {fault.symptom}. One is "
        f"“{example}”, where the gold is “{item.gold}”. {fault.cure}"
    )


def _scale_fault(wrong: Replies) -> _Fault:
    """Find the numbers that a `unit` or a `tolerance` would make right."""
    misses = []
    units: list[str] = []
    worst_error = Fraction(0)
    for item, reply in wrong:
        gold = quantity_in(item.gold) if item.kind in ("number", "math") else None
        if gold is None or gold.value == 0:
            continue
        answer = quantity_in(reply)
        agreement = _same_but_for_scale_or_rounding(answer, gold) if answer else None
        if agreement is None:
            continue
        unit, error = agreement
        misses.append((item, reply))
        worst_error = max(worst_error, error)
        if unit and unit not in units:
            units.append(unit)
    return _Fault(misses, "equal the gold but for scale or rounding", _scale_cure(units, worst_error))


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


def _same_but_for_scale_or_rounding(answer: Quantity, gold: Quantity) -> tuple[str | None, Fraction] | None:
    """Return the gold's unit in which the two agree, if they need one, and their relative difference; or else None."""
    scales: dict[str | None, Fraction] = {None: PERCENT if answer.scale == PERCENT else Fraction(1)}
    if gold.scale == 1:
        scales.update(UNIT_SCALES.items())
    for unit, scale in scales.items():
        answer_in_unit = answer.value / scale
        error = abs(answer_in_unit - gold.value) / abs(gold.value)
        needs_no_key = unit is None and error == 0
        if error > Fraction(5, 100) or needs_no_key:
            continue
        gold_in_answers_scale = gold.value * scale / answer.scale
        if _rounds_to(gold_in_answers_scale, answer.written) or _rounds_to(answer_in_unit, gold.value):
            return unit, error
    return None


def _rounds_to(exact: Fraction, rounded: Fraction) -> bool:
    """Whether `rounded` is `exact` to the figures that it shows: 1500 is to the nearest 100, but 1510 to the unit."""
    whole, _, decimals = canonical_decimal(rounded).partition(".")
    final_zeros = len(whole) - len(whole.rstrip("0"))
    if decimals:
        step = Fraction(1, 10 ** len(decimals))
    elif final_zeros > 1:
        step = Fraction(10**final_zeros)
    else:
        step = Fraction(1)
    return abs(exact - rounded) <= step / 2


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
        right = [
            (item, reply) for item, reply in matched if scorer.score(_with_pattern(item, pattern), reply).value == 1
        ]
        if len(right) - right_without_pattern >= many and _beats_guessing(len(right), matched):
            misses = [(item, reply) for item, reply in right if item.id in wrong_ids]
            yaml_quoted = pattern.replace("'", "''")
            cure = f"If that is their answer, set `answer_pattern: '{yaml_quoted}'`."
            yield _Fault(misses, "hold the gold in a format that is not read", cure)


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


def _beats_guessing(right_count: int, replies: Replies) -> bool:
    """Whether so many of the replies are right that luck is no explanation, by a one-sided exact binomial test.

    A reply that goes through all the options holds the gold too, and a pattern then picks it out by chance.
    """
    chances = [1 / item.options if item.options else _OPEN_GUESS_CHANCE for item, _ in replies]
    chance = max(chances, default=1)
    trials = len(replies)
    counts = range(right_count, trials + 1)
    p_value = sum(math.comb(trials, count) * chance**count * (1 - chance) ** (trials - count) for count in counts)
    return p_value < _SIGNIFICANCE


def _wordiness_fault(wrong: Replies) -> _Fault:
    misses = [(item, reply) for item, reply in wrong if item.kind == "freeform" and _concludes_with_gold(item, reply)]
    cure = "If they are right, set `scorer: f1`, a judge, or an `answer_pattern`."
    return _Fault(misses, "hold the gold among other words", cure)


def _concludes_with_gold(item: Item, reply: str) -> bool:
    """Whether the reply's last sentence holds a gold that is not in the question, and denies nothing."""
    sentence = last_sentence(final_text(reply)[-_ENDING_CHARS:])
    question = item.question.casefold()
    golds = [gold for gold in item.golds if re.search(r"\w", gold) and gold.casefold() not in question]
    holds_gold = any(re.search(rf"(?<!\w){re.escape(gold)}(?!\w)", sentence, re.IGNORECASE) for gold in golds)
    return holds_gold and not re.search(NEGATION, sentence)
