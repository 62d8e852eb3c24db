"""Token Cost pooled over models and benchmarks.

The paper uses two estimators without saying which where, and they can differ by a factor of two or in
sign. Both are always given.
"""

import math
from contextlib import suppress
from typing import Any

import pandas as pd

from bigotok.analysis.summary import Summary, paired
from bigotok.analysis.token_cost import Cost, average_tc, marginal_tc, sign
from bigotok.calls.prices import Prices
from bigotok.errors import LeftOutError

_PAPER_STEPS = (("vanilla_io", "fewshot_cot"), ("fewshot_cot", "cot_sc10"))
_PAPER_SPLIT = 3  # Table 11 compares k = 0-3 with k = 3-8


def pooled_average(cells: pd.DataFrame) -> dict[str, Any]:
    return _both(average_tc(cells.tokens_total.mean(), cells.accuracy.mean()), cells.tokens_total, cells.accuracy)


def pooled_marginal(lower: pd.DataFrame, higher: pd.DataFrame) -> dict[str, Any]:
    tokens = higher.tokens_total - lower.tokens_total
    accuracy = higher.accuracy - lower.accuracy
    return _both(marginal_tc(tokens.mean(), accuracy.mean()), tokens, accuracy)


def _both(ratio_of_means: Cost, tokens: pd.Series, accuracy: pd.Series) -> dict[str, Any]:
    notes = [ratio_of_means.case] if ratio_of_means.case else []
    mean_of_ratios = math.nan
    if flat := sum(sign(points) == 0 for points in accuracy):
        notes.append(f"no mean of ratios, as {flat} of the cells would divide by zero")
    elif len(tokens) > 1 or not ratio_of_means.case:
        mean_of_ratios = float((tokens / accuracy).mean())
        if negative := int((tokens / accuracy < 0).sum()):
            notes.append(f"the mean of ratios includes {negative} negative")
    return {
        "ratio_of_means": ratio_of_means.value,
        "mean_of_ratios": mean_of_ratios,
        "cells": len(tokens),
        "note": "; ".join(notes if len(tokens) > 1 else notes[:1]) or None,
    }


def headline(summary: Summary) -> pd.DataFrame:
    """Section 4's figures: every strategy's average TC, and the marginal TC of the paper's two steps."""
    rows = []
    for name in summary.main.strategy.unique():
        with suppress(LeftOutError):
            rows.append({"figure": "average TC", "strategy": name, **pooled_average(*paired(summary.main, name))})
    for step in _PAPER_STEPS:
        try:
            result = pooled_marginal(*paired(summary.main, *step))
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
        names = dict(sorted(zip(cells.k, cells.strategy, strict=True)))
        ks = list(names)
        middle = _PAPER_SPLIT if _PAPER_SPLIT in ks[1:-1] else ks[len(ks) // 2]
        for low, high in ((ks[0], middle), (middle, ks[-1])):
            if low < high:
                with suppress(LeftOutError):
                    result = pooled_marginal(*paired(cells, names[low], names[high]))
                    rows.append({"benchmark": benchmark, "strategy": series, "k_range": f"{low}-{high}", **result})
    if not rows:
        raise LeftOutError("no strategy was swept over k")
    return pd.DataFrame(rows)


def switch_effects(sensitivity: pd.DataFrame | None) -> pd.DataFrame:
    """How each strategy's result moves when one part of the method is switched."""
    if sensitivity is None:
        raise LeftOutError("it needs completions that bigotok generated")
    rows = []
    for name, cells in sensitivity.groupby("strategy", sort=False):
        means = cells.groupby("switch", sort=False)[["accuracy", "tokens_total"]].mean()
        accuracy = means.accuracy["as run"]
        tokens = means.tokens_total["as run"]
        for switch, group in cells.groupby("switch", sort=False):
            pooled = pooled_average(group)
            rows.append(
                {
                    "strategy": name,
                    "switch": switch,
                    "accuracy": group.accuracy.mean(),
                    "accuracy_change": group.accuracy.mean() - accuracy,
                    "tokens_total": group.tokens_total.mean(),
                    "tokens_change": 100 * (group.tokens_total.mean() / tokens - 1),
                    **{key: pooled[key] for key in ("ratio_of_means", "mean_of_ratios")},
                }
            )
    return pd.DataFrame(rows)


def study_costs(summary: Summary, prices: Prices) -> pd.DataFrame:
    """The cost of all of a benchmark's strategies at each price, averaged over the models that ran them all."""
    rows = []
    for benchmark, cells in summary.main.dropna(subset=["tokens_in", "tokens_out", "n_items"]).groupby(
        "benchmark", sort=False
    ):
        strategies = cells.strategy.nunique()
        whole = cells[cells.groupby("model").strategy.transform("size") == strategies]
        if models := whole.model.nunique():
            tokens = [float((whole[side] * whole.n_items).sum()) / models for side in ("tokens_in", "tokens_out")]
            for name, price in prices.models.items():
                cost = price.cost(*tokens)
                rows.append((name, price.input, price.output, benchmark, strategies, cost, str(prices.date)))
    if not rows:
        raise LeftOutError("it needs n_items, and input and output tokens apart")
    columns = ["priced_as", "price_in", "price_out", "benchmark", "strategies", "cost_usd", "price_date"]
    return pd.DataFrame(rows, columns=columns)
