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
from bigotok.scoring.extract.reply import NEGATION, sentences
from bigotok.scoring.quantities import PERCENT, UNIT_SCALES, Quantity, quantity_in

SCORERS = ("exact", "math")  # those whose wrong replies are looked at
MAX_EXAMINED = 200  # items of a cell
_MANY = 3  # replies at the least, which must also be this share of those examined
_MANY_SHARE = 0.1
_LUCK = 0.001  # the probability below which a pattern's successes are not put down to guessing
_OPEN_CHANCE = 0.1  # of guessing an answer that is not one of a few options
_TOLERANCES = ("0.1%", "1%", "5%")
_ENDING = 300  # characters of a reply in which its answer is looked for
_VALUES = {"choice": "[A-Z]", "number": r"-?[\d,.]*\d"}

Replies = Sequence[tuple[Item, str]]
_Entry = TypeVar("_Entry")


class _Fault(NamedTuple):
    misses: Replies  # the wrong replies that it explains
    what: str  # they do
    cure: str


class NearMisses(NamedTuple):
    share: float | None  # of the examined replies, in percent
    note: str | None  # only if there are many

    def labels(self) -> dict[str, Any]:
        """The summary's columns."""
        return {} if self.share is None else {"near_misses": self.share, "near_miss_note": self.note}


def sample(entries: Sequence[_Entry]) -> Sequence[_Entry]:
    """Evenly spaced entries, so that every subtask has its share."""
    return entries[:: max(1, math.ceil(len(entries) / MAX_EXAMINED))]


def find(replies: Replies, scorer: Scorer, remembered: Scorer | None = None) -> NearMisses:
    """The fault that explains most wrong replies. `remembered` is the scorer, if it has read these replies before."""
    if not replies:
        return NearMisses(None, None)
    scores = [(remembered or scorer).score(item, reply) for item, reply in replies]
    wrong = [pair for pair, score in zip(replies, scores, strict=True) if score.value < 1]
    many = max(_MANY, _MANY_SHARE * len(replies))
    faults = [_scale_or_rounding(wrong), *_formats(replies, wrong, scorer, many), _wordiness(wrong)]
    fault = max(faults, key=lambda fault: len(fault.misses))
    share = 100 * len(fault.misses) / len(replies)
    if len(fault.misses) < many:
        return NearMisses(share, None)
    item, reply = fault.misses[0]
    ending = " ".join(final_text(reply).split())
    ending = ending if len(ending) <= 80 else f"...{ending[-77:]}"
    return NearMisses(
        share,
        f"{len(fault.misses)} of the {len(wrong)} wrong replies among {len(replies)} {fault.what}. One is "
        f"“{ending}”, where the gold is “{item.gold}”. {fault.cure}",
    )


def _scale_or_rounding(wrong: Replies) -> _Fault:
    misses = []
    units: dict[str, None] = {}
    worst_error = Fraction(0)
    for item, reply in wrong:
        if item.kind not in ("number", "math") or not (gold := quantity_in(item.gold)) or not gold.value:
            continue
        if (given := quantity_in(reply)) and (match := _same_but_for_scale_or_rounding(given, gold)):
            unit, error = match
            misses.append((item, reply))
            worst_error = max(worst_error, error)
            units |= {unit: None} if unit else {}
    keys = [f"`unit: {next(iter(units))}`" if len(units) == 1 else f"`unit: [{', '.join(units)}]`"] if units else []
    if worst_error:
        tolerance = next(each for each in _TOLERANCES if worst_error <= Fraction(each[:-1]) / 100)
        keys.append(f"`tolerance: {tolerance}`")
    return _Fault(misses, "equal the gold but for scale or rounding", f"If they are right, set {' and '.join(keys)}.")


def _same_but_for_scale_or_rounding(given: Quantity, gold: Quantity) -> tuple[str | None, Fraction] | None:
    """The unit of the gold in which the two agree, if they need one, and their relative difference."""
    scales: dict[str | None, Fraction] = {None: PERCENT if given.scale == PERCENT else Fraction(1)}
    if gold.scale == 1:
        scales.update(UNIT_SCALES.items())
    for unit, scale in scales.items():
        error = abs(given.value / scale - gold.value) / abs(gold.value)
        if error > Fraction(5, 100) or not (unit or error):
            continue
        if _rounds_to(gold.value * scale / given.scale, given.written) or _rounds_to(given.value / scale, gold.value):
            return unit, error
    return None


def _rounds_to(exact: Fraction, rounded: Fraction) -> bool:
    """Whether `rounded` is `exact` to the figures that it shows. One final zero is taken to be one of those."""
    whole, _, places = canonical_decimal(rounded).partition(".")
    zeros = len(whole) - len(whole.rstrip("0"))
    step = Fraction(1, 10 ** len(places)) if places else Fraction(10 ** (zeros if zeros > 1 else 0))
    return abs(exact - rounded) <= step / 2


def _formats(replies: Replies, wrong: Replies, scorer: Scorer, many: float) -> Iterator[_Fault]:
    """Yield a fault for each of the commonest surroundings of the gold that is a better guide than the extractor."""
    patterns = Counter(pattern for item, reply in wrong for pattern in _patterns_around_gold(item, reply))
    right_before = len(replies) - len(wrong)
    for pattern, count in patterns.most_common(3):
        if count < many:
            return
        rules = AnswerRules(answer_pattern=pattern)
        matched = [(item, reply) for item, reply in replies if rules.find(final_text(reply))]
        right = [(item, reply) for item, reply in matched if scorer.score(_with(item, pattern), reply).value == 1]
        guessing = max((1 / item.options if item.options else _OPEN_CHANCE for item, _ in matched), default=1)
        if len(right) - right_before >= many and _chance_of_at_least(len(right), len(matched), guessing) < _LUCK:
            wrong_ids = {item.id for item, _ in wrong}
            quoted = pattern.replace("'", "''")
            yield _Fault(
                [(item, reply) for item, reply in right if item.id in wrong_ids],
                "hold the gold in a format that is not read",
                f"If that is their answer, set `answer_pattern: '{quoted}'`.",
            )


def _patterns_around_gold(item: Item, reply: str) -> set[str]:
    """For each place near the reply's end that has the gold, a pattern of the word and signs around it."""
    ending = final_text(reply)[-_ENDING:]
    patterns = set()
    for found in re.finditer(rf"(?<![^\W_])(?<!\d[.,]){re.escape(item.gold)}(?![^\W_]|[.,]\d)", ending):
        before = re.search(
            r"(?:[^\W\d]+[^\w\n]{1,6}|[^\w\s]{2,6} ?)$", ending[max(0, found.start() - 30) : found.start()]
        )
        after = re.match(r"[^\w\s]{0,3}", ending[found.end() :])
        if before and after:
            value = _VALUES.get(item.kind) or (".+?" if after[0] else ".+")
            patterns.add(f"{_escaped(before[0])}({value}){_escaped(after[0])}")
    return patterns


def _escaped(text: str) -> str:
    return re.escape(text).replace("\\ ", " ")


def _with(item: Item, pattern: str) -> Item:
    rules = (item.rules or AnswerRules()).model_copy(update={"answer_pattern": pattern})
    return item.model_copy(update={"rules": rules})


def _chance_of_at_least(successes: int, trials: int, chance: float) -> float:
    counts = range(successes, trials + 1)
    return sum(math.comb(trials, count) * chance**count * (1 - chance) ** (trials - count) for count in counts)


def _wordiness(wrong: Replies) -> _Fault:
    """Free-text replies whose last sentence has the gold among other words, and not from the question."""
    misses = []
    for item, reply in wrong:
        if item.kind != "freeform":
            continue
        last = "".join(sentences(final_text(reply)[-_ENDING:])[-1:])
        golds = [
            gold for gold in item.golds if re.search(r"\w", gold) and gold.casefold() not in item.question.casefold()
        ]
        holds_gold = any(re.search(rf"(?<!\w){re.escape(gold)}(?!\w)", last, re.IGNORECASE) for gold in golds)
        if holds_gold and not re.search(NEGATION, last):
            misses.append((item, reply))
    cure = "If they are right, set `scorer: f1`, a judge, or an `answer_pattern`."
    return _Fault(misses, "hold the gold among other words", cure)
