"""What Big-O_tok says of a summary's strategies, beside what was observed: the paper's Tables 1 to 4."""

import itertools

import pandas as pd

from bigotok.analysis.summary import Summary, paired
from bigotok.big_o.declared import complexity_of, points, points_in_pairs
from bigotok.errors import LeftOutError

_MEANINGS = {"k": "k: exemplars", "p": "p: sampled chains", "think": "think: the budget of thinking"}
# The last column of the paper's Table 3: the values that each strategy's own paper used.
_ORIGINAL_VALUES = {"vanilla_fewshot": "k = 0, 1, 10-100", "fewshot_cot": "k = 8", "cot_sc": "k = 4-8; p = 40"}


def with_formulas(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the cells that have a token formula. Raises a `LeftOutError` if none has."""
    cells = cells[cells.formula.notna()]
    if cells.empty:
        raise LeftOutError("no strategy has a token formula; add a `formula` column")
    return cells


def formulas(summary: Summary) -> pd.DataFrame:
    """Tabulate each kind of strategy's formula and Big-O_tok, with its variables and the values that they took."""
    rows = []
    for kind, cells in with_formulas(summary.cells).groupby("kind", sort=False):
        formula = cells.formula.iloc[0]
        complexity = complexity_of(cells)
        settings = points(cells)
        meanings = "; ".join(_MEANINGS.get(name, name) for name in complexity.variables)
        values = "; ".join(f"{name} = {_distinct_values(settings[name])}" for name in complexity.variables)
        rows.append((kind, complexity.big_o, complexity.growth_class, formula, meanings, values))
    return pd.DataFrame(rows, columns=["strategy", "big_o", "class", "formula", "variables", "values"])


def _distinct_values(values: pd.Series) -> str:
    return ", ".join(f"{value:g}" for value in sorted(set(values)))


def token_complexities(summary: Summary) -> pd.DataFrame:
    """Make the paper's Table 3: each strategy's formula, below a row for the MVIO, which is their unit."""
    mvio = pd.DataFrame([{"strategy": "MVIO", "big_o": "O(1)", "formula": "1", "variables": "", "values": ""}])
    table = pd.concat([mvio, formulas(summary)[list(mvio.columns)]], ignore_index=True)
    return table.assign(values_in_its_paper=table.strategy.map(_ORIGINAL_VALUES))


def growth_rates(summary: Summary) -> pd.DataFrame:
    """Make the paper's Table 4: the value of each strategy's Big-O_tok at each benchmark's k and p."""
    cells = with_formulas(summary.main).drop_duplicates(["strategy", "benchmark"])
    rates = [_growth(cells.iloc[[row]]) for row in range(len(cells))]
    return cells.assign(growth_rate=rates)[["benchmark", "strategy", "k", "p", "growth_rate"]]


def ratios(summary: Summary) -> pd.DataFrame:
    """Make the paper's Table 2: the theoretical and observed ratio of tokens for each pair of strategies."""
    cells = with_formulas(summary.main)
    sizes = {
        str(strategy): (_growth(strategy_cells), strategy_cells.tokens_total.mean())
        for strategy, strategy_cells in cells.groupby("strategy", sort=False)
    }
    smallest_first = sorted(sizes, key=sizes.__getitem__)
    rows = []
    for low, high in itertools.combinations(smallest_first, 2):
        try:
            lower, higher = paired(cells, low, high)
        except LeftOutError:
            continue
        if (lower.tokens_total == 0).any():  # the server refused all of a cell's calls
            continue
        theoretical = _growth(higher) / _growth(lower)
        ratio_of_means = higher.tokens_total.mean() / lower.tokens_total.mean()
        mean_of_ratios = (higher.tokens_total / lower.tokens_total).mean()
        rows.append((low, high, theoretical, ratio_of_means, mean_of_ratios, len(lower)))
    if not rows:
        raise LeftOutError("it needs two strategies on one model and benchmark")
    return pd.DataFrame(rows, columns=["lower", "higher", "theoretical", "ratio_of_means", "mean_of_ratios", "cells"])


def _growth(cells: pd.DataFrame) -> float:
    """Return the value of one strategy's Big-O_tok at the mean k and p of these cells."""
    mean_settings = {str(name): mean for name, mean in points_in_pairs(cells).mean().items()}
    return complexity_of(cells).growth(mean_settings)
