"""Keeping a study's secrets out of every file.

Reading a study replaces each with a hash. The value reaches jobs in an environment variable named for that hash.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from bigotok.errors import BigotokError
from bigotok.files.hashing import digest

_PREFIX = "secret:"
_VARIABLE_PREFIX = "BIGOTOK_SECRET_"
# The name of a setting that holds a credential, such as `api_key` or `Authorization`, and names that only seem to.
_CREDENTIAL_NAME = re.compile(
    r"(?i)key$|keys?[_-]|secret|passw|auth(?!or)|authori[sz]|credential|token$|cookie|bearer|signature"
)
_ORDINARY_NAME = re.compile(r"(?i)(?:cache|idempotency).?key$|(?:^|[_-])(?:bos|eos|pad|stop).?token$")
_CREDENTIAL_VALUE = re.compile(r"sk-\S{8,}|Bearer \S+")
# A long word, such as a hash or a UUID. A dated model's name has no unbroken part of twelve characters.
_MAY_BE_A_KEY = re.compile(r"(?=.*\d)(?=.*[^\W_]{12})[\w+=-]{24,}")
_HIDDEN = re.compile(rf"{_PREFIX}([0-9a-f]{{16}})")


def is_opaque(text: str) -> bool:
    """Whether the text is one that nobody writes by chance: a long word, or a shorter mix of letters and digits."""
    has_letter = bool(re.search("[A-Za-z]", text))
    least_length = 12 if re.search(r"\d", text) else 20
    return has_letter and " " not in text and len(text) >= least_length


def credentials_in(value: Any, is_credential: bool = False) -> Iterator[str]:
    """Yield the texts in a JSON value that their name or their form shows to be credentials."""
    if isinstance(value, Mapping):
        for name, entry in value.items():
            if not _is_schema(name, entry):
                yield from credentials_in(entry, is_credential or _names_credential(name))
    elif isinstance(value, list):
        for entry in value:
            yield from credentials_in(entry, is_credential)
    elif isinstance(value, str) and (is_credential or _CREDENTIAL_VALUE.fullmatch(value)):
        yield value.removeprefix("Bearer ").removeprefix("Basic ")


def _hidden(value: Any, is_credential: bool = False, is_header: bool = False) -> Any:
    """Return the JSON value with a hash in place of each secret, and put the secrets in the environment.

    A secret is a credential, or an opaque value that may be one.
    """
    if isinstance(value, Mapping):
        return {name: _hidden_entry(str(name), entry, is_credential, is_header) for name, entry in value.items()}
    if isinstance(value, list):
        return [_hidden(entry, is_credential, is_header) for entry in value]
    if value is None or isinstance(value, bool) or _HIDDEN.fullmatch(str(value)):
        return value
    if not (is_credential or _looks_secret(value, is_header)):
        return value
    json_value = value if isinstance(value, str | int | float) else str(value)
    secret_hash = digest(json_value)[:16]
    os.environ[_VARIABLE_PREFIX + secret_hash] = json.dumps(value, default=str)
    return _PREFIX + secret_hash


def _hidden_entry(name: str, entry: Any, is_credential: bool, is_header: bool) -> Any:
    if _is_schema(name, entry):
        return entry
    names_headers = name.lower().endswith(("header", "headers"))
    return _hidden(entry, is_credential or _names_credential(name), is_header or names_headers)


def _is_schema(name: str, entry: Any) -> bool:
    """Whether the entry is a JSON schema's list of fields, whose names may well be `key` or `token`."""
    if name != "properties" or not isinstance(entry, Mapping):
        return False
    return all(isinstance(field, Mapping) for field in entry.values())


def _names_credential(name: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(name)) and not _ORDINARY_NAME.search(name)


def _looks_secret(value: Any, is_header: bool) -> bool:
    if not isinstance(value, str):
        return False
    if _CREDENTIAL_VALUE.fullmatch(value) or _MAY_BE_A_KEY.fullmatch(value):
        return True
    return is_header and any(map(is_opaque, value.split()))


def hidden_in_model(model: Mapping[str, Any]) -> dict[str, Any]:
    """Return a model's entry or identity, with the secrets of its `extra_body` and `headers` hidden."""
    may_hold_secrets = {name: model[name] for name in ("extra_body", "headers") if name in model}
    return {**model, **_hidden(may_hold_secrets)}


def revealed(value: Any) -> Any:
    """Put back the secrets behind their hashes, in a process that has read the study or was started by one."""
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


def secrets_behind(value: Any) -> list[str]:
    """Return the secret behind each hash in a JSON value."""
    return [str(revealed(match[0])) for match in _HIDDEN.finditer(json.dumps(value))]
