"""One run of the workflow, as its rules see it."""

import logging
import os
import time
from collections.abc import Callable, MutableMapping
from functools import cached_property
from typing import Any

from bigotok.cluster.schedulers import wrap_slurm_commands
from bigotok.errors import BigotokError, console, unknown
from bigotok.report.manifest import describe
from bigotok.study.cell import Cell
from bigotok.workflow import lifeline
from bigotok.workflow.adapter import Snakemake
from bigotok.workflow.config import read_config
from bigotok.workflow.context import Context
from bigotok.workflow.environment import Environment
from bigotok.workflow.logs import failures_since, modified_at
from bigotok.workflow.pending import PendingWork
from bigotok.workflow.resources import JobResources
from bigotok.workflow.startup import start_run, start_site_check
from bigotok.workflow.steps.check_site import SiteCheck

log = logging.getLogger(__name__)
_WILDCARDS = ("model", "benchmark", "strategy")


class Run:
    """The study, the paths and the work of one run.

    It is made while the Snakefile is parsed: on the submit host, and again inside each submitted job.
    """

    def __init__(self, workflow: Any, config: MutableMapping[str, Any]) -> None:
        self._started = time.time()
        snakemake = Snakemake(workflow)
        self.snakemake = snakemake
        with console():
            study, self._options = read_config(snakemake, config)
            self.study, self.paths, self.race = self._options.applied_to(study)
            self.environment = Environment(snakemake.deployment)
            if snakemake.is_main_process:
                self._warn_of_cells_outside_the_race()
        if not snakemake.is_module:
            config.clear()  # it can hold secrets, and `snakemake --report` would show it
        if snakemake.is_main_process:
            lifeline.follow_and_hold()
        else:
            lifeline.let_go()
            if "SLURM_JOB_ID" in os.environ:
                wrap_slurm_commands()
        self.jobs = JobResources(snakemake, self.study, self.paths, self.environment, self._cells_of_job)
        self._report_time_at_start = modified_at(self.paths.report)

    @cached_property
    def pending(self) -> PendingWork:
        """The work that is left. A submitted job never asks for it."""
        with console():
            return start_run(self.snakemake, self.study, self.paths, self.race, self._options, self.jobs)

    @cached_property
    def site_check(self) -> SiteCheck:
        with console():
            return start_site_check(self.snakemake, self.study, self.jobs)

    def fingerprint(self, kind: str) -> Callable[[Any], str]:
        """Return a function for a rule's `params`. `kind` is the method of `Dependencies` that describes its output."""

        def of_job(wildcards: Any) -> str:
            freshness = self.pending.freshness
            names = [wildcards[name] for name in _WILDCARDS if wildcards.get(name)]
            result = getattr(freshness.results, kind)("/".join(names)) if names else self.pending.summary
            return freshness.fingerprint(result)

        return of_job

    def context(self, wildcards: Any, params: Any = None) -> Context:
        return Context(self.pending.grid, self.race, **wildcards, **(params or {}))

    def job_settings(self, wildcards: Any) -> dict[str, object]:
        """The keyword arguments of `prepare_job`."""
        gpus, allocated = self.jobs.candidate_gpus(wildcards.model)
        return {
            "cells": self.pending.jobs[wildcards.model, wildcards.job],
            "to_grade": self.pending.to_grade.get(wildcards.model, []),
            "gpus": gpus,
            "allocated": allocated,
            "scheduler": self.jobs.scheduler,
            "same_python": self.environment.uses_snakemakes_python(self.study.all_models[wildcards.model]),
        }

    def manifest(self) -> dict[str, Any]:
        """The part of the manifest that is known before any job."""
        manifest = describe(self.study, [cell.id for cell in self.pending.reported])
        return manifest | {"study_fingerprint": self.pending.study_fingerprint}

    def entrants(self, wildcards: Any) -> list[Cell]:
        return self.pending.freshness.results.entrants(wildcards.model, wildcards.benchmark)

    def cell(self, wildcards: Any) -> Cell:
        cell_id = f"{wildcards.model}/{wildcards.benchmark}/{wildcards.strategy}"
        with console():  # before `pending`, so that a misspelt target writes nothing
            if cell_id not in self.study.cells:
                raise BigotokError(f"{self.study.file}: {unknown('cell', cell_id, self.study.cells)}")
        return self.pending.grid.cells[cell_id]

    def reported(self) -> list[Cell]:
        """The cells of the summary."""
        with console():
            if not (self.pending.reported or self.study.tables):
                raise BigotokError("no cell is finished, so there is nothing to report. Run without partial=true.")
        return self.pending.reported

    def closing(self) -> str:
        """The table and the verdict, if this run has written a report."""
        if modified_at(self.paths.report) == self._report_time_at_start or not self.paths.closing.exists():
            return ""
        return f"\n{self.paths.closing.read_text('utf-8')}\n"

    def failures(self) -> str:
        """The message of each job that has failed in this run, with its log."""
        failures = failures_since(self.paths, self._started)
        return "".join(f"\nStopped: {message}\nLog: {log}\n\n" for message, log in failures.items())

    def _warn_of_cells_outside_the_race(self) -> None:
        if not self.race:
            return
        left_out = set(self._options.selected(self.study)) - set(self.race.entrants)
        if left_out:
            log.warning(
                "the race leaves out %s. Models race one another only in money, and only as priced endpoints.",
                ", ".join(sorted(left_out)),
            )

    def _cells_of_job(self, model: str, job: str) -> list[Cell]:
        return self.pending.jobs[model, job]
