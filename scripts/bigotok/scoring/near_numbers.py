"""Whether a wrong number is its gold in another unit, or rounded, and how easily it could be so by luck."""

from fractions import Fraction
from typing import NamedTuple

from bigotok.scoring.extract.numerals import canonical_decimal
from bigotok.scoring.quantities import PERCENT, UNIT_SCALES, Quantity

_VICINITY = Fraction(25, 100)  # of the gold. A truly wrong answer this near is taken to fall anywhere within that
_MOST_ROUNDING = Fraction(5, 100)  # of the gold
_SAME_DIGITS_CHANCE = 0.05  # that a truly wrong answer, near the gold in another unit, is equal to it in that unit


class NearNumber(NamedTuple):
    """An answer that is in the vicinity of its gold, in some unit."""

    unit: str | None  # the gold's, if one is needed
    error: Fraction  # as a share of the gold
    agrees: bool  # but for that unit and rounding
    chance: float  # that a truly wrong answer, written to as many figures, would agree


def near_number(answer: Quantity, gold: Quantity) -> NearNumber | None:
    """Compare the two in the unit that brings them near, or return None if none does. The gold must not be 0."""
    scales: dict[str | None, Fraction] = {None: PERCENT if answer.scale == PERCENT else Fraction(1)}
    if gold.scale == 1:
        scales.update(UNIT_SCALES.items())
    for unit, scale in scales.items():
        error = abs(answer.value / scale - gold.value) / abs(gold.value)
        needs_no_key = unit is None and error == 0
        if error > _VICINITY or needs_no_key:
            continue
        answer_step = _last_place(answer.written, zeros_are_rounding=True) * answer.scale / scale
        gold_step = _last_place(gold.value, zeros_are_rounding=False)
        # Of two numbers that are written to the same place, neither is the other rounded.
        half_step = max(answer_step, gold_step) / 2 if answer_step != gold_step else 0
        rounding = min(half_step / abs(gold.value), _MOST_ROUNDING)
        chance = _SAME_DIGITS_CHANCE if error == 0 else float(rounding / _VICINITY)
        return NearNumber(unit, error, agrees=error <= rounding, chance=chance)
    return None


def _last_place(number: Fraction, *, zeros_are_rounding: bool) -> Fraction:
    """Return the place to which a number is given. 1500 may be to the nearest 100, but 1510 is to the unit."""
    whole, _, decimals = canonical_decimal(number).partition(".")
    if decimals:
        return Fraction(1, 10 ** len(decimals))
    final_zeros = len(whole) - len(whole.rstrip("0"))
    return Fraction(10**final_zeros if zeros_are_rounding and final_zeros > 1 else 1)
