"""Hashes that are the same on every machine and in every release."""

import hashlib
import json
from pathlib import Path

_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def canonical(value: object) -> str:
    """Return the value as JSON with sorted keys and no spaces, so that equal values give equal text."""
    return _ENCODER.encode(value)


def digest(value: object) -> str:
    """Return the SHA-256 of a JSON value, in hexadecimal."""
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def seed_from(*parts: object) -> int:
    """Return a seed that depends only on these JSON values. It is below 2**63, which every back end accepts."""
    return seed_of_text(canonical(parts))


def seed_of_text(text: str) -> int:
    first_64_bits = hashlib.sha256(text.encode()).digest()[:8]
    return int.from_bytes(first_64_bits) >> 1


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
