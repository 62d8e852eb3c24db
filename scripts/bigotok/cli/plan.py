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


_HEADINGS = ["Cell", "Items", "Calls stored", "Calls to make", "Input tokens", "Output tokens", "US$"]


def format_plan(models: Sequence[ModelEstimate]) -> str:
    cells = [(name, cell, model) for model in models for name, cell in model.cells.items()]
    rows = [[name, *_figures([(cell, model)])] for name, cell, model in cells]
    rows.append([f"All {len(cells)} cells", *_figures([(cell, model) for _, cell, model in cells])])
    table = tabulate(rows, _HEADINGS, disable_numparse=True, colalign=["left", *["right"] * 6])
    if not any(cell.calls for _, cell, _ in cells):
        return f"{table}\n\nThe store holds every call: a run would generate nothing."
    return "\n".join([table, "", *map(_time, models), *_gpu_total(models), "", *_notes(models)])


def _figures(cells: list[tuple[CellEstimate, ModelEstimate]]) -> list[str]:
    def total(name: str, estimated: bool = False) -> str:
        return f"{'~' * estimated}{sum(getattr(cell, name) for cell, _ in cells):,}"

    to_make = [(cell, model) for cell, model in cells if cell.calls]
    later = any(cell.guessed_prompts for cell, _ in to_make)
    rough = later or not all(model.counted for _, model in to_make)
    money = [model.price.cost(cell.tokens_in, cell.tokens_out) for cell, model in to_make if model.price]
    dollars = f"~{sum(money):,.{2 if sum(money) >= 0.1 else 4}f}" if money and len(money) == len(to_make) else ""
    figures = [total("calls", later), total("tokens_in", rough), total("tokens_out", bool(to_make))]
    return [total("items"), total("stored"), *figures, dollars]


def _time(model: ModelEstimate) -> str:
    if math.isnan(model.seconds):
        return f"{model.name}: an endpoint, whose speed is not known before a pilot."
    gpus = model.placement.gpus
    duration = f"{model.seconds / 3600:.1f} hours" if model.seconds >= 3600 else f"{model.seconds / 60:.1f} min"
    where = f"on {model.placement}, ~{gpus * model.seconds / 3600:.2f} GPU hours" if gpus else "with no GPU"
    speed = "the speed of this study's earlier jobs" if model.timed else "an assumed speed"
    return f"{model.name}: ~{duration} of generation {where}, at {speed}. Loading comes on top."


def _gpu_total(models: Sequence[ModelEstimate]) -> Iterator[str]:
    if sum(bool(model.placement.gpus) for model in models) > 1:
        seconds = sum(m.placement.gpus * m.seconds for m in models if m.placement.gpus)
        yield f"In all: ~{seconds / 3600:.2f} GPU hours."


def _notes(models: Sequence[ModelEstimate]) -> Iterator[str]:
    cells = [cell for model in models for cell in model.cells.values() if cell.calls]
    yield "Figures with ~ are estimated, and the others counted. Tokens and money are for the calls to make; a call"
    yield "that two cells share stands under the first."
    if piloted := [cell for cell in cells if cell.samples]:
        fewest = min(cell.samples for cell in piloted)
        line = f"Output in {len(piloted)} cells is estimated from the stored replies to {fewest} or more items each"
        if all(cell.samples > 1 for cell in piloted) and (output := sum(cell.tokens_out for cell in piloted)):
            line += f"; sampling could put it out by {sum(cell.margin for cell in piloted) / output:.0%}"
        yield f"{line}."
    if unseen := len(cells) - len(piloted):
        yield f"Output in {unseen} cells is a guess of {TYPICAL_OUTPUT} tokens a call, or the cap if that is lower."
        yield "To measure it, add --pilot 10. The study reuses the pilot's completions."
    if any(cell.guessed_prompts for cell in cells):
        yield "Calls that follow from earlier replies are estimated, and so are their prompts."
    if unpriced := [model.name for model in models if not model.price]:
        yield f"For money, set a `price` on: {', '.join(unpriced)}."
