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
    """A token formula, taken apart into its terms and those of them that make its Big-O_tok."""

    formula: sympy.Expr
    variables: tuple[str, ...]  # only those that appear in the formula
    terms: tuple[sympy.Expr, ...]  # of the expanded formula, without constant factors
    leading: tuple[sympy.Expr, ...]  # the terms that no other outgrows
    rank: int  # the index of its class in CLASSES

    @property
    def big_o(self) -> str:
        return f"O({sympy.Add(*self.leading)})"

    @property
    def growth_class(self) -> str:
        return CLASSES[self.rank]

    def growth(self, values: Mapping[str, float]) -> float:
        """The O(...) at these values: the paper's growth rate over one bare question and answer.

        At the edge of a setting a leading term can vanish, as k*p does at k = 0, or fall below a term that it outgrows.
        The other terms then lead.
        """
        sizes = {term: evaluate(term, values) for term in self.terms}
        remaining = [term for term, size in sizes.items() if size > 0]
        leading = self.leading
        if len(remaining) < len(sizes):
            leading = _leading(remaining, list(map(symbol, self.variables)))
        return max(1.0, sum(evaluate(term, values) for term in leading), *sizes.values())


@cache
def complexity(formula: str, variables: tuple[str, ...] = VARIABLES) -> Complexity:
    """Derive the formula's Big-O_tok. Every name that is not one of `variables` is a constant overhead."""
    expression = parse_formula(formula, variables)
    used = [symbol(name) for name in variables if symbol(name) in expression.free_symbols]
    factors = _constant_factors(expression, used)
    terms = tuple(sorted(factors, key=sympy.default_sort_key))
    irregular_terms = [term for term in terms if _powers(term, used) is None]
    if len(irregular_terms) > MAX_IRREGULAR_TERMS:
        raise BigotokError(f"the formula {formula!r} has too many logs and exponentials. Simplify it.")
    leading = _leading([sympy.S.One, *terms], used)
    if any(term in factors and factors[term].is_negative for term in leading):
        raise BigotokError(f"the formula {formula!r} becomes negative, and tokens cannot. Check its signs.")
    return Complexity(expression, tuple(map(str, used)), terms, leading, _rank(leading, used))


def _constant_factors(expression: sympy.Expr, variables: list[sympy.Symbol]) -> dict[sympy.Expr, sympy.Expr]:
    """Expand the formula, and return the factor of each term: 1 + k + a*k gives {1: 1, k: 1 + a}."""
    factors: dict[sympy.Expr, sympy.Expr] = {}
    for summand in sympy.Add.make_args(sympy.expand(expression)):
        if variables:
            factor, term = summand.as_independent(*variables, as_Add=False)
        else:
            factor = summand
            term = sympy.S.One
        factors[term] = factors.get(term, 0) + factor
    return factors


def _rank(leading: tuple[sympy.Expr, ...], variables: list[sympy.Symbol]) -> int:
    """The index in CLASSES. A formula is linear if each leading term grows no faster than some one variable."""
    if leading == (1,):
        return CLASSES.index("constant")
    for term in leading:
        if not any(_grows_as_fast(variable, term, variables) for variable in variables):
            return CLASSES.index("polynomial or higher")
    return CLASSES.index("linear")


def evaluate(term: sympy.Expr, values: Mapping[str, float]) -> float:
    """The term's value, with constant overheads taken as 1. An undefined value counts as 0."""
    value = term.xreplace({name: sympy.Float(values.get(str(name), 1)) for name in term.free_symbols})
    return float(value) if value.is_finite and value.is_real else 0.0


def _leading(terms: Iterable[sympy.Expr], variables: list[sympy.Symbol]) -> tuple[sympy.Expr, ...]:
    """The terms that no other outgrows. Of two that grow alike, the first is kept."""
    leading: list[sympy.Expr] = []
    for term in terms:
        if any(_grows_as_fast(other, term, variables) for other in leading):
            continue
        leading = [other for other in leading if not _grows_as_fast(term, other, variables)]
        leading.append(term)
    return tuple(leading)


def _grows_as_fast(first: sympy.Expr, second: sympy.Expr, variables: list[sympy.Symbol]) -> bool:
    """Whether `first` grows at least as fast as `second` in every variable."""
    first_powers = _powers(first, variables)
    second_powers = _powers(second, variables)
    if first_powers is not None and second_powers is not None:
        return all(power >= other for power, other in zip(first_powers, second_powers, strict=True))

    # With logs or exponentials, their ratio must stay finite as each variable in turn goes to infinity.
    ratio = second / first
    overheads = ratio.free_symbols - set(variables)
    ratio = ratio.xreplace(dict.fromkeys(overheads, sympy.Integer(2)))
    for variable in variables:
        in_one_variable = ratio.xreplace({other: sympy.Integer(_LARGE) for other in variables if other != variable})
        if not sympy.limit(in_one_variable, variable, sympy.oo).is_finite:
            return False
    return True


def _powers(term: sympy.Expr, variables: list[sympy.Symbol]) -> list[sympy.Expr] | None:
    """Each variable's exponent, if the term is a plain product of powers."""
    powers = {} if term == 1 else term.as_powers_dict()
    if all(base in variables and power.is_number for base, power in powers.items()):
        return [powers.get(variable, 0) for variable in variables]
    return None
