"""Starting the workflow from any folder."""

import sys
from collections.abc import Sequence
from pathlib import Path

from bigotok.hashing import PACKAGE


def workflow_folder() -> Path:
    """A wheel carries the workflow inside the package; in a checkout it is two folders up."""
    return PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]


def snakemake_command(study: Path, arguments: Sequence[str]) -> list[str]:
    """A shipped profile is found by its name, unless this folder has one of that name."""
    root = workflow_folder()
    arguments = [part for a in arguments for part in (a.split("=", 1) if a.startswith("--profile=") else [a])]
    for place, name in enumerate(arguments[1:], 1):
        if arguments[place - 1] == "--profile" and not Path(name).exists() and (root / "profiles" / name).is_dir():
            arguments[place] = str(root / "profiles" / name)
    # --snakefile comes last, so that it ends --configfile's list of values and a target can follow.
    return [
        sys.executable,
        "-m",
        "snakemake",
        "--configfile",
        str(study),
        "--snakefile",
        str(root / "Snakefile"),
        *arguments,
    ]
