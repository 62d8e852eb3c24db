"""Excel workbooks."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

from bigotok.errors import BigotokError, unknown
from bigotok.files.tabular.table import (
    ABOVE_HEADER,
    MAX_COLUMNS,
    IsHeader,
    Line,
    Table,
    filled_lines,
    from_lines,
    header_among,
)
from bigotok.files.text import check_size

_LITERAL_TEXT = re.compile(r'"[^"]*"|\\.')  # in a number format; 0"%" shows a percent sign, and does not scale


def read(file: Path, is_header: IsHeader, sheet: str | None) -> Table:
    """Read the named sheet of a workbook, or else the only one that has data."""
    import openpyxl

    try:
        with zipfile.ZipFile(file) as archive:
            check_size(file, sum(entry.file_size for entry in archive.infolist()))
        with warnings.catch_warnings(action="ignore"), file.open("rb") as opened:  # it warns of dropped styles
            book = openpyxl.load_workbook(opened, read_only=True, data_only=True)
            sheets = {worksheet.title: worksheet for worksheet in book.worksheets}
            chosen = _choose_sheet(file, sheets, is_header, sheet)
            source = f"{file}, sheet {chosen.title}" if len(book.worksheets) > 1 else str(file)
            return from_lines(source, "row", _lines(chosen), is_header)
    except BigotokError:
        raise
    except Exception as error:  # openpyxl raises many unrelated types
        raise BigotokError(
            f"{file} cannot be read as a workbook ({error}). Save it again as .xlsx, with no password."
        ) from error


def _choose_sheet(file: Path, sheets: dict[str, Any], is_header: IsHeader, named: str | None) -> Any:
    """Return the named sheet, or else the one visible sheet that has a header, or else the one that is not empty."""
    if named is not None:
        if named not in sheets:
            raise BigotokError(f"{file}: {unknown('sheet', named, sheets)}")
        return sheets[named]
    top_lines = {
        title: list(islice(filled_lines(_lines(sheet)), ABOVE_HEADER))
        for title, sheet in sheets.items()
        if sheet.sheet_state == "visible"
    }
    filled = [title for title, lines in top_lines.items() if lines]
    with_header = [title for title in filled if header_among(top_lines[title], is_header) is not None]
    candidates = with_header or filled
    if len(candidates) > 1:
        raise BigotokError(
            f"{file} has data on several sheets: {', '.join(candidates)}. Keep one, or name it with `sheet`."
        )
    return sheets[candidates[0] if candidates else next(iter(sheets))]


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, [_displayed_text(cell) for cell in cells[: MAX_COLUMNS + 1]]


def _displayed_text(cell: Any) -> str:
    """Return a cell's text as the sheet displays it, such as 007 or 35%. An error such as #REF! is empty."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value).replace("_x000D_", "")  # Excel's escape for a carriage return
    number = Decimal(f"{value:.15g}")
    number_format = cell.number_format or ""
    if "%" in _LITERAL_TEXT.sub("", number_format):
        return f"{(number * 100).normalize():f}%"
    padded_width = len(number_format) if re.fullmatch("0+", number_format) else 0
    return f"{number.normalize():f}".zfill(padded_width)
