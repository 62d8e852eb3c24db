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

Place = tuple[str | int, ...]  # the keys and list indexes that lead to a value, such as ("models", 0, "id")
_Schema = TypeVar("_Schema", bound=BaseModel)
MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 20


class QuotedText(str):
    """A scalar that was written in quotes or as a block, and so is text also where no schema says so."""

    __slots__ = ()


def typed(value: Any, *, keep_quoted: bool = True) -> Any:
    """Return the value with numbers and booleans parsed, for settings that are passed on without a schema."""
    if isinstance(value, dict):
        return {key: typed(entry, keep_quoted=keep_quoted) for key, entry in value.items()}
    if isinstance(value, list):
        return [typed(entry, keep_quoted=keep_quoted) for entry in value]
    if not isinstance(value, str):
        return value
    if keep_quoted and isinstance(value, QuotedText):
        return str(value)
    is_boolean = value.lower() in ("true", "false")
    with suppress(ValueError):
        return json.loads(value.lower() if is_boolean else value)
    return str(value)


class Document:
    """A settings file's `data`, with the line of each value in it, so that an error can say where to look."""

    def __init__(self, file: Path, data: Mapping[str, Any] | None = None) -> None:
        """Read the file; or take `data` as its content, and use the file only in messages and for relative paths."""
        self.file = file
        self._lines: dict[Place, int] = {}
        self.overridden: dict[str, str] = {}
        root = self._read() if data is None else _as_node(data)
        self.data: dict[str, Any] = self._mapping(root, ())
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
        """Return the absolute path. A relative one starts at this file's folder."""
        return (self.file.parent / Path(path).expanduser()).resolve()

    def override(self, values: dict[str, Any]) -> None:
        """Replace top-level keys with values from the command line."""
        self.data |= values
        self.overridden |= {key: str(value) for key, value in values.items()}

    def error(self, place: Place, message: str) -> BigotokError:
        """Return an error such as "study.yaml, line 3 (models.id): MESSAGE", for the caller to raise."""
        source = self._source_of(place)
        keys = ".".join(part for part in place if isinstance(part, str))
        return BigotokError(f"{source} ({keys}): {message}" if keys else f"{source}: {message}")

    def _source_of(self, place: Place) -> str:
        """Say where the value was set. For a key that is missing, that is the line of the nearest key around it."""
        if place and place[0] in self.overridden:
            return "--config"
        for depth in range(len(place), 0, -1):
            if place[:depth] in self._lines:
                return f"{self.file}, line {self._lines[place[:depth]]}"
        return str(self.file)

    def check(self, schema: type[_Schema], place: Place, value: Any, also: tuple[str, ...] = ()) -> _Schema:
        """Validate `value` against `schema`. `also` names further valid keys, which the caller has removed."""
        if not isinstance(value, dict | None):
            raise self.error(place, f"expected `key: value` settings, not {value!r}.")
        # A valid key with no value takes its default. An unknown one stays, to be reported.
        settings = {
            key: entry for key, entry in (value or {}).items() if entry is not None or key not in schema.model_fields
        }
        try:
            return schema.model_validate(settings)
        except ValidationError as error:
            # A misspelt key is also a missing one, and the misspelling is the news.
            first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
            raise self.error(place + first["loc"], _explain(first, [*schema.model_fields, *also])) from None

    def _value(self, node: yaml.Node, place: Place) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if len(place) > MAX_DEPTH or len(self._lines) > MAX_VALUES:
            raise self.error(place[:1], f"more than {MAX_DEPTH} levels deep or {MAX_VALUES} values long.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(child, (*place, index)) for index, child in enumerate(node.value)]
        if node.tag.endswith(":null"):
            return None
        is_quoted = isinstance(node, yaml.ScalarNode) and node.style
        return QuotedText(node.value) if is_quoted else node.value

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(place, "a key must be a plain name.")
            here = (*place, key.value)
            earlier_line = self._lines.get(here)
            self._lines[here] = key.start_mark.line + 1
            if key.value in mapping:
                raise self.error(here, f"'{key.value}' is already set on line {earlier_line}. Keep one of the two.")
            mapping[key.value] = self._value(value, here)
        return self._merged(mapping, place)

    def _merged(self, mapping: dict[str, Any], place: Place) -> dict[str, Any]:
        """Apply YAML's merge key, as in `<<: *defaults`. The mapping's own keys win, and then an earlier base's."""
        to_merge = mapping.pop("<<", [])
        bases = to_merge if isinstance(to_merge, list) else [to_merge]
        for base in bases:
            if not isinstance(base, dict):
                raise self.error((*place, "<<"), "only `key: value` settings can be merged.")
            mapping = base | mapping
        return mapping


def _as_node(data: Mapping[str, Any]) -> yaml.MappingNode:
    node = yaml.compose(json.dumps(data, default=str, ensure_ascii=False), yaml.SafeLoader)
    assert isinstance(node, yaml.MappingNode)
    return node


def _explain(error: ErrorDetails, keys: list[str]) -> str:
    """Put one of pydantic's errors in plain words. `keys` are the valid ones."""
    match error["type"]:
        case "extra_forbidden":
            return unknown("key", error["loc"][-1], keys)
        case "literal_error":
            valid_values = error["ctx"]["expected"].split("'")[1::2]  # from text such as "'a', 'b' or 'c'"
            return unknown("value", error["input"], valid_values)
        case "missing":
            return f"the key '{error['loc'][-1]}' is missing. Add it; see docs/studies.md."
        case "value_error":
            return f"{error['ctx']['error']}."
    wanted = error["msg"].removeprefix("Input ").partition(", unable")[0]
    subject = "it " if wanted.startswith("should") else ""
    return f"{error['input']!r} is not possible: {subject}{wanted[0].lower()}{wanted[1:]}."
