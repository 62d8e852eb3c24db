"""Preparing a generation job on the submit host, so that what cannot run fails before it queues.

The job then gets all that it needs in one file. A local CPU job checks its own prompts, which saves importing the
tokenizer twice.
"""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from bigotok.backends.api.account import Account
from bigotok.backends.diagnosis import Probe
from bigotok.backends.gpus import Gpu
from bigotok.backends.loading import require_package
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, model_folder
from bigotok.cluster.devices import job_devices
from bigotok.cluster.requests import Workload
from bigotok.cluster.size import model_size
from bigotok.errors import BigotokError
from bigotok.files import events, parquet, stamped
from bigotok.generation.call_table import has_all_calls
from bigotok.generation.job import GenerationJob
from bigotok.generation.rollout import make_rollouts
from bigotok.generation.workload import count_workload, measure_workload
from bigotok.store import recover_rescued
from bigotok.study.cell import Cell, uncovered
from bigotok.workflow.context import Context
from bigotok.workflow.prepared import open_store, read_jobs, with_golds

log = logging.getLogger(__name__)
_FLOAT32_BYTES = 4


def prepare_job(
    context: Context,
    job_file: Path,
    workload_file: Path,
    probe_file: Path | None = None,
    *,
    cells: list[Cell],
    to_grade: list[Cell],
    gpus: list[Gpu],
    allocated: int | None,
    scheduler: str,
    same_python: bool,
) -> None:
    """Count the calls that the store lacks, place the model on one of `gpus`, and download its weights.

    Only a race across endpoints has cells of several models. A judge's job grades the replies of `to_grade`.
    `allocated` is the number of GPUs, if a profile fixes it. `same_python` says that the job uses this interpreter.
    """
    race = context.race
    model_jobs = read_jobs(context, cells)
    for model_job in model_jobs:
        recover_rescued(model_job.location())
    job = _as_judges_job(model_jobs[0], context, to_grade) if to_grade else model_jobs[0]
    if race:
        from bigotok.race.looks import RaceJob  # slow to import, and few jobs need it

        job = RaceJob.of(model_jobs, race)
        remaining_jobs = job.remaining_work()
    else:
        remaining_jobs = [job if to_grade else _without_stored_cells(job)]

    workloads = [_workload_of(remaining, gpus, allocated, scheduler) for remaining in remaining_jobs]
    for model_job, workload in zip(model_jobs, workloads, strict=True):
        _prepare_to_generate(model_job, workload, probe_file, scheduler, same_python=same_python)

    largest = max(workloads, key=lambda workload: workload.calls)
    workload = largest.model_copy(update={"racing": bool(race)})
    if not race:  # a race cannot know how many items it will take
        events.send(events.JobSize(context.model, context.job, workload.items))
    stamped.write(job_file, job)
    stamped.write(workload_file, workload)


def _prepare_to_generate(
    job: GenerationJob, workload: Workload, probe_file: Path | None, scheduler: str, *, same_python: bool
) -> None:
    """Log the calls that one model has to make, and get it ready if there are any."""
    name = job.cells[0].model
    cell_count = len(job.cells)
    log.info(
        "%s: %d cells need %d calls that the store lacks, on %s.", name, cell_count, workload.calls, workload.placement
    )
    if not workload.calls:
        return
    job.location().require_writable()
    if job.model.backend_info.remote:
        Account(job.model, job.location()).warn_if_moved()
        _warn_of_overrides(job.model, job.cells)
    else:
        probe = stamped.read(probe_file, Probe) if probe_file else None
        _prepare_local_model(job, workload, probe, scheduler, same_python=same_python)


def _workload_of(job: GenerationJob, gpus: list[Gpu], allocated: int | None, scheduler: str) -> Workload:
    """Work out the job's workload, with its prompts tokenized only if that is needed before it starts.

    A tokenizer takes seconds to import. A job that starts at once, and whose size does not depend on its prompts,
    imports one anyway, so it checks the prompts itself.
    """
    model = job.model
    starts_now = scheduler == "local" and model.on_cpu and not (model.gpus or model.gpu_type or allocated)
    needs_token_counts = model.backend_info.remote or model.backend_info.reserves_context or not starts_now
    return measure_workload(job, gpus, allocated) if needs_token_counts else count_workload(job)


def _prepare_local_model(
    job: GenerationJob, workload: Workload, probe: Probe | None, scheduler: str, *, same_python: bool
) -> None:
    """Refuse a model that could not load, warn of one that may not fit, and download its weights."""
    name = job.cells[0].model
    model = job.model
    runs_here = scheduler == "local"
    _require_usable_machine(job, workload, probe, runs_here=runs_here)
    if runs_here and same_python:
        require_package(model)
    if not model.on_cpu and model.dtype == "auto" and job.pin.dtype_for(model) == "float32":
        log.warning("%s will run in float32, as its config has no 16-bit dtype. Consider `dtype: bfloat16`.", name)
    if runs_here and model.torch_device == "cpu" and model.dtype == "auto":
        _warn_if_short_of_memory(name, model, job.pin)
    if workload.prompts_checked and scheduler != "kubernetes":  # pods have a cache of their own
        model_folder(model, job.pin, weights=True)


def _without_stored_cells(job: GenerationJob) -> GenerationJob:
    """Return the job without the cells that the store is seen to have."""
    if not job.location().files():
        return job
    stored = []
    for cell in uncovered(job.cells):
        identity = job.pin.identity(cell.decoding)
        if has_all_calls(make_rollouts([cell], job.datasets, identity), open_store(job.store, identity)):
            stored += [other for other in job.cells if other is cell or cell.covers(other)]
    return job.model_copy(update={"cells": [cell for cell in job.cells if cell not in stored]})


def _as_judges_job(job: GenerationJob, context: Context, cells: list[Cell]) -> GenerationJob:
    """The job with the replies to grade as its items, and with those of the judge's trial."""
    from bigotok.generation import judge_trial, judging  # slow to import, and few jobs need it
    from bigotok.scoring.cell import CALL_COLUMNS

    benchmark = job.cells[0].benchmark
    scorer = context.study.scorers[benchmark]
    dataset = with_golds(job.datasets[benchmark], context.paths, context.study.reference_of(benchmark))
    items = []
    for cell in cells:
        calls = parquet.RowGroups(context.paths.calls(cell.id), CALL_COLUMNS)
        items += judging.to_grade(cell.id, dataset.items, calls)
    to_grade = judging.judge_dataset(dataset, items, scorer.rubric)
    trial = judge_trial.trial_dataset(dataset, scorer.rubric, check_golds=scorer.check_golds)
    return job.model_copy(update={"datasets": {benchmark: to_grade}, "trial": trial})


def _warn_of_overrides(model: Model, cells: Sequence[Cell]) -> None:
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


def _warn_if_short_of_memory(name: str, model: Model, pin: PinnedModel) -> None:
    size = model_size(model, pin)
    if not size:
        return
    memory_gib = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    needed_gib = _FLOAT32_BYTES * size.parameters / 2**30
    if needed_gib > 0.8 * memory_gib:
        log.warning(
            "%s takes %.0f GiB in float32, and this machine has %.0f. Set `dtype: bfloat16` to halve that.",
            name,
            needed_gib,
            memory_gib,
        )


def _require_usable_machine(job: GenerationJob, workload: Workload, probe: Probe | None, *, runs_here: bool) -> None:
    """Raise an error if the job's interpreter cannot run the model. For a job that runs here, check the GPUs too."""
    model = job.model
    if probe and (problem := probe.engine_problem(model)):
        raise BigotokError(f"models.{job.cells[0].model}: {problem}")
    if probe and probe.unchecked:
        log.warning("vLLM could not check %s on this machine, so its job will (%s).", model.id, probe.unchecked)
    if not runs_here:
        return
    gpus = workload.placement.gpus
    job_devices(gpus, lease=False, needed=not workload.on_cpu)  # which fails if there are too few
    if probe and not workload.on_cpu:
        dtype = job.pin.dtype_for(model)
        problem = probe.gpu_problem(gpus) or probe.capability_problem(model, dtype) or probe.compiler_problem(model)
        if problem:
            raise BigotokError(f"{model.id}: {problem}")
