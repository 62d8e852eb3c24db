"""The keys of a benchmark that say where a reply's answer stands, and when it is right (docs/scoring.md)."""

import re
from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from bigotok.files.frozen import Frozen

Unit = Literal["thousand", "million", "billion", "trillion", "percent", "fraction"]
# 1% and 0.01 are shares of the gold. ±0.5, +-0.5 and +/-0.5 are amounts.
_TOLERANCE = re.compile(r"(?P<absolute>±|\+/?-)? ?(?P<amount>\d*\.?\d+(?:e-\d\d?)?) ?(?P<percent>%)?")


def _checked_pattern(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"it is no regular expression ({error}). Write it in single quotes") from error
    if not groups:
        raise ValueError("it needs a group in brackets around the answer, as in 'Result: (.+)'")
    return pattern


def _checked_tolerance(value: Any) -> str:
    tolerance = _TOLERANCE.fullmatch(str(value).strip())
    # A bare number of 1 or more is refused, since it could be meant as a percentage or as an amount.
    if tolerance and (tolerance["absolute"] or tolerance["percent"] or Fraction(tolerance["amount"]) < 1):
        return tolerance[0]
    raise ValueError("give a share of the gold, such as 1%, or an amount, such as ±0.5")


def _as_units(value: Any) -> Any:
    """Split text such as "millions, percent" into the names of units."""
    return [name.removesuffix("s") for name in re.split(r"[ ,]+", value)] if isinstance(value, str) else value


class AnswerRules(Frozen):
    """A study's rules for answers: a pattern that finds one, a tolerance and unit for numbers, and credit for JSON."""

    answer_pattern: Annotated[str, AfterValidator(_checked_pattern)] | None = None
    tolerance: Annotated[str, BeforeValidator(_checked_tolerance)] | None = None
    unit: Annotated[tuple[Unit, ...], BeforeValidator(_as_units)] = ()  # of the golds; each may have any of several
    partial_credit: bool = False  # a JSON record scores the share of its fields that are right

    def answer_rules(self) -> "AnswerRules | None":
        """Return the rules without the other keys of a subclass, or None if no rule is set."""
        rules = AnswerRules(**{name: getattr(self, name) for name in AnswerRules.model_fields})
        return None if rules == AnswerRules() else rules

    @property
    def relaxes_numbers(self) -> bool:
        return bool(self.tolerance or self.unit)

    def allowed_error(self, gold: Fraction, scale: Fraction) -> Fraction:
        """Return how far an answer may be from the gold. An absolute tolerance is in the gold's unit, `scale`."""
        tolerance = _TOLERANCE.fullmatch(self.tolerance) if self.tolerance else None
        if not tolerance:
            return Fraction(0)
        amount = Fraction(tolerance["amount"])
        if tolerance["percent"]:
            return abs(gold) * amount / 100
        return amount * scale if tolerance["absolute"] else abs(gold) * amount

    def find(self, text: str) -> str | None:
        """Return the answer in the pattern's last match, which is its first group that matched; or else None."""
        matches = list(re.finditer(str(self.answer_pattern), text))
        groups = matches[-1].groups() if matches else ()
        return next((group for group in groups if group is not None), None)
