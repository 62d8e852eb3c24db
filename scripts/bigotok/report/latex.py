"""A table as LaTeX floats that fit a two-column page."""

import re
import textwrap

from bigotok.report.parts import ReportTable

_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "\n": " ", "\r": " "}
_ESCAPES |= {character: f"\\{character}" for character in "&%$#_{}"}
MAX_LINES = 40  # in one float; a longer table goes on in further ones, since longtable needs one column
MAX_COLUMN_CHARS, MAX_TEXT_CHARS = 58, 34  # across a table that takes one column; and across a cell, before it wraps
_FLOATS_AT_ONCE = 8  # LaTeX holds only so many


def latex(table: ReportTable, headings: list[str], rows: list[list[str]], numeric: list[bool]) -> str:
    """The table's source, from its cells as they are displayed."""
    if table.left_out:
        return f"% {table.title}. Left out: {' '.join(table.left_out.split())}.\n"
    cells = [[_wrapped(cell, MAX_TEXT_CHARS) for cell in row] for row in rows]
    widths = [max(6, *(len(line) for row in cells for line in row[column])) for column in range(len(headings))]
    head = _row([_wrapped(heading, width) for heading, width in zip(headings, widths, strict=True)], numeric, "b")
    parts = [list[str]()]
    lines = 0
    for row in cells:
        if (lines := lines + max(map(len, row))) > MAX_LINES and parts[-1]:
            parts = [*parts, []]
            lines = max(map(len, row))
        parts[-1].append(_row(row, numeric, "t"))
    title = _escape(re.sub(r"^Table \d+: (.)", lambda match: match[1].upper(), table.title))
    environment = "table" if sum(widths) + 2 * len(widths) <= MAX_COLUMN_CHARS else "table*"
    source = ["% Needs booktabs and graphicx."]
    for number, part in enumerate(parts, 1):
        caption = rf"\caption{{{title}. {_escape(table.note)}}}\label{{tab:{table.name}}}"
        source += [
            rf"\begin{{{environment}}}[tp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            caption if number == 1 else rf"{title} (continued)\par\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join('r' if is_number else 'l' for is_number in numeric)}}}",
            *[r"\toprule", head, r"\midrule", *part, r"\bottomrule"],
            r"\end{tabular}}",
            rf"\end{{{environment}}}",
            *[r"\clearpage"] * (not number % _FLOATS_AT_ONCE),
        ]
    return "\n".join(source) + "\n"


def _wrapped(text: str, width: int) -> list[str]:
    return (textwrap.wrap(text, width, break_long_words=False) or [""]) if len(text) > width else [text]


def _row(cells: list[list[str]], numeric: list[bool], baseline: str) -> str:
    def stacked(lines: list[str], is_number: bool) -> str:
        text = r"\\ ".join(map(_escape, lines))
        return (
            rf"\begin{{tabular}}[{baseline}]{{@{{}}{'r' if is_number else 'l'}@{{}}}}{text}\end{{tabular}}"
            if lines[1:]
            else text
        )

    return " & ".join(map(stacked, cells, numeric)) + r" \\"


def _escape(text: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in text)
