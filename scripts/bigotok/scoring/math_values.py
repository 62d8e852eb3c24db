"""Comparing mathematical answers by value, with Math-Verify (Kydlíček, 2025). `math.py` runs this as a process."""

import json
import logging
import re
import sys
from decimal import Context, Decimal
from functools import lru_cache
from typing import Any

import sympy
from math_verify import LatexExtractionConfig, parse, verify

from bigotok.scoring.extract.expression import normal_form

_DIGITS = 12  # to which two numbers must agree to be one vote
_ENOUGH_FIGURES = 6  # significant ones, from which a rounded decimal is right
_WORKING_DIGITS = 1100  # a difference that is smaller than this many places is taken for none


def serve() -> None:
    """For each JSON line of an answer and its golds, write one of whether it equals any, and its form in a vote."""
    logging.disable()  # or Math-Verify warns that its own time limits are off
    _parsed("1 + x")  # the parser's first use is slow, and must not count against a reply
    _write("ready")
    for line in sys.stdin:
        try:
            _write(_compared(*json.loads(line)))
        except Exception:  # sympy raises many unrelated types
            _write(None)


def _write(value: object) -> None:
    sys.stdout.write(json.dumps(value) + "\n")
    sys.stdout.flush()


def _compared(answer: str, golds: list[str]) -> tuple[bool, str] | None:
    if (value := _parsed(answer)) is None:
        return None
    values = (parsed for gold in golds if (parsed := _parsed(gold)) is not None)
    return any(_are_equal(gold, value) for gold in values), _vote(value)


def _are_equal(gold: Any, answer: Any) -> bool:
    """Math-Verify rounds decimals to six places, by which all small numbers are equal. So it is given none."""
    exact_gold = _exact(gold)
    exact_answer = _exact(answer, exact_gold)
    pairs = [(exact_gold, exact_answer)]
    if gold.atoms(sympy.Float) and not answer.atoms(sympy.Float):
        pairs.append((_exact(gold, exact_answer), exact_answer))
    options = {"numeric_precision": _WORKING_DIGITS, "allow_set_relation_comp": _is_solved(answer)}
    return any(verify(*pair, timeout_seconds=None, **options) for pair in pairs)


def _exact(value: Any, other: Any = None) -> Any:
    """The value with each decimal as a fraction; or as the number in `other` of which it is a long enough rounding."""
    parts = [] if other is None else [*other] if isinstance(other, sympy.MatrixBase) else [other]
    numbers = [
        node
        for part in parts
        for node in sympy.preorder_traversal(part)
        if isinstance(node, sympy.Expr) and node.is_number
    ]
    replacements = {}
    for number in value.atoms(sympy.Float):
        decimal = Context(prec=_WORKING_DIGITS).normalize(Decimal(str(number)))
        fraction = sympy.Rational(*decimal.as_integer_ratio())
        _, digits, exponent = decimal.as_tuple()
        half_step = sympy.Rational(10) ** exponent / 2
        rounded_from = (each for each in numbers if each.is_real and abs(each - fraction) <= half_step)
        replacements[number] = next(rounded_from, fraction) if len(digits) >= _ENOUGH_FIGURES else fraction
    exact = value.xreplace(replacements)
    return exact.doit() if isinstance(exact, sympy.Expr) else exact


def _is_solved(answer: Any) -> bool:
    """Whether each inequality has a bare variable on one side and a number on the other.

    Only those may stand for an interval. Any other could be the question, given back.
    """
    sides = [(relation.lhs, relation.rhs) for relation in answer.atoms(sympy.core.relational.Relational)]
    return all((left.is_Symbol and right.is_number) or (right.is_Symbol and left.is_number) for left, right in sides)


@lru_cache(maxsize=4096)
def _parsed(text: str) -> Any:
    """The text's value in sympy, or None. Words have none, as they would be read as products of letters."""
    normal = normal_form(text)
    if normal.isalpha() and len(normal) > 2:
        return None
    is_plain = re.fullmatch(r"-?\d+\.\d+", normal) and not re.search(r"frac|/|%|[¼-¾⅐-⅞]", text)
    text = normal if is_plain or re.fullmatch(r"-?\d+", normal) else text
    for plain, latex in (
        (r"(?<!\\)sqrt\(([^()]*)\)|√\(?([\d.]+|\w)\)?", r"\\sqrt{\1\2}"),
        (r"(?<![\\a-z])pi\b|π", r"\\pi "),
    ):
        text = re.sub(plain, latex, text)
    found = parse(f"\\boxed{{{text}}}", [LatexExtractionConfig()], fallback_mode="no_fallback", parsing_timeout=None)
    return found[0] if found else None


def _vote(value: Any) -> str:
    """A text that is the same for equal values, such as 1/2 and 0.5. It does not depend on the gold."""
    if isinstance(value, sympy.Equality) and value.lhs.is_Symbol:
        return _vote(value.rhs)
    if isinstance(value, sympy.MatrixBase):
        return f"{value.shape}[{', '.join(map(_vote, value))}]"
    if isinstance(value, sympy.Expr):
        value = value.doit()
        if value.is_number and not value.is_Integer:
            return _rounded(sympy.N(value, _DIGITS + 3))
        return str(sympy.expand(sympy.nsimplify(value, rational=True)))
    if not value.args:
        return str(value)
    parts = list(map(_vote, value.args))
    return f"{type(value).__name__}({', '.join(sorted(parts) if isinstance(value, sympy.FiniteSet) else parts)})"


def _rounded(number: Any) -> str:
    """A real or complex number to `_DIGITS` significant figures, however small it is."""
    parts = [Decimal(str(part)) for part in number.as_real_imag()]
    noise = max(map(abs, parts)).scaleb(-_DIGITS)
    rounded = [Context(prec=_DIGITS).normalize(part) if abs(part) > noise else Decimal(0) for part in parts]
    return "+".join(f"{part:f}" if abs(part.adjusted()) < _DIGITS else f"{part:e}" for part in rounded).removesuffix(
        "+0"
    )


if __name__ == "__main__":
    serve()
