"""Testing whether tokens grow in one variable as a formula declares, against their sampling noise.

Along each sweep of the variable, a curve is fitted with the formula's terms, and again with one term of the next
degree. The statistic is the share of the rise that the top term accounts for. A term that is not seen is taken
to be absent only if it would have been seen at the size that quoting replies gives it (docs/big-o-tok.md).
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import sympy
from scipy import special

from bigotok.big_o.complexity import Complexity, evaluate
from bigotok.big_o.formula import symbol
from bigotok.big_o.measured import Side

Status = Literal["pass", "fail", "untested"]
_SURE, _LIKELY = 0.995, 0.975  # one-sided; the first is for a fault, of which each strategy has several chances
MIN_SHARE = 0.1  # of the rise, from which a term counts
MIN_CHANGE = 0.02  # of the tokens, from which they count as rising
_FAR = 64.0  # a value of the variable at which its terms are told apart


class Finding(NamedTuple):
    verdict: Status
    note: str = ""
    is_excess: bool = False  # it fails because the tokens outgrow the formula


class _Sweep(NamedTuple):
    """Cells that differ in one variable alone, in its order."""

    cells: np.ndarray  # their positions
    values: np.ndarray
    own: np.ndarray  # (cell, term): the formula's terms in the variable, slowest first, each 1 in the last cell
    degree: int

    def reach(self, degree: int) -> float:
        """How many replies a term of this degree adds over the sweep, if each step quotes all that came before."""
        return float(self.values[-1] ** degree - self.values[0] ** degree) / math.factorial(degree)


class _Share(NamedTuple):
    """An estimate, its standard error and the degrees of freedom of that."""

    value: float
    error: float
    freedom: float
    notable: float = math.inf  # what it would be if the term were there at the size of a reply

    @property
    def is_absent(self) -> bool:
        return self.below(max(MIN_SHARE, self.notable), _LIKELY)

    def above(self, bound: float, level: float = _SURE) -> bool:
        return bool(self.value - special.stdtrit(min(self.freedom, 1e9), level) * self.error > bound)

    def below(self, bound: float, level: float = _SURE) -> bool:
        return self._replace(value=-self.value).above(-bound, level)


def growth_in(
    name: str,
    declared: Complexity,
    grid: pd.DataFrame,
    values: pd.Series,
    sides: Sequence[Side],
    reply: float,
    advice: str,
) -> Finding:
    """Test one variable. `grid` has each cell's settings, and `values` what this one came to, such as chains drawn.

    `reply` is the mean tokens of one reply. `advice` is the note for a sweep that is too short.
    """
    sweeps = list(_sweeps(name, declared, grid, values))
    wanted = Finding("untested", advice)
    if not sweeps:
        return wanted
    ends = _weights(len(grid), [(sweep.cells[[0, -1]], np.array([-1, 1])) for sweep in sweeps])
    rises = [_share(side, ends, side.combined(ends.clip(0))[0]) for side in sides if side.means.all()]
    tokens = [side for side in sides if side.name != "calls"]
    step = min(reply * sum(sweep.reach(1) for sweep in sweeps), sum(side.combined(ends.clip(0))[0] for side in tokens))
    level = [side for side in tokens if _share(side, ends, step).below(0.8, _LIKELY)]
    flat = len(level) == len(tokens) and not any(rise.above(MIN_CHANGE, _LIKELY) for rise in rises)
    if not sweeps[0].degree:
        if any(rise.above(MIN_CHANGE) for rise in rises):
            return Finding("fail", f"its tokens grow with {name}, which its formula lacks")
        return Finding("pass") if flat else _noisy(name)
    if flat and not any(rise.above(0, _LIKELY) for rise in rises):
        return Finding("fail", f"its tokens do not grow with {name}")
    rising = [side for side in sides if _share(side, ends, 1).above(0, _LIKELY)]
    higher, leading = (_top_shares(sweeps, rising, reply, beyond=beyond) for beyond in (True, False))
    if any(share.above(MIN_SHARE) for share in higher):
        return Finding("fail", f"its tokens grow faster in {name} than its formula")
    if {side.name for side in tokens} - {side.name for side in level + rising}:
        return _noisy(name)
    if leading and all(share.is_absent and not share.above(MIN_SHARE / 2, 0.99) for share in leading):
        return Finding("fail", f"its tokens grow more slowly in {name} than its formula")
    if not higher:
        return wanted if rising else _noisy(name)
    shown = any(share.above(MIN_SHARE, 0.99) for share in leading)
    return Finding("pass") if shown and all(share.is_absent for share in higher) else _noisy(name)


def growth_together(names: tuple[str, str], declared: Complexity, grid: pd.DataFrame, sides: Sequence[Side]) -> Finding:
    """Test whether two variables multiply, as in k*p, or only add, as in k + p."""
    multiply = any({*map(symbol, names)} <= term.free_symbols for term in declared.terms)
    corners = []
    for _, group in _by_the_rest(grid, names):
        ends = [(group[name].min(), group[name].max()) for name in names]
        cells = [group.index[(group[names[0]] == a) & (group[names[1]] == b)] for a in ends[0] for b in ends[1]]
        if all(len(cell) == 1 for cell in cells) and len({cell[0] for cell in cells}) == 4:
            corners.append(np.array([cell[0] for cell in cells]))
    if not corners:
        return Finding("untested", f"sweep {' and '.join(names)} together")
    cross, rise = (
        _weights(len(grid), [(own, np.array(signs)) for own in corners]) for signs in ([1, -1, -1, 1], [-1, 0, 0, 1])
    )
    shares = [_share(side, cross, side.combined(rise)[0]) for side in sides if _share(side, rise, 1).above(0, _LIKELY)]
    if any(share.above(MIN_CHANGE) for share in shares):
        return (
            Finding("pass")
            if multiply
            else Finding("fail", f"{' and '.join(names)} multiply, and its formula adds them", is_excess=True)
        )
    if shares and all(share.below(MIN_CHANGE if multiply else 3 * MIN_SHARE, _LIKELY) for share in shares):
        return (
            Finding("fail", f"{' and '.join(names)} only add, and its formula multiplies them")
            if multiply
            else Finding("pass")
        )
    return _noisy(" and ".join(names))


def _noisy(name: str) -> Finding:
    return Finding("untested", f"its growth in {name} is lost in the noise; add items, or larger values")


def _by_the_rest(grid: pd.DataFrame, names: Sequence[str]) -> list[tuple[object, pd.DataFrame]]:
    rest = [column for column in grid.columns if column not in names]
    return list(grid.groupby(rest)) if rest else [((), grid)]


def _sweeps(name: str, declared: Complexity, grid: pd.DataFrame, values: pd.Series) -> Iterator[_Sweep]:
    variable = symbol(name)
    for _, group in _by_the_rest(grid, [name]):
        own = values[group.index].sort_values()
        own = own[~(own / own.shift() < 1.05)]  # as when a vote stops early, whatever its p
        if len(own) < 2:
            continue
        point = {str(column): float(value) for column, value in group.iloc[0].items()}
        parts = {term.as_independent(variable, as_Add=False)[1] for term in declared.terms} or {sympy.S.One}
        curves = np.array([[evaluate(part, point | {name: x}) for x in (*own, _FAR, 2 * _FAR)] for part in parts])
        curves = curves[(curves[:, -3] > 0)]
        curves = curves[np.argsort(curves[:, -1] / curves[:, -2])]
        if len(curves):
            degree = int(min(4, np.ceil(np.log2(curves[-1, -1] / curves[-1, -2]) - 0.01)))
            yield _Sweep(own.index.to_numpy(), own.to_numpy(), (curves[:, :-2] / curves[:, [-3]]).T, degree)


def _top_shares(sweeps: Sequence[_Sweep], sides: Sequence[Side], reply: float, *, beyond: bool) -> list[_Share]:
    """For each side, the share of its rise that is due to the leading term, or with `beyond` to one a degree higher.

    All lower powers are fitted too where there are cells enough, and otherwise only the formula's own terms.
    """
    parts = []
    ends = []
    notable = 0.0
    for sweep in sweeps:
        x = sweep.values[:, None] / sweep.values[-1]
        top = sweep.own[:, -1:]
        last = top * x if beyond else top
        lower = np.hstack([x ** np.arange(sweep.degree), *[top] * beyond])
        own = sweep.own if beyond else sweep.own[:, :-1] if sweep.own.shape[1] > 1 else top / x
        basis = next((np.hstack([each, last]) for each in (lower, own) if each.shape[1] < len(x)), None)
        if basis is not None and np.linalg.matrix_rank(basis) == basis.shape[1]:
            spread = np.sqrt(top[:, 0]).clip(0.1)  # noise rises with the tokens
            parts.append((sweep.cells, np.linalg.pinv(basis / spread[:, None])[-1] / spread * (1 - last[0, 0])))
            notable += 0.8 * reply * sweep.reach(sweep.degree + beyond)
            ends.append((sweep.cells[[0, -1]], np.array([-1, 1])))
    count = len(sides[0].means) if sides else 0
    rises = [(side, side.combined(_weights(count, ends))[0]) for side in sides if parts]
    return [
        _share(side, _weights(count, parts), rise)._replace(notable=notable / rise) for side, rise in rises if rise > 0
    ]


def _weights(count: int, parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    weights = np.zeros(count)
    for cells, own in parts:
        weights[cells] += own
    return weights


def _share(side: Side, weights: np.ndarray, whole: float) -> _Share:
    value, error = side.combined(weights)
    return _Share(value / whole, error / abs(whole), side.freedom)
