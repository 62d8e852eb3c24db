"""Starting the workflow from any folder."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files.atomic import write_atomically
from bigotok.files.hashing import digest
from bigotok.files.paths import WORKFLOW

_DEFAULT_STUDY = Path("study.yaml")
_POINTERS = Path(".snakemake", "studies")


def find_study(named: Path | None) -> Path:
    """Return the study's file: ./study.yaml by default, a shipped study by its name, or else the path given."""
    if named is None:
        if not _DEFAULT_STUDY.exists():
            raise BigotokError(
                f"there is no {_DEFAULT_STUDY} here. Name a study, or write one with `bigotok init DATA`."
            )
        return _DEFAULT_STUDY
    shipped = WORKFLOW / "config" / f"{named}.yaml"
    if not named.is_file() and shipped.is_file():
        return shipped
    return named


def _configfile_for(study: Path) -> Path:
    """Return the path to give as --configfile.

    Snakemake reads only UTF-8. For a study in another encoding it gets a pointer: a small file with the study's path.
    """
    try:
        study.read_bytes().decode()
    except UnicodeDecodeError:
        pointer = _POINTERS / f"{digest(str(study.absolute()))[:12]}.json"
        write_atomically(pointer, json.dumps({"study": str(study.absolute())}))
        return pointer
    return study


def study_behind(configfile: Path) -> Path:
    """Return the study's file, which is the configfile itself unless that is a pointer."""
    is_pointer = configfile.parent.parts[-len(_POINTERS.parts) :] == _POINTERS.parts
    return Path(json.loads(configfile.read_text())["study"]) if is_pointer else configfile


def snakemake_command(study: Path, arguments: Sequence[str]) -> list[str]:
    """Return the command that runs the study, with these arguments for Snakemake."""
    arguments = _with_shipped_profiles(arguments)
    # --snakefile comes last, so that it ends --configfile's list of values and a target can follow.
    files = ["--configfile", str(_configfile_for(study)), "--snakefile", str(WORKFLOW / "Snakefile")]
    return [sys.executable, "-m", "snakemake", *files, *arguments]


def _with_shipped_profiles(arguments: Sequence[str]) -> list[str]:
    """Replace the name of a shipped profile with its path, unless this folder has a profile of that name."""
    words = []
    for argument in arguments:
        words += argument.split("=", 1) if argument.startswith("--profile=") else [argument]
    for place in range(1, len(words)):
        name = words[place]
        shipped = WORKFLOW / "profiles" / name
        if words[place - 1] == "--profile" and not Path(name).exists() and shipped.is_dir():
            words[place] = str(shipped)
    return words
