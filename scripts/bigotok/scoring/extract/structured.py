"""Answers that are JSON."""

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any

MAX_TRIES = 500  # opening brackets that are tried, so that an output which loops is read in a moment
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[-+]?\d{1,3})?")


def last_json(text: str) -> str | None:
    """The text of the last whole JSON object in a reply, or else of its last list; None if it has neither."""
    decoder = json.JSONDecoder(strict=False)
    found = {}
    end = 0
    for bracket in islice(re.finditer(r"[{\[]", text), MAX_TRIES):
        with suppress(ValueError, RecursionError):
            if bracket.start() >= end:
                end = decoder.raw_decode(text, bracket.start())[1]
                holds_objects = "{" in text[bracket.start() : end]
                found[holds_objects] = text[bracket.start() : end]
    return found.get(True) or found.get(False)


def fields(document: str) -> dict[str, str]:
    """Each value in a JSON text under its path, in the form in which it is compared. Empty if it is not JSON.

    Case and spacing are ignored, 5 equals "5.0", and a list of plain values is one field, whose order counts.
    """
    try:
        return dict(_fields("", json.loads(document, parse_int=str, parse_float=str, strict=False)))
    except (ValueError, RecursionError):
        return {}


def _fields(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if value and isinstance(value, dict):
        for key, entry in value.items():
            yield from _fields(f"{path}/{re.sub(r'[ _-]+', '_', key.strip().casefold())}", entry)
    elif isinstance(value, list) and any(isinstance(entry, dict | list) for entry in value):
        for index, entry in enumerate(value):
            yield from _fields(f"{path}/{index}", entry)
    else:
        yield path, json.dumps(list(map(_plain, value))) if isinstance(value, list) else _plain(value)


def _plain(value: Any) -> str:
    text = unicodedata.normalize("NFC", value) if isinstance(value, str) else json.dumps(value)
    text = " ".join(text.casefold().split())
    return str(Decimal(text).normalize()) if _NUMBER.fullmatch(text) and len(text) < 28 else text
