"""Writing a generation job's order."""

import logging
import sys
from pathlib import Path

from bigotok.backends import missing_package
from bigotok.backends.diagnosis import Probe
from bigotok.backends.model_files import PinnedModel, model_folder
from bigotok.benchmarks.dataset import Dataset
from bigotok.cluster.devices import job_devices
from bigotok.cluster.requests import Workload
from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.generation.job import GenerationJob
from bigotok.generation.workload import measure_workload
from bigotok.workflow.specs import OrderSpec

log = logging.getLogger(__name__)


def order(job_file: Path, workload_file: Path, pin: Path, benchmarks: list[Path]) -> None:
    """The spec comes on standard input: that of many cells can be longer than an argument may be."""
    asked = OrderSpec.model_validate_json(sys.stdin.read())
    datasets = {file.stem: stamped.read(file, Dataset) for file in benchmarks}
    made = GenerationJob(
        store=asked.store, model=asked.model, pin=stamped.read(pin, PinnedModel), cells=asked.cells, datasets=datasets
    )
    workload = measure_workload(made, asked.gpus, asked.allocated)
    log.info(
        "%s: %d cells need %d calls that the store lacks, on %s.",
        pin.stem,
        len(made.cells),
        workload.calls,
        workload.placement,
    )
    if workload.calls:
        _refuse_what_cannot_run(asked, workload)  # before a download that could take an hour
    if not workload.on_cpu and made.model.dtype == "auto" and made.pin.dtype == "float32":
        log.warning("%s will run in float32, as its config has no 16-bit dtype. Consider `dtype: bfloat16`.", pin.stem)
    if (
        workload.calls and not asked.model.base_url and asked.scheduler != "kubernetes"
    ):  # pods have a cache of their own
        model_folder(made.model, made.pin, weights=True)
    stamped.write(job_file, made)
    stamped.write(workload_file, workload)


def _refuse_what_cannot_run(asked: OrderSpec, workload: Workload) -> None:
    model, here = asked.model, asked.scheduler == "local"
    probe = stamped.read(Path(asked.probe), Probe) if asked.probe else None
    if probe and (problem := probe.engine_problem(model)):
        raise BigotokError(f"{model.id}: {problem}")
    if here:
        job_devices(workload.placement.gpus, lease=False, needed=not workload.on_cpu)
    if here and probe and not workload.on_cpu and (problem := probe.gpu_problem(workload.placement.gpus)):
        raise BigotokError(f"{model.id}: {problem}")
    if here and model.backend == "transformers" and not asked.has_torch:
        raise missing_package(model)
