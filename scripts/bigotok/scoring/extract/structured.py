"""Answers that are JSON."""

import json
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

MAX_TRIES = 500  # opening brackets that are tried, so that an output which loops is read in a moment
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[-+]?\d{1,3})?")


def last_json(text: str) -> str | None:
    """Return the text of the last whole JSON value that is or holds an object, or else of the last list, or None."""
    decoder = json.JSONDecoder(strict=False)
    last_with_object = None
    last_plain_list = None
    end = 0
    for bracket in islice(re.finditer(r"[{\[]", text), MAX_TRIES):
        if bracket.start() < end:  # it is inside the value that was just read
            continue
        try:
            _, end = decoder.raw_decode(text, bracket.start())
        except (ValueError, RecursionError):
            continue
        document = text[bracket.start() : end]
        if "{" in document:
            last_with_object = document
        else:
            last_plain_list = document
    return last_with_object or last_plain_list


def fields(document: str) -> dict[str, str]:
    """Flatten a JSON text into its values by path, such as `/user/name`, in the form in which they are compared.

    Case and spacing are ignored, 5 equals "5.0", and a list of plain values is one field, whose order counts.
    A text that is not JSON has no fields.
    """
    try:
        value = json.loads(document, parse_int=str, parse_float=str, strict=False)
        return dict(_flattened("", value))
    except (ValueError, RecursionError):
        return {}


def _flattened(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if value and isinstance(value, dict):
        for key, entry in value.items():
            name = re.sub(r"[ _-]+", "_", key.strip().casefold())
            yield from _flattened(f"{path}/{name}", entry)
    elif not isinstance(value, list):
        yield path, _normal_value(value)
    elif any(isinstance(entry, dict | list) for entry in value):
        for index, entry in enumerate(value):
            yield from _flattened(f"{path}/{index}", entry)
    else:
        yield path, json.dumps([_normal_value(entry) for entry in value])


def _normal_value(value: Any) -> str:
    text = unicodedata.normalize("NFC", value) if isinstance(value, str) else json.dumps(value)
    text = " ".join(text.casefold().split())
    if _NUMBER.fullmatch(text) and len(text) < 28:  # Decimal would round a longer number
        return str(Decimal(text).normalize())
    return text
