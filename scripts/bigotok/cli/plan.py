"""`bigotok plan`: what a study still needs."""

import os
from typing import Annotated

import typer

from bigotok.cli import run
from bigotok.cli.plan_table import format_plan
from bigotok.errors import BigotokError
from bigotok.files.paths import Paths
from bigotok.generation.estimate.models import estimate_models
from bigotok.study.grid import Grid
from bigotok.study.reader import read_study
from bigotok.workflow.freshness import Freshness

CONTEXT_SETTINGS = run.CONTEXT_SETTINGS


def command(
    context: typer.Context,
    study_file: run.AnyStudy = None,
    pilot: Annotated[
        int | None, typer.Option(min=1, help="First run this many items of each benchmark, to measure the replies.")
    ] = None,
) -> None:
    file, arguments = run.study_and_arguments(study_file, context)
    study = read_study(file)
    if study.tables:
        raise BigotokError(f"{file} analyses tables and generates nothing, so there is nothing to plan.")
    if arguments and not pilot:
        raise BigotokError(f"`plan` has no use for {arguments[0]} without --pilot. See `bigotok plan --help`.")
    if not pilot:  # whose run warns
        study.warn()
    else:
        paths = Paths.of(study.name).pilot
        run.run_workflow(file, paths, [str(paths.summary), *arguments], pilot=str(pilot))
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    print(format_plan(list(estimate_models(study, Freshness(Grid(study))))))
