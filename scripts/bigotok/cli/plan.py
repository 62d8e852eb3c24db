"""`bigotok plan`: what a study still needs."""

import math
import os
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer
from tabulate import tabulate

from bigotok.cli import run
from bigotok.errors import BigotokError
from bigotok.files.paths import Paths
from bigotok.generation.estimate.cells import TYPICAL_OUTPUT, CellEstimate
from bigotok.generation.estimate.models import ModelEstimate, estimate_models
from bigotok.study.grid import Grid
from bigotok.study.reader import read_study
from bigotok.workflow.freshness import Freshness

CONTEXT_SETTINGS = run.CONTEXT_SETTINGS
_HEADINGS = ["Cell", "Items", "Calls stored", "Calls to make", "Input tokens", "Output tokens", "US$"]


def command(
    context: typer.Context,
    study_file: run.AnyStudy = None,
    pilot: Annotated[
        int | None, typer.Option(min=1, help="First run this many items of each benchmark, to measure the replies.")
    ] = None,
) -> None:
    """Run any pilot, and print an estimate of the work that the store still lacks."""
    file, arguments = run.study_and_arguments(study_file, context)
    study = read_study(file)
    if study.tables:
        raise BigotokError(f"{file} analyses tables and generates nothing, so there is nothing to plan.")
    if arguments and not pilot:
        raise BigotokError(f"`plan` has no use for {arguments[0]} without --pilot. See `bigotok plan --help`.")
    if pilot:
        paths = Paths.of(study.name).pilot
        run.run_workflow(file, paths, [str(paths.summary), *arguments], pilot=str(pilot))
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    estimates = list(estimate_models(study, Freshness(Grid(study))))
    print(format_plan(estimates))


def format_plan(models: Sequence[ModelEstimate]) -> str:
    """Return a table of each cell's calls, tokens and money, then each model's time, and notes on the estimates."""
    rows = []
    all_cells = []
    for model in models:
        for name, cell in model.cells.items():
            rows.append([name, *_totals([(cell, model)])])
            all_cells.append((cell, model))
    n_cells = sum(not model.is_judge for _, model in all_cells)
    judging = " and judging" if n_cells < len(all_cells) else ""
    rows.append([f"All {n_cells} cells{judging}", *_totals(all_cells)])
    table = tabulate(rows, _HEADINGS, disable_numparse=True, colalign=["left", *["right"] * 6])
    if not any(cell.calls for cell, _ in all_cells):
        return f"{table}\n\nThe store holds every call: a run would generate nothing."
    return "\n".join([table, "", *map(_describe_time, models), *_gpu_total(models), "", *_notes(models)])


def _totals(cells: Sequence[tuple[CellEstimate, ModelEstimate]]) -> list[str]:
    """Return the figures of one row of the table, added up over these cells."""

    def total(field: str, *, estimated: bool = False) -> str:
        mark = "~" if estimated else ""
        return f"{mark}{sum(getattr(cell, field) for cell, _ in cells):,}"

    to_make = [(cell, model) for cell, model in cells if cell.calls]
    prompts_are_guessed = any(cell.guessed_prompts for cell, _ in to_make)
    tokens_are_counted = all(model.counted for _, model in to_make)
    return [
        total("items"),
        total("stored"),
        total("calls", estimated=prompts_are_guessed),
        total("tokens_in", estimated=prompts_are_guessed or not tokens_are_counted),
        total("tokens_out", estimated=bool(to_make)),
        _dollars(to_make),
    ]


def _dollars(cells: Sequence[tuple[CellEstimate, ModelEstimate]]) -> str:
    """Return what the cells will cost, or nothing if any of them has no price."""
    dollars = sum(model.cost(cell) for cell, model in cells)
    if not cells or math.isnan(dollars):
        return ""
    decimals = 2 if dollars >= 0.1 else 4
    return f"~{dollars:,.{decimals}f}"


def _describe_time(model: ModelEstimate) -> str:
    if math.isnan(model.seconds):
        return f"{model.name}: an endpoint, whose speed is not known before a pilot."
    gpus = model.placement.gpus
    duration = f"{model.seconds / 3600:.1f} hours" if model.seconds >= 3600 else f"{model.seconds / 60:.1f} min"
    where = f"on {model.placement}, ~{gpus * model.seconds / 3600:.2f} GPU hours" if gpus else "with no GPU"
    speed = "the speed of this study's earlier jobs" if model.timed else "an assumed speed"
    return f"{model.name}: ~{duration} of generation {where}, at {speed}. Loading comes on top."


def _gpu_total(models: Sequence[ModelEstimate]) -> Iterator[str]:
    on_gpus = [model for model in models if model.placement.gpus]
    if len(on_gpus) > 1:
        gpu_seconds = sum(model.placement.gpus * model.seconds for model in on_gpus)
        yield f"In all: ~{gpu_seconds / 3600:.2f} GPU hours."


def _notes(models: Sequence[ModelEstimate]) -> Iterator[str]:
    cells = [cell for model in models for cell in model.cells.values() if cell.calls]
    yield "Figures with ~ are estimated, and the others counted. Tokens and money are for the calls to make; a call"
    yield "that two cells share stands under the first."
    piloted = [cell for cell in cells if cell.samples]
    if piloted:
        yield _pilot_note(piloted)
    if unseen := len(cells) - len(piloted):
        yield f"Output in {unseen} cells is a guess of {TYPICAL_OUTPUT} tokens a call, or the cap if that is lower."
        yield "To measure it, add --pilot 10. The study reuses the pilot's completions."
    if any(cell.guessed_prompts for cell in cells):
        yield "Calls that follow from earlier replies are estimated, and so are their prompts."
    if unpriced := [model.name for model in models if not model.price]:
        yield f"For money, set a `price` on: {', '.join(unpriced)}."


def _pilot_note(cells: Sequence[CellEstimate]) -> str:
    fewest = min(cell.samples for cell in cells)
    note = f"Output in {len(cells)} cells is estimated from the stored replies to {fewest} or more items each"
    tokens_out = sum(cell.tokens_out for cell in cells)
    if fewest > 1 and tokens_out:
        margin = sum(cell.margin for cell in cells)
        note += f"; sampling could put it out by {margin / tokens_out:.0%}"
    return f"{note}."
