"""`bigotok run`: run a study through Snakemake."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from bigotok.cli.watch import show_all, watch
from bigotok.errors import BigotokError
from bigotok.files.paths import Paths
from bigotok.study.reader import STUDY_KEYS, read_study
from bigotok.workflow.launch import find_study, snakemake_command

CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}
AnyStudy = Annotated[
    str | None, typer.Argument(metavar="[STUDY.yaml]", help="./study.yaml by default; or a shipped one, such as demo.")
]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show all of Snakemake's output.")]
# Arguments that ask Snakemake for output of its own, or move its files.
_ASKS_FOR_OUTPUT = re.compile(
    r"-[a-zA-Z]?[nSDlptd][a-zA-Z]?$|--(?:dry|\w*dag|\w*graph|report|(?:detailed-)?summary|list|lint|print|version|touch|delete|directory)"
    r"|check_site$"
)


def command(context: typer.Context, study: AnyStudy = None, verbose: Verbose = False) -> None:
    file, arguments = study_and_arguments(study, context)
    config = dict(argument.partition("=")[::2] for argument in arguments if re.match(r"\w+=", argument))
    name = read_study(file, {key: value for key, value in config.items() if key in STUDY_KEYS}).name
    if verbose or any(map(_ASKS_FOR_OUTPUT.match, arguments)):
        os.execv(sys.executable, snakemake_command(file, arguments))
    paths = Paths.of(name)
    watch(
        snakemake_command(file, arguments),
        paths.race if "race" in config else paths.pilot if "pilot" in config else paths,
        closing=True,
    )


def run_workflow(
    file: Path, paths: Paths, arguments: Sequence[str], *, closing: bool = False, verbose: bool = False, **options: str
) -> bool:
    """Run Snakemake to its end, for another command. `options` are keys of its --config.

    Returns False if the arguments only asked Snakemake what it would do, as --dry-run does.
    """
    if any(argument.startswith("--config") and argument != "--configfile" for argument in arguments):
        raise BigotokError("this command takes the study as its file has it. Leave out --config, and edit the file.")
    config = ["--config", *(f"{name}={value}" for name, value in options.items())] if options else []
    command = snakemake_command(file, [*arguments, *config])
    if verbose or any(map(_ASKS_FOR_OUTPUT.match, arguments)):
        return show_all(command)
    return watch(command, paths, closing=closing)


def require_results(paths: Paths, file: Path) -> None:
    """Raise an error unless the run that has just ended has left a summary of the study as it is now."""
    from bigotok.workflow.freshness import staleness  # slow to import, and `run` has no use for it

    if not paths.manifest.exists() or staleness(paths, file):
        raise BigotokError(
            f"the run stopped before it brought {paths.root} up to date. Leave out Snakemake's --until or --omit-from."
        )


def study_and_arguments(study: str | None, context: typer.Context) -> tuple[Path, list[str]]:
    """The study's file and Snakemake's arguments. With no study named, the first of those lands in its place."""
    if study and study.startswith("-"):
        return find_study(None), [study, *context.args]
    return find_study(Path(study) if study else None), context.args
