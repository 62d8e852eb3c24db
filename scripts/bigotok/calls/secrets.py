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
_VARIABLE_PREFIX = "BIGOTOK_SECRET_"
# The name of a setting that holds a secret, such as `api_key` or `Authorization`.
_SECRET_NAME = re.compile(r"(?i)key$|keys?[_-]|secret|passw|auth|credential|token$|cookie|bearer|signature|headers?$")
# An OpenAI-style key, a bearer token, or a long word with a digit in it.
_LOOKS_LIKE_A_KEY = re.compile(r"sk-\S{8,}|Bearer \S+|(?=.*\d)[\w+=-]{24,}")
_HIDDEN = re.compile(rf"{_PREFIX}([0-9a-f]{{16}})")


def hidden(value: Any, is_secret: bool = False) -> Any:
    """Return the JSON value with a hash in place of each secret, and put the secrets in the environment.

    A secret is anything under a name such as `api_key`, and any text that looks like a key.
    """
    if isinstance(value, Mapping):
        return {name: hidden(entry, is_secret or _is_secret_name(name)) for name, entry in value.items()}
    if isinstance(value, list):
        return [hidden(entry, is_secret) for entry in value]
    if value is None or isinstance(value, bool) or _HIDDEN.fullmatch(str(value)):
        return value
    looks_like_key = isinstance(value, str) and _LOOKS_LIKE_A_KEY.fullmatch(value)
    if not (is_secret or looks_like_key):
        return value
    json_value = value if isinstance(value, str | int | float) else str(value)
    secret_hash = digest(json_value)[:16]
    os.environ[_VARIABLE_PREFIX + secret_hash] = json.dumps(value, default=str)
    return _PREFIX + secret_hash


def _is_secret_name(name: object) -> bool:
    return bool(_SECRET_NAME.search(str(name)))


def hidden_in_model(model: Mapping[str, Any]) -> dict[str, Any]:
    """Return a model's entry or identity, with the secrets of its `extra_body` and `headers` hidden."""
    may_hold_secrets = {name: model[name] for name in ("extra_body", "headers") if name in model}
    return {**model, **hidden(may_hold_secrets)}


def revealed(value: Any) -> Any:
    """Put back the secrets that `hidden` took out, in a process that has read the study or was started by one."""
    if isinstance(value, Mapping):
        return {name: revealed(entry) for name, entry in value.items()}
    if isinstance(value, list):
        return list(map(revealed, value))
    match = _HIDDEN.fullmatch(value) if isinstance(value, str) else None
    if not match:
        return value
    variable = _VARIABLE_PREFIX + match[1]
    if variable not in os.environ:
        raise BigotokError(f"the study has '{value}', which is the hash of a secret. Write the secret itself there.")
    return json.loads(os.environ[variable])


def known_secrets() -> list[str]:
    """Return every secret that this process has been given, so that a message can be cleared of them."""
    return [str(json.loads(value)) for name, value in os.environ.items() if name.startswith(_VARIABLE_PREFIX)]
