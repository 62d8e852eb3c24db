"""Benchmarks and strategies as a paper would name them."""

from bigotok.analysis.summary_row import SummaryRow
from bigotok.calls.thinking import THINK_ON
from bigotok.strategies import STRATEGIES

_ABBREVIATIONS = ("bbh", "gsm8k", "mmlu")


def benchmark_title(name: str) -> str:
    return name.upper() if name in _ABBREVIATIONS else name


def strategy_title(cell: SummaryRow, *, without: str = "") -> str:
    """Return a title such as "Zero-shot CoT, vote of 16, T = 0.6, think 256". A user's own name stays as it is.

    The setting that `without` names is left out.
    """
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
