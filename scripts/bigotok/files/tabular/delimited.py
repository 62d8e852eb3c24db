"""CSV, with commas, semicolons, tabs or bars."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files.tabular.table import (
    ABOVE_HEADER,
    MAX_COLUMNS,
    MAX_VALUE_CHARS,
    IsHeader,
    Line,
    Table,
    filled_lines,
    from_lines,
    header_among,
    too_wide,
)

_DELIMITERS = ",;\t|"
_MAX_CELLS = 16_384  # in a row; a spreadsheet may pad each with empty ones to this width
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SAMPLE_CHARS = 200_000  # from which the delimiter is guessed


def read(file: Path, text: str, is_header: IsHeader) -> Table:
    """Read CSV text, with the delimiter that fits its first lines best."""
    csv.field_size_limit(MAX_VALUE_CHARS)
    delimiter = max(_DELIMITERS, key=lambda candidate: _fit(file, text[:_SAMPLE_CHARS], candidate, is_header))
    try:
        return from_lines(str(file), "line", _lines(file, text, delimiter), is_header, delimiter)
    except _QuoteError:
        if delimiter != "\t":
            raise
    # Many programs write TSV with no quoting, and then a quote is a character like any other.
    return from_lines(str(file), "line", _lines(file, text, delimiter, quoted=False), is_header, delimiter)


class _QuoteError(BigotokError):
    """The text cannot be read with quotes around values."""


def _fit(file: Path, sample: str, delimiter: str, is_header: IsHeader) -> tuple[int, int]:
    """Rate a delimiter: first by the width of the header that it gives, then by how many rows it splits alike."""
    top: list[Line] = []
    with suppress(BigotokError):  # the lines before a fault still count
        for line in islice(filled_lines(_lines(file, sample, delimiter)), ABOVE_HEADER):
            top.append(line)
    header_index = header_among(top, is_header)
    header_width = 0 if header_index is None else len(top[header_index][1])
    rows_by_width = Counter(len(cells) for _, cells in top if len(cells) > 1)
    return header_width, max(rows_by_width.values(), default=0)


def _physical_lines(file: Path, text: str, delimiter: str) -> Iterator[str]:
    """Yield the text's lines. One with more delimiters than any valid row could have is refused before it is split."""
    for number, line in enumerate(_LINE.finditer(text), 1):
        if text.count(delimiter, *line.span()) > MAX_VALUE_CHARS + MAX_COLUMNS:
            raise too_wide(f"{file}, line {number},")
        yield line[0]


def _lines(file: Path, text: str, delimiter: str, quoted: bool = True) -> Iterator[Line]:
    """Yield each row's cells, with the number of the line on which it starts. A quoted value may span lines."""
    quote = '"' if quoted else None
    reader = csv.reader(
        _physical_lines(file, text, delimiter), delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True
    )
    start = 1
    try:
        for cells in reader:
            if len(cells) > _MAX_CELLS:
                raise too_wide(f"{file}, line {start},")
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a value is over {MAX_VALUE_CHARS:,} characters long, or a quote is never closed"
        else:
            problem = 'a quoted value is not closed where it should be. Write a quote inside one as two: ""'
        raise _QuoteError(f"{file}, line {start}: {problem}.") from error
