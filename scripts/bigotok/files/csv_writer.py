"""Writing a frame as CSV that a spreadsheet will not run."""

import re
from pathlib import Path

import pandas as pd

from bigotok.files.atomic import write_atomically

# A spreadsheet takes text that begins like this for a formula, unless an apostrophe goes first.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    texts = {name: frame[name].map(_as_text) for name in frame if not pd.api.types.is_numeric_dtype(frame[name])}
    content = frame.assign(**{str(name): column for name, column in texts.items()})
    write_atomically(path, content.to_csv(index=False, float_format="%.10g", lineterminator="\n"))


def as_written(text: str) -> str:
    """The text without the apostrophe that `write_csv` may have added."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
