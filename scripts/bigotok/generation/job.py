"""A generation job: load the model once, and fill the store for all of an order's cells."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence

from bigotok.backends import load_backend
from bigotok.backends.api.spending import cost_of
from bigotok.backends.base import Backend
from bigotok.backends.model import Model
from bigotok.backends.model_files import Pin
from bigotok.benchmarks.dataset import Dataset
from bigotok.cluster.requests import Work
from bigotok.files.frozen import Frozen
from bigotok.generation.replay import replay
from bigotok.generation.request_factory import CellSpec
from bigotok.generation.rollout import Unit, units_of
from bigotok.generation.runner import generate
from bigotok.store import Reader, Shelf, Writer, take_in_rescued

log = logging.getLogger(__name__)


class Order(Frozen):
    """Self-contained, so that the job can run where the study's files are not."""

    store: str
    model: Model
    pin: Pin
    cells: Sequence[CellSpec]
    datasets: Mapping[str, Dataset]

    def shelf(self) -> Shelf:
        return Shelf(self.store, self.pin.identity(self.model.decoding()))

    def units(self) -> list[Unit]:
        """Of the cells that may need a call which no other of them makes."""
        cells = [cell for cell in self.cells if not any(other.covers(cell) for other in self.cells)]
        return units_of(cells, self.datasets, self.pin.identity(self.model.decoding()))


class Receipt(Frozen):
    """What one engine process did."""

    devices: str | None = None
    calls: int = 0
    tokens_out: int = 0
    load_seconds: float = 0.0
    generate_seconds: float = 0.0


def fulfil(
    order: Order,
    work: Work,
    part: int = 0,
    parts: int = 1,
    load: Callable[[Model, Pin, int, float], Backend] = load_backend,
) -> Receipt:
    """Generate what is missing of this part of the items. All cells of an item are in one part."""
    if not work.calls:
        return Receipt()
    shelf = order.shelf()
    take_in_rescued(shelf)
    store = Reader(shelf)
    ranks = {
        (name, item.id): rank for name, dataset in order.datasets.items() for rank, item in enumerate(dataset.items)
    }
    own = [unit for unit in order.units() if ranks[unit.cell.benchmark, unit.item.id] % parts == part]
    pending = [unit for unit, transcript, _ in replay(own, store) if transcript is None]
    log.info("%d of %d items are in the store.", len(own) - len(pending), len(own))
    if store.doubled:
        log.info("%d completions were stored by two jobs at once; the first written is used.", store.doubled)
    if not pending:
        return Receipt()
    log.info("Loading %s with %s.", order.model.id, order.model.backend)
    started = time.monotonic()
    placed = order.model.model_copy(update={"gpus": work.placement.gpus, "parallel": work.placement.parallel})
    price = order.model.max_spend is not None and order.model.price
    spent = sum(cost_of(completion, price) for completion in store.everything()) if price else 0.0
    backend = load(placed, order.pin, work.context, spent)
    loading = time.monotonic() - started
    with Writer(shelf) as writer:
        done = generate(pending, backend, store, writer)
    log.info("Generated %d completions, %d tokens, in %.0f s.", done.calls, done.tokens, done.seconds)
    return Receipt(calls=done.calls, tokens_out=done.tokens, load_seconds=loading, generate_seconds=done.seconds)
