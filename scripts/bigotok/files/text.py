"""From a file to text, within a limit on its size."""

import codecs
import gzip
import re
import zlib
from pathlib import Path

from bigotok.errors import BigotokError

MAX_BYTES = 200_000_000  # of a file, and of what a compressed one holds
# In Western text, letters beyond ASCII come singly or nearly so. In Cyrillic, Greek or Chinese they run on.
_NOT_WESTERN = re.compile(rb"[\xc0-\xff]{4}|[\x81\x8d\x8f\x90\x9d]|[\xc2-\xc3][\x80-\xbf]|\xe2\x80")


def suffix_of(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def check_size(file: Path, size: int | None = None) -> None:
    """`size` is that of its content, where it is compressed."""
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
    """UTF-8, UTF-16 with its mark, or Windows-1252: what spreadsheets and editors write."""
    marked = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode(encoding or ("utf-16" if marked else "utf-8-sig"))
    except LookupError as error:
        raise BigotokError(f"{file}: there is no encoding '{encoding}'. Name one such as cp1251.") from error
    except UnicodeDecodeError as error:
        if encoding or marked or _NOT_WESTERN.search(content):
            line = content.count(b"\n", 0, error.start) + 1
            raise BigotokError(f"{file}, line {line}: not {encoding or 'UTF-8'} text. Save it as UTF-8.") from error
        text = content.decode("cp1252")
    if "\0" in text:
        raise BigotokError(f"{file} is not text, or is UTF-16 without a byte-order mark. Save it as UTF-8.")
    return text.removesuffix("\x1a")
