"""Comparing a number with its gold under a benchmark's `tolerance` and `unit`."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.scoring.extract import extract_answer
from bigotok.scoring.extract.numerals import in_digits, join_digits
from bigotok.scoring.extract.reply import visible, without_latex

PERCENT = Fraction(1, 100)
UNIT_SCALES = {
    "thousand": Fraction(10**3),
    "million": Fraction(10**6),
    "billion": Fraction(10**9),
    "trillion": Fraction(10**12),
    "percent": PERCENT,
    "fraction": Fraction(1),
}
_PERCENT_SIGN = re.compile(r"[*$ ]*(?:%|per ?cent)", re.IGNORECASE)


class Quantity(NamedTuple):
    value: Fraction  # 0.019 for 1.9%, and 1577000000 for 1,577 million
    scale: Fraction  # that it was written with; 1 for a bare number

    @property
    def written(self) -> Fraction:
        return self.value / self.scale


def quantity_in(text: str) -> Quantity | None:
    """The number that the text gives as its answer, with any percent sign or word of scale."""
    if (answer := extract_answer(text, "number")) is None:
        return None
    prepared = without_latex(join_digits(visible(text)))
    for numeral in reversed(in_digits(prepared)):
        if numeral.value == answer:
            if _PERCENT_SIGN.match(prepared, numeral.end):
                return Quantity(Fraction(answer) * PERCENT, PERCENT)
            return Quantity(Fraction(answer), Fraction(numeral.scale))
    return Quantity(Fraction(answer), Fraction(1))


def is_within(reply: str, gold: str, rules: AnswerRules) -> bool:
    given = quantity_in(reply)
    wanted = quantity_in(gold)
    if given is None or wanted is None:
        return False
    pairs = _comparable_pairs(given, wanted, rules)
    return any(abs(value - right.value) <= rules.allowed_error(right.value, right.scale) for value, right in pairs)


def _comparable_pairs(given: Quantity, gold: Quantity, rules: AnswerRules) -> Iterator[tuple[Fraction, Quantity]]:
    """Yield each value that the reply may mean, with the gold in the unit that it may then have."""
    scales = [UNIT_SCALES[unit] for unit in rules.unit]
    if gold.scale != 1:  # it states its own
        scales = [gold.scale]
    elif not scales:  # as without these rules, 35% is right for 35
        scales = [Fraction(1), PERCENT] if given.scale == PERCENT else [Fraction(1)]
    for scale in scales:
        right = Quantity(gold.written * scale, scale)
        yield given.value, right
        if given.scale == 1 and (rules.unit or scale == PERCENT):  # a bare number is in the gold's unit
            yield given.value * scale, right
