"""Writing a generation job's order."""

import logging
import sys
from pathlib import Path

from bigotok import stamped
from bigotok.backends import missing_package
from bigotok.benchmarks.dataset import Dataset
from bigotok.cluster.devices import job_devices
from bigotok.generation.order import Order, size_up
from bigotok.model_files import Pin, model_folder
from bigotok.workflow.specs import OrderSpec

log = logging.getLogger(__name__)


def order(order_file: Path, work_file: Path, pin: Path, benchmarks: list[Path]) -> None:
    """The spec comes on standard input: that of many cells can be longer than an argument may be."""
    asked = OrderSpec.model_validate_json(sys.stdin.read())
    datasets = {file.stem: stamped.read(file, Dataset) for file in benchmarks}
    made = Order(store=asked.store, model=asked.model, pin=stamped.read(pin, Pin), cells=asked.cells, datasets=datasets)
    work = size_up(made, asked.cards)
    log.info(
        "%s: %d cells need %d calls that the store lacks, on %s.",
        pin.stem,
        len(made.cells),
        work.calls,
        work.placement,
    )
    if asked.scheduler == "local":  # before a download that could take an hour
        job_devices(work.placement.gpus, lease=False, needed=not work.on_cpu)
        if work.calls and made.model.backend == "transformers" and not asked.has_torch:
            raise missing_package(made.model)
    if work.calls and not asked.model.base_url and asked.scheduler != "kubernetes":  # pods have a cache of their own
        model_folder(made.model, made.pin, weights=True)
    stamped.write(order_file, made)
    stamped.write(work_file, work)
