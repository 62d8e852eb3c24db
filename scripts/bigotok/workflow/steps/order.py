"""Writing a generation job's order."""

import logging
import sys
from pathlib import Path

from bigotok.backends import missing_package
from bigotok.backends.diagnosis import Probe
from bigotok.backends.model_files import Pin, model_folder
from bigotok.benchmarks.dataset import Dataset
from bigotok.cluster.devices import job_devices
from bigotok.cluster.requests import Work
from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.generation.job import Order
from bigotok.generation.workload import size_up
from bigotok.workflow.specs import OrderSpec

log = logging.getLogger(__name__)


def order(order_file: Path, work_file: Path, pin: Path, benchmarks: list[Path]) -> None:
    """The spec comes on standard input: that of many cells can be longer than an argument may be."""
    asked = OrderSpec.model_validate_json(sys.stdin.read())
    datasets = {file.stem: stamped.read(file, Dataset) for file in benchmarks}
    made = Order(store=asked.store, model=asked.model, pin=stamped.read(pin, Pin), cells=asked.cells, datasets=datasets)
    work = size_up(made, asked.gpus, asked.allocated)
    log.info(
        "%s: %d cells need %d calls that the store lacks, on %s.",
        pin.stem,
        len(made.cells),
        work.calls,
        work.placement,
    )
    if work.calls:
        _refuse_what_cannot_run(asked, work)  # before a download that could take an hour
    if not work.on_cpu and made.model.dtype == "auto" and made.pin.dtype == "float32":
        log.warning("%s will run in float32, as its config has no 16-bit dtype. Consider `dtype: bfloat16`.", pin.stem)
    if work.calls and not asked.model.base_url and asked.scheduler != "kubernetes":  # pods have a cache of their own
        model_folder(made.model, made.pin, weights=True)
    stamped.write(order_file, made)
    stamped.write(work_file, work)


def _refuse_what_cannot_run(asked: OrderSpec, work: Work) -> None:
    model, here = asked.model, asked.scheduler == "local"
    probe = stamped.read(Path(asked.probe), Probe) if asked.probe else None
    if probe and (problem := probe.engine_problem(model)):
        raise BigotokError(f"{model.id}: {problem}")
    if here:
        job_devices(work.placement.gpus, lease=False, needed=not work.on_cpu)
    if here and probe and not work.on_cpu and (problem := probe.gpu_problem(work.placement.gpus)):
        raise BigotokError(f"{model.id}: {problem}")
    if here and model.backend == "transformers" and not asked.has_torch:
        raise missing_package(model)
