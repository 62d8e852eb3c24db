"""`bigotok import`: the whole analysis of another tool's results, with no generation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from pydantic import ValidationError

from bigotok.analysis.summary import frame_of
from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.benchmarks.custom.settings import AnswerAs, ReadSettings
from bigotok.benchmarks.dataset import Kind
from bigotok.calls.prices import read_prices
from bigotok.cli.out_folder import Prices, claim_folder, write_report
from bigotok.errors import BigotokError, KeyNeededError
from bigotok.files.csv_writer import write_csv
from bigotok.importers.cells import average_repeats, count_tokens, set_aside_uncounted, write_cell
from bigotok.importers.imported import ImportedCell
from bigotok.importers.item_table import column_mapping
from bigotok.importers.names import cell_labels
from bigotok.importers.scoring import note_near_misses, score_unscored
from bigotok.importers.sources import read_source
from bigotok.report.manifest import describe_tables, write_manifest


def command(
    sources: Annotated[
        list[str], typer.Argument(metavar="[STRATEGY=]PATH...", help="Logs, folders of them, or per-item tables.")
    ],
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("results/imported"),
    model: Annotated[str | None, typer.Option(help="One name for the model of every source.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="One name for the benchmark of every source.")] = None,
    tokenizer: Annotated[str | None, typer.Option(help="Counts the text where a log has no token counts.")] = None,
    filter: Annotated[str | None, typer.Option(help="Which of lm-eval's filters.")] = None,
    metric: Annotated[str | None, typer.Option(help="Which of lm-eval's metrics, or of Inspect's scorers.")] = None,
    prices: Prices = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=NAME", help="A table's column for a role. May be repeated.")
    ] = None,
    kind: Annotated[Kind | None, typer.Option(help="The kind of answer, for replies that have no score.")] = None,
    answer_as: Annotated[AnswerAs | None, typer.Option(help="`list`, if any entry of a gold is right.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The golds' decimal mark.")] = None,
    answer_pattern: Annotated[str | None, typer.Option(help="Finds the answer in replies that have no score.")] = None,
    tolerance: Annotated[str | None, typer.Option(help="By which such a reply's number may miss, as in 1%.")] = None,
    unit: Annotated[str | None, typer.Option(help="Of the golds, such as million.")] = None,
    partial_credit: Annotated[bool, typer.Option("--partial-credit", help="For each right field of JSON.")] = False,
    check_near_misses: Annotated[
        Literal["true", "false"], typer.Option(help="false, if such replies that look right are truly wrong.")
    ] = "true",
) -> None:
    """Write a results folder from the sources, and print how each cell was scored and counted."""
    rules = _answer_rules(
        answer_pattern=answer_pattern, tolerance=tolerance, unit=unit or (), partial_credit=partial_credit
    )
    columns = column_mapping(column or ())
    price_list = read_prices(prices) if prices else None
    cells = [cell for source in sources for cell in read_source(source, filter, metric, columns)]
    _score(cells, ReadSettings(kind=kind, answer_as=answer_as, decimal=decimal), rules)
    if check_near_misses == "true":
        for cell in cells:
            note_near_misses(cell)
    measure, token_sources = count_tokens(cells, tokenizer)
    files = list(dict.fromkeys(file for cell in cells for file in cell.files))
    paths = claim_folder(out, files, unless_it_holds="prepared")

    rows = []
    descriptions = []
    for cell, labels, token_source in zip(cells, cell_labels(cells, model, benchmark), token_sources, strict=True):
        price = price_list.find(labels["model_id"]) if price_list else None
        row = write_cell(paths, labels, cell, measure, price)
        description = f"{row.id}: {len(cell.results)} items. Scores: {cell.scored_by}. Tokens: {token_source}."
        print(description)
        for note in cell.notes:
            print(f"  Note: {note}.")
        rows.append(row)
        descriptions.append(description)

    write_csv(paths.summary, frame_of(rows))
    write_manifest(paths, describe_tables(out.resolve().name, files) | {"imported": descriptions})
    write_report(paths, prices, has_cells=True)
    print(f"\n{paths.closing.read_text('utf-8')}")


def _score(cells: Sequence[ImportedCell], reading: ReadSettings, rules: AnswerRules | None) -> None:
    """Score the replies that came with no score, and leave each cell with one result for each item."""
    for cell in cells:
        try:
            score_unscored(cell, reading, rules)
        except KeyNeededError as error:
            raise BigotokError(f"{error} Here, use {error.flags}.") from error
        average_repeats(cell)
        set_aside_uncounted(cell)
    if rules and not any(result.item for cell in cells for result in cell.results):
        raise BigotokError(
            "--answer-pattern, --tolerance, --unit and --partial-credit are for replies with no score. All have one."
        )


def _answer_rules(**flags: Any) -> AnswerRules | None:
    try:
        return AnswerRules(**flags).answer_rules()
    except ValidationError as error:
        first = error.errors()[0]
        flag = str(first["loc"][0]).replace("_", "-")
        raise BigotokError(f"--{flag}: {first['msg'].removeprefix('Value error, ')}.") from error
