"""`bigotok check`: a gate for CI."""

import math
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

import typer
from tabulate import tabulate

from bigotok.analysis.outcomes import Outcomes, read_outcomes
from bigotok.analysis.summary import rows_of
from bigotok.analysis.summary_files import read_summary
from bigotok.cli import run
from bigotok.decision.regression import Check, Limits, overall, run_checks
from bigotok.errors import BigotokError
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.scoring.method import UNITS
from bigotok.study.reader import read_study

CONTEXT_SETTINGS = run.CONTEXT_SETTINGS
EXIT_CODES = {"passed": 0, "worse": 3, "cannot tell": 4}  # 1 is an error, and 2 a wrong command line
_HEADINGS = ["Cell", "Measure", "Now", "Against", "Bounds of the difference", "Items", "Result"]


def command(
    context: typer.Context,
    study_file: run.AnyStudy = None,
    baseline: Annotated[Path | None, typer.Option(help="A copy of an earlier results folder.")] = None,
    min_accuracy: Annotated[float | None, typer.Option(min=0, max=100, help="In percent.")] = None,
    max_tokens: Annotated[float | None, typer.Option(min=0, help="For an item, on average.")] = None,
    max_cost: Annotated[float | None, typer.Option(min=0, help="US$ for an item, on average.")] = None,
    cells: Annotated[str, typer.Option(help="Only cells that match MODEL/BENCHMARK/STRATEGY.")] = "*",
    margin: Annotated[float, typer.Option(min=0, help="Points of accuracy that a pass may hide.")] = 5,
    cost_margin: Annotated[float, typer.Option(min=0, help="Percent by which tokens and money may rise.")] = 10,
    level: Annotated[float, typer.Option(min=1e-6, max=0.5, help="How often an unchanged study may fail.")] = 0.05,
    markdown: Annotated[Path | None, typer.Option(help="Also write the summary to this file.")] = None,
) -> None:
    file, arguments = run.study_and_arguments(study_file, context)
    study = read_study(file)
    paths, given = Paths.of(study.name), {"accuracy": min_accuracy, "tokens": max_tokens, "US$": max_cost}
    limits = Limits(level, margin, cost_margin, {name: value for name, value in given.items() if value is not None})
    if not (baseline or limits.thresholds):
        raise BigotokError("give --baseline, --min-accuracy, --max-tokens or --max-cost to check against.")
    if min_accuracy and min_accuracy <= 1:
        raise BigotokError(f"--min-accuracy {min_accuracy:g}: give a percentage, such as 80.")
    if baseline and baseline.resolve() == paths.root.resolve():
        raise BigotokError(f"--baseline {baseline} is where this run writes. Copy it elsewhere, and name the copy.")
    wanted = study.matching(cells, "--cells")
    if max_cost is not None and (unpriced := [c for c in wanted if not study.models[study.cells[c].model].price]):
        raise BigotokError(f"--max-cost: {unpriced[0]} has no `price`. Set one on its model (docs/deciding.md).")
    before = _read(Paths(baseline), cells, UNITS[study.method.measure]) if baseline else {}
    options: dict[str, Any] = {} if cells == "*" else {"only": cells}
    if not run.run_workflow(file, paths, [str(paths.summary), *arguments], **options):
        raise BigotokError("nothing was run, so nothing was checked. For a result, leave out --dry-run and the like.")
    run.require_results(paths, file)
    now = _read(paths, cells, UNITS[study.method.measure])
    checks = run_checks(now, before, limits)
    text = _summary(study.name, checks, limits, [cell for cell in now if before and cell not in before])
    if markdown:
        write_atomically(markdown, text)
    print(text, end="")
    raise typer.Exit(EXIT_CODES[overall(checks)])


def _read(paths: Paths, patterns: str, unit: str) -> dict[str, Outcomes]:
    if not (paths.summary.exists() and (paths.root / "cells").is_dir()):
        raise BigotokError(f"{paths.root} is no results folder with tables/summary.csv and cells/. Copy a whole one.")
    summary = read_summary(paths)
    if summary.method["unit"] != unit:
        raise BigotokError(
            f"{paths.root} counts {summary.method['unit']}, and the study {unit}. Set its `measure` alike."
        )
    rows = [row for row in rows_of(summary.frame) if any(fnmatchcase(row.id, p.strip()) for p in patterns.split(","))]
    if not rows:
        raise BigotokError(f"{paths.root} has no cell that matches {patterns}. Change --cells.")
    return {row.id: read_outcomes(paths, row.id, row.price) for row in rows}


def _summary(study: str, checks: Sequence[Check], limits: Limits, new: Sequence[str]) -> str:
    """The checks as Markdown, with those that did not pass first."""
    rows = [
        _row(check)
        for check in sorted(checks, key=lambda check: ("worse", "cannot tell", "passed").index(check.result))
    ]
    note = f"An unchanged study is called worse at most {100 * limits.level:g}% of the time."
    if any(check.against == "baseline" for check in checks):
        note += f" A pass rules out losing over {limits.margin:g} points, or costing {limits.cost_margin:g}% more."
    if overall(checks) == "cannot tell":
        note += (
            " To tell, use more items or a wider margin. A row with no figures lacks the cell, shared items or counts."
        )
    if new:
        note += f" Not in the baseline: {', '.join(f'`{cell}`' for cell in new)}."
    table = tabulate(rows, _HEADINGS, "pipe", disable_numparse=True)
    return f"### bigotok check of `{study}`: {overall(checks)}\n\n{table}\n\n{note}\n"


def _row(check: Check) -> list[object]:
    digits = ".3g" if check.measure == "US$" else ".1f"
    figures = [
        f"{check.value:{digits}}",
        f"{check.against} {check.reference:{digits}}",
        f"{check.low:+z{digits}} to {check.high:+z{digits}}",
    ]
    result = check.result if check.result == "passed" else f"**{check.result}**"
    return [f"`{check.cell}`", check.measure, *([""] * 3 if math.isnan(check.value) else figures), check.items, result]
