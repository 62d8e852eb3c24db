"""`bigotok run`: run a study through Snakemake."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from bigotok.cli.watch import show_all, watch
from bigotok.decision.study_goal import checked_goal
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
    r"""
    -[a-zA-Z]?[nSDlptd][a-zA-Z]?$  # a short flag, alone or with others: -n, -nF, -kp
    | --(?:dry|\w*dag|\w*graph|report|(?:detailed-)?summary|list|lint|print|version|touch|delete|directory)
    | check_site$
    """,
    re.VERBOSE,
)


def command(context: typer.Context, study: AnyStudy = None, verbose: Verbose = False) -> None:
    """Run Snakemake and show its progress, or hand over to it if its own output is wanted."""
    file, arguments = study_and_arguments(study, context)
    config = _config_in(arguments)
    overrides = {key: value for key, value in config.items() if key in STUDY_KEYS}
    checked = read_study(file, overrides)
    checked_goal(checked)
    paths = Paths.of(checked.name)
    if verbose or _asks_for_output(arguments):
        os.execv(sys.executable, snakemake_command(file, arguments))
    if "race" in config:
        paths = paths.race
    elif "pilot" in config:
        paths = paths.pilot
    watch(snakemake_command(file, arguments), paths, closing=True)


def _config_in(arguments: Sequence[str]) -> dict[str, str]:
    """Return the KEY=VALUE pairs among Snakemake's arguments, such as those after --config."""
    config = {}
    for argument in arguments:
        if re.match(r"\w+=", argument):
            key, _, value = argument.partition("=")
            config[key] = value
    return config


def _asks_for_output(arguments: Sequence[str]) -> bool:
    return any(_ASKS_FOR_OUTPUT.match(argument) for argument in arguments)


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
    if verbose or _asks_for_output(arguments):
        return show_all(command)
    return watch(command, paths, closing=closing)


def require_results(paths: Paths, file: Path) -> None:
    """Raise an error unless the run that has just ended has left a summary of the study as it is now."""
    from bigotok.workflow.staleness import staleness  # slow to import, and `run` has no use for it

    if not paths.manifest.exists() or staleness(paths, file):
        raise BigotokError(
            f"the run stopped before it brought {paths.root} up to date. Leave out Snakemake's --until or --omit-from."
        )


def study_and_arguments(study: str | None, context: typer.Context) -> tuple[Path, list[str]]:
    """Return the study's file and Snakemake's arguments.

    If no study is named, Typer takes the first of Snakemake's flags for one, so that flag is put back.
    """
    if study and study.startswith("-"):
        return find_study(None), [study, *context.args]
    return find_study(Path(study) if study else None), context.args
