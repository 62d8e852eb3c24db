"""Asking SLURM and Kubernetes about their GPUs and jobs, and mending what Snakemake's SLURM plugin gets wrong."""

import logging
import os
import re
import subprocess
import time
from collections.abc import Collection
from functools import cache
from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files.events import NOTICE

log = logging.getLogger(__name__)
_WRAPPERS = Path(__file__).with_name("slurm_bin")
MAX_PAUSE = 30.0  # seconds between questions to the scheduler
# A node's GPUs as sinfo lists them, such as `gpu:4` or `gpu:a100:4(S:0-1)`.
_NODE_GPUS = re.compile(r"(?<![^ ,])gpu:(?:(?P<type>[^:,(\s]+):)?(?P<number>\d+)(?![^,(\s])")


def wrap_slurm_commands() -> None:
    """Put slurm_bin/ first on the PATH. Each script there says what it is for."""
    path = [folder for folder in os.get_exec_path() if folder != str(_WRAPPERS)]
    os.environ["BIGOTOK_SLURM_PATH"] = os.pathsep.join(path)
    os.environ["BIGOTOK_SLURM_CONF"] = os.environ.get("SLURM_CONF", "")
    os.environ["PATH"] = os.pathsep.join([str(_WRAPPERS), *path])


@cache
def partition_gpus(partition: str | None) -> dict[str, int]:
    """Return SLURM's names for a partition's GPUs, each with the most that a node has. Untyped GPUs have the name "".

    None stands for the default partition. The result is empty if SLURM does not tell.
    """
    try:
        listing = subprocess.run(["sinfo", "--noheader", "--format=%P %G"], capture_output=True, text=True).stdout
    except OSError:
        return {}
    most: dict[str, int] = {}
    for line in listing.splitlines():
        name = line.partition(" ")[0]  # the default's ends in *
        is_ours = name.rstrip("*") in partition.split(",") if partition else name.endswith("*")
        if not is_ours:
            continue
        for gpu_type, number in _NODE_GPUS.findall(line):
            most[gpu_type] = max(most.get(gpu_type, 0), int(number))
    return most


def wait_for_jobs(scheduler: str, names: Collection[str]) -> None:
    """Return once the scheduler has no queued or running job for any of these generation jobs."""
    list_jobs, cancel_command = _SCHEDULERS[scheduler]

    def unfinished_jobs() -> list[str]:
        return [job for job, description in list_jobs().items() if any(name in description for name in names)]

    pause = 1.0
    announced = False
    while running := unfinished_jobs():
        if not announced:
            log.info(
                "An earlier run of this study still has jobs queued or running: %s. Waiting for them, and then "
                "going on from the store. To stop them instead: %s %s",
                ", ".join(running), cancel_command, " ".join(running), extra=NOTICE,
            )  # fmt: skip
        time.sleep(pause)
        pause = min(1.5 * pause, MAX_PAUSE)
        announced = True


def _slurm_jobs() -> dict[str, str]:
    """Return the id of each of the user's unfinished jobs, with its comment, where the plugin puts the wildcards."""
    command = ["squeue", f"--user={os.getuid()}", "--all", "--noheader", "--format=%i %k"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise _cannot_ask("squeue", getattr(error, "stderr", None) or error) from error
    comments = {}
    for line in listing.splitlines():
        job, _, comment = line.partition(" ")
        comments[job] = comment
    return comments


def _kubernetes_jobs() -> dict[str, str]:
    """Return the name of each of Snakemake's unfinished Jobs, with its command."""
    from kubernetes import client, config

    try:
        config.load_config()
        namespace = os.environ.get("BIGOTOK_NAMESPACE", "default")
        jobs = client.BatchV1Api().list_namespaced_job(namespace, label_selector="app=snakemake").items
    except Exception as error:  # the client's and urllib3's errors share no other base
        raise _cannot_ask("Kubernetes", error) from error
    unfinished = (job for job in jobs if not (job.status.succeeded or job.status.failed))
    return {job.metadata.name: str(job.spec.template.spec.containers[0].args) for job in unfinished}


def _cannot_ask(whom: str, reason: object) -> BigotokError:
    return BigotokError(
        f"an earlier run's job may still be running, and {whom} could not be asked ({str(reason).strip()}). Try again; "
        "or, if no job is left, delete jobs/index.json in the study's results."
    )


_SCHEDULERS = {"slurm": (_slurm_jobs, "scancel"), "kubernetes": (_kubernetes_jobs, "kubectl delete job")}
QUEUEING = frozenset(_SCHEDULERS)  # the schedulers whose jobs can outlive the run that submitted them
