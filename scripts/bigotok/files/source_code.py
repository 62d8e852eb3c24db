"""The package's own source files that a piece of it depends on, found by following their imports."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache

from bigotok.files.hashing import digest, file_digest
from bigotok.files.paths import PACKAGE

# Parsing the files would take ten times as long, at the start of every command.
_IMPORT = re.compile(
    r"^ *(?:"
    r"from bigotok\b(?P<module>[\w.]*) import (?P<names>\([^)]*\)|[\w, ]+)"  # the names may be in brackets
    r"|import bigotok\b(?P<whole_module>[\w.]*)"
    r")",
    re.MULTILINE,
)


@cache
def source_files(patterns: tuple[str, ...], ignored: tuple[str, ...] = ()) -> list[str]:
    """Return the files that match the glob patterns, and all that they import, also inside functions.

    Files that match `ignored` are left out, and their imports are not followed. Paths start at the package.
    """
    files = {file.relative_to(PACKAGE).as_posix() for pattern in patterns for file in PACKAGE.glob(pattern)}
    to_read = list(files)
    while to_read:
        for imported in _imports(to_read.pop()) - files:
            if not any(fnmatchcase(imported, pattern) for pattern in ignored):
                files.add(imported)
                to_read.append(imported)
    return sorted(files)


@cache
def source_digest(patterns: tuple[str, ...], ignored: tuple[str, ...] = ()) -> str:
    """Return a hash of `source_files`, so that a change to the code makes results out of date."""
    return digest([_digest(file) for file in source_files(patterns, ignored)])[:16]


def package_digest() -> str:
    return source_digest(("**/*.py",))


@cache
def _digest(file: str) -> str:
    return file_digest(PACKAGE / file)


@cache
def _imports(file: str) -> frozenset[str]:
    """Return the package's files that this one imports directly."""
    if not file.endswith(".py"):
        return frozenset()
    candidates: set[str] = set()
    for module in _imported_names((PACKAGE / file).read_text("utf-8")):
        if stem := module.strip(".").replace(".", "/"):
            candidates.update((f"{stem}.py", f"{stem}/__init__.py"))
    return frozenset(candidates & _python_files())


def _imported_names(source: str) -> Iterator[str]:
    """Yield each name within the package that the source imports. Those of functions and classes match no file."""
    for module, names, whole_module in _IMPORT.findall(source):
        yield module or whole_module
        yield from (f"{module}.{name}" for name in re.findall(r"\w+", names))


@cache
def _python_files() -> frozenset[str]:
    return frozenset(file.relative_to(PACKAGE).as_posix() for file in PACKAGE.rglob("*.py"))
