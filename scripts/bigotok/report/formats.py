"""Writing a table as CSV, Markdown and LaTeX."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
from tabulate import tabulate

from bigotok.analysis.grid import Grid
from bigotok.files import write_atomically
from bigotok.report.csv_file import write_csv
from bigotok.report.tables import Table

_HEADINGS = {
    "accuracy": "Accuracy (%)",
    "accuracy_change": "Change (points)",
    "accuracy_published": "Published (%)",
    "average_tc": "Average TC",
    "average_tc_note": "Note",
    "big_o": "Big-O_tok",
    "cost_usd": "Cost (US$)",
    "cost_usd_published": "Published (US$)",
    "cut_off": "Cut off (%)",
    "error": "Error (%)",
    "extra_accuracy": "Extra points",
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
    "unparsed": "Unparsed (%)",
    "worst_error": "Worst error (%)",
}
_TWO_DECIMALS = {"average_tc", "cost_usd", "marked", "price_in", "price_out", "r2", "stderr"}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "\n": " "}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}
_ROWS_ON_A_PAGE = 40


def write_table(folder: Path, table: Table, grid: Grid) -> None:
    """The CSV holds full precision, and names the protocol and unit in columns of its own."""
    frame = pd.DataFrame({"left_out": [table.left_out]}) if table.left_out else table.frame
    write_csv(folder / f"{table.name}.csv", frame.assign(protocol=grid.method["protocol"], unit=grid.method["unit"]))
    write_atomically(folder / f"{table.name}.md", markdown(table))
    write_atomically(folder / f"{table.name}.tex", latex(table))


def displayed(frame: pd.DataFrame) -> tuple[list[str], list[list[str]], list[bool]]:
    """Headings, rounded cells, and which columns hold numbers."""
    frame = frame.dropna(axis="columns", how="all")
    names = [str(name) for name in frame.columns]
    headings = [_HEADINGS.get(n, n if len(n) == 1 else n.replace("_", " ").capitalize()) for n in names]
    rows = [
        [_text(name, value) for name, value in zip(names, row, strict=True)] for row in frame.itertuples(index=False)
    ]
    return headings, rows, [pd.api.types.is_numeric_dtype(frame[name]) for name in names]


def plain_text(frame: pd.DataFrame) -> str:
    return _tabulate(*displayed(frame), "simple")


def markdown(table: Table) -> str:
    if table.left_out:
        return f"**{table.title}**\n\nLeft out: {table.left_out}.\n"
    headings, rows, numeric = displayed(table.frame)
    rows = [[re.sub(r"([|*<\\`\[])", r"\\\1", cell).replace("\n", " ") for cell in row] for row in rows]
    return f"**{table.title}**\n\n{_tabulate(headings, rows, numeric, 'pipe')}\n\n{table.note}\n"


def latex(table: Table) -> str:
    if table.left_out:
        return f"% {table.title}. Left out: {' '.join(table.left_out.split())}.\n"
    headings, rows, numeric = displayed(table.frame)
    head, *body = (" & ".join(map(_escape, row)) + r" \\" for row in [headings, *rows])
    columns = "".join("r" if number else "l" for number in numeric)
    title = re.sub(r"^Table \d+: (.)", lambda match: match[1].upper(), table.title)
    caption = rf"\caption{{{_escape(title)}. {_escape(table.note)}}}\label{{tab:{table.name}}}"
    rules = [r"\toprule", head, r"\midrule"]
    if len(body) > _ROWS_ON_A_PAGE:
        lines = ["% Needs booktabs and longtable.", r"{\scriptsize\setlength{\tabcolsep}{3pt}"]
        lines += [
            rf"\begin{{longtable}}{{{columns}}}",
            caption + r" \\",
            *rules,
            r"\endfirsthead",
            *rules,
            r"\endhead",
        ]
        lines += [*body, r"\bottomrule", r"\end{longtable}}"]
    else:
        lines = ["% Needs booktabs and adjustbox.", r"\begin{table}", r"\centering\small", caption]
        lines += [
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{columns}}}",
            *rules,
            *body,
        ]
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{adjustbox}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _tabulate(headings: list[str], rows: list[list[str]], numeric: list[bool], style: str) -> str:
    align = ["right" if number else "left" for number in numeric]
    return str(tabulate(rows, headings, style, colalign=align, disable_numparse=True))


def _escape(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def _text(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    return (
        f"{value:z.{2 if column.removesuffix('_published') in _TWO_DECIMALS else 1}f}"
        if isinstance(value, float)
        else str(value)
    )
