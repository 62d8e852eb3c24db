"""What a study would cost on commercial models: the paper's Table 7."""

import pandas as pd

from bigotok.analysis.summary import Summary
from bigotok.calls.prices import Prices
from bigotok.errors import LeftOutError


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
