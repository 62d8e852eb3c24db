"""The ways of charging one stored run."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from bigotok.calls.prices import Price

Rule = Literal["total", "prompt_once", "output", "money"]
TITLES: dict[Rule, str] = {
    "total": "all tokens",
    "prompt_once": "prompt billed once",
    "output": "output tokens only",
    "money": "money",
}
PRICE_COLUMNS = {f"price_{name}": name for name in Price.model_fields}
_CHARS_PER_TOKEN = 4


def price_columns(price: Price | None) -> dict[str, float | None]:
    return {column: getattr(price, name, None) for column, name in PRICE_COLUMNS.items()}


def price_in(row: Mapping[Any, Any]) -> Price | None:
    """The price that a summary's row states."""
    stated = {name: row[column] for column, name in PRICE_COLUMNS.items() if pd.notna(row[column])}
    return Price(**stated) if {"input", "output"} <= set(stated) else None


def call_costs(calls: pd.DataFrame, measure: str, price: Price | None) -> pd.DataFrame:
    """Each call's cost under each rule; NaN where it is unknown. Money is from real tokens where there are any."""
    real = calls[["tokens_in", "tokens_out"]].to_numpy(float, na_value=np.nan).T
    if measure == "chars4":
        tokens_in, tokens_out = calls[["chars_in", "chars_out"]].to_numpy(float, na_value=np.nan).T / _CHARS_PER_TOKEN
    else:
        tokens_in, tokens_out = real
    money = np.nan
    if price and np.isnan(real).any():
        money = price.cost(tokens_in, tokens_out)
    elif price:
        money = price.cost(*real, *calls[["tokens_cached", "tokens_reasoning"]].to_numpy(float, na_value=0).T)
    once = (1 - calls.repeats_prompt.to_numpy(float, na_value=np.nan)) * tokens_in + tokens_out
    return pd.DataFrame({"total": tokens_in + tokens_out, "prompt_once": once, "output": tokens_out, "money": money})


def summary_costs(cells: pd.DataFrame) -> pd.DataFrame:
    """Each cell's mean cost under each rule, from its row of a summary alone."""
    rows = cells.to_dict("records")
    priced = [price.cost(r["tokens_in"], r["tokens_out"]) if (price := price_in(r)) else np.nan for r in rows]
    # Self-consistency sends one prompt p times, and any other strategy with one chain sends none twice.
    once = (cells.tokens_in / cells.p).where((cells.p == 1) | (cells.base == "cot_sc"))
    return pd.DataFrame(
        {
            "total": cells.tokens_total,
            "prompt_once": cells.tokens_in_once.fillna(once) + cells.tokens_out,
            "output": cells.tokens_out,
            "money": cells.cost_usd.fillna(pd.Series(priced, cells.index)),
        }
    )
