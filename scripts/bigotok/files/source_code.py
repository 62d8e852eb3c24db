"""One hash that stands for the package's code."""

from functools import cache

from bigotok.files.hashing import digest, file_digest
from bigotok.files.paths import PACKAGE

_SOURCES = ("**/*.py", "report/templates/*", "data/*.csv")  # the price list is among a study's settings


@cache
def package_digest() -> str:
    files = sorted(file for pattern in _SOURCES for file in PACKAGE.glob(pattern))
    return digest([file_digest(file) for file in files])[:16]
