"""A YAML file whose errors can name their line.

Every scalar stays text until the schema says what it is, so `no` is not false, `1e-3` is a number where
one is wanted, and `007` keeps its zeros. A duplicate key is an error.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from bigotok.errors import BigotokError, unknown
from bigotok.files.text import decode

Place = tuple[str | int, ...]
_Schema = TypeVar("_Schema", bound=BaseModel)
MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 20


class QuotedText(str):
    """A scalar that was written in quotes or as a block, and so is text also where no schema says so."""

    __slots__ = ()


def typed(value: Any, *, keep_quoted: bool = True) -> Any:
    """The value with numbers and booleans parsed, for settings that are passed on without a schema."""
    if isinstance(value, dict):
        return {key: typed(entry, keep_quoted=keep_quoted) for key, entry in value.items()}
    if isinstance(value, list):
        return [typed(entry, keep_quoted=keep_quoted) for entry in value]
    if not isinstance(value, str):
        return value
    if not (keep_quoted and isinstance(value, QuotedText)):
        with suppress(ValueError):
            return json.loads(value.lower() if value.lower() in ("true", "false") else value)
    return str(value)


class Document:
    def __init__(self, file: Path, data: Mapping[str, Any] | None = None) -> None:
        """Read the file; or take `data` as its content, and use the file only in messages and for relative paths."""
        self.file = file
        self._lines: dict[Place, int] = {}
        self.overridden: dict[str, str] = {}
        self.data: dict[str, Any] = self._mapping(self._read() if data is None else _as_node(data), ())
        if data is not None:
            self._lines.clear()

    def _read(self) -> yaml.MappingNode:
        file = self.file
        try:
            if file.stat().st_size > MAX_BYTES:
                raise BigotokError(f"{file} is over 1 MB, which is too large for a settings file.")
            root = yaml.compose(decode(file, file.read_bytes()), yaml.SafeLoader)
        except OSError as error:
            raise BigotokError(f"cannot read {file}: {error.strerror}.") from error
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise BigotokError(
                f"{file}, line {line}: not valid YAML ({error.problem}). Check brackets and quotes, and "
                "indent with spaces."
            ) from error
        except yaml.YAMLError as error:
            raise BigotokError(
                f"{file} holds a control character. Delete it, or save the file as plain text."
            ) from error
        except RecursionError as error:
            raise BigotokError(f"{file} is nested more than {MAX_DEPTH} deep.") from error
        if not isinstance(root, yaml.MappingNode):
            raise BigotokError(f"{file} must hold `key: value` lines; see docs/studies.md.")
        return root

    def resolve(self, path: str | Path) -> Path:
        """The absolute path. A relative one starts at this file's folder."""
        return (self.file.parent / Path(path).expanduser()).resolve()

    def override(self, values: dict[str, Any]) -> None:
        """Replace top-level keys with values from the command line."""
        self.data |= values
        self.overridden |= {key: str(value) for key, value in values.items()}

    def error(self, place: Place, message: str) -> BigotokError:
        known = [self._lines[place[:n]] for n in range(len(place), 0, -1) if place[:n] in self._lines]
        source = f"{self.file}, line {known[0]}" if known else str(self.file)
        if place and place[0] in self.overridden:
            source = "--config"
        path = ".".join(part for part in place if isinstance(part, str))
        return BigotokError(f"{source}{f' ({path})' if path else ''}: {message}")

    def check(self, schema: type[_Schema], place: Place, value: Any, also: tuple[str, ...] = ()) -> _Schema:
        """Validate `value` against `schema`. `also` names further valid keys, which the caller has removed."""
        if not isinstance(value, dict | None):
            raise self.error(place, f"expected `key: value` settings, not {value!r}.")
        try:
            return schema.model_validate(
                {k: v for k, v in (value or {}).items() if v is not None or k not in schema.model_fields}
            )
        except ValidationError as error:
            # A misspelt key is also a missing one, and the misspelling is the news.
            first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
            raise self.error(place + first["loc"], _explain(first, [*schema.model_fields, *also])) from None

    def _value(self, node: yaml.Node, place: Place) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if len(place) > MAX_DEPTH or len(self._lines) > MAX_VALUES:
            raise self.error(place[:1], f"more than {MAX_DEPTH} levels deep or {MAX_VALUES} values long.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(child, (*place, i)) for i, child in enumerate(node.value)]
        if node.tag.endswith(":null"):
            return None
        return QuotedText(node.value) if isinstance(node, yaml.ScalarNode) and node.style else node.value

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(place, "a key must be a plain name.")
            here = (*place, key.value)
            earlier = self._lines.get((*place, key.value))
            self._lines[here] = key.start_mark.line + 1
            if key.value in own:
                raise self.error(here, f"'{key.value}' is already set on line {earlier}. Keep one of the two.")
            own[key.value] = self._value(value, here)
        merged = own.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise self.error((*place, "<<"), "only `key: value` settings can be merged.")
            own = base | own
        return own


def _as_node(data: Mapping[str, Any]) -> yaml.MappingNode:
    node = yaml.compose(json.dumps(data, default=str, ensure_ascii=False), yaml.SafeLoader)
    assert isinstance(node, yaml.MappingNode)
    return node


def _explain(error: ErrorDetails, keys: list[str]) -> str:
    match error["type"]:
        case "extra_forbidden":
            return unknown("key", error["loc"][-1], keys)
        case "literal_error":
            return unknown("value", error["input"], error["ctx"]["expected"].split("'")[1::2])
        case "missing":
            return f"the key '{error['loc'][-1]}' is missing. Add it; see docs/studies.md."
        case "value_error":
            return f"{error['ctx']['error']}."
    wanted = error["msg"].removeprefix("Input ").partition(", unable")[0]
    subject = "it " if wanted.startswith("should") else ""
    return f"{error['input']!r} is not possible: {subject}{wanted[0].lower()}{wanted[1:]}."
