"""JSON files that pass between jobs, stamped with a version and with what they were made from."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from bigotok.errors import BigotokError
from bigotok.files.atomic import write_atomically

FORMAT_VERSION = 1
_FAULTS = (OSError, ValueError, LookupError, TypeError)
_Content = TypeVar("_Content", bound=BaseModel)


def write(path: Path, content: BaseModel, fingerprint: str | None = None) -> None:
    stamped = {
        "version": FORMAT_VERSION,
        "fingerprint": fingerprint,
        "content": content.model_dump(mode="json"),
    }
    write_atomically(path, json.dumps(stamped))


def read(path: Path, schema: type[_Content]) -> _Content:
    with _reading(path):
        return _content(path, json.loads(path.read_bytes()), schema)


def read_if_current(path: Path, schema: type[_Content], fingerprint: str) -> _Content | None:
    """The file's content if it has this fingerprint; None if it has another, or is missing or not ours."""
    try:
        stamped = json.loads(path.read_bytes())
        if stamped["fingerprint"] != fingerprint:
            return None
    except _FAULTS:
        return None
    with _reading(path):
        return _content(path, stamped, schema)


def _content(path: Path, stamped: dict[str, Any], schema: type[_Content]) -> _Content:
    if stamped["version"] > FORMAT_VERSION:
        raise BigotokError(f"{path} was written by a later bigotok. Upgrade bigotok.")
    return schema.model_validate(stamped["content"])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise BigotokError(f"{path} cannot be read ({error}). Restore it, or delete it and run again.") from error
