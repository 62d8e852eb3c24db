"""`bigotok check`: a gate for CI."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from bigotok.analysis.agreement import as_agreement
from bigotok.analysis.outcomes import read_outcomes
from bigotok.analysis.summary import rows_of
from bigotok.analysis.summary_files import read_summary
from bigotok.calls.prices import Price
from bigotok.cli import run
from bigotok.decision.regression import CheckedCell, Limits, Reference, overall, run_checks
from bigotok.errors import BigotokError, unknown
from bigotok.files import parquet, stamped
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.generation.job import Receipts
from bigotok.report.check_summary import format_checks
from bigotok.scoring.method import UNITS
from bigotok.study.reader import read_study
from bigotok.study.study import Study

CONTEXT_SETTINGS = run.CONTEXT_SETTINGS
EXIT_CODES = {"passed": 0, "worse": 3, "cannot tell": 4}  # 1 is an error, and 2 a wrong command line
_AGAINST_HELP = "Compare each cell with this MODEL/STRATEGY on its benchmark: the baseline's, or else the study's."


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
    against: Annotated[str | None, typer.Option(metavar="MODEL/STRATEGY", help=_AGAINST_HELP)] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Ask the model again, though the store has its replies.")
    ] = False,
) -> None:
    """Bring the checked cells up to date, compare them, and exit with the code of the overall outcome."""
    file, arguments = run.study_and_arguments(study_file, context)
    study = read_study(file)
    paths = Paths.of(study.name)
    bounds = {"accuracy": min_accuracy, "tokens": max_tokens, "US$": max_cost}
    thresholds = {name: bound for name, bound in bounds.items() if bound is not None}
    limits = Limits(level, margin, cost_margin, thresholds)
    checked = study.matching(cells, "--cells")
    _require_usable_options(study, checked, limits, baseline, against)

    baseline_prices = _baseline_prices(Paths(baseline), study) if baseline else {}
    # `counterparts` has the cell with which each checked cell is compared.
    if against:
        candidates = baseline_prices or study.cells
        counterparts = _counterparts(checked, against, candidates, in_study=not baseline)
        checked = list(counterparts)
    else:
        counterparts = {cell: cell for cell in baseline_prices if _matches(cell, cells)}
    if baseline and not counterparts:
        raise BigotokError(f"{baseline} has no cell that matches {cells}. Change --cells, or use --against.")

    needed = checked if baseline else list(dict.fromkeys([*checked, *counterparts.values()]))
    new_calls = _run_cells(study, needed, arguments, fresh=fresh)
    runs = {cell: _read_run(paths, cell, _price_of(study, cell)) for cell in needed}
    references = {}
    for cell, other in counterparts.items():
        other_run = _read_run(Paths(baseline), other, baseline_prices[other]) if baseline else runs[other]
        references[cell] = Reference(other if against else "baseline", other_run)

    checks = run_checks({cell: runs[cell] for cell in checked}, references, limits)
    uncompared = [cell for cell in checked if baseline and cell not in references]
    text = format_checks(study.name, checks, limits, uncompared, new_calls)
    if all(study.reference_of(study.cells[cell].benchmark) for cell in checked):
        text = as_agreement(text)
    if markdown:
        write_atomically(markdown, text)
    print(text, end="")
    raise typer.Exit(EXIT_CODES[overall(checks)])


def _require_usable_options(
    study: Study, cells: Sequence[str], limits: Limits, baseline: Path | None, against: str | None
) -> None:
    """Raise an error if the options cannot give a result."""
    if not (baseline or against or limits.thresholds):
        raise BigotokError("give --baseline, --against, --min-accuracy, --max-tokens or --max-cost to check against.")
    if 0 < limits.thresholds.get("accuracy", 0) <= 1:
        raise BigotokError(f"--min-accuracy {limits.thresholds['accuracy']:g}: give a percentage, such as 80.")
    if baseline and baseline.resolve() == Paths.of(study.name).root.resolve():
        raise BigotokError(f"--baseline {baseline} is where this run writes. Copy it elsewhere, and name the copy.")
    unpriced = [cell for cell in cells if not _price_of(study, cell)]
    if "US$" in limits.thresholds and unpriced:
        raise BigotokError(f"--max-cost: {unpriced[0]} has no `price`. Set one on its model (docs/deciding.md).")


def _price_of(study: Study, cell: str) -> Price | None:
    return study.models[study.cells[cell].model].price


def _matches(cell: str, patterns: str) -> bool:
    return any(fnmatchcase(cell, pattern.strip()) for pattern in patterns.split(","))


def _counterparts(cells: Sequence[str], against: str, candidates: Collection[str], *, in_study: bool) -> dict[str, str]:
    """Return the candidate that `--against` names for each cell. A cell of the study is not compared with itself."""
    model, _, strategy = against.partition("/")
    names_a_whole_cell = "/" in strategy
    counterparts = {}
    for cell in cells:
        benchmark = cell.split("/")[1]
        other = against if names_a_whole_cell else f"{model}/{benchmark}/{strategy}"
        if other not in candidates:
            place = "study" if in_study else "baseline"
            raise BigotokError(f"--against {against}, in the {place}: {unknown('cell', other, candidates)}")
        if not (in_study and other == cell):
            counterparts[cell] = other
    if not counterparts:
        raise BigotokError(f"--against {against}: there is no other cell to compare with it. Change --cells.")
    return counterparts


def _run_cells(study: Study, cells: Sequence[str], arguments: Sequence[str], *, fresh: bool) -> int:
    """Bring the cells' results up to date, and return how many calls that took."""
    paths = Paths.of(study.name)
    receipt_pattern = str(paths.job("receipt.*.json", "*", "[0-9]*"))
    earlier_receipts = set(Path().glob(receipt_pattern))
    options: dict[str, Any] = {}
    if len(cells) != len(study.cells):
        options["only"] = ",".join(cells)
    if fresh:
        options["fresh"] = "true"
    has_run = run.run_workflow(study.file, paths, [str(paths.summary), *arguments], **options)
    if not has_run:
        raise BigotokError("nothing was run, so nothing was checked. For a result, leave out --dry-run and the like.")
    run.require_results(paths, study.file)
    new_receipts = set(Path().glob(receipt_pattern)) - earlier_receipts
    return sum(engine.calls for file in new_receipts for engine in stamped.read(file, Receipts).engines)


def _baseline_prices(paths: Paths, study: Study) -> dict[str, Price | None]:
    """The baseline's cells, each with the price that it ran at."""
    if not (paths.summary.exists() and (paths.root / "cells").is_dir()):
        raise BigotokError(f"{paths.root} is no results folder with tables/summary.csv and cells/. Copy a whole one.")
    summary = read_summary(paths)
    unit = UNITS[study.method.measure]
    if summary.method["unit"] != unit:
        raise BigotokError(
            f"{paths.root} counts {summary.method['unit']}, and the study {unit}. Set its `measure` alike."
        )
    return {row.id: row.price for row in rows_of(summary.frame)}


def _read_run(paths: Paths, cell: str, price: Price | None) -> CheckedCell:
    """Read one cell's outcomes from a results folder, with its refusals and the ids of its calls."""
    table, stamp = parquet.read(paths.cell(cell), ["item_id", "refused", "completion_ids"])
    items = table.sort_by("item_id").to_pylist()
    call_ids = [item["completion_ids"] for item in items]
    return CheckedCell(
        read_outcomes(paths, cell, price),
        refused=np.array([bool(item.get("refused")) for item in items]),
        call_ids=call_ids if all(call_ids) else None,
        model=stamp["labels"].get("model_id"),
    )
