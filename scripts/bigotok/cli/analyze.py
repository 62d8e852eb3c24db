"""`bigotok analyze`: a report from summary tables."""

from pathlib import Path
from typing import Annotated

import typer

from bigotok.analysis.summary import Summary
from bigotok.analysis.summary_files import read_tables
from bigotok.calls.prices import read_prices
from bigotok.cli.out_folder import Prices, claim_folder, write_report
from bigotok.files.csv_writer import write_csv
from bigotok.report.formats import plain_text
from bigotok.report.manifest import describe_tables, write_manifest


def command(
    tables: Annotated[list[Path], typer.Argument(metavar="TABLE.csv...", show_default=False)],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    prices: Prices = None,
) -> None:
    """Write a results folder from the tables, and print its headline."""
    summary = Summary(read_tables(tables, read_prices(prices) if prices else None))
    paths = claim_folder(out, tables, unless_it_holds="calls")
    write_csv(paths.summary, summary.frame)
    write_manifest(paths, describe_tables(out.resolve().name, tables))
    report_tables = write_report(paths, prices, has_cells=False)
    print(plain_text(report_tables["headline"].frame, summary.terms), end="\n\n")
    if summary.departures:
        print(summary.departures)
    print("Summary tables have no items to pair, so intervals and tests are unpaired.")
    for table in report_tables.values():
        if table.left_out:
            print(f"Left out {table.name}: {table.left_out}.")
    print(f"\nReport: {paths.report}")
