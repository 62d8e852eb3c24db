"""JSON files that pass between jobs, stamped with a version and with what they were made from."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from bigotok.errors import BigotokError
from bigotok.files.atomic import write_atomically

FORMAT_VERSION = 1
_Content = TypeVar("_Content", bound=BaseModel)


def write(path: Path, content: BaseModel, origin: BaseModel | None = None) -> None:
    """Write the content under a stamp, which for a result holds the fields of its `Origin`."""
    origin_fields = origin.model_dump() if origin else {}
    stamp = {"version": FORMAT_VERSION, "fingerprint": None} | origin_fields
    write_atomically(path, json.dumps(stamp | {"content": content.model_dump(mode="json")}))


def read(path: Path, schema: type[_Content]) -> _Content:
    """Return the file's content. Raises an error that names the cure if it is damaged, or from a later release."""
    try:
        document = json.loads(path.read_bytes())
        if document["version"] > FORMAT_VERSION:
            raise BigotokError(f"{path} was written by a later bigotok. Upgrade bigotok.")
        return schema.model_validate(document["content"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise BigotokError(f"{path} cannot be read ({error}). Restore it, or delete it and run again.") from error
