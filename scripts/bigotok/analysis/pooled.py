"""Token Cost pooled over models and benchmarks.

The paper uses two estimators without saying which where: the ratio of the cells' mean tokens to their mean accuracy,
and the mean of each cell's own ratio. They can differ by a factor of two or in sign, so both are always given.
"""

import math
from contextlib import suppress
from typing import Any

import pandas as pd

from bigotok.analysis.summary import Summary, paired
from bigotok.analysis.terms import ACCURACY, Terms
from bigotok.analysis.token_cost import Cost, average_tc, marginal_tc, sign
from bigotok.calls.prices import Prices
from bigotok.errors import LeftOutError

_PAPER_STEPS = (("vanilla_io", "fewshot_cot"), ("fewshot_cot", "cot_sc10"))
_PAPER_SPLIT = 3  # Table 11 compares k = 0-3 with k = 3-8


def pooled_average(cells: pd.DataFrame, terms: Terms) -> dict[str, Any]:
    ratio_of_means = average_tc(cells.tokens_total.mean(), cells.accuracy.mean(), terms)
    return _both_estimators(ratio_of_means, cells.tokens_total, cells.accuracy)


def pooled_marginal(lower: pd.DataFrame, higher: pd.DataFrame, terms: Terms = ACCURACY) -> dict[str, Any]:
    """Pool the marginal TC from one strategy to another, whose cells must match row for row."""
    tokens = higher.tokens_total - lower.tokens_total
    accuracy = higher.accuracy - lower.accuracy
    return _both_estimators(marginal_tc(tokens.mean(), accuracy.mean(), terms), tokens, accuracy)


def _both_estimators(ratio_of_means: Cost, tokens: pd.Series, accuracy: pd.Series) -> dict[str, Any]:
    """Return the columns of a pooled figure, with a note on any estimator that is missing or misleading."""
    notes = [ratio_of_means.case] if ratio_of_means.case else []
    mean_of_ratios = math.nan
    has_several_cells = len(tokens) > 1
    if n_zero := sum(sign(points) == 0 for points in accuracy):
        notes.append(f"no mean of ratios, as {n_zero} of the cells would divide by zero")
    elif has_several_cells or not ratio_of_means.case:
        ratios = tokens / accuracy
        mean_of_ratios = float(ratios.mean())
        if n_negative := int((ratios < 0).sum()):
            notes.append(f"the mean of ratios includes {n_negative} negative")
    if not has_several_cells:
        notes = notes[:1]  # the two estimators are then the same, and so are their faults
    return {
        "ratio_of_means": ratio_of_means.value,
        "mean_of_ratios": mean_of_ratios,
        "cells": len(tokens),
        "note": "; ".join(notes) or None,
    }


def headline(summary: Summary) -> pd.DataFrame:
    """Section 4's figures: every strategy's average TC, and the marginal TC of the paper's two steps."""
    rows = []
    for name in summary.main.strategy.unique():
        with suppress(LeftOutError):
            (cells,) = paired(summary.main, name)
            rows.append({"figure": "average TC", "strategy": name, **pooled_average(cells, summary.terms)})
    for step in _PAPER_STEPS:
        try:
            lower, higher = paired(summary.main, *step)
            result = pooled_marginal(lower, higher, summary.terms)
        except LeftOutError as reason:
            result = {
                "ratio_of_means": math.nan,
                "mean_of_ratios": math.nan,
                "cells": 0,
                "note": f"left out: {reason}",
            }
        rows.append({"figure": "marginal TC", "strategy": " to ".join(step), **result})
    return pd.DataFrame(rows)


def exemplar_ranges(summary: Summary) -> pd.DataFrame:
    """Table 11: marginal TC over the first few exemplars, and over the rest."""
    rows = []
    for (benchmark, series), cells in summary.sweep.groupby(["benchmark", "series"], sort=False):
        strategy_at = dict(sorted(zip(cells.k, cells.strategy, strict=True)))
        for low, high in _ranges_of_k(list(strategy_at)):
            with suppress(LeftOutError):
                lower, higher = paired(cells, strategy_at[low], strategy_at[high])
                result = pooled_marginal(lower, higher, summary.terms)
                rows.append({"benchmark": benchmark, "strategy": series, "k_range": f"{low}-{high}", **result})
    if not rows:
        raise LeftOutError("no strategy was swept over k")
    return pd.DataFrame(rows)


def _ranges_of_k(ks: list[int]) -> list[tuple[int, int]]:
    """Split the sorted values of k in two, where the paper does if that is possible, and otherwise in the middle."""
    middle = _PAPER_SPLIT if _PAPER_SPLIT in ks[1:-1] else ks[len(ks) // 2]
    ranges = [(ks[0], middle), (middle, ks[-1])]
    return [(low, high) for low, high in ranges if low < high]


def switch_effects(sensitivity: pd.DataFrame | None, terms: Terms) -> pd.DataFrame:
    """How each strategy's result moves when one part of the method is switched."""
    if sensitivity is None:
        raise LeftOutError("it needs completions that bigotok generated")
    rows = []
    for name, cells in sensitivity.groupby("strategy", sort=False):
        means = cells.groupby("switch", sort=False)[["accuracy", "tokens_total"]].mean()
        accuracy_as_run = means.accuracy["as run"]
        tokens_as_run = means.tokens_total["as run"] or math.nan  # it is 0 if the server refused every call
        for switch, group in cells.groupby("switch", sort=False):
            pooled = pooled_average(group, terms)
            rows.append(
                {
                    "strategy": name,
                    "switch": switch,
                    "accuracy": group.accuracy.mean(),
                    "accuracy_change": group.accuracy.mean() - accuracy_as_run,
                    "tokens_total": group.tokens_total.mean(),
                    "tokens_change": 100 * (group.tokens_total.mean() / tokens_as_run - 1),
                    "ratio_of_means": pooled["ratio_of_means"],
                    "mean_of_ratios": pooled["mean_of_ratios"],
                }
            )
    return pd.DataFrame(rows)


def study_costs(summary: Summary, prices: Prices) -> pd.DataFrame:
    """The cost of all of a benchmark's strategies at each price, averaged over the models that ran them all."""
    rows = []
    countable = summary.main.dropna(subset=["tokens_in", "tokens_out", "n_items"])
    for benchmark, cells in countable.groupby("benchmark", sort=False):
        n_strategies = cells.strategy.nunique()
        model_ran_all = cells.groupby("model").strategy.transform("size") == n_strategies
        complete = cells[model_ran_all]
        n_models = complete.model.nunique()
        if not n_models:
            continue
        tokens_in = float((complete.tokens_in * complete.n_items).sum()) / n_models
        tokens_out = float((complete.tokens_out * complete.n_items).sum()) / n_models
        for name, price in prices.models.items():
            cost = price.cost(tokens_in, tokens_out)
            rows.append((name, price.input, price.output, benchmark, n_strategies, cost, str(prices.date)))
    if not rows:
        raise LeftOutError("it needs n_items, and input and output tokens apart")
    columns = ["priced_as", "price_in", "price_out", "benchmark", "strategies", "cost_usd", "price_date"]
    return pd.DataFrame(rows, columns=columns)
