"""What a result file was made from. Every result is stamped with its origin, and workflow/freshness.py reads it."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Self

from bigotok.files.frozen import Frozen
from bigotok.files.hashing import file_digest
from bigotok.files.paths import Paths
from bigotok.files.user_reads import Version, version_of, was_edited_since_read

_LOST = "edited since it was read"  # in place of the SHA-256 of content that is gone


class Origin(Frozen):
    """The settings, code and files that a result was made from. If any of them changes, the result is out of date."""

    fingerprint: str | None  # of the settings and code that made it; None for a result that is not whole
    files: dict[str, str] = {}  # the SHA-256 of each file that was read, by its path from the results  # noqa: RUF012

    @classmethod
    def of(cls, fingerprint: str | None, paths: Paths, files_read: Iterable[Path]) -> Self:
        """Hash the files that were read. Their paths are kept relative, so that the results can be moved."""
        root = paths.root.resolve()
        files = {os.path.relpath(file.resolve(), root): _digest_as_read(file) for file in files_read}
        return cls(fingerprint=fingerprint, files=dict(sorted(files.items())))

    def edited_files(self, paths: Paths) -> list[Path]:
        """Return the files that were read, and now hold something else."""
        return [file for file in self.changed_files(paths) if file.exists()]

    def changed_files(self, paths: Paths) -> list[Path]:
        """Return the files that were read, and now hold something else or are gone."""
        digests = {paths.root / name: digest for name, digest in self.files.items()}
        return [file for file, digest in digests.items() if not file.is_file() or _cached_digest(file) != digest]


def origin_holds(file: Path, fingerprint: str, paths: Paths) -> bool:
    """Whether the result has this fingerprint, and the files that were read for it are unchanged."""
    origin = read_origin(file)
    return origin is not None and origin.fingerprint == fingerprint and not origin.changed_files(paths)


def read_origin(file: Path) -> Origin | None:
    """Return the origin in a Parquet or JSON result's stamp, or None if the file is missing or damaged."""
    from bigotok.files import parquet  # slow to import, and the steps that only write an origin need none of it

    with suppress(OSError, ValueError, LookupError, TypeError):
        stamp = parquet.read_stamp(file) if file.suffix == ".parquet" else json.loads(file.read_bytes())
        return Origin(fingerprint=stamp["fingerprint"], files=stamp.get("files", {}))
    return None


def _digest_as_read(file: Path) -> str:
    digest = _cached_digest(file)
    return _LOST if was_edited_since_read(file) else digest


def _cached_digest(file: Path) -> str:
    """Return the file's SHA-256. It is computed again only if the file may have changed."""
    return _digest_of_version(file.resolve(), version_of(file))


@cache
def _digest_of_version(file: Path, version: Version | None) -> str:
    return file_digest(file)
