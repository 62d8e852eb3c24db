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
from bigotok.files.tabular.table import ABOVE_HEADER, MAX_COLUMNS, IsHeader, Line, Table, from_lines, header_among
from bigotok.files.text import check_size


def read(file: Path, is_header: IsHeader, sheet: str | None) -> Table:
    import openpyxl

    try:
        with zipfile.ZipFile(file) as archive:
            check_size(file, sum(entry.file_size for entry in archive.infolist()))
        with warnings.catch_warnings(action="ignore"), file.open("rb") as opened:  # of styles that it drops
            book = openpyxl.load_workbook(opened, read_only=True, data_only=True)
            chosen = _choose(file, {each.title: each for each in book.worksheets}, is_header, sheet)
            source = f"{file}, sheet {chosen.title}" if len(book.worksheets) > 1 else str(file)
            return from_lines(source, "row", _lines(chosen), is_header)
    except BigotokError:
        raise
    except Exception as error:  # openpyxl raises many unrelated types
        raise BigotokError(
            f"{file} cannot be read as a workbook ({error}). Save it again as .xlsx, with no password."
        ) from error


def _choose(file: Path, sheets: dict[str, Any], is_header: IsHeader, named: str | None) -> Any:
    if named is not None:
        if named not in sheets:
            raise BigotokError(f"{file}: {unknown('sheet', named, sheets)}")
        return sheets[named]
    tops = {
        title: list(islice((line for line in _lines(sheet) if any(line[1])), ABOVE_HEADER))
        for title, sheet in sheets.items()
        if sheet.sheet_state == "visible"
    }
    filled = [title for title, top in tops.items() if top]
    found = [title for title in filled if header_among(tops[title], is_header) is not None] or filled
    if len(found) > 1:
        raise BigotokError(f"{file} has data on several sheets: {', '.join(found)}. Keep one, or name it with `sheet`.")
    return sheets[found[0] if found else next(iter(sheets))]


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, [_shown(cell) for cell in cells[: MAX_COLUMNS + 1]]


def _shown(cell: Any) -> str:
    """A cell's text as the sheet displays it, such as 007 or 35%. An error such as #REF! is empty."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value).replace("_x000D_", "")
    number = Decimal(f"{value:.15g}")
    style = cell.number_format or ""
    if "%" in re.sub(r'"[^"]*"|\\.', "", style):
        return f"{(number * 100).normalize():f}%"
    return f"{number.normalize():f}".zfill(len(style) if re.fullmatch("0+", style) else 0)
