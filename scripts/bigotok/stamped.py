"""JSON files that pass between jobs, stamped with a version and with what they were made from."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from bigotok.errors import BigotokError
from bigotok.files import write_atomically

FORMAT_VERSION = 1
_Content = TypeVar("_Content", bound=BaseModel)


def write(path: Path, content: BaseModel, fingerprint: str | None = None) -> None:
    stamped = {
        "version": FORMAT_VERSION,
        "fingerprint": fingerprint,
        "content": content.model_dump(mode="json"),
    }
    write_atomically(path, json.dumps(stamped))


def read(path: Path, schema: type[_Content]) -> _Content:
    try:
        stamped = json.loads(path.read_bytes())
        if stamped["version"] > FORMAT_VERSION:
            raise BigotokError(f"{path} was written by a later bigotok. Upgrade bigotok.")
        return schema.model_validate(stamped["content"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise BigotokError(f"{path} cannot be read ({error}). Restore it, or delete it and run again.") from error


def fingerprint_of(path: Path) -> str | None:
    try:
        fingerprint: str | None = json.loads(path.read_bytes())["fingerprint"]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return fingerprint
