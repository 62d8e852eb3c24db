"""A model that is paid for by the hour: its measured throughput, and whole machines for a month (docs/money.md)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa

from bigotok.analysis.items import Bounded
from bigotok.analysis.summary_row import SummaryRow
from bigotok.calls.prices import Price
from bigotok.files import parquet

HOURS_A_MONTH = 730
TIME_COLUMNS = ["completion_id", "gpus", "engine_seconds", "load_seconds", "input_per_second"]
_MOST_READING = 0.95  # of an engine's time. Reading is timed on a sample, which may be slower than the job


def timed_calls(tables: Iterable[pa.Table], columns: Sequence[str]) -> dict[str, np.ndarray]:
    """Return these columns of the calls that were timed. A call that several cells share counts once."""
    timed = [table for table in tables if "engine_seconds" in table.column_names]
    if not timed:
        return {name: np.zeros(0) for name in columns}
    calls = pa.concat_tables(table.select(["completion_id", *columns]) for table in timed)
    calls = calls.filter(calls["engine_seconds"].is_valid())
    _, first_rows = np.unique(np.asarray(calls["completion_id"]), return_index=True)
    return {name: parquet.floats(calls, name)[first_rows] for name in columns}


def with_throughput(price: Price | None, tables: Iterable[pa.Table]) -> Price | None:
    """Return a local model's price for one GPU as that of a whole engine, with the throughput of all of its calls.

    Any other price is returned as it is. Writing is taken to fill the time that reading the uncached input left.
    """
    if not (price and price.lacks_throughput):
        return price
    columns = ["gpus", "engine_seconds", "input_per_second", "tokens_in", "tokens_cached", "tokens_out"]
    calls = timed_calls(tables, columns)
    calls = {name: values[calls["input_per_second"] > 0] for name, values in calls.items()}
    tokens_read = calls["tokens_in"] - np.nan_to_num(calls["tokens_cached"])
    if not (tokens_read.sum() and calls["tokens_out"].sum()):
        return price
    machine_gpus = max(1, calls["gpus"].max())
    share_of_machine = calls["gpus"].clip(1) / machine_gpus
    seconds = calls["engine_seconds"] @ share_of_machine
    reading_seconds = min(tokens_read / calls["input_per_second"] @ share_of_machine, _MOST_READING * seconds)
    return Price(
        per_hour=(price.per_hour or 0) * machine_gpus,
        input_per_second=tokens_read.sum() / reading_seconds,
        output_per_second=calls["tokens_out"].sum() / (seconds - reading_seconds),
        cached_input=0,
    )


def machines_for(items: float, cost: float, per_hour: float) -> float:
    """Return the whole machines that serve this many items a month, if an item costs `cost` at full load."""
    return float(np.ceil(np.round(items * cost / (per_hour * HOURS_A_MONTH), 9)))


def cost_at_volume(cell: SummaryRow, cost: float, items: float) -> float:
    """Return what an item costs at this many a month, at which a hosted model pays for whole machines."""
    if not cell.is_hosted:
        return cost
    return machines_for(items, cost, cell.price_per_hour) * cell.price_per_hour * HOURS_A_MONTH / items


def costs_at_volume(stages: Iterable[tuple[SummaryRow, Bounded]], items: float | None) -> Bounded:
    """Add up the money of cells that each item goes through. Those of one hosted model share its machines."""
    by_model = defaultdict(list)
    for cell, costs in stages:
        by_model[cell.model].append((cell, costs))
    totals = []
    for own_stages in by_model.values():
        cells, own_costs = zip(*own_stages, strict=True)
        total = reduce(Bounded.plus, own_costs)
        totals.append(_spread_evenly(cells[0], total, items) if items and cells[0].is_hosted else total)
    return reduce(Bounded.plus, totals)


def _spread_evenly(cell: SummaryRow, costs: Bounded, items: float) -> Bounded:
    spread = costs.map(lambda values: np.full(len(values), cost_at_volume(cell, values.mean(), items)))
    return spread._replace(ceiling=cost_at_volume(cell, costs.ceiling, items))
