"""Filling the store."""

from collections.abc import Iterator
from pathlib import Path

from bigotok.cluster.requests import Workload
from bigotok.files import stamped
from bigotok.generation.job import GenerationJob
from bigotok.generation.rollout import Rollout
from bigotok.store import Reader
from bigotok.workflow.engines import run_engine, run_shard


def generate(lease: bool, shard: int, job_file: Path, workload_file: Path, output: Path) -> None:
    racing = stamped.read(workload_file, Workload).racing
    run_shard(job_file, workload_file, shard, output, lease=lease, rounds_of=_race_rounds if racing else None)


def _race_rounds(job: GenerationJob, store: Reader) -> Iterator[list[Rollout]]:
    from bigotok.workflow.racing import races, rounds  # slow to import, and few jobs need it

    return rounds(races(job), store)


def run_part(job_file: Path, workload_file: Path, part: int, parts: int, output: Path) -> None:
    """Run one of the engines of a data-parallel `generate`."""
    workload = stamped.read(workload_file, Workload)
    alone = workload.placement.model_copy(update={"parallel": "data"})
    stamped.write(output, run_engine(job_file, workload.model_copy(update={"placement": alone}), part, parts))
