"""Reading a table as people save it: CSV, TSV, xlsx, JSON, JSON Lines or Parquet. Every value stays text."""

from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files.tabular import delimited, records, workbook
from bigotok.files.tabular.table import IsHeader, Table
from bigotok.files.text import check_size, decode, read_bytes, suffix_of

_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
RECORD_FORMATS = (".json", ".jsonl", ".ndjson", ".parquet", ".pq")  # which name their fields in every row


def read_table(file: Path, is_header: IsHeader, *, encoding: str | None = None, sheet: str | None = None) -> Table:
    """Read a table of any supported format. `is_header` recognises the header row, so a title may stand above."""
    check_size(file)
    suffix = suffix_of(file)
    if suffix in (".xlsx", ".xlsm"):
        return workbook.read(file, is_header, sheet)
    if sheet:
        raise BigotokError(f"{file} is not a workbook, so it has no sheet '{sheet}'. Remove `sheet`.")
    if suffix in (".parquet", ".pq"):
        return records.read_parquet(file)
    content = read_bytes(file)
    if suffix in _OTHER_WORKBOOKS or content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1")):
        raise BigotokError(f"{file} is not text. Save it as .xlsx, .parquet or CSV, with that ending.")
    if suffix == ".xml":
        raise BigotokError(f"{file} is XML, which is not read. Convert it to CSV or JSON Lines.")
    text = decode(file, content, encoding)
    if suffix in RECORD_FORMATS:
        return records.read_json(file, text)
    return delimited.read(file, text, is_header)
