"""The paper's trend line: accuracy = a ln(ln(tokens)) + b."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bigotok.analysis.summary import PAIR, Summary
from bigotok.errors import LeftOutError


class Trend(NamedTuple):
    a: float
    b: float
    r2: float

    def at(self, tokens: np.ndarray) -> np.ndarray:
        return np.asarray(self.a * np.log(np.log(tokens)) + self.b)


def fit_trend(cells: pd.DataFrame) -> Trend | None:
    """Fit the trend by least squares. None with fewer than three points, or if all accuracies are equal."""
    cells = cells[cells.tokens_total > 1]
    if cells.tokens_total.nunique() < 3 or cells.accuracy.nunique() < 2:
        return None
    x = np.log(np.log(cells.tokens_total))
    a, b = np.polyfit(x, cells.accuracy, 1)
    return Trend(float(a), float(b), float(np.corrcoef(x, cells.accuracy)[0, 1] ** 2))


def trends(summary: Summary) -> pd.DataFrame:
    rows = [(*pair, *trend) for pair, cells in summary.main.groupby(PAIR, sort=False) if (trend := fit_trend(cells))]
    if not rows:
        raise LeftOutError("a trend needs three strategies whose tokens and accuracy differ")
    return pd.DataFrame(rows, columns=[*PAIR, *Trend._fields])
