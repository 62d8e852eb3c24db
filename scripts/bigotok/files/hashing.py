"""Hashes that are the same on every machine and in every release."""

import hashlib
import json
from functools import cache
from pathlib import Path

from bigotok.files.paths import PACKAGE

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


@cache
def source_digest(*patterns: str) -> str:
    """A hash of the package's files that match, so that a change to the code makes results out of date."""
    return digest([file_digest(path) for pattern in patterns for path in sorted(PACKAGE.glob(pattern))])[:16]
