"""The folder that `--out` names."""

from collections.abc import Sequence
from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths


def claim(out: Path, inputs: Sequence[Path], unless_it_holds: str) -> Paths:
    """Its paths, once it is known that it can be written and that writing it loses nothing."""
    paths = Paths(out)
    written = [(out / name).resolve() for name in ("tables", "cells", "calls", "filtered")]
    if (out / unless_it_holds).exists() or any(
        f.resolve().is_relative_to(folder) for f in inputs for folder in written
    ):
        raise BigotokError(f"--out {out} holds a run or an input table, which would be overwritten. Name a new folder.")
    try:
        write_atomically(paths.manifest, "{}")
    except OSError as error:
        raise BigotokError(f"cannot write to --out {out}: {error.strerror}. Name another folder.") from error
    return paths
