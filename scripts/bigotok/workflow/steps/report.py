"""Writing the tables, the figures and the page."""

import logging
from pathlib import Path

from bigotok.paths import Paths
from bigotok.report import build

log = logging.getLogger(__name__)


def tables(live: bool, prices: Path, outputs: list[Path]) -> None:
    """Write the tables that OUTPUTS name."""
    paths = Paths(outputs[0].parents[1])
    made = build.write_tables(
        paths, build.read_inputs(paths, prices, live=live), dict.fromkeys(f.stem for f in outputs)
    )
    for table in made.values():
        if table.left_out:
            log.info("Left out %s: %s.", table.name, table.left_out)
    if "validation" in made:
        for row in made["validation"].frame.itertuples():
            if row.verdict == "fail":
                log.warning("Big-O_tok fails on %s/%s: %s.", row.model, row.benchmark, row.faults)
            else:
                log.info("Big-O_tok on %s/%s: %s.", row.model, row.benchmark, row.verdict)


def draw(output: Path) -> None:
    from bigotok.report import figures

    figures.draw_figures(build.read_grid(Paths(output.parent)), output)


def report(live: bool, prices: Path, output: Path) -> None:
    paths = Paths(output.parent)
    build.write_report(paths, build.read_inputs(paths, prices, live=live))
