"""Preparing a generation job on the submit host, so that what cannot run fails before it queues."""

import logging
import os
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

from bigotok.backends.diagnosis import Probe
from bigotok.backends.gpus import Gpu
from bigotok.backends.loading import require_package
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, model_folder
from bigotok.benchmarks.dataset import Dataset
from bigotok.cluster.devices import job_devices
from bigotok.cluster.requests import Workload
from bigotok.cluster.size import model_size
from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.files.frozen import Frozen
from bigotok.files.paths import Paths
from bigotok.generation.call_table import MissingCallError, collect_calls
from bigotok.generation.job import GenerationJob
from bigotok.generation.rollout import make_rollouts
from bigotok.generation.workload import count_workload, measure_workload
from bigotok.store import Reader, StoreLocation, recover_rescued
from bigotok.study.cell import Cell
from bigotok.workflow.call_files import CallFiles

log = logging.getLogger(__name__)


class Grading(Frozen):
    """The cells whose replies a judge's job grades."""

    cells: list[Cell]
    rubric: str | None


def prepare_job(
    job_file: Path,
    workload_file: Path,
    probe_file: Path | None = None,
    *,
    paths: Paths,
    store: str,
    model: Model,
    cells: list[Cell],
    fingerprints: dict[str, str],
    grading: Grading | None,
    race: dict[str, Any] | None,
    gpus: list[Gpu],
    allocated: int | None,
    scheduler: str,
    same_python: bool,
) -> None:
    """Count the calls that the store lacks, place the model on one of `gpus`, and download its weights.

    `fingerprints` are those of the cells' calls; a cell that has one, and is all in the store, gets its table of calls.
    `allocated` is the number of GPUs, if a profile fixes it. `same_python` says that the job uses this interpreter.
    """
    name = cells[0].model
    pin = stamped.read(paths.model(name), PinnedModel)
    datasets = {each: stamped.read(paths.benchmark(each), Dataset) for each in {cell.benchmark for cell in cells}}
    if grading:
        datasets = {each: _replies_to_grade(paths, store, grading, dataset) for each, dataset in datasets.items()}
    job = GenerationJob(store=store, model=model, pin=pin, cells=cells, datasets=datasets)
    recover_rescued(job.location())
    if race:
        from bigotok.workflow.steps.race import remaining_work, with_race  # slow to import

        job = with_race(job, race)
    work = remaining_work(job) if race else _without_stored_cells(job, paths, fingerprints)
    # A tokenizer takes seconds to import. A job that does not queue, and whose size does not follow its prompts,
    # imports it anyway.
    starts_now = scheduler == "local" and model.on_cpu and not (model.gpus or model.gpu_type or allocated)
    sized = model.backend_info.remote or model.backend_info.reserves_context or not starts_now
    workload = measure_workload(work, gpus, allocated) if sized else count_workload(work)
    workload = workload.model_copy(update={"racing": bool(race)})
    calls = workload.calls
    log.info("%s: %d cells need %d calls that the store lacks, on %s.", name, len(cells), calls, workload.placement)
    if calls and not model.backend_info.remote:
        _check(model, workload, stamped.read(probe_file, Probe) if probe_file else None, here=scheduler == "local")
        if scheduler == "local" and same_python:
            require_package(model)
        if not model.on_cpu and model.dtype == "auto" and pin.dtype_for(model) == "float32":
            log.warning("%s will run in float32, as its config has no 16-bit dtype. Consider `dtype: bfloat16`.", name)
        if scheduler == "local" and model.torch_device == "cpu" and model.dtype == "auto":
            _check_memory(name, model, pin)
        if workload.prompts_checked and scheduler != "kubernetes":  # pods have a cache of their own
            model_folder(model, pin, weights=True)
    stamped.write(job_file, job)
    stamped.write(workload_file, workload)


def _without_stored_cells(job: GenerationJob, paths: Paths, fingerprints: dict[str, str]) -> GenerationJob:
    """The job with only the cells that lack calls. The others' tables are written, so they are replayed only once."""
    if not (fingerprints and (store := Reader(job.location()))):
        return job
    identity = job.pin.identity(job.model.decoding())
    files = {name: CallFiles(paths, identity, each, lambda: store) for name, each in job.datasets.items()}
    lacking = []
    for cell in job.cells:
        try:
            files[cell.benchmark].write(cell, fingerprints[cell.id])
        except MissingCallError:
            lacking.append(cell)
    return job.model_copy(update={"cells": lacking})


def _replies_to_grade(paths: Paths, store: str, grading: Grading, dataset: Dataset) -> Dataset:
    from bigotok.generation import judging  # slow to import, and few jobs need it
    from bigotok.scoring.cell import with_opened_traces

    items = []
    for model, group in groupby(grading.cells, attrgetter("model")):
        cells = list(group)
        identity = stamped.read(paths.model(model), PinnedModel).identity(cells[0].decoding)
        reader = Reader(StoreLocation(store, identity))
        for cell in cells:
            calls = partial(collect_calls, make_rollouts([cell], {cell.benchmark: dataset}, identity), reader)
            items += judging.to_grade(cell, dataset.items, with_opened_traces(calls))
    return judging.judge_dataset(dataset, items, grading.rubric)


def _check_memory(name: str, model: Model, pin: PinnedModel) -> None:
    size, memory = model_size(model, pin), os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    if size and (needed := 4 * size.parameters / 2**30) > 0.8 * memory:
        log.warning(
            "%s takes %.0f GiB in float32, and this machine has %.0f. Set `dtype: bfloat16` to halve that.",
            name,
            needed,
            memory,
        )


def _check(model: Model, workload: Workload, probe: Probe | None, *, here: bool) -> None:
    """Raise an error if the job's interpreter is unusable, or if it runs `here` and the GPUs are."""
    if probe and (problem := probe.engine_problem(model)):
        raise BigotokError(f"{model.id}: {problem}")
    if here:
        job_devices(workload.placement.gpus, lease=False, needed=not workload.on_cpu)
    if here and probe and not workload.on_cpu and (problem := probe.gpu_problem(workload.placement.gpus)):
        raise BigotokError(f"{model.id}: {problem}")
