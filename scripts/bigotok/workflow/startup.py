"""One invocation of the workflow: all that the Snakefile and its rules ask."""

import json
import os
import sys
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import local

from bigotok.cluster.kubernetes_guards import guard_kubernetes_plugin
from bigotok.cluster.schedulers import QUEUEING, wait_for_jobs, wrap_slurm_commands
from bigotok.errors import BigotokError, console, unknown
from bigotok.files.hashing import digest, file_digest, source_digest
from bigotok.files.locks import try_lock
from bigotok.files.paths import Paths
from bigotok.generation.request_factory import CellSpec
from bigotok.report.manifest import describe_study, describe_tables
from bigotok.workflow import steps, warm
from bigotok.workflow.adapter import Snakemake
from bigotok.workflow.config import read_config
from bigotok.workflow.environment import Environment
from bigotok.workflow.pending import Plan, new_job_name, read_job_index
from bigotok.workflow.resources import SITE_CHECK, Jobs
from bigotok.workflow.specs import OrderSpec
from bigotok.workflow.status import errors_since, has_finished


class Run:
    """A remote job parses the Snakefile too. It needs paths and resources, and never the `plan`."""

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._snakemake, self._started = Snakemake(workflow), time.time()
        with console():
            self.study, self.options = read_config(self._snakemake, config)
            self.environment = Environment(self._snakemake.deployment)
        self.paths = Paths.of(self.study.name)
        if self.options.pilot:
            self.study, self.paths = self.study.limited(self.options.pilot), self.paths.pilot
        self.jobs = Jobs(self._snakemake, self.study, self.environment, self._cell_specs)
        self.shell_prefix = self.environment.export(self.study)
        if "SLURM_JOB_ID" in os.environ and not self._snakemake.is_main_process:
            wrap_slurm_commands()

    @cached_property
    def plan(self) -> Plan:
        """Targets are known only once Snakemake builds its graph, which is when rules first ask for this.

        A run that executes begins here, and not in `onstart`, which Snakemake ignores in a module.
        """
        executes = self._snakemake.executes
        with console():
            if executes and self.paths.root.exists():
                self._take_over()
            plan = Plan(self.study, self.paths, self.options, self._snakemake.targets)
            self.jobs.check(plan.generated_models)
            self._snakemake.force(plan.inventory.outdated())
            if executes:
                self._take_over()
                plan.start(self.jobs.scheduler)
                self._prepare_executor()
        if any(cell.variant.source and not cell.variant.source.prompt for cell in self.study.cells.values()):
            os.environ[steps.OWN_CODE] = "1"
        return plan

    def start(self) -> None:
        if self.study.cells and not self.environment.in_conda:
            warm.start()

    def _take_over(self) -> None:
        """Take the study's lock, and wait for any job that an earlier run left with a scheduler."""
        if self._lock is None:
            raise BigotokError(f"another run is writing {self.paths.root}. Wait for it to end, or stop it.")

    @cached_property
    def _lock(self) -> int | None:
        # Snakemake's own lock is a file that outlives `kill -9` and then blocks the rerun.
        lock, index = try_lock(self.paths.lock), read_job_index(self.paths)
        if lock is not None and index and (scheduler := index.scheduler or self.jobs.scheduler) in QUEUEING:
            jobs = {(cell.partition("/")[0], job) for cell, job in index.cells.items()}
            if unfinished := {job for model, job in jobs if not has_finished(self.study, self.paths, model, job)}:
                wait_for_jobs(scheduler, unfinished)
        return lock

    def _prepare_executor(self) -> None:
        if self._snakemake.executor == "slurm":
            wrap_slurm_commands()
        if self._snakemake.executor == "kubernetes":
            guard_kubernetes_plugin()

    @cached_property
    def site_check(self) -> tuple[str, str]:
        """The model and the job of `check_site`. The model is the one that asks for the most GPU memory."""

        def demand(name: str) -> tuple[bool, float]:
            placement = self.jobs.placement(name)
            return self.study.models[name].backend == "vllm", placement.gpus * placement.gpu.gib if placement.gpu else 0

        with console():
            if not (names := [name for name, model in self.study.models.items() if not model.base_url]):
                raise BigotokError(f"{self.study.file} has no model that runs in a job, so there is nothing to check.")
            name = max(names, key=demand)
            self.jobs.check({name})
        self._prepare_executor()
        return name, SITE_CHECK + new_job_name()

    def site_check_spec(self, wildcards: Any) -> str:
        from bigotok.workflow.steps.check_site import SiteCheck

        return SiteCheck(
            name=wildcards.model,
            model=self.study.models[wildcards.model],
            workload=self.jobs.rough_workload(wildcards.model, wildcards.job),
            store=self.study.store,
            shares_cache=self.jobs.scheduler != "kubernetes",
            mark=f".bigotok-{wildcards.job}",
        ).model_dump_json()

    def finish(self) -> None:
        if self._snakemake.has_run("report"):
            from bigotok.report.build import read_summary
            from bigotok.report.closing import closing_summary

            print(f"\n{closing_summary(self.paths, read_summary(self.paths))}", flush=True)

    def explain(self) -> None:
        """A failed job's own message is far above the end of Snakemake's output, so it is said again."""
        for fault, log in errors_since(self.paths, self._started).items():
            print(f"\nStopped: {fault}\nLog: {log}\n", file=sys.stderr, flush=True)

    def cell_id(self, wildcards: Any) -> str:
        cell = f"{wildcards.model}/{wildcards.benchmark}/{wildcards.strategy}"
        with console():
            if cell not in self.study.cells:
                raise BigotokError(f"{self.study.file}: {unknown('cell', cell, self.study.cells)}")
        return cell

    def job_benchmarks(self, wildcards: Any) -> list[str]:
        return list(dict.fromkeys(cell.benchmark for cell in self.plan.cells_of(wildcards.model, wildcards.job)))

    def _cell_specs(self, model: str, job: str) -> list[CellSpec]:
        return [self.plan.recipe.cell(cell.id) for cell in self.plan.cells_of(model, job)]

    def probe(self, wildcards: Any) -> list[str]:
        """The file that describes the job's interpreter, if that is tried first."""
        file = self.paths.job("probe.json", wildcards.model, wildcards.job)
        return [local(str(file))] if self.jobs.is_probed(wildcards.model) else []

    def order_spec(self, wildcards: Any) -> str:
        gpus, allocated = self.jobs.offered(wildcards.model)
        return OrderSpec(
            store=self.study.store,
            model=self.study.models[wildcards.model],
            cells=self._cell_specs(wildcards.model, wildcards.job),
            gpus=gpus,
            allocated=allocated,
            probe=next(iter(self.probe(wildcards)), None),
            scheduler=self.jobs.scheduler,
            has_torch=self.environment.has_torch,
        ).model_dump_json()

    def receipts(self, wildcards: Any) -> list[Path]:
        """The generation that a cell waits for: none, if the store holds all of it."""
        cell = self.cell_id(wildcards)  # before the plan, so that a misspelt target writes nothing
        job = self.plan.job_of(cell)
        model = self.study.models[wildcards.model]
        if job and model.base_url:
            return [local(str(self.paths.job("receipt.endpoint.json", wildcards.model, job)))]
        shards = range(model.shards)
        return [self.paths.job(f"receipt.{shard}.json", wildcards.model, job) for shard in shards] if job else []

    def reported(self) -> list[str]:
        with console():
            if not self.plan.reported:
                raise BigotokError("no cell is finished, so there is nothing to report. Run without partial=true.")
        return self.plan.reported

    def model_prices(self) -> str:
        return json.dumps({name: model.price.model_dump() for name, model in self.study.models.items() if model.price})

    def description(self) -> str:
        """For the manifest."""
        if self.study.tables:
            return json.dumps(describe_tables(self.study.name, self.study.tables))
        return json.dumps(describe_study(self.study, self.plan.reported, self.plan.missing))

    def analysis_fingerprint(self) -> str:
        """Changes with the cells that are reported, and with the code that analyses them."""
        source = source_digest(
            "analysis/**/*.py",
            "big_o/*.py",
            "decision/*.py",
            "report/*.py",
            "report/templates/*",
            "data/*.csv",
            "workflow/steps/*.py",
        )
        inputs = [
            self.plan.reported,
            list(map(str, self.study.tables)),
            file_digest(self.study.prices),
            self.model_prices(),
        ]
        return digest([inputs, source])[:16]
