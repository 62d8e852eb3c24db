"""Token formulas as LaTeX mathematics."""

import re
import unicodedata

import sympy

from bigotok.big_o.formula import parse_formula

_NAME = r"(?<![\w.])[^\W\d][^\W²³]*"


def typeset(text: str) -> str:
    """Return a formula such as `1 + k*alpha`, or its `O(...)`, as LaTeX to stand between dollar signs."""
    if big_o := re.fullmatch(r"O\((.*)\)", text):
        return f"O({typeset(big_o[1])})"
    expression = parse_formula(text, re.findall(_NAME, text))
    fitted = {number: sympy.Float(number, 4) for number in expression.atoms(sympy.Rational) if number.q > 4}
    names = {symbol: _name(symbol.name) for symbol in expression.free_symbols}
    has_words = any(name.startswith(r"\mathit") for name in names.values())
    times = "dot" if has_words else None
    return str(sympy.latex(expression.xreplace(fitted), order="rev-grlex", symbol_names=names, mul_symbol=times))


def _name(name: str) -> str:
    """Typeset a letter, a Greek letter or its name, or a word."""
    if len(name) == 1 and unicodedata.name(name).startswith("GREEK SMALL"):
        name = unicodedata.name(name).split()[-1].lower().replace("lamda", "lambda")
    as_letter = str(sympy.latex(sympy.Symbol(name)))
    if len(name) == 1 or as_letter == f"\\{name}":
        return as_letter
    escaped = name.replace("_", r"\_")
    return rf"\mathit{{{escaped}}}"
