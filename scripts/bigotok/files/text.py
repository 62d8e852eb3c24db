"""Reading a file as text, within a limit on its size."""

import gzip
import math
import zlib
from pathlib import Path

from bigotok.errors import BigotokError

MAX_BYTES = 200_000_000  # of a file, and of what a compressed one holds
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # for str.translate, to ASCII
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what spreadsheets and editors write


def suffix_of(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def check_size(file: Path, size: int | None = None) -> None:
    """Raise an error if the file, or its uncompressed `size`, is too large."""
    try:
        if (size or file.stat().st_size) > MAX_BYTES:
            raise BigotokError(f"{file} holds over {MAX_BYTES // 10**6} MB. Keep a sample of its rows.")
    except OSError as error:
        raise BigotokError(f"cannot read {file}: {error.strerror}.") from error


def read_bytes(file: Path) -> bytes:
    try:
        with (gzip.open if file.suffix.lower() == ".gz" else open)(file, "rb") as opened:
            content: bytes = opened.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise BigotokError(f"cannot read {file}: {getattr(error, 'strerror', None) or error}.") from error
    check_size(file, len(content))
    return content


def decode(file: Path, content: bytes, encoding: str | None = None) -> str:
    """The file's text, in the named encoding or else in one of the usual three."""
    from charset_normalizer import from_bytes  # which a generation job's interpreter may lack

    allowed, threshold = ([encoding], math.inf) if encoding else (_ENCODINGS, 0.2)  # a named one is not doubted
    text = from_bytes(content, cp_isolation=allowed, threshold=threshold, preemptive_behaviour=False).best()
    if text is None or "\0" in str(text):
        raise BigotokError(f"{file} is not {encoding or 'UTF-8'} text. Save it as UTF-8.")
    return str(text).removesuffix("\x1a")
