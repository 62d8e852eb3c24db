"""Writing a frame as CSV that a spreadsheet will not run."""

import re
from pathlib import Path

import pandas as pd

from bigotok.files.atomic import write_atomically

# A spreadsheet takes text such as =A1, +1, -1 or @SUM for a formula, unless an apostrophe goes first.
# Text that has such an apostrophe already matches too, and gets another, so that `as_written` can restore it.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """Write the frame atomically, with an apostrophe before any text that looks like a formula."""
    text_columns = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    escaped = frame.assign(**{str(name): frame[name].map(_escape_formula) for name in text_columns})
    write_atomically(path, escaped.to_csv(index=False, float_format="%.10g", lineterminator="\n"))


def as_written(text: str) -> str:
    """Return the text without the apostrophe that `write_csv` may have added."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _escape_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
