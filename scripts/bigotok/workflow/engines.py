"""Data parallelism: independent engine processes, each on its own devices and its own items."""

import logging
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bigotok.cluster.cores import spin_less_if_busy
from bigotok.cluster.devices import job_devices, local_gpu
from bigotok.cluster.placement import Placement, place
from bigotok.cluster.requests import Workload
from bigotok.cluster.size import model_size
from bigotok.errors import BigotokError, IncurableError
from bigotok.files import stamped
from bigotok.generation.job import GenerationJob, Receipt, Receipts, run_job
from bigotok.generation.workload import check_prompts

log = logging.getLogger(__name__)
_THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def run_shard(job_file: Path, workload_file: Path, shard: int, output: Path, *, lease: bool) -> None:
    """Run one shard of a job, and write its receipts. `lease` is true for a local job, which leases its GPUs.

    Snakemake submits a job again whenever it fails. So a submitted job that cannot be cured succeeds, with the reason
    in its receipt, and the rule that waits for it fails.
    """
    workload = stamped.read(workload_file, Workload)
    if workload.calls and workload.on_cpu and workload.parameters:  # an endpoint's workload has no parameters
        spin_less_if_busy()
    if not lease and workload.placement.gpus:
        placement = _allocated_placement(_read_job(job_file, workload), workload)
        workload = workload.model_copy(update={"placement": placement})

    environments = _engine_environments(workload, lease=lease)
    parts = _engine_parts(workload, shard)
    if len(parts) == 1 or workload.racing:  # in a race, one process must see every result
        os.environ.update(environments[0])
        receipts = [run_engine(job_file, workload, *parts[0])]
    else:
        receipts = _run_in_processes(job_file, workload_file, output, parts, environments)

    failures = [receipt.failure for receipt in receipts if receipt.failure]
    if lease and failures:
        raise IncurableError(failures[0])
    stamped.write(output, Receipts(engines=receipts))


def _engine_parts(workload: Workload, shard: int) -> list[tuple[int, int]]:
    """Return each engine's share of the items, as its part's number and the number of parts.

    Together they are the same items whatever the number of engines, which a retry may change.
    """
    engines = workload.placement.engines
    parts = workload.shards * engines
    return [(shard + engine * workload.shards, parts) for engine in range(engines)]


def _engine_environments(workload: Workload, *, lease: bool) -> list[dict[str, str]]:
    """Return the environment variables that give each engine its share of the job's cores and GPUs."""
    gpus = workload.placement.gpus
    engines = workload.placement.engines
    devices = job_devices(gpus, lease=lease, needed=not workload.on_cpu) if gpus else []
    threads = max(1, _usable_cores() // workload.processes)
    environments = []
    for engine in range(engines):
        environment = dict.fromkeys(_THREAD_LIMITS, str(threads))
        if devices:
            environment["CUDA_VISIBLE_DEVICES"] = ",".join(devices[engine::engines])
            if "CUDA_VISIBLE_DEVICES" not in os.environ:
                environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # nvidia-smi's numbering
        environments.append(environment)
    return environments


def _usable_cores() -> int:
    """Count the cores that this process may run on, up to the limit that OMP_NUM_THREADS sets."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = int(os.environ.get("OMP_NUM_THREADS") or cores)
    return min(cores, limit)


def _run_in_processes(
    job_file: Path,
    workload_file: Path,
    output: Path,
    parts: Sequence[tuple[int, int]],
    environments: Sequence[dict[str, str]],
) -> list[Receipt]:
    """Run each part in a process of its own, which leaves its receipt in a hidden file beside `output`."""
    receipt_files = [output.with_name(f".{output.name}.{engine}") for engine in range(len(parts))]
    step = [sys.executable, "-m", "bigotok.workflow", "generate.run_part", job_file, workload_file]
    commands = [[*step, *part, file] for part, file in zip(parts, receipt_files, strict=True)]
    _run_all(commands, environments)
    receipts = [stamped.read(file, Receipt) for file in receipt_files]
    for file in receipt_files:
        file.unlink()
    return receipts


def _read_job(job_file: Path, workload: Workload) -> GenerationJob:
    if workload.racing:
        from bigotok.race.looks import RaceJob  # slow to import, and few jobs need it

        return stamped.read(job_file, RaceJob)
    return stamped.read(job_file, GenerationJob)


def _allocated_placement(job: GenerationJob, workload: Workload) -> Placement:
    """Place the model on the GPUs that the scheduler gave, which may not be those that were asked for."""
    planned = workload.placement
    measured = local_gpu()
    assert planned.gpu is not None
    name = job.cells[0].model
    count = int(os.environ.get("SLURM_GPUS_ON_NODE") or planned.gpus)
    size = model_size(job.model, job.pin, workload.context)
    gpus = [measured or planned.gpu]
    with suppress(BigotokError):
        placement = place(name, job.model, size, gpus, count)
        log.info("Running on %s.", placement)
        return placement
    if count < planned.gpus:
        return place(name, job.model, size, gpus, count)
    return planned  # sizes are estimates, so the engine has the last word on what was planned


def run_engine(job_file: Path, workload: Workload, part: int, parts: int) -> Receipt:
    """Generate one part of the job in this process. An error that no retry would cure goes into the receipt."""
    _exit_on_signals()
    devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    log.info("Part %d of %d, on devices: %s.", part + 1, parts, devices or "none")
    job = _read_job(job_file, workload)
    progress_file = job_file.with_name(f"progress.{part}.json")
    try:
        if workload.calls and not workload.prompts_checked:
            check_prompts(job, workload.context)
        receipt = run_job(job, workload, part, parts, progress_file=progress_file)
    except IncurableError as error:
        log.info("Stopping: %s", error)
        receipt = Receipt(failure=str(error))
    return receipt.model_copy(update={"devices": devices})


def _run_all(commands: Sequence[Sequence[object]], environments: Sequence[dict[str, str]]) -> None:
    """Run the engines' processes to their end. One that fails does not stop the others, whose work is kept."""
    _exit_on_signals()
    processes = [
        subprocess.Popen(list(map(str, command)), env=os.environ | environment)
        for command, environment in zip(commands, environments, strict=True)
    ]
    try:
        failed = sum(process.wait() != 0 for process in processes)
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.wait()
    if failed:
        raise BigotokError(f"{failed} of {len(processes)} engines failed; their messages are above.")


def _exit_on_signals() -> None:
    """Turn the first SIGTERM or SIGHUP into SystemExit, so that the store's writer flushes, and ignore any more."""
    # A signal that is ignored already, as SIGHUP is under nohup, stays ignored.
    endings = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) != signal.SIG_IGN]

    def leave(number: int, _: object) -> None:
        for ending in endings:
            signal.signal(ending, signal.SIG_IGN)
        sys.exit(128 + number)

    for ending in endings:
        signal.signal(ending, leave)
