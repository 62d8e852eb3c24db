"""Token Cost (TC): tokens per percentage point of accuracy, with the edge cases of the paper's Appendix B."""

import itertools
import math
from typing import NamedTuple

import pandas as pd

from bigotok.analysis.terms import ACCURACY, Terms


class Cost(NamedTuple):
    """A value, or NaN and the reason why there is none."""

    value: float
    case: str | None = None


def average_tc(tokens: float, accuracy: float, terms: Terms = ACCURACY) -> Cost:
    if math.isnan(tokens):
        return Cost(math.nan, "tokens unknown")
    return Cost(tokens / accuracy) if accuracy else Cost(math.nan, f"undefined at 0% {terms.accuracy}")


def marginal_tc(extra_tokens: float, extra_accuracy: float, terms: Terms = ACCURACY) -> Cost:
    """The price of a point when moving from one strategy to another."""
    if math.isnan(extra_tokens):
        return Cost(math.nan, "tokens unknown")
    match sign(extra_tokens), sign(extra_accuracy):
        case 0, 0:
            case = f"same tokens and {terms.accuracy}"
        case 0, _:
            case = f"same tokens: the {terms.more_accurate} is better"
        case _, 0:
            case = f"same {terms.accuracy}: the cheaper is better"
        case 1, -1:
            case = f"more tokens for less {terms.accuracy}"
        case -1, 1:
            case = f"fewer tokens for more {terms.accuracy}"
        case _:
            return Cost(extra_tokens / extra_accuracy)
    return Cost(math.nan, case)


def sign(difference: float) -> int:
    """The difference's sign, or 0 if it is within rounding error of zero."""
    if abs(difference) < 1e-9:
        return 0
    return 1 if difference > 0 else -1


def with_average_tc(cells: pd.DataFrame, terms: Terms = ACCURACY) -> pd.DataFrame:
    points = zip(cells.tokens_total, cells.accuracy, strict=True)
    costs = [average_tc(tokens, accuracy, terms) for tokens, accuracy in points]
    table = pd.DataFrame(costs, index=cells.index)
    return cells.assign(average_tc=table.value, average_tc_note=table.case)


def marginal_pairs(cells: pd.DataFrame, terms: Terms) -> pd.DataFrame:
    """Every pair of strategies of a model and benchmark, from the cheaper to the more expensive."""
    rows = []
    for (model, benchmark), group in cells.groupby(["model", "benchmark"], sort=False):
        ordered = group.sort_values("tokens_total", kind="stable").to_dict("records")
        for cheap, expensive in itertools.combinations(ordered, 2):
            names = (model, benchmark, cheap["strategy"], expensive["strategy"])
            extra_tokens = expensive["tokens_total"] - cheap["tokens_total"]
            extra_accuracy = expensive["accuracy"] - cheap["accuracy"]
            cost = marginal_tc(extra_tokens, extra_accuracy, terms)
            rows.append((*names, extra_tokens, extra_accuracy, cost.value, cost.case))
    columns = ["model", "benchmark", "from", "to", "extra_tokens", "extra_accuracy", "marginal_tc", "case"]
    return pd.DataFrame(rows, columns=columns)
