"""Writing a table as CSV, Markdown and LaTeX."""

import math
import re
from typing import Any

import pandas as pd
from tabulate import tabulate

from bigotok.analysis.summary import Summary
from bigotok.analysis.terms import ACCURACY, Terms
from bigotok.files.atomic import write_atomically
from bigotok.files.csv_writer import write_csv
from bigotok.files.paths import Paths
from bigotok.report.latex import latex
from bigotok.report.parts import ReportTable, write_table_part
from bigotok.report.titles import with_titles

_HEADINGS = {
    "accuracy": "{Accuracy} (%)",
    "accuracy_min": "Worst run",
    "accuracy_max": "Best run",
    "failed": "Failed (%)",
    "latency_p50": "Median time (s)",
    "latency_p95": "p95 time (s)",
    "mvio": "MVIO",
    "accuracy_change": "Change (points)",
    "accuracy_published": "Published (%)",
    "above_chance": "Above chance",
    "average_tc": "Average TC",
    "chance": "Chance (%)",
    "cost_flops": "FLOPs",
    "cost_money": "US$",
    "pass_at_p": "pass@p (%)",
    "plain_accuracy": "Plain vote (%)",
    "cost_output": "Output tokens",
    "cost_prompt_once": "Tokens, prompt once",
    "cost_total": "Tokens",
    "p_holm": "Holm's p",
    "p_value": "p",
    "tokens_reasoning": "Of which thinking",
    "vote_accuracy": "The vote's (%)",
    "average_tc_note": "Note",
    "big_o": "Big-O_tok",
    "cost_per_1000": "US$ per 1000",
    "cost_usd": "US$ per item",
    "table7.cost_usd": "Total (US$)",
    "base_accuracy": "Base's (%)",
    "difference": "Difference (points)",
    "marginal_token_cost": "Marginal TC",
    "token_cost_ratio": "TC ratio",
    "cost_usd_published": "Published (US$)",
    "cut_off": "Cut off (%)",
    "error": "Error (%)",
    "extra_accuracy": "Extra points",
    "gpu_hours": "GPU hours",
    "k_range": "k",
    "loop_tokens_saved": "Tokens saved",
    "looped": "Looped (%)",
    "marginal_tc": "Marginal TC",
    "marked": "Marked (%)",
    "n_items": "Items",
    "r2": "R2",
    "stderr": "SE",
    "tokens_change": "Change (%)",
    "tokens_total": "Tokens",
    "tokens_total_published": "Published tokens",
    "unknown": "Unknown (%)",
    "unparsed": "Unparsed (%)",
    "worst_error": "Worst error (%)",
}
_TWO_DECIMALS = {
    "average_tc", "cost_per_1000", "cost_usd", "marked", "price_in", "price_out", "r2", "stderr", "token_ratio",
    "token_cost_ratio",
}  # fmt: skip
# Columns whose values can be far below 1, and then get three significant digits.
_SMALL = re.compile(r"cost|extra_cost|marginal_tc|average_tc|worth|p_|probability|latency|gpu_hours|hours_")
_SUFFIX = re.compile(r"_(published|printed|low|high)$")  # of a column that is rounded like the one without it
_MARKDOWN_SYNTAX = re.compile(r"([|*<&\\`\[])")  # the characters that must be escaped in a table's cell


def write_table(paths: Paths, table: ReportTable, summary: Summary) -> ReportTable:
    """Write the table in every format, and return it. The CSV has full precision, and the protocol and unit."""
    frame = pd.DataFrame({"left_out": [table.left_out]}) if table.left_out else table.frame
    frame = frame.assign(protocol=summary.method["protocol"], unit=summary.method["unit"])
    write_csv(paths.table(f"{table.name}.csv"), frame)

    headings, rows, numeric = displayed(with_titles(table.frame, summary), summary.terms, table.name)
    write_atomically(paths.table(f"{table.name}.md"), markdown(table, headings, rows, numeric))
    write_atomically(paths.table(f"{table.name}.tex"), latex(table, headings, rows, numeric))
    write_table_part(paths.table_part(table.name), table)
    return table


def displayed(
    frame: pd.DataFrame, terms: Terms = ACCURACY, table: str = ""
) -> tuple[list[str], list[list[str]], list[bool]]:
    """Return a table as readers see it: its headings, its rows as text, and which columns hold numbers.

    A column that is wholly empty is left out.
    """
    frame = frame.dropna(axis="columns", how="all")
    names = [str(name) for name in frame.columns]
    headings = [_HEADINGS.get(f"{table}.{name}") or _heading(name, terms) for name in names]
    rows = []
    for values in frame.itertuples(index=False):
        rows.append([_text(name, value) for name, value in zip(names, values, strict=True)])
    numeric = [pd.api.types.is_numeric_dtype(frame[name]) or _is_of_a_model(name) for name in names]
    return headings, rows, numeric


def _is_of_a_model(column: str) -> bool:
    """Return whether the column holds one model's figures, as "small tokens" does. Its name is a heading already."""
    return " " in column


def plain_text(frame: pd.DataFrame, terms: Terms = ACCURACY) -> str:
    return _tabulate(*displayed(frame, terms), "simple")


def markdown(table: ReportTable, headings: list[str], rows: list[list[str]], numeric: list[bool]) -> str:
    """Return the table as Markdown, between its title and its note, from its cells as they are displayed."""
    if table.left_out:
        return f"**{table.title}**\n\nLeft out: {table.left_out}.\n"
    rows = [[escaped_for_markdown(cell) for cell in row] for row in rows]
    body = _tabulate(headings, rows, numeric, "pipe")
    return f"**{table.title}**\n\n{body}\n\n{table.note}\n"


def escaped_for_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\1", text).replace("\n", " ")


def _tabulate(headings: list[str], rows: list[list[str]], numeric: list[bool], style: str) -> str:
    align = ["right" if number else "left" for number in numeric]
    return str(tabulate(rows, headings, style, colalign=align, disable_numparse=True))


def _heading(column: str, terms: Terms) -> str:
    if _is_of_a_model(column):
        return column
    if column.endswith(("_low", "_high", "_printed")):
        return column.rpartition("_")[2].capitalize()
    if column in _HEADINGS:
        return terms.fill(_HEADINGS[column])
    if len(column) == 1:  # a variable, such as k
        return column
    words = [terms.accuracy if word == "accuracy" else word for word in column.split("_")]
    return " ".join(words).capitalize()


def _text(column: str, value: Any) -> str:
    """Write one value of this column. How a float is rounded depends on the column."""
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if column.startswith("p_") and value < 0.001:
        return "<0.001"
    if abs(value) >= 1e8:  # as FLOPs are
        return f"{value:.3g}"
    if _SMALL.match(column) and 1e-12 < abs(value) < 1:
        decimals = 2 - math.floor(math.log10(abs(value)))
        return f"{value:.{decimals}f}"
    decimals = 2 if _SUFFIX.sub("", column) in _TWO_DECIMALS else 1
    return f"{value:z.{decimals}f}"
