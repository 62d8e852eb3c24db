"""Parsing a token formula into a sympy expression, without ever evaluating it as Python."""

import ast
import keyword
import re
from collections.abc import Collection

import sympy

from bigotok.errors import BigotokError

_FUNCTIONS = {"log": sympy.log, "ln": sympy.log, "sqrt": sympy.sqrt, "exp": sympy.exp}
MAX_CHARS = 300
MAX_POWER = 12
MAX_TERMS = 500
_MAX_NUMBER = 1e18
_GREEK_LETTERS = ("pi", "xi", "mu", "nu")  # names of two letters that are no products
_NUMBER_BEFORE_NAME = re.compile(  # the 2 of `2k`
    r"(?<![\w.])"  # not inside a name or another number
    r"(\d+(?:\.\d+)?)"
    r"(?!e[-+]?\d)"  # not the start of 1e3
    r"(?=[^\W\d_])"  # a letter follows
)
_SIGNS = str.maketrans({"^": "**", "×": "*", "·": "*", "−": "-", "²": "**2", "³": "**3"})


def symbol(name: str) -> sympy.Symbol:
    return sympy.Symbol(name, positive=True)


def parse_formula(text: str, variables: Collection[str]) -> sympy.Expr:
    """Parse numbers, names, + - * / ^, brackets, log, sqrt and exp. `2k` and `p(1 + k)` are products."""
    if len(text) > MAX_CHARS:
        raise BigotokError(f"the formula is over {MAX_CHARS} characters long. Shorten it.")
    source = text.strip().translate(_SIGNS)
    source = _NUMBER_BEFORE_NAME.sub(r"\1*", source)
    source = re.sub(r"\w+", _escape_keyword, source)
    try:
        return _Builder(variables).build(ast.parse(source, mode="eval").body)
    except SyntaxError as error:
        problem = "it is not well formed; check the brackets, and write * between factors"
        raise BigotokError(f"cannot read the formula {text!r}: {problem}.") from error
    except ValueError as error:
        raise BigotokError(f"cannot read the formula {text!r}: {error}.") from error


def _escape_keyword(match: re.Match[str]) -> str:
    """Add an underscore to a Python keyword, since an overhead may well be called lambda."""
    word = match[0]
    return f"{word}_" if keyword.iskeyword(word) else word


class _Builder:
    """Turns a Python syntax tree into a sympy expression. It raises a ValueError for all but arithmetic."""

    def __init__(self, variables: Collection[str]) -> None:
        self._variables = variables

    def build(self, node: ast.expr) -> sympy.Expr:
        """Return the node's expression. Every part is checked as it is built, so none can grow too large to handle."""
        expression = self._node(node)
        if expression.has(sympy.zoo, sympy.nan, sympy.I):
            raise ValueError("it divides by zero, or has no real value")
        if _most_terms(expression) > MAX_TERMS or _has_huge_number(expression):
            raise ValueError("it is too large to expand")
        return expression

    def _node(self, node: ast.expr) -> sympy.Expr:
        match node:
            case ast.Constant(value=int() | float() as value) if abs(value) < _MAX_NUMBER:
                return sympy.Rational(str(value))
            case ast.Name(id=name) if not name.startswith("_"):
                return self._name(name.rstrip("_"))
            case ast.UnaryOp(op=ast.USub()):
                return -self.build(node.operand)
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                sign = 1 if isinstance(node.op, ast.Add) else -1
                return self.build(node.left) + self.build(node.right) * sign
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                exponent = 1 if isinstance(node.op, ast.Mult) else -1
                return self.build(node.left) * self.build(node.right) ** exponent
            case ast.BinOp(op=ast.Pow()):
                return self._power(self.build(node.left), self.build(node.right))
            case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _FUNCTIONS:
                return _FUNCTIONS[name](self.build(argument))
            case ast.Call(func=ast.Name(id=name)) if len(name) > 1 and name not in self._variables:
                raise ValueError(f"'{name}' is not one of the functions {', '.join(_FUNCTIONS)}")
            case ast.Call(args=[argument], keywords=[]):  # p(1 + k) is a product
                return self.build(node.func) * self.build(argument)
        raise ValueError(f"'{ast.unparse(node)}' is not allowed; use numbers, names, + - * / ^ and brackets")

    def _name(self, name: str) -> sympy.Expr:
        """The name as a symbol. One such as `pk` is refused: it would pass for a constant, and change the class."""
        if name not in self._variables and self._looks_like_a_product(name):
            raise ValueError(f"write '{name}' as {'*'.join(name)} if it is a product, or rename it")
        return symbol(name)

    def _looks_like_a_product(self, name: str) -> bool:
        is_variable = [letter in self._variables for letter in name]
        if len(name) == 2 and name not in _GREEK_LETTERS:
            return any(is_variable)
        return len(name) > 1 and all(is_variable)

    def _power(self, base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
        if any(abs(number) > MAX_POWER for number in exponent.atoms(sympy.Number)) or exponent.has(sympy.Pow):
            raise ValueError(f"an exponent must be a variable, or a number up to {MAX_POWER}")
        if unknown := {str(name) for name in exponent.free_symbols} - set(self._variables):
            raise ValueError(f"its growth depends on the exponent '{min(unknown)}'; give that as a number")
        return base**exponent


def _has_huge_number(expression: sympy.Expr) -> bool:
    fractions = expression.atoms(sympy.Rational)
    return any(max(abs(fraction.p), fraction.q) > _MAX_NUMBER for fraction in fractions)


def _most_terms(expression: sympy.Expr) -> int:
    """An upper bound on the number of terms that the expression has once it is expanded."""
    counts = [_most_terms(argument) for argument in expression.args]
    if expression.is_Add:
        return sum(counts)
    if expression.is_Pow:
        constant_part, _ = expression.exp.as_coeff_Add()
        power = int(abs(constant_part)) or 1
        return int(sympy.binomial(counts[0] + power - 1, power))  # the number of terms in a multinomial expansion
    return int(sympy.prod(counts))
