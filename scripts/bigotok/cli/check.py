"""`bigotok check`: a gate for CI."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

import typer

from bigotok.analysis.calls import read_rows
from bigotok.analysis.items import Rows
from bigotok.analysis.summary import rows_of
from bigotok.analysis.summary_files import read_summary
from bigotok.analysis.summary_row import SummaryRow
from bigotok.analysis.terms import ScoreKind
from bigotok.cli import run
from bigotok.decision.cascades import Cascade
from bigotok.decision.gate import BASELINE, Limits, Subject, as_earlier, overall, run_checks
from bigotok.errors import BigotokError, unknown
from bigotok.files import stamped
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.generation.job import Receipts
from bigotok.report.check_summary import format_checks
from bigotok.scoring.method import UNITS
from bigotok.study.reader import read_study
from bigotok.study.study import Study
from bigotok.workflow.rescoring import against_earlier_answers

CONTEXT_SETTINGS = run.CONTEXT_SETTINGS
EXIT_CODES = {"passed": 0, "worse": 3, "cannot tell": 4}  # 1 is an error, and 2 a wrong command line
_CELLS_HELP = "Only cells that match MODEL/BENCHMARK/STRATEGY; or the cascade that `recommend` names so."
_LEVEL_HELP = "How often a loss over the margin may pass, or an unchanged study be called worse."
_AGAINST_HELP = "Compare each cell with this MODEL/STRATEGY on its benchmark: the baseline's, or else the study's."


def command(
    context: typer.Context,
    study_file: run.AnyStudy = None,
    baseline: Annotated[Path | None, typer.Option(help="A copy of an earlier results folder.")] = None,
    min_accuracy: Annotated[float | None, typer.Option(min=0, max=100, help="In percent.")] = None,
    max_tokens: Annotated[float | None, typer.Option(min=0, help="For an item, on average.")] = None,
    max_cost: Annotated[float | None, typer.Option(min=0, help="US$ for an item, on average.")] = None,
    cells: Annotated[str, typer.Option(help=_CELLS_HELP)] = "*",
    margin: Annotated[float, typer.Option(min=0, help="Points of accuracy that a pass may hide.")] = Limits.margin,
    cost_margin: Annotated[
        float, typer.Option(min=0, help="Percent by which tokens and money may rise.")
    ] = Limits.cost_margin,
    level: Annotated[float, typer.Option(min=1e-6, max=0.5, help=_LEVEL_HELP)] = Limits.level,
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
    limits = Limits(thresholds, level, margin, cost_margin)
    cascade = Cascade.parse(cells)
    if cascade:
        against = against or cascade.baseline
    checked = _cells_of(cascade, study) if cascade else {cell: [cell] for cell in study.matching(cells, "--cells")}
    _require_usable_options(study, set().union(*checked.values()), limits, baseline, against)

    earlier = _baseline_cells(Paths(baseline), study) if baseline else {}
    # `counterparts` has the cell with which each checked cell is compared.
    if against:
        counterparts = _counterparts(checked, against, earlier or study.cells, in_study=not baseline)
        checked = {name: checked[name] for name in counterparts}
    else:
        counterparts = {cell: cell for cell in earlier if _matches(cell, cells)}
    if baseline and not counterparts:
        raise BigotokError(f"{baseline} has no cell that matches {cells}. Change --cells, or use --against.")

    needed = set().union(*checked.values(), () if baseline else counterparts.values())
    new_calls = _run_cells(study, [cell for cell in study.cells if cell in needed], arguments, fresh=fresh)
    now = {cell.id: read_rows(paths, cell) for cell in rows_of(read_summary(paths).frame) if cell.id in needed}
    subjects = []
    for name in dict.fromkeys([*counterparts, *checked]):
        other = counterparts.get(name)
        reference = now[other] if other and not baseline else None
        parts = [now[cell] for cell in checked.get(name, ())]
        if other and baseline:
            reference = as_earlier(read_rows(Paths(baseline), earlier[other]))
            parts = [against_earlier_answers(study, rows, reference) for rows in parts]
        subjects.append(
            Subject(name, _as_one(parts, cascade), reference, other if against and other else BASELINE, parts)
        )

    checks = run_checks(subjects, limits)
    uncompared = [name for name in checked if baseline and name not in counterparts]
    terms = ScoreKind.of([rows.cell for rows in now.values()]).terms
    text = format_checks(study.name, checks, limits, uncompared, new_calls, terms)
    if markdown:
        write_atomically(markdown, text)
    print(text, end="")
    raise typer.Exit(EXIT_CODES[overall(checks)])


def _cells_of(cascade: Cascade, study: Study) -> dict[str, list[str]]:
    """Return the ids of the cascade's cells on each benchmark that has them all, by the name of that check."""
    names = [*cascade.first, cascade.baseline]
    by_benchmark = {name: [cell.replace("/", f"/{name}/") for cell in names] for name in study.benchmarks}
    complete = {name: ids for name, ids in by_benchmark.items() if set(ids) <= set(study.cells)}
    if not complete:
        known = {cell.name for cell in study.cells.values()}
        missing = next((name for name in names if name not in known), cascade.name)
        raise BigotokError(f"--cells names a cascade, and {study.file} has an {unknown('cell', missing, known)}")
    return {f"{cascade.name} on {name}": ids for name, ids in complete.items()}


def _as_one(parts: Sequence[Rows], cascade: Cascade | None) -> Rows | None:
    """Return the rows of the cascade of these cells, or else those of the one cell, if the study still has it."""
    if not cascade:
        return next(iter(parts), None)
    cells = {f"{rows.cell.model}/{rows.cell.strategy}": rows for rows in parts}
    for name in cascade.first:
        ballots = cells[name].ballots
        if not ballots or ballots.fewest_chains < (cascade.chains or 1):
            raise BigotokError(
                f"--cells {cascade.name}: {name} has too few answers for that. Copy the name from `recommend`."
            )
    return cascade.replay(cells, ["total", "money"])[0]


def _require_usable_options(
    study: Study, cells: Collection[str], limits: Limits, baseline: Path | None, against: str | None
) -> None:
    """Raise an error if the options cannot give a result."""
    if not (baseline or against or limits.thresholds):
        raise BigotokError("give --baseline, --against, --min-accuracy, --max-tokens or --max-cost to check against.")
    if 0 < limits.thresholds.get("accuracy", 0) <= 1:
        raise BigotokError(f"--min-accuracy {limits.thresholds['accuracy']:g}: give a percentage, such as 80.")
    if baseline and baseline.resolve() == Paths.of(study.name).root.resolve():
        raise BigotokError(f"--baseline {baseline} is where this run writes. Copy it elsewhere, and name the copy.")
    unpriced = [cell for cell in cells if not study.models[study.cells[cell].model].price]
    if "US$" in limits.thresholds and unpriced:
        raise BigotokError(f"--max-cost: {min(unpriced)} has no `price`. Set one on its model (docs/money.md).")


def _matches(cell: str, patterns: str) -> bool:
    return any(fnmatchcase(cell, pattern.strip()) for pattern in patterns.split(","))


def _counterparts(
    checked: Mapping[str, list[str]], against: str, candidates: Collection[str], *, in_study: bool
) -> dict[str, str]:
    """Return the candidate that `--against` names for each cell. A cell of the study is not compared with itself."""
    model, _, strategy = against.partition("/")
    names_a_whole_cell = "/" in strategy
    counterparts = {}
    for cell, parts in checked.items():
        benchmark = parts[0].split("/")[1]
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


def _baseline_cells(paths: Paths, study: Study) -> dict[str, SummaryRow]:
    """Return the baseline's rows of the summary, which have the prices that they ran at, by cell."""
    if not (paths.summary.exists() and (paths.root / "cells").is_dir()):
        raise BigotokError(f"{paths.root} is no results folder with tables/summary.csv and cells/. Copy a whole one.")
    summary = read_summary(paths)
    unit = UNITS[study.method.measure]
    if summary.method["unit"] != unit:
        raise BigotokError(
            f"{paths.root} counts {summary.method['unit']}, and the study {unit}. Set its `measure` alike."
        )
    return {row.id: row for row in rows_of(summary.frame)}
