"""Comparing a number with its gold under a benchmark's `tolerance` and `unit`."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.scoring.extract import extract_answer
from bigotok.scoring.extract.markup import without_markup
from bigotok.scoring.extract.numerals import in_digits, join_digits
from bigotok.scoring.extract.reply import visible

PERCENT = Fraction(1, 100)
UNIT_SCALES = {
    "thousand": Fraction(10**3),
    "million": Fraction(10**6),
    "billion": Fraction(10**9),
    "trillion": Fraction(10**12),
    "percent": PERCENT,
    "fraction": Fraction(1),
}
_PERCENT_SIGN = re.compile(r" *(?:%|per ?cent)", re.IGNORECASE)


class Quantity(NamedTuple):
    """A number, with the percent sign or word of scale that it was written with."""

    value: Fraction  # 0.019 for 1.9%, and 1577000000 for 1,577 million
    scale: Fraction  # 0.01 and 1000000 for those; 1 for a bare number

    @property
    def written(self) -> Fraction:
        """The number before its scale: 1.9 for 1.9%."""
        return self.value / self.scale


def quantity_in(text: str) -> Quantity | None:
    """Return the number that the text gives as its answer, with any percent sign or word of scale."""
    answer = extract_answer(text, "number")
    if answer is None:
        return None
    prepared = join_digits(without_markup(visible(text)))
    for numeral in reversed(in_digits(prepared)):
        if numeral.value == answer:
            if _PERCENT_SIGN.match(prepared, numeral.end):
                return Quantity(Fraction(answer) * PERCENT, PERCENT)
            return Quantity(Fraction(answer), Fraction(numeral.scale))
    return Quantity(Fraction(answer), Fraction(1))


def is_within(reply: str, gold: str, rules: AnswerRules) -> bool:
    """Whether the reply's number is within the rules' tolerance of the gold's, in any unit that they allow."""
    answer = quantity_in(reply)
    gold_quantity = quantity_in(gold)
    if answer is None or gold_quantity is None:
        return False
    for value, target in _comparable_pairs(answer, gold_quantity, rules):
        if abs(value - target.value) <= rules.allowed_error(target.value, target.scale):
            return True
    return False


def _comparable_pairs(answer: Quantity, gold: Quantity, rules: AnswerRules) -> Iterator[tuple[Fraction, Quantity]]:
    """Yield each value that the answer may mean, with the gold in the unit that it may then have."""
    for scale in _possible_gold_scales(answer, gold, rules):
        target = Quantity(gold.written * scale, scale)
        yield answer.value, target
        if answer.scale == 1 and (rules.unit or scale == PERCENT):  # a bare number may be in the gold's unit
            yield answer.value * scale, target


def _possible_gold_scales(answer: Quantity, gold: Quantity, rules: AnswerRules) -> list[Fraction]:
    if gold.scale != 1:  # the gold states its scale
        return [gold.scale]
    if rules.unit:
        return [UNIT_SCALES[unit] for unit in rules.unit]
    if answer.scale == PERCENT:  # 35% is right for 35, as it is without these rules
        return [Fraction(1), PERCENT]
    return [Fraction(1)]
