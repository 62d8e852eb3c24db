"""Preparing a generation job on the submit host, so that what cannot run fails before it queues."""

import logging
import os
from pathlib import Path

from bigotok.backends.api.account import Account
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
from bigotok.files import events, parquet, stamped
from bigotok.files.frozen import Frozen
from bigotok.files.origin import Order
from bigotok.files.paths import Paths
from bigotok.generation.call_table import MissingCallError
from bigotok.generation.job import GenerationJob
from bigotok.generation.workload import count_workload, measure_workload
from bigotok.race.settings import RaceSettings
from bigotok.store import recover_rescued
from bigotok.study.cell import Cell
from bigotok.workflow.steps.collect import Collector

log = logging.getLogger(__name__)


class Grading(Frozen):
    """The cells whose replies a judge's job grades."""

    cells: list[str]
    rubric: str | None
    check_golds: bool


def prepare_job(
    job_file: Path,
    workload_file: Path,
    probe_file: Path | None = None,
    *,
    paths: Paths,
    store: str,
    model: Model,
    cells: list[Cell],
    orders: dict[str, Order],
    grading: Grading | None,
    race: RaceSettings | None,
    gpus: list[Gpu],
    allocated: int | None,
    scheduler: str,
    same_python: bool,
) -> None:
    """Count the calls that the store lacks, place the model on one of `gpus`, and download its weights.

    `orders` are for the cells' calls; a cell that has one, and is all in the store, gets its table of calls.
    `allocated` is the number of GPUs, if a profile fixes it. `same_python` says that the job uses this interpreter.
    """
    name = cells[0].model
    pin = stamped.read(paths.model(name), PinnedModel)
    datasets = {each: stamped.read(paths.benchmark(each), Dataset) for each in {cell.benchmark for cell in cells}}
    trial = None
    if grading:
        benchmark = cells[0].benchmark
        datasets[benchmark], trial = _judges_datasets(paths, grading, datasets[benchmark])
    job = GenerationJob(store=store, model=model, pin=pin, cells=cells, datasets=datasets, trial=trial)
    recover_rescued(job.location())
    if race:
        from bigotok.race.looks import RaceJob  # slow to import, and few jobs need it

        job = RaceJob.of(job, race)
        work: GenerationJob = job.remaining_work()
    else:
        work = _without_stored_cells(job, paths, orders)
    # A tokenizer takes seconds to import. A job that does not queue, and whose size does not follow its prompts,
    # imports it anyway.
    starts_now = scheduler == "local" and model.on_cpu and not (model.gpus or model.gpu_type or allocated)
    sized = model.backend_info.remote or model.backend_info.reserves_context or not starts_now
    workload = measure_workload(work, gpus, allocated) if sized else count_workload(work)
    workload = workload.model_copy(update={"racing": bool(race)})
    if not race:  # which cannot know how many items it will take
        events.send(events.JobSize(name, job_file.parent.name, workload.items))
    calls = workload.calls
    log.info("%s: %d cells need %d calls that the store lacks, on %s.", name, len(cells), calls, workload.placement)
    if calls and model.backend_info.remote:
        Account(model, job.location()).warn_if_moved()
        _warn_of_overrides(model, cells)
    elif calls:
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


def _without_stored_cells(job: GenerationJob, paths: Paths, orders: dict[str, Order]) -> GenerationJob:
    """The job with only the cells that lack calls. The others' tables are written, so they are replayed only once."""
    if not (orders and job.location().files()):
        return job
    collector = Collector(paths, job.store, racing=False, datasets=job.datasets)
    lacking = []
    for cell in job.cells:
        try:
            collector.update(cell, orders[cell.id])
        except MissingCallError:
            lacking.append(cell)
    return job.model_copy(update={"cells": lacking})


def _judges_datasets(paths: Paths, grading: Grading, dataset: Dataset) -> tuple[Dataset, Dataset | None]:
    """The replies to grade, and those of the judge's trial if it has one."""
    from bigotok.generation import judge_trial, judging  # slow to import, and few jobs need it
    from bigotok.scoring.cell import CALL_COLUMNS

    items = []
    for cell_id in grading.cells:
        items += judging.to_grade(cell_id, dataset.items, parquet.RowGroups(paths.calls(cell_id), CALL_COLUMNS))
    to_grade = judging.judge_dataset(dataset, items, grading.rubric)
    trial = judge_trial.trial_items(dataset.items) if grading.check_golds else []
    return to_grade, to_grade.with_items(trial) if trial else None


def _warn_of_overrides(model: Model, cells: list[Cell]) -> None:
    """Warn if `extra_body` replaces the temperature or the seeds that a strategy samples with."""
    overrides = model.overrides()
    sampled = next((cell.variant for cell in cells if "temperature" in cell.variant.settings), None)
    for name in ("temperature", "seed"):
        if sampled and overrides.get(name) is not None:
            log.warning(
                "%s: `extra_body` sends %s %s with every chain of %s, in place of the strategy's own.",
                cells[0].model,
                name,
                overrides[name],
                sampled.name,
            )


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
    if not (here and probe) or workload.on_cpu:
        return
    if problem := probe.gpu_problem(workload.placement.gpus) or probe.compiler_problem(model):
        raise BigotokError(f"{model.id}: {problem}")
