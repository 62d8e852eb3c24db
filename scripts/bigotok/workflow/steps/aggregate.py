"""Writing summary.csv and the manifest, from the cells' files or from other summary tables."""

import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any

from bigotok.analysis.aggregate import summarise
from bigotok.calls.prices import read_prices
from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.files.csv_writer import write_csv
from bigotok.files.origin import Origin, read_origin
from bigotok.files.paths import DEFAULT_PRICES, Paths
from bigotok.race.stopping import Course, entrant_name
from bigotok.report.manifest import write_manifest
from bigotok.workflow.context import Context

log = logging.getLogger(__name__)


def aggregate(context: Context, manifest: dict[str, Any]) -> None:
    """Summarise the cells that the manifest lists. Of a race only the finalists are taken: they share their items."""
    paths = context.paths
    cells = manifest["cells"]
    origin = _origin_of_summary(context.fingerprint, paths, cells)
    if context.race:
        cells = [cell for cell in cells if _is_finalist(paths, cell)]
    files = [(paths.cell(cell), paths.filtered(cell)) for cell in cells]
    summary, sensitivity = summarise(files, context.study.model_prices)
    for row in summary[summary.warning.notna()].itertuples():
        log.warning("%s/%s/%s: %s.", row.model, row.benchmark, row.strategy, row.warning)
    write_csv(paths.summary, summary)
    write_csv(paths.sensitivity, sensitivity)

    manifest = manifest | {"cells": {cell: {} for cell in cells}}
    if context.race:
        from bigotok.report.closing import describe_races  # slow to import, and few runs need it

        manifest["race"] = describe_races(paths)
    write_manifest(paths, manifest | origin.model_dump())


def import_tables(context: Context, manifest: dict[str, Any]) -> None:
    """Write the summary and the manifest of a study that names summary tables, and has no cells."""
    from bigotok.analysis.summary_files import read_tables  # which a run need not import

    study = context.study
    named_prices = None if study.prices == DEFAULT_PRICES else read_prices(study.prices)
    write_csv(context.paths.summary, read_tables(study.tables, named_prices))
    write_manifest(context.paths, manifest | Origin(fingerprint=context.fingerprint).model_dump())


def _is_finalist(paths: Paths, cell_id: str) -> bool:
    model, benchmark, strategy = cell_id.split("/")
    race = stamped.read(paths.course(model, benchmark), Course).race
    return entrant_name(race.goal, model, strategy) in race.finalists


def _origin_of_summary(fingerprint: str | None, paths: Paths, cells: Collection[str]) -> Origin:
    """Return the cells' marks and scores, with the files behind those scores as they were when they were read.

    Raises an error if one of the user's has been edited since, such as the golds or a file that a scorer reads.
    """
    scores = [paths.cell(cell) for cell in cells]
    marks = [paths.filtered(cell) for cell in cells]
    benchmarks = {paths.benchmark(cell.split("/")[1]) for cell in cells}
    files = dict(Origin.of(fingerprint, paths, [*marks, *scores]).files)
    for origin in filter(None, map(read_origin, [*benchmarks, *scores])):
        for file in map(Path.resolve, origin.edited_files(paths)):
            if not file.is_relative_to(paths.root.resolve()):
                raise BigotokError(
                    f"{file} was edited during the run, so its scores are out of date. Run again: every call that "
                    "was made is in the store."
                )
        files |= origin.files
    return Origin(fingerprint=fingerprint, files=dict(sorted(files.items())))
