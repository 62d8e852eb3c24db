"""`bigotok review`: the disagreements that matter most to the goal, in a sheet for a person to mark."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from bigotok.analysis.summary import rows_of
from bigotok.analysis.summary_files import read_summary
from bigotok.benchmarks import review_sheet
from bigotok.benchmarks.dataset import Dataset
from bigotok.benchmarks.review_sheet import SIDES, key_of, prompt_of, shown
from bigotok.cli.goal import AsGoodAs, Margin, as_flag
from bigotok.decision.comparison import Comparison, read_comparisons
from bigotok.decision.goal import BEST, read_goal
from bigotok.decision.pair import Pair
from bigotok.decision.recommend import priced_cells, verdicts_for
from bigotok.decision.study_goal import checked_goal, overridden
from bigotok.decision.verdict import Verdict
from bigotok.errors import BigotokError
from bigotok.files import parquet, stamped
from bigotok.files.hashing import seed_from
from bigotok.files.paths import Paths
from bigotok.study.study import Study
from bigotok.workflow.last_run import named_or_last_study

_SheetRow = dict[str, str]


def command(
    study_file: Annotated[
        Path | None, typer.Argument(metavar="[STUDY.yaml]", help="By default, the one that ran last here.")
    ] = None,
    size: Annotated[
        int | None, typer.Option(min=1, help="The rows to mark; by default, as many as the verdict asks for.")
    ] = None,
    as_good_as: AsGoodAs = None,
    margin: Margin = None,
) -> None:
    """Bring the sheet of each benchmark that has `reviews` up to date. Every row that has a mark stays."""
    study = named_or_last_study(study_file)
    sheets = {name: benchmark.reviews for name, benchmark in study.benchmarks.items() if benchmark.reviews}
    if not sheets:
        raise BigotokError(f"{study.file}: give a benchmark `reviews: reviews.csv`, and run the study again.")
    paths = _latest_results(study)
    cells = rows_of(read_summary(paths).frame)
    stated = overridden(checked_goal(study), as_good_as=as_good_as, margin=margin)
    for name, sheet in sheets.items():
        comparisons = read_comparisons([cell for cell in cells if cell.benchmark == name], paths)
        if not (comparisons and all(rows.reviews for rows in comparisons[0].table)):
            raise BigotokError(f"{paths.root} has no results of {name} with its `reviews`. Run the study again.")
        baseline = study.benchmarks[name].reference() or BEST
        goal_keys = stated if "as_good_as" in stated else {"margin": margin, "as_good_as": baseline}
        goal = read_goal(**goal_keys, priced_cells=priced_cells(comparisons), spell=as_flag)
        print(_update_sheet(sheet, verdicts_for(goal, comparisons), comparisons, paths, size))


def _latest_results(study: Study) -> Paths:
    whole = Paths.of(study.name)
    finished = [paths for paths in (whole, whole.race) if paths.summary.exists()]
    if not finished:
        raise BigotokError(f"there is no {whole.summary}. Run the study first, in this folder.")
    return max(finished, key=lambda paths: paths.summary.stat().st_mtime)


def _update_sheet(
    sheet: Path, verdicts: list[Verdict], comparisons: list[Comparison], paths: Paths, size: int | None
) -> str:
    """Write the marked rows and then the next to mark, and say what was done."""
    verdict = next((each for each in verdicts if each.reviews_wanted), verdicts[0])
    wanted = verdict.reviews_wanted
    candidate = verdict.pick if verdict.decided and not wanted else next(iter(verdict.rivals), None)
    size = size or (wanted.reviews if wanted else None)
    if not (candidate and verdict.baseline):
        reason = verdict.cautions[0].text if verdict.is_blocked else "Nothing is cheaper than the baseline."
        return f"{verdict.benchmark}: there is nothing to review. {reason}"
    if not size:
        return f"{verdict.benchmark}: more reviews are unlikely to change the verdict. To make some, give --size."

    cells = {name: rows for each in comparisons for name, rows in zip(each.cell_names, each.table, strict=True)}
    name = candidate.cascade.first[0] if candidate.cascade else candidate.name
    columns, old_rows = review_sheet.read_sheet(sheet)
    rows = [{column: row.text(column) for column in columns} for row in old_rows]
    kept = [row for row in rows if any(row[column] for column in columns if column not in review_sheet.COLUMNS[:4])]
    listed = set(map(_identity, kept))
    new_rows: list[_SheetRow] = []
    for row in _unmarked_rows(Pair.of(cells[name], cells[verdict.baseline.name]), paths):
        if len(new_rows) < size and _identity(row) not in listed:
            listed.add(_identity(row))
            new_rows.append(row)
    if not (kept or new_rows):
        return f"{verdict.benchmark}: there is nothing to review. No reply of {name} differs from the baseline's."
    review_sheet.write_sheet(sheet, columns, [*kept, *new_rows])
    return (
        f"Wrote {sheet}: {len(new_rows)} rows to mark, below the {len(kept)} that you have begun. From the top down, "
        "write yes or no under a_ok and b_ok: is that reply right? Save it as CSV UTF-8, and run the study again."
    )


def _unmarked_rows(pair: Pair, paths: Paths) -> Iterator[_SheetRow]:
    """Yield a row for each disagreement that lacks a mark, in their random order. A coin decides each one's sides."""
    assert pair.disagreements is not None
    items = {item.id: item for item in stamped.read(paths.benchmark(pair.cell.cell.benchmark), Dataset).items}
    replies = []
    for rows in (pair.cell, pair.rival):
        scored, _ = parquet.read(paths.cell(rows.cell.id), ["item_id", "review_reply"])
        replies.append(dict(zip(scored["item_id"].to_pylist(), scored["review_reply"].to_pylist(), strict=True)))
    for item_id in pair.cell.ids[pair.disagreements.to_review]:
        sides = [by_item[item_id] or shown("") for by_item in replies]
        sides.sort(key=lambda reply: seed_from("side", item_id, reply))
        yield {"item_id": item_id, "prompt": prompt_of(items[item_id]), **dict(zip(SIDES, sides, strict=True))}


def _identity(row: _SheetRow) -> tuple[str, frozenset[str]]:
    return key_of(row["prompt"]), frozenset(key_of(row[side]) for side in SIDES)
