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

_VOTE_FIGURES = 12  # two numbers that agree to this many significant figures are one vote
_ENOUGH_FIGURES = 6  # a rounded decimal is right if it has this many significant figures
_WORKING_DIGITS = 1100  # a difference that is smaller than this many places is taken for none


def serve() -> None:
    """Answer requests until standard input ends.

    Each is a JSON line, `[answer, golds]`. Its response is `[equals any gold, form in a vote]`, or null.
    """
    logging.disable()  # or Math-Verify warns that its own time limits are off
    _parsed("1 + x")  # the parser's first use is slow, and must not count against a reply
    _write("ready")
    for line in sys.stdin:
        try:
            _write(_compare(*json.loads(line)))
        except Exception:  # sympy raises many unrelated types
            _write(None)


def _write(value: object) -> None:
    sys.stdout.write(json.dumps(value) + "\n")
    sys.stdout.flush()


def _compare(answer: str, golds: list[str]) -> tuple[bool, str] | None:
    value = _parsed(answer)
    if value is None:
        return None
    gold_values = map(_parsed, golds)
    equal = any(gold is not None and _are_equal(gold, value) for gold in gold_values)
    return equal, _vote(value)


def _are_equal(gold: Any, answer: Any) -> bool:
    """Whether two values are equal, or either is a long enough rounding of the other.

    Math-Verify rounds decimals to six places, by which all small numbers are equal. So it is given fractions instead.
    """
    exact_gold = _without_decimals(gold)
    exact_answer = _without_decimals(answer, exact_gold)
    pairs = [(exact_gold, exact_answer)]
    if gold.atoms(sympy.Float) and not answer.atoms(sympy.Float):
        pairs.append((_without_decimals(gold, exact_answer), exact_answer))
    options = {"numeric_precision": _WORKING_DIGITS, "allow_set_relation_comp": _is_solved(answer)}
    return any(verify(*pair, timeout_seconds=None, **options) for pair in pairs)


def _without_decimals(value: Any, other: Any = None) -> Any:
    """Replace each decimal in the value with a fraction, or with the number in `other` that it is a rounding of."""
    candidates = [] if other is None else _numbers_in(other)
    replacements = {number: _unrounded(number, candidates) for number in value.atoms(sympy.Float)}
    exact = value.xreplace(replacements)
    return exact.doit() if isinstance(exact, sympy.Expr) else exact


def _numbers_in(value: Any) -> list[Any]:
    """Return each part of the value that is a number, with a whole before its parts."""
    entries = list(value) if isinstance(value, sympy.MatrixBase) else [value]
    nodes = (node for entry in entries for node in sympy.preorder_traversal(entry))
    return [node for node in nodes if isinstance(node, sympy.Expr) and node.is_number]


def _unrounded(number: Any, candidates: list[Any]) -> Any:
    """Return the first candidate that rounds to this decimal, if it has enough figures; or else its exact fraction."""
    decimal = Context(prec=_WORKING_DIGITS).normalize(Decimal(str(number)))
    fraction = sympy.Rational(*decimal.as_integer_ratio())
    _, digits, exponent = decimal.as_tuple()
    if len(digits) >= _ENOUGH_FIGURES:
        half_step = sympy.Rational(10) ** exponent / 2
        for candidate in candidates:
            if candidate.is_real and abs(candidate - fraction) <= half_step:
                return candidate
    return fraction


def _is_solved(answer: Any) -> bool:
    """Whether each inequality has a bare variable on one side and a number on the other.

    Only those may stand for an interval. Any other could be the question, given back.
    """
    sides = [(relation.lhs, relation.rhs) for relation in answer.atoms(sympy.core.relational.Relational)]
    return all((left.is_Symbol and right.is_number) or (right.is_Symbol and left.is_number) for left, right in sides)


@lru_cache(maxsize=4096)
def _parsed(text: str) -> Any:
    """Return the text's value in sympy, or None. Words have none, as they would be read as products of letters."""
    normal = normal_form(text)
    if normal.isalpha() and len(normal) > 2:
        return None
    is_integer = re.fullmatch(r"-?\d+", normal)
    is_written_as_decimal = re.fullmatch(r"-?\d+\.\d+", normal) and not re.search(r"frac|/|%|[¼-¾⅐-⅞]", text)
    latex = normal if is_integer or is_written_as_decimal else text
    latex = re.sub(r"(?<!\\)sqrt\(([^()]*)\)|√\(?([\d.]+|\w)\)?", r"\\sqrt{\1\2}", latex)  # sqrt(8) and √8
    latex = re.sub(r"(?<![\\a-z])pi\b|π", r"\\pi ", latex)
    values = parse(f"\\boxed{{{latex}}}", [LatexExtractionConfig()], fallback_mode="no_fallback", parsing_timeout=None)
    return values[0] if values else None


def _vote(value: Any) -> str:
    """Return a text that is the same for equal values, such as 1/2 and 0.5. It does not depend on the gold."""
    if isinstance(value, sympy.Equality) and value.lhs.is_Symbol:
        return _vote(value.rhs)
    if isinstance(value, sympy.MatrixBase):
        return f"{value.shape}[{', '.join(map(_vote, value))}]"
    if isinstance(value, sympy.Expr):
        value = value.doit()
        if value.is_number and not value.is_Integer:
            return _rounded(sympy.N(value, _VOTE_FIGURES + 3))
        return str(sympy.expand(sympy.nsimplify(value, rational=True)))
    if not value.args:
        return str(value)
    parts = list(map(_vote, value.args))
    if isinstance(value, sympy.FiniteSet):
        parts.sort()
    return f"{type(value).__name__}({', '.join(parts)})"


def _rounded(number: Any) -> str:
    """Write a real or complex number to `_VOTE_FIGURES` significant figures, however small it is."""
    parts = [Decimal(str(part)) for part in number.as_real_imag()]
    noise = max(map(abs, parts)).scaleb(-_VOTE_FIGURES)  # a part so much smaller than the other is a rounding error
    texts = []
    for part in parts:
        rounded = Context(prec=_VOTE_FIGURES).normalize(part) if abs(part) > noise else Decimal(0)
        texts.append(f"{rounded:f}" if abs(rounded.adjusted()) < _VOTE_FIGURES else f"{rounded:e}")
    return "+".join(texts).removesuffix("+0")


if __name__ == "__main__":
    serve()
