"""Benchmarks and strategies as a paper would name them."""

import re

import pandas as pd

from bigotok.analysis.summary import Summary
from bigotok.analysis.summary_row import SummaryRow
from bigotok.calls.thinking import THINK_ON
from bigotok.strategies import STRATEGIES

_ABBREVIATIONS = ("bbh", "gsm8k", "mmlu")
_STRATEGY_COLUMNS = ("strategy", "base", "from", "to", "lower", "higher", "zero_shot", "few_shot")


def with_titles(table: pd.DataFrame, summary: Summary) -> pd.DataFrame:
    """Return the table with the titles that the study gives in place of its models' and strategies' names."""
    models = summary.frame.dropna(subset="model_title")
    titles = {"model": dict(zip(models.model, models.model_title, strict=True))}
    if summary.frame.title.notna().any():
        titled = summary.cells.dropna(subset="title")
        of_kinds = dict(zip(titled.kind, map(without_sweeps, titled.title), strict=True))
        titles |= dict.fromkeys(_STRATEGY_COLUMNS, of_kinds | dict(zip(titled.strategy, titled.title, strict=True)))
    return table.assign(
        **{name: table[name].replace(titles[name]) for name in titles if name in table and titles[name]}
    )


def without_sweeps(title: str) -> str:
    """Turn "Debate, rounds = 2" into "Debate"."""
    return re.sub(r", \w+ = [^,]+", "", title)


def benchmark_title(name: str) -> str:
    return name.upper() if name in _ABBREVIATIONS else name


def model_title(cell: SummaryRow) -> str:
    return cell.model_title or cell.model


def strategy_title(cell: SummaryRow, *, without: str = "") -> str:
    """Return a title such as "Zero-shot CoT, vote of 16, T = 0.6, think 256". A user's own name stays as it is.

    The setting that `without` names is left out.
    """
    if cell.title:
        return re.sub(rf", {without} = [^,]+", "", cell.title) if without else cell.title
    strategy = STRATEGIES.get(cell.base)
    if not strategy:
        return {"k": cell.series, "p": cell.pool}.get(without, cell.strategy)
    settings = {key: value for key, value in cell.chosen.items() if key != without}
    title = strategy.title
    if not strategy.is_single_call:  # as in CoT-SC5
        title += settings.pop("p", "")
    return ", ".join([title, *(_setting_title(key, value) for key, value in settings.items())])


def _setting_title(key: str, value: str) -> str:
    if key == "p":
        return "one sample" if value == "1" else f"vote of {value}"
    if key == "think":
        return {str(THINK_ON): "thinking", "0": "no thinking"}.get(value, f"think {value}")
    if key == "effort":
        return f"{value} effort"
    if key == "temperature":
        return f"T = {value}"
    return f"{key} = {value}"
