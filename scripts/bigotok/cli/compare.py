"""`bigotok compare`: one claim on two strategies, over all models and benchmarks."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bigotok.analysis.summary import Summary, rows_of
from bigotok.analysis.summary_files import read_tables
from bigotok.cli.recommend import find_summary, only
from bigotok.decision.claim import claim_of
from bigotok.errors import BigotokError
from bigotok.report.claims import RACED, manifest_of, read_item_table
from bigotok.report.formats import plain_text
from bigotok.wording.claim import WordedClaim


def command(
    mine: Annotated[str, typer.Argument(metavar="MINE", help="The strategy that the claim is about.")],
    base: Annotated[str, typer.Argument(metavar="BASE", help="The strategy that it is set against.")],
    results: Annotated[
        Path | None,
        typer.Argument(
            metavar="[STUDY.yaml | FOLDER | TABLE.csv]", help="What was measured. By default, the last study run here."
        ),
    ] = None,
    margin: Annotated[
        float | None, typer.Option(metavar="POINTS", help="Test that MINE is no worse, to within this many points.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Only this model.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="Only this benchmark.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Print the claim, and a row for each model and benchmark."""
    file, paths, _ = find_summary(results)
    if "race" in manifest_of(paths):
        raise BigotokError(f"{file}: {RACED}.")
    summary = Summary(only(only(read_tables([file]), "benchmark", benchmark, file), "model", model, file))
    try:
        worded = WordedClaim.of(claim_of(mine, base, rows_of(summary.frame), read_item_table(summary, paths), margin))
    except BigotokError as error:
        raise BigotokError(f"{file}: {error}") from error
    if as_json:
        print(json.dumps(worded.as_json()))
    elif worded.claim.is_blocked:
        print(worded)
    else:
        table = worded.table.filter(regex="^(model|benchmark|difference|token_ratio)")
        print(f"{worded}\n\n{plain_text(table, summary.terms)}\n\n{summary.caption}")
