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
_SIGNS = str.maketrans({"^": "**", "×": "*", "·": "*", "−": "-", "²": "**2", "³": "**3"})


def symbol(name: str) -> sympy.Symbol:
    return sympy.Symbol(name, positive=True)


def parse_formula(text: str, variables: Collection[str]) -> sympy.Expr:
    """Parse numbers, names, + - * / ^, brackets, log, sqrt and exp. `2k` and `p(1 + k)` are products."""
    if len(text) > MAX_CHARS:
        raise BigotokError(f"the formula is over {MAX_CHARS} characters long. Shorten it.")
    source = re.sub(r"(?<![\w.])(\d+(?:\.\d+)?)(?!e[-+]?\d)(?=[^\W\d_])", r"\1*", text.strip().translate(_SIGNS))
    # An overhead may well be called lambda.
    source = re.sub(r"\w+", lambda word: word[0] + "_" * keyword.iskeyword(word[0]), source)
    try:
        return _Builder(variables).build(ast.parse(source, mode="eval").body)
    except SyntaxError as error:
        problem = "it is not well formed; check the brackets, and write * between factors"
        raise BigotokError(f"cannot read the formula {text!r}: {problem}.") from error
    except ValueError as error:
        raise BigotokError(f"cannot read the formula {text!r}: {error}.") from error


class _Builder:
    def __init__(self, variables: Collection[str]) -> None:
        self._variables = variables

    def build(self, node: ast.expr) -> sympy.Expr:
        expression = self._node(node)
        if expression.has(sympy.zoo, sympy.nan, sympy.I):
            raise ValueError("it divides by zero, or has no real value")
        if _terms(expression) > MAX_TERMS or any(max(abs(n.p), n.q) > 1e18 for n in expression.atoms(sympy.Rational)):
            raise ValueError("it is too large to expand")
        return expression

    def _node(self, node: ast.expr) -> sympy.Expr:
        match node:
            case ast.Constant(value=int() | float() as value) if abs(value) < 1e18:
                return sympy.Rational(str(value))
            case ast.Name(id=name) if not name.startswith("_"):
                return self._name(name.rstrip("_"))
            case ast.UnaryOp(op=ast.USub()):
                return -self.build(node.operand)
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self.build(node.left) + self.build(node.right) * (1 if isinstance(node.op, ast.Add) else -1)
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                return self.build(node.left) * self.build(node.right) ** (1 if isinstance(node.op, ast.Mult) else -1)
            case ast.BinOp(op=ast.Pow()):
                return self._power(self.build(node.left), self.build(node.right))
            case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _FUNCTIONS:
                return _FUNCTIONS[name](self.build(argument))
            case ast.Call(func=ast.Name(id=name)) if len(name) > 1 and name not in self._variables:
                raise ValueError(f"'{name}' is not one of the functions {', '.join(_FUNCTIONS)}")
            case ast.Call(args=[argument], keywords=[]):
                return self.build(node.func) * self.build(argument)
        raise ValueError(f"'{ast.unparse(node)}' is not allowed; use numbers, names, + - * / ^ and brackets")

    def _name(self, name: str) -> sympy.Expr:
        """The name as a symbol. One such as `pk` is refused: it would pass for a constant, and change the class."""
        letters = set(name)
        glued = len(name) == 2 and letters & set(self._variables) and name not in ("pi", "xi", "mu", "nu")
        if name not in self._variables and len(name) > 1 and (glued or letters <= set(self._variables)):
            raise ValueError(f"write '{name}' as {'*'.join(name)} if it is a product, or rename it")
        return symbol(name)

    def _power(self, base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
        if any(abs(number) > MAX_POWER for number in exponent.atoms(sympy.Number)) or exponent.has(sympy.Pow):
            raise ValueError(f"an exponent must be a variable, or a number up to {MAX_POWER}")
        if unknown := {str(name) for name in exponent.free_symbols} - set(self._variables):
            raise ValueError(f"its growth depends on the exponent '{min(unknown)}'; give that as a number")
        return base**exponent


def _terms(expression: sympy.Expr) -> int:
    """An upper bound on the terms that expanding it makes."""
    counts = [_terms(argument) for argument in expression.args]
    if expression.is_Add:
        return sum(counts)
    if expression.is_Pow:
        power = int(abs(expression.exp.as_coeff_Add()[0])) or 1
        return int(sympy.binomial(counts[0] + power - 1, power))
    return int(sympy.prod(counts))
