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


def write(path: Path, content: BaseModel, origin: BaseModel | None = None) -> None:
    """Write the content under a stamp, which for a result holds the fields of its `Origin`."""
    stamp = {"version": FORMAT_VERSION, "fingerprint": None} | (origin.model_dump() if origin else {})
    write_atomically(path, json.dumps(stamp | {"content": content.model_dump(mode="json")}))


def read(path: Path, schema: type[_Content]) -> _Content:
    with _reading(path):
        return _content(path, json.loads(path.read_bytes()), schema)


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
