"""The Big-O_tok that a strategy's cells declare."""

import pandas as pd

from bigotok.big_o.complexity import Complexity, complexity


def complexity_of(cells: pd.DataFrame) -> Complexity:
    """The complexity of the formula that cells of one kind share."""
    return complexity(cells.formula.iloc[0], tuple(cells.point.iloc[0]))


def points(cells: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each cell, with a column for each variable: k, p and any other that the formula names."""
    return pd.DataFrame(list(cells.point), index=cells.index)


def points_in_pairs(cells: pd.DataFrame) -> pd.DataFrame:
    """The `points`, with a budget of thinking in the formulas' own unit: one bare question and answer."""
    values = points(cells)
    return values.assign(think=values.think / cells.mvio.fillna(1)) if "think" in values else values
