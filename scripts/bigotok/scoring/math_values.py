"""Comparing mathematical answers by value, with Math-Verify (Kydlíček, 2025). `math.py` runs this as a process."""

import json
import logging
import re
import sys
from functools import lru_cache
from typing import Any

import sympy
from math_verify import LatexExtractionConfig, parse, verify

from bigotok.scoring.extract.expression import normal_form

_DIGITS = 12  # to which two numbers must agree to be one vote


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
    return any(verify(gold, value, timeout_seconds=None) for gold in values), _vote(value)


@lru_cache(maxsize=4096)
def _parsed(text: str) -> Any:
    """The text's value in sympy, or None. Words have none, as they would be read as products of letters."""
    normal = normal_form(text)
    if normal.isalpha() and len(normal) > 2:
        return None
    text = normal if re.fullmatch(r"-?\d+", normal) else text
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
            value = sympy.N(value, _DIGITS + 3, chop=True)
            return "+".join(f"{float(part):.{_DIGITS}g}" for part in value.as_real_imag()).removesuffix("+0")
        return str(sympy.expand(sympy.nsimplify(value, rational=True)))
    if not value.args:
        return str(value)
    parts = list(map(_vote, value.args))
    return f"{type(value).__name__}({', '.join(sorted(parts) if isinstance(value, sympy.FiniteSet) else parts)})"


if __name__ == "__main__":
    serve()
