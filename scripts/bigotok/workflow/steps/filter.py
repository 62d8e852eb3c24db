"""Marking the calls that the paper's filter leaves out."""

from pathlib import Path

from bigotok.files import parquet
from bigotok.files.origin import Order, Origin, write_listing
from bigotok.files.paths import Paths
from bigotok.scoring.outliers import CALL_COLUMNS, SCHEMA, mark


def filter_cells(listing: Path, *, paths: Paths, orders: dict[str, Order]) -> None:
    """Bring the marks of the cells with these ids up to date."""
    for cell_id, order in orders.items():
        update_marks(paths, cell_id, order)
    write_listing(listing, paths, map(paths.filtered, orders))


def update_marks(paths: Paths, cell_id: str, order: Order) -> None:
    """Mark the cell's empty and outlying calls, if its marks are due."""
    if order.is_due(paths.filtered(cell_id), paths):
        calls, _ = parquet.read(paths.calls(cell_id), CALL_COLUMNS)
        origin = Origin.of(order.fingerprint, paths, [paths.calls(cell_id)])
        parquet.write(paths.filtered(cell_id), mark(calls), SCHEMA, "filtered", origin.model_dump())
