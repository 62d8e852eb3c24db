"""The paper's trend line: accuracy = a ln(ln(tokens)) + b."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bigotok.analysis.summary import PAIR, Summary
from bigotok.errors import LeftOutError


class Trend(NamedTuple):
    """A fitted line's slope `a` and intercept `b`, and the share `r2` of the variance in accuracy that it explains."""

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
    correlation = np.corrcoef(x, cells.accuracy)[0, 1]
    return Trend(float(a), float(b), float(correlation**2))


def trends(summary: Summary) -> pd.DataFrame:
    """A row for each model and benchmark to which a trend can be fitted."""
    rows = []
    for (model, benchmark), cells in summary.main.groupby(PAIR, sort=False):
        if trend := fit_trend(cells):
            rows.append((model, benchmark, *trend))
    if not rows:
        raise LeftOutError(f"a trend needs three strategies whose tokens and {summary.terms.accuracy} differ")
    return pd.DataFrame(rows, columns=[*PAIR, *Trend._fields])
