"""Big-O_tok: how a token formula grows with its variables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import sympy

from bigotok.big_o.formula import parse_formula, symbol
from bigotok.big_o.variables import VARIABLES
from bigotok.errors import BigotokError

CLASSES = ("constant", "linear", "polynomial or higher")
_LARGE = 64  # stands for the other variables while one goes to infinity
MAX_IRREGULAR_TERMS = 12  # terms with logs or exponentials, each of which costs several limits


@dataclass(frozen=True)
class Complexity:
    formula: sympy.Expr
    variables: tuple[str, ...]  # those that it uses
    terms: tuple[sympy.Expr, ...]  # of the expanded formula, without constant factors
    leading: tuple[sympy.Expr, ...]  # those that no other term outgrows
    rank: int  # in CLASSES

    @property
    def big_o(self) -> str:
        return f"O({sympy.Add(*self.leading)})"

    @property
    def growth_class(self) -> str:
        return CLASSES[self.rank]

    def growth(self, values: Mapping[str, float]) -> float:
        """The O(...) at these values: the paper's growth rate over one bare question and answer."""
        return max(1.0, sum(evaluate(term, values) for term in self.leading))


@cache
def complexity(formula: str, variables: tuple[str, ...] = VARIABLES) -> Complexity:
    """Derive the formula's Big-O_tok. Every name that is not one of `variables` is a constant overhead."""
    expression = parse_formula(formula, variables)
    used = [symbol(name) for name in variables if symbol(name) in expression.free_symbols]
    factors: dict[sympy.Expr, sympy.Expr] = {}
    for summand in sympy.Add.make_args(sympy.expand(expression)):
        factor, term = summand.as_independent(*used, as_Add=False) if used else (summand, sympy.S.One)
        factors[term] = factors.get(term, 0) + factor
    terms = tuple(sorted(factors, key=sympy.default_sort_key))
    if sum(_powers(term, used) is None for term in terms) > MAX_IRREGULAR_TERMS:
        raise BigotokError(f"the formula {formula!r} has too many logs and exponentials. Simplify it.")
    leading = _leading([sympy.S.One, *terms], used)
    if any(term in factors and factors[term].is_negative for term in leading):
        raise BigotokError(f"the formula {formula!r} becomes negative, and tokens cannot. Check its signs.")
    linear = all(any(_outgrows(variable, term, used) for variable in used) for term in leading)
    rank = 0 if leading == (1,) else 1 if linear else 2
    return Complexity(expression, tuple(map(str, used)), terms, leading, rank)


def evaluate(term: sympy.Expr, values: Mapping[str, float]) -> float:
    """The term's value, with constant overheads taken as 1. An undefined value counts as 0."""
    value = term.xreplace({name: sympy.Float(values.get(str(name), 1)) for name in term.free_symbols})
    return float(value) if value.is_finite and value.is_real else 0.0


def _leading(terms: Iterable[sympy.Expr], variables: list[sympy.Symbol]) -> tuple[sympy.Expr, ...]:
    kept: list[sympy.Expr] = []
    for term in terms:
        if not any(_outgrows(other, term, variables) for other in kept):
            kept = [other for other in kept if not _outgrows(term, other, variables)] + [term]
    return tuple(kept)


def _outgrows(first: sympy.Expr, second: sympy.Expr, variables: list[sympy.Symbol]) -> bool:
    """Whether `first` grows at least as fast as `second` in every variable."""
    powers = _powers(first, variables)
    others = _powers(second, variables)
    if powers is not None and others is not None:
        return all(power >= other for power, other in zip(powers, others, strict=True))
    ratio = second / first
    ratio = ratio.xreplace(dict.fromkeys(ratio.free_symbols - set(variables), sympy.Integer(2)))
    for variable in variables:
        alone = ratio.xreplace({other: sympy.Integer(_LARGE) for other in variables if other != variable})
        if not sympy.limit(alone, variable, sympy.oo).is_finite:
            return False
    return True


def _powers(term: sympy.Expr, variables: list[sympy.Symbol]) -> list[sympy.Expr] | None:
    """Each variable's exponent, if the term is a plain product of powers."""
    powers = {} if term == 1 else term.as_powers_dict()
    if all(base in variables and power.is_number for base, power in powers.items()):
        return [powers.get(variable, 0) for variable in variables]
    return None
