"""What Big-O_tok says of a summary's strategies, beside what was observed: the paper's Tables 1 to 4."""

import itertools

import pandas as pd

from bigotok.analysis.summary import Summary, paired
from bigotok.big_o.declared import complexity_of, points, points_in_pairs
from bigotok.errors import LeftOutError

_MEANINGS = {"k": "k: exemplars", "p": "p: sampled chains", "think": "think: the budget of thinking"}


def declared(cells: pd.DataFrame) -> pd.DataFrame:
    if (known := cells[cells.formula.notna()]).empty:
        raise LeftOutError("no strategy has a token formula; add a `formula` column")
    return known


def formulas(summary: Summary) -> pd.DataFrame:
    rows = []
    for kind, cells in declared(summary.cells).groupby("kind", sort=False):
        formula = cells.formula.iloc[0]
        result = complexity_of(cells)
        grid_of = points(cells)
        meanings = "; ".join(_MEANINGS.get(name, name) for name in result.variables)
        values = "; ".join(
            f"{name} = {', '.join(format(v, 'g') for v in sorted(set(grid_of[name])))}" for name in result.variables
        )
        rows.append((kind, result.big_o, result.growth_class, formula, meanings, values))
    return pd.DataFrame(rows, columns=["strategy", "big_o", "class", "formula", "variables", "values"])


def token_complexities(summary: Summary) -> pd.DataFrame:
    """The paper's Table 3: each strategy's formula, below that of their unit."""
    mvio = pd.DataFrame([{"strategy": "MVIO", "big_o": "O(1)", "formula": "1", "variables": "", "values": ""}])
    return pd.concat([mvio, formulas(summary)[list(mvio.columns)]], ignore_index=True)


def growth_rates(summary: Summary) -> pd.DataFrame:
    cells = declared(summary.main).drop_duplicates(["strategy", "benchmark"])
    rates = [_growth(cells.iloc[[row]]) for row in range(len(cells))]
    return cells.assign(growth_rate=rates)[["benchmark", "strategy", "k", "p", "growth_rate"]]


def ratios(summary: Summary) -> pd.DataFrame:
    """Theoretical and observed token ratios of each pair. Theory uses the pooled cells' mean k and p."""
    cells = declared(summary.main)
    order = sorted(cells.groupby("strategy", sort=False), key=lambda g: (_growth(g[1]), g[1].tokens_total.mean()))
    rows = []
    for low, high in itertools.combinations([str(name) for name, _ in order], 2):
        try:
            lower, higher = paired(cells, low, high)
        except LeftOutError:
            continue
        observed = (
            higher.tokens_total.mean() / lower.tokens_total.mean(),
            (higher.tokens_total / lower.tokens_total).mean(),
        )
        rows.append((low, high, _growth(higher) / _growth(lower), *observed, len(lower)))
    if not rows:
        raise LeftOutError("it needs two strategies on one model and benchmark")
    return pd.DataFrame(rows, columns=["lower", "higher", "theoretical", "ratio_of_means", "mean_of_ratios", "cells"])


def _growth(cells: pd.DataFrame) -> float:
    return complexity_of(cells).growth({str(name): mean for name, mean in points_in_pairs(cells).mean().items()})
