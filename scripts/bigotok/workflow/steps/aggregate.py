"""Writing summary.csv and the manifest, from the cells' files or from other summary tables."""

import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any

from bigotok.analysis.aggregate import summarise
from bigotok.calls.prices import Price, read_prices
from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.files.csv_writer import write_csv
from bigotok.files.origin import Origin, read_origin
from bigotok.files.paths import DEFAULT_PRICES, Paths
from bigotok.race.stopping import Course, entrant_name
from bigotok.report.manifest import write_manifest

log = logging.getLogger(__name__)


def aggregate(
    *, paths: Paths, prices: dict[str, Price], manifest: dict[str, Any], fingerprint: str, racing: bool
) -> None:
    """Summarise the cells that the manifest lists. Of a race only the finalists are taken, as they share their items.

    `prices` are by model.
    """
    cells = manifest["cells"]
    origin = _origin_of_summary(fingerprint, paths, cells)
    if racing:
        cells = [cell for cell in cells if _is_finalist(paths, cell)]
    files = [(paths.cell(cell), paths.filtered(cell)) for cell in cells]
    summary, sensitivity = summarise(files, prices)
    for row in summary[summary.warning.notna()].itertuples():
        log.warning("%s/%s/%s: %s.", row.model, row.benchmark, row.strategy, row.warning)
    write_csv(paths.summary, summary)
    write_csv(paths.sensitivity, sensitivity)

    manifest = manifest | {"cells": {cell: {} for cell in cells}}
    if racing:
        from bigotok.report.closing import describe_races  # slow to import, and few runs need it

        manifest["race"] = describe_races(paths)
    write_manifest(paths, manifest | origin.model_dump())


def import_tables(price_list: Path, *tables: Path, paths: Paths, manifest: dict[str, Any], fingerprint: str) -> None:
    """Write the summary and the manifest of a study that names summary tables, and has no cells."""
    from bigotok.analysis.summary_files import read_tables  # which a run need not import

    named_prices = None if price_list == DEFAULT_PRICES else read_prices(price_list)
    write_csv(paths.summary, read_tables(tables, named_prices))
    write_manifest(paths, manifest | Origin(fingerprint=fingerprint).model_dump())


def _is_finalist(paths: Paths, cell_id: str) -> bool:
    model, benchmark, strategy = cell_id.split("/")
    race = stamped.read(paths.course(model, benchmark), Course).race
    return entrant_name(race.goal, model, strategy) in race.finalists


def _origin_of_summary(fingerprint: str, paths: Paths, cells: Collection[str]) -> Origin:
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
