"""Marking the calls that the paper's filter leaves out."""

from bigotok.files import parquet
from bigotok.files.origin import Origin
from bigotok.scoring.outliers import CALL_COLUMNS, SCHEMA, mark
from bigotok.workflow.context import Context


def filter_calls(context: Context) -> None:
    """Mark the cell's empty and outlying calls."""
    paths = context.paths
    cell_id = context.cell.id
    calls, _ = parquet.read(paths.calls(cell_id), CALL_COLUMNS)
    origin = Origin.of(context.fingerprint, paths, [paths.calls(cell_id)])
    parquet.write(paths.filtered(cell_id), mark(calls), SCHEMA, "filtered", origin.model_dump())
