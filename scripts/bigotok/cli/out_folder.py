"""Writing the results folder that `--out` names, for the commands that need no model and no workflow."""

import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from bigotok import __version__
from bigotok.analysis.summary_files import read_summary
from bigotok.errors import BigotokError
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import DEFAULT_PRICES, Paths
from bigotok.report import names
from bigotok.report.decision_tables import write_decision
from bigotok.report.page import write_page
from bigotok.report.parts import INDEX, ReportTable
from bigotok.report.tables import write_tables

Prices = Annotated[Path | None, typer.Option(help="A price list, which prices each model whose id it has.")]


def claim_folder(out: Path, inputs: Sequence[Path], unless_it_holds: str) -> Paths:
    """Mark the folder as bigotok's and return its paths, unless writing there would overwrite an input or a run.

    `unless_it_holds` names a subfolder that only a run would have written.
    """
    paths = Paths(out)
    if (out / unless_it_holds).exists() or _would_overwrite(out, inputs):
        raise BigotokError(f"--out {out} holds a run or an input table, which would be overwritten. Name a new folder.")
    if foreign := _foreign_files(paths):
        raise BigotokError(
            f"--out {out} has {foreign[0]}, which bigotok did not write and would replace. Name another folder."
        )
    try:
        write_atomically(paths.manifest, json.dumps({"packages": {"bigotok": __version__}}))
    except OSError as error:
        raise BigotokError(f"cannot write to --out {out}: {error.strerror}. Name another folder.") from error
    return paths


def _would_overwrite(out: Path, inputs: Sequence[Path]) -> bool:
    written_folders = [(out / name).resolve() for name in ("tables", "cells", "calls", "filtered")]
    return any(file.resolve().is_relative_to(folder) for file in inputs for folder in written_folders)


def _foreign_files(paths: Paths) -> list[Path]:
    """The files that have names of ours, in a folder whose manifest is not ours."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if json.loads(paths.manifest.read_text())["packages"]["bigotok"]:
            return []
    files = [paths.manifest, paths.report, paths.figures / INDEX, paths.panels, paths.closing, paths.table_guide]
    files += map(paths.table_part, names.ALL)
    for name in ("summary", *names.ALL):
        files += [paths.table(f"{name}.{extension}") for extension in ("csv", "md", "tex")]
    for name in names.FIGURES:
        files += paths.figures.glob(f"{name}.p[nd][gf]")  # PNG and PDF
    for folder in ("cells", "calls", "filtered"):
        files += paths.root.glob(f"{folder}/*/*/*.parquet")
    return [file for file in files if file.exists()]


def write_report(paths: Paths, prices: Path | None, *, has_cells: bool) -> dict[str, ReportTable]:
    """Write every table, the figures and the page, from the folder's summary and manifest. Returns the tables."""
    # The figures take as long as all the rest, and get a core of their own.
    draw_command = [sys.executable, "-m", "bigotok.workflow", "report.draw", str(paths.root.absolute())]
    with subprocess.Popen(draw_command) as drawing:
        summary = read_summary(paths)
        price_list = prices or DEFAULT_PRICES
        tables = write_tables(paths, summary, names.RESULTS + names.VALIDATION, price_list, switches=False)
        tables += write_decision(paths, summary, has_cells=has_cells)
    if drawing.returncode:
        raise BigotokError("the figures could not be drawn; the reason is above.")
    write_page(paths, summary)
    return {table.name: table for table in tables}
