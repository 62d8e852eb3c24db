"""The resources, threads and command of a generation job, for the generate rule."""

import logging
import math
import os
import shlex
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bigotok.backends.gpus import Gpu
from bigotok.cluster.devices import local_gpu, visible_devices
from bigotok.cluster.placement import Placement, place
from bigotok.cluster.requests import Workload, requests
from bigotok.cluster.schedulers import partition_gpus
from bigotok.cluster.site import Site, read_site
from bigotok.cluster.site_resources import DECLARED, Resources
from bigotok.cluster.size import model_size
from bigotok.errors import BigotokError, console
from bigotok.files import stamped
from bigotok.files.paths import Paths
from bigotok.generation.workload import rough_workload
from bigotok.store.location import is_uri
from bigotok.study.cell import Cell
from bigotok.study.study import Study
from bigotok.workflow.adapter import Snakemake
from bigotok.workflow.environment import PROBE, Environment

log = logging.getLogger(__name__)
SITE_CHECK = "check-"  # begins the name of `check_site`'s job


class JobResources:
    """Works out where each generation job runs, what it asks the scheduler for, and its command."""

    def __init__(
        self,
        snakemake: Snakemake,
        study: Study,
        paths: Paths,
        environment: Environment,
        cells_of: Callable[[str, str], Sequence[Cell]],
    ) -> None:
        """`cells_of` gives the cells of a model's job."""
        self._snakemake = snakemake
        self._study = study
        self._environment = environment
        self._cells_of = cells_of
        self._paths = paths
        self._warned_models: set[str] = set()

    @property
    def scheduler(self) -> str:
        """`local`, or the name of the executor that submits jobs.

        A dry run has an executor of its own, so the profiles name their scheduler in a resource too.
        """
        if self._snakemake.executor:
            return self._snakemake.executor
        if self._snakemake.executes:
            return "local"
        return self._snakemake.default_resource("scheduler") or os.environ.get("BIGOTOK_SCHEDULER") or "local"

    @cached_property
    def site(self) -> Site:
        return read_site()

    def candidate_gpus(self, name: str) -> tuple[list[Gpu], int | None]:
        """The GPUs that a model may be placed on, and their number if a profile fixes it."""
        wildcards = SimpleNamespace(model=name)
        site_resources = self._snakemake.site_resources(wildcards, input=[], attempt=1)
        count, gres = site_resources.gpus()
        if self.scheduler == "local" and (gpu := local_gpu()):
            return [gpu], count
        offered = {}
        if self._snakemake.executor == "slurm" and self._snakemake.is_main_process:
            offered = partition_gpus(site_resources.partition(self.site.partition))
        try:
            return self.site.candidates(self.scheduler, self._study.all_models[name].gpu_type, gres, offered), count
        except BigotokError as error:
            raise BigotokError(f"{self._study.file}, models.{name}: {error}") from error

    def placement(self, name: str, tokens: float = math.inf) -> Placement:
        """The model's placement for a job of this much work, as far as it is known without its config."""
        model = self._study.all_models[name]
        gpus, count = self.candidate_gpus(name)
        try:
            return place(name, model, model_size(model), gpus, count, tokens)
        except BigotokError as error:
            raise BigotokError(f"{self._study.file}, {error}") from error

    def check(self, models: set[str]) -> None:
        """Refuse what cannot run, as far as that is known before anything is downloaded."""
        local_models = [name for name in sorted(models) if not self._study.all_models[name].backend_info.remote]
        for name in local_models:
            self.placement(name)
            if self._snakemake.executes and self.is_probed(name):
                self._environment.check(self._study.all_models[name])
        if local_models and self._snakemake.executor == "kubernetes" and not is_uri(self._study.store):
            raise BigotokError(
                f"pods cannot see the store {self._study.store}. Set BIGOTOK_BUCKET=s3://BUCKET/PREFIX, and leave "
                "`store` out of the study or make it an s3:// address (docs/clusters.md)."
            )

    def is_probed(self, name: str) -> bool:
        """Whether the model's interpreter is tried on the submit host. A pod's image is not there to try."""
        wanted = self.scheduler != "kubernetes" and os.environ.get("BIGOTOK_CHECK_VLLM") != "0"
        return wanted and self._study.all_models[name].backend_info.separate_environment

    def resources(self) -> dict[str, Callable[..., int | str | None]]:
        """The generate rule's resources, as functions of a job. None leaves a resource out."""

        def resource(name: str) -> Callable[..., int | str | None]:
            return lambda wildcards, input, attempt: self._requests(wildcards, input, attempt).get(name)

        return {name: resource(name) for name in DECLARED}

    def threads(self, wildcards: Any, input: Any) -> int:
        """Return the job's threads. Locally a CPU job gets every core, a GPU job its share, and an idle job one."""
        asked = self._requests(wildcards, input, attempt=1)
        if self.scheduler != "local" or not self._snakemake.is_main_process:
            return int(asked["cpus"])
        if not self._workload(wildcards, input).calls:
            return 1
        gpus = int(asked.get("gpu", 0))
        cores = self._snakemake.cores
        if not gpus:
            return cores
        all_gpus = max(gpus, len(visible_devices()))
        return max(1, cores * gpus // all_gpus)

    def conda_environment(self, wildcards: Any) -> str:
        return f"../envs/{self._study.all_models[wildcards.model].backend}.yaml"

    def probe_command(self, wildcards: Any) -> str:
        """Return the command that tries the model's settings on its interpreter. The rule appends the output."""
        settings = self._study.all_models[wildcards.model].model_dump_json(exclude_defaults=True)
        return self._probe(wildcards.model, "--model", settings, "--pin", str(self._paths.model(wildcards.model)))

    def _probe(self, name: str, *arguments: str) -> str:
        model = self._study.all_models[name]
        return f"{self._environment.python(model)} {shlex.join([str(PROBE), *arguments, model.backend_info.package])}"

    def command(self, wildcards: Any, input: Any, output: Any) -> str:
        """Return the job's shell command. The job of `check_site` runs the probe, and generates nothing."""
        if wildcards.job.startswith(SITE_CHECK):
            return f"{self._probe(wildcards.model, '--site-check', input.job)} {shlex.join(output)}"
        lease = self._snakemake.is_main_process and self.scheduler == "local"
        log_file = self._paths.log(f"generate/{wildcards.model}/{wildcards.job}.{wildcards.shard}")
        arguments = ["--log", str(log_file), "generate.generate", str(lease), wildcards.shard, *input, *output]
        python = self._environment.python(self._study.all_models[wildcards.model])
        return f"{python} -m bigotok.workflow {shlex.join(arguments)}"

    def rough_workload(self, name: str, job: str) -> Workload:
        """The job's workload before `prepare_job` has counted it, as in a dry run."""
        cells = [] if job.startswith(SITE_CHECK) else self._cells_of(name, job)
        workload = rough_workload(self._study.all_models[name], cells, self._study.benchmarks)
        # `check_site` has no work, and asks for what a large job would.
        placement = self.placement(name, workload.shard_effort if cells else math.inf)
        return workload.model_copy(update={"placement": placement})

    def _workload(self, wildcards: Any, input: Any) -> Workload:
        file = Path(input.workload)
        return stamped.read(file, Workload) if file.exists() else self.rough_workload(wildcards.model, wildcards.job)

    def _requests(self, wildcards: Any, input: Any, attempt: int) -> Resources:
        """Return the job's resources: what its workload needs, with the site's settings applied."""
        if not self._snakemake.is_main_process:  # the allocation has been made, and has all that it will get
            granted = self._snakemake.granted()
            cpus = granted.get("cpus_per_task") or os.cpu_count() or 1
            return {"cpus": cpus, "mem_mb": 1, "disk_mb": 1} | granted
        with console():
            needed = requests(self._workload(wildcards, input), self.site, self.scheduler, attempt)
            merged = self._snakemake.site_resources(wildcards, input, attempt).merged(needed)
            if int(merged["mem_mb"]) < int(needed["mem_mb"]) and wildcards.model not in self._warned_models:
                self._warned_models.add(wildcards.model)
                log.warning(
                    "the site's settings give %s MB of memory to %s, for which %s would be asked.",
                    merged["mem_mb"],
                    wildcards.model,
                    needed["mem_mb"],
                )
            return merged
