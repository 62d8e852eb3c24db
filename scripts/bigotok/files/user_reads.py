"""The files that a user's own Python code reads, so that a change to one makes its results out of date.

Python tells an audit hook of each file that it opens, but not of those that a C library or another program opens.
"""

import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from bigotok.files.paths import PACKAGE

Version = tuple[int, int, int]  # a file's inode, size and time of change


class _Follower:
    """An audit hook that notes the files which are opened while a user's code runs."""

    def __init__(self) -> None:
        self.depth = 0  # of calls into the user's code
        self.read: dict[Path, Version | None] = {}  # each file as it was when it was first opened
        self.written: set[Path] = set()
        sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.depth and event == "open" and not isinstance(arguments[0], int):
            path, _, flags = arguments
            name = os.path.abspath(os.fsdecode(path))  # noqa: PTH100
            if flags & (os.O_WRONLY | os.O_RDWR):
                self.written.add(Path(name))
            else:
                file = _source_of(name)
                self.read.setdefault(file, version_of(file))


_follower = cache(_Follower)  # a hook cannot be removed, so none is added until a user's code runs


@contextmanager
def following_reads() -> Iterator[None]:
    """Note the files that are opened inside this block."""
    follower = _follower()
    follower.depth += 1
    try:
        yield
    finally:
        follower.depth -= 1


def files_read() -> list[Path]:
    """Return the files that users' code has read in this process, except those that it wrote and installed ones."""
    follower = _follower()
    installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"), str(PACKAGE)]
    system_folders = [Path(folder).resolve() for folder in (*installed, "/proc", "/sys")]
    files = follower.read.keys() - follower.written
    return [file for file in files if file.is_file() and not _is_in_any(file.resolve(), system_folders)]


def was_edited_since_read(file: Path) -> bool:
    """Whether users' code has read the file in this process, and it has changed since."""
    read = _follower().read if _follower.cache_info().currsize else {}
    return file in read and read[file] != version_of(file)


def version_of(file: Path) -> Version | None:
    """Return numbers that change whenever the file's content may have, or None if there is no such file."""
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _is_in_any(file: Path, folders: list[Path]) -> bool:
    return any(file.is_relative_to(folder) for folder in folders)


def _source_of(name: str) -> Path:
    """Return the file itself, or for a compiled module its source."""
    with suppress(ValueError):
        return Path(source_from_cache(name))
    return Path(name)
