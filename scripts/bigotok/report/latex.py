"""A table as LaTeX floats that fit a two-column page."""

import re
import textwrap

from bigotok.errors import BigotokError
from bigotok.report.parts import ReportTable

_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "\n": " ", "\r": " "}
_ESCAPES |= {character: f"\\{character}" for character in "&%$#_{}"}
MAX_LINES = 40  # in one float; a longer table goes on in further ones, since longtable needs one column
MAX_COLUMN_CHARS = 58  # across a table that takes one column of the page
MAX_TEXT_CHARS = 34  # across a cell, before it wraps
_FLOATS_AT_ONCE = 8  # LaTeX holds only so many unplaced floats, so the page is cleared after this many
_FORMULA_COLUMNS = ("big_o", "formula", "fitted")
_Row = list[list[str]]  # each cell's lines


class Source(str):
    """Text that is LaTeX already, and so is not escaped."""


def latex(table: ReportTable, headings: list[str], rows: list[list[str]], numeric: list[bool]) -> str:
    """Return the table's LaTeX source, from its cells as they are displayed."""
    if table.left_out:
        return f"% {table.title}. Left out: {' '.join(table.left_out.split())}.\n"
    wrapped_rows = [[_wrapped(cell, MAX_TEXT_CHARS) for cell in row] for row in rows]
    widths = [_column_width(wrapped_rows, column) for column in range(len(headings))]
    for column, name in enumerate(table.frame.dropna(axis="columns", how="all")):
        if name in _FORMULA_COLUMNS:
            for wrapped_row, row in zip(wrapped_rows, rows, strict=True):
                wrapped_row[column] = [formula(row[column])]
    wrapped_headings = [_wrapped(heading, width) for heading, width in zip(headings, widths, strict=True)]
    fits_one_column = sum(widths) + 2 * len(widths) <= MAX_COLUMN_CHARS
    environment = "table" if fits_one_column else "table*"
    title = escape(_without_number(table.title))

    source = ["% Needs booktabs and graphicx."]
    for number, float_rows in enumerate(_split_into_floats(wrapped_rows), 1):
        if number == 1:
            caption = rf"\caption{{{title}. {escape(table.note)}}}\label{{tab:{table.name}}}"
        else:
            caption = rf"{title} (continued)\par\smallskip"
        source += [
            rf"\begin{{{environment}}}[tp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            caption,
            *_tabular(wrapped_headings, float_rows, numeric),
            rf"\end{{{environment}}}",
        ]
        if number % _FLOATS_AT_ONCE == 0:
            source.append(r"\clearpage")
    return "\n".join(source) + "\n"


def formula(text: str) -> str:
    """Return a token formula as mathematics. Text that is no formula stays as it is."""
    from bigotok.report.typeset import typeset  # slow to import, and few tables need it

    try:
        return Source(f"${typeset(text)}$")
    except BigotokError:
        return text


def _without_number(title: str) -> str:
    """Turn "Table 6: tokens" into "Tokens", since LaTeX numbers its tables itself."""
    return re.sub(r"^Table \d+: (.)", lambda match: match[1].upper(), title)


def _column_width(rows: list[_Row], column: int) -> int:
    return max(6, *(len(line) for row in rows for line in row[column]))


def _split_into_floats(rows: list[_Row]) -> list[list[_Row]]:
    floats: list[list[_Row]] = [[]]
    lines = 0
    for row in rows:
        row_height = max(len(cell) for cell in row)
        if floats[-1] and lines + row_height > MAX_LINES:
            floats.append([])
            lines = 0
        floats[-1].append(row)
        lines += row_height
    return floats


def _tabular(headings: _Row, rows: list[_Row], numeric: list[bool]) -> list[str]:
    """Return the lines of a `tabular`, in a box that shrinks it if it is wider than the page's line."""
    alignments = ["r" if is_number else "l" for is_number in numeric]
    return [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(alignments)}}}",
        r"\toprule",
        _row_source(headings, alignments, baseline="b"),
        r"\midrule",
        *(_row_source(row, alignments, baseline="t") for row in rows),
        r"\bottomrule",
        r"\end{tabular}}",
    ]


def _wrapped(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text]
    return textwrap.wrap(text, width, break_long_words=False) or [""]


def _row_source(row: _Row, alignments: list[str], baseline: str) -> str:
    """Write one row. A cell of several lines is a small `tabular`, set on its top ("t") or bottom ("b") line."""
    cells = []
    for lines, alignment in zip(row, alignments, strict=False):
        text = r"\\ ".join(map(escape, lines))
        if len(lines) > 1:
            text = rf"\begin{{tabular}}[{baseline}]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}"
        cells.append(text)
    return " & ".join(cells) + r" \\"


def escape(text: str) -> str:
    if isinstance(text, Source):
        return text
    return "".join(_ESCAPES.get(character, character) for character in text)
