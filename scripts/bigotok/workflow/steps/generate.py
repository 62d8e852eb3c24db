"""Filling the store."""

from pathlib import Path

from bigotok.cluster.requests import Workload
from bigotok.files import stamped
from bigotok.workflow.engines import run_engine, run_shard


def generate(lease: bool, shard: int, job_file: Path, workload_file: Path, output: Path) -> None:
    run_shard(job_file, workload_file, shard, output, lease=lease)


def run_part(job_file: Path, workload_file: Path, part: int, parts: int, output: Path) -> None:
    """Run one of the engines of a data-parallel `generate`."""
    workload = stamped.read(workload_file, Workload)
    placement = workload.placement.model_copy(update={"parallel": "data"})
    workload = workload.model_copy(update={"placement": placement})
    receipt = run_engine(job_file, workload, part, parts)
    stamped.write(output, receipt)
