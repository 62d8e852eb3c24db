"""Hashes that are the same on every machine and in every release."""

import hashlib
import json
from pathlib import Path

_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def canonical(value: object) -> str:
    return _ENCODER.encode(value)


def digest(value: object) -> str:
    """SHA-256 of a JSON value."""
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def seed_from(*parts: object) -> int:
    """A seed below 2**63, which every back end accepts."""
    return seed_of_text(canonical(parts))


def seed_of_text(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
