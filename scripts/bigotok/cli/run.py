"""`bigotok run`: start Snakemake on a study."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from bigotok.errors import BigotokError
from bigotok.study.reader import read_study
from bigotok.workflow.launch import find_study, snakemake_command

CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}
AnyStudy = Annotated[
    str | None, typer.Argument(metavar="[STUDY.yaml]", help="./study.yaml by default; or a shipped one, such as demo.")
]


def command(context: typer.Context, study: AnyStudy = None) -> None:
    file, arguments = study_and_arguments(study, context)
    read_study(file)
    os.execv(sys.executable, snakemake_command(file, arguments))


def run_workflow(file: Path, arguments: Sequence[str], **options: str) -> None:
    """Run Snakemake to its end, with its output on standard error. `options` are keys of its --config."""
    if any(argument.startswith("--config") and argument != "--configfile" for argument in arguments):
        raise BigotokError("this command takes the study as its file has it. Leave out --config, and edit the file.")
    config = ["--config", *(f"{name}={value}" for name, value in options.items())] * bool(options)
    if subprocess.run(snakemake_command(file, [*arguments, *config]), stdout=sys.__stderr__).returncode:
        raise BigotokError("the run failed; its messages are above. What it finished is in the store.")


def study_and_arguments(study: str | None, context: typer.Context) -> tuple[Path, list[str]]:
    """The study's file and Snakemake's arguments. With no study named, the first of those lands in its place."""
    if study and study.startswith("-"):
        return find_study(None), [study, *context.args]
    return find_study(Path(study) if study else None), context.args
