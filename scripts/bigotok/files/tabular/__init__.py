"""Reading a table as people save it: CSV, TSV, xlsx, JSON, JSON Lines or Parquet. Every value stays text."""

from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files.tabular import delimited, workbook
from bigotok.files.tabular.records import read_json, read_parquet
from bigotok.files.tabular.table import IsHeader, Table
from bigotok.files.text import check_size, decode, read_bytes, suffix_of

_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_BINARY_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1")  # of a zip archive, an old Office file and Parquet
_JSON_FORMATS = (".json", ".jsonl", ".ndjson")
RECORD_FORMATS = (*_JSON_FORMATS, ".parquet", ".pq")  # which name their fields in every row


def read_table(
    file: Path,
    is_header: IsHeader,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    split: str | None = None,
    records: str | None = None,
) -> Table:
    """Read a table of any supported format. `is_header` recognises the header row, so a title may stand above.

    `split` and `records` lead to the items of a JSON file. Other formats have no splits, and ignore `split`.
    """
    check_size(file)
    suffix = suffix_of(file)
    if records and suffix not in _JSON_FORMATS:
        raise BigotokError(f"{file} is not JSON, so it has no path '{records}'. Remove `records`.")
    if suffix in (".xlsx", ".xlsm"):
        return workbook.read(file, is_header, sheet)
    if sheet:
        raise BigotokError(f"{file} is not a workbook, so it has no sheet '{sheet}'. Remove `sheet`.")
    if suffix in (".parquet", ".pq"):
        return read_parquet(file)
    content = read_bytes(file)
    if suffix in _OTHER_WORKBOOKS or content.startswith(_BINARY_STARTS):
        raise BigotokError(f"{file} is not text. Save it as .xlsx, .parquet or CSV, with that ending.")
    if suffix == ".xml":
        raise BigotokError(f"{file} is XML, which is not read. Convert it to CSV or JSON Lines.")
    text = decode(file, content, encoding)
    if suffix in RECORD_FORMATS:
        return read_json(file, text, is_header, split, records)
    return delimited.read(file, text, is_header)
