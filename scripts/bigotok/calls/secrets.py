"""Keeping a study's secrets out of every file.

Reading a study replaces each with a hash. The value reaches jobs in an environment variable named for that hash.
"""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from bigotok.errors import BigotokError
from bigotok.files.hashing import digest

_PREFIX = "secret:"
_VARIABLE = "BIGOTOK_SECRET_"
_SECRET_NAME = re.compile(r"(?i)key$|keys?[_-]|secret|passw|auth|credential|token$|cookie|bearer|signature|headers?$")
_LOOKS_LIKE_A_KEY = re.compile(r"sk-\S{8,}|Bearer \S+|(?=.*\d)[\w+=-]{24,}")
_HIDDEN = re.compile(rf"{_PREFIX}([0-9a-f]{{16}})")


def hidden(value: Any, secret: bool = False) -> Any:
    """The JSON value with a hash in place of all under a name such as `api_key`, and of text that looks like a key."""
    if isinstance(value, Mapping):
        return {name: hidden(entry, secret or bool(_SECRET_NAME.search(str(name)))) for name, entry in value.items()}
    if isinstance(value, list):
        return [hidden(entry, secret) for entry in value]
    if value is None or isinstance(value, bool) or _HIDDEN.fullmatch(str(value)):
        return value
    if not (secret or (isinstance(value, str) and _LOOKS_LIKE_A_KEY.fullmatch(value))):
        return value
    name = digest(str(value) if not isinstance(value, str | int | float) else value)[:16]
    os.environ[_VARIABLE + name] = json.dumps(value, default=str)
    return _PREFIX + name


def hidden_in_model(model: Mapping[str, Any]) -> dict[str, Any]:
    """A model's entry or identity, with the secrets of its `extra_body` and `headers` hidden."""
    return {**model, **hidden({name: model[name] for name in ("extra_body", "headers") if name in model})}


def revealed(value: Any) -> Any:
    """The reverse of `hidden`, in a process that has read the study or was started by one."""
    if isinstance(value, Mapping):
        return {name: revealed(entry) for name, entry in value.items()}
    if isinstance(value, list):
        return list(map(revealed, value))
    if not (isinstance(value, str) and (match := _HIDDEN.fullmatch(value))):
        return value
    if _VARIABLE + match[1] not in os.environ:
        raise BigotokError(f"the study has '{value}', which is the hash of a secret. Write the secret itself there.")
    return json.loads(os.environ[_VARIABLE + match[1]])


def known_secrets() -> list[str]:
    return [str(json.loads(value)) for name, value in os.environ.items() if name.startswith(_VARIABLE)]
