"""Starting the workflow from any folder."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files.atomic import write_atomically
from bigotok.files.hashing import digest
from bigotok.files.paths import WORKFLOW

_DEFAULT = Path("study.yaml")
_POINTERS = Path(".snakemake", "studies")


def find_study(named: Path | None) -> Path:
    """The study's file: ./study.yaml by default, a shipped study by its name, or else the path given."""
    if named is None and not _DEFAULT.exists():
        raise BigotokError(f"there is no {_DEFAULT} here. Name a study, or write one with `bigotok init DATA`.")
    shipped = WORKFLOW / "config" / f"{named}.yaml"
    return shipped if named and not named.is_file() and shipped.is_file() else named or _DEFAULT


def _for_snakemake(study: Path) -> Path:
    """The path to give as --configfile. Snakemake reads only UTF-8, so for another encoding it gets a pointer."""
    try:
        study.read_bytes().decode()
    except UnicodeDecodeError:
        pointer = _POINTERS / f"{digest(str(study.absolute()))[:12]}.json"
        write_atomically(pointer, json.dumps({"study": str(study.absolute())}))
        return pointer
    return study


def study_behind(configfile: Path) -> Path:
    is_pointer = configfile.parent.parts[-len(_POINTERS.parts) :] == _POINTERS.parts
    return Path(json.loads(configfile.read_text())["study"]) if is_pointer else configfile


def snakemake_command(study: Path, arguments: Sequence[str]) -> list[str]:
    """The command that runs the study. A shipped profile is found by its name, unless this folder has its own."""
    root = WORKFLOW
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
        str(_for_snakemake(study)),
        "--snakefile",
        str(root / "Snakefile"),
        *arguments,
    ]
