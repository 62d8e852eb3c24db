"""Reading a file as text, within a limit on its size."""

import gzip
import zlib
from pathlib import Path

from bigotok.errors import BigotokError

MAX_BYTES = 200_000_000  # of a file, and of what a compressed one holds
# For `str.translate`: maps the full-width letters, digits and signs of East Asian text to ASCII.
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]  # what spreadsheets and editors write
# Nearly any bytes can pass for Windows-1252. Real text in it gets about 0.04 or more, and Cyrillic or Chinese far less.
_MIN_CONFIDENCE = 0.02
_BYTE_ORDER_MARK = "\ufeff"
_DOS_END_OF_FILE = "\x1a"


def suffix_of(file: Path) -> str:
    """Return the suffix that tells the file's format, in lower case: `.csv` for `Data.CSV.gz`."""
    return Path(file.name.lower().removesuffix(".gz")).suffix


def check_size(file: Path, size: int | None = None) -> None:
    """Raise an error if the file, or its uncompressed `size`, is too large."""
    try:
        if (size or file.stat().st_size) > MAX_BYTES:
            raise BigotokError(f"{file} holds over {MAX_BYTES // 10**6} MB. Keep a sample of its rows.")
    except OSError as error:
        raise BigotokError(f"cannot read {file}: {error.strerror}.") from error


def read_bytes(file: Path) -> bytes:
    """Return the file's content, unpacked if its name ends in `.gz`. Raises an error if that is too large."""
    open_file = gzip.open if file.suffix.lower() == ".gz" else open
    try:
        with open_file(file, "rb") as opened:
            content: bytes = opened.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise BigotokError(f"cannot read {file}: {reason}.") from error
    check_size(file, len(content))
    return content


def decode(file: Path, content: bytes, encoding: str | None = None) -> str:
    """Return the content as text, in the named encoding, or else in UTF-8, UTF-16 or Windows-1252."""
    try:
        text = content.decode(encoding or _encoding_of(content))
    except LookupError as error:
        raise BigotokError(f"{file}: no encoding is named '{encoding}'. Name one such as cp1251.") from error
    except UnicodeError as error:
        raise _not_text(file, encoding) from error
    if "\0" in text:
        raise _not_text(file, encoding)
    return text.removeprefix(_BYTE_ORDER_MARK).removesuffix(_DOS_END_OF_FILE)


def _encoding_of(content: bytes) -> str:
    """Return the encoding that chardet finds, if it is sure enough, and otherwise UTF-8."""
    import chardet  # which a generation job's interpreter may lack

    guess = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) or 1)
    return guess["encoding"] if guess["encoding"] and guess["confidence"] >= _MIN_CONFIDENCE else "utf-8"


def _not_text(file: Path, encoding: str | None) -> BigotokError:
    return BigotokError(f"{file} is not {encoding or 'UTF-8'} text. Save it as UTF-8.")
