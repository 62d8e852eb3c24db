"""One invocation of the workflow: all that the Snakefile and its rules ask."""

import json
import os
import shlex
import sys
import time
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from snakemake.io import local

from bigotok.cluster.kubernetes_guards import guard_kubernetes_plugin
from bigotok.errors import BigotokError, console, unknown
from bigotok.hashing import PACKAGE, digest, file_digest, source_digest
from bigotok.locks import try_lock
from bigotok.manifest import describe_study, describe_tables
from bigotok.paths import Paths
from bigotok.study.reader import read_study
from bigotok.workflow import steps, warm
from bigotok.workflow.jobs import Jobs
from bigotok.workflow.launch import study_behind
from bigotok.workflow.plan import Options, Plan
from bigotok.workflow.status import faults_since


class Run:
    """A remote job parses the Snakefile too. It needs paths and resources, and never the `plan`."""

    def __init__(self, workflow: Any, default_study: Path) -> None:
        self._workflow, self._started = workflow, time.time()
        files, config = workflow.config_settings.configfiles, dict(workflow.config_settings.config or {})
        with console():
            if len(files) > 1:
                raise BigotokError("--configfile takes one study. Run the studies one after the other.")
            self.options = _options(config)
            overrides = {key: str(value) for key, value in config.items() if key not in Options.model_fields}
            file = Path(os.path.relpath(study_behind(Path(files[0])) if files else default_study))
            self.study = read_study(file, overrides, check_files=workflow.is_main_process)
        self.paths = Paths.of(self.study.name)
        if self.options.pilot:
            self.study, self.paths = self.study.limited(self.options.pilot), self.paths.pilot
        self.jobs = Jobs(workflow, self.study)
        # Jobs get this Python, with or without an activated environment.
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])

    def shell_prefix(self) -> str:
        """Gives jobs this checkout's package. Snakemake clears PYTHONPATH on entering a conda environment."""
        export = f"export PYTHONPATH={shlex.quote(str(PACKAGE.parent))}${{{{PYTHONPATH:+:$PYTHONPATH}}}}; "
        return "set -euo pipefail; " + (export if PACKAGE.parent.name == "scripts" else "")

    @cached_property
    def plan(self) -> Plan:
        """Targets are known only once Snakemake builds its graph, which is when rules first ask for this."""
        dag = self._workflow.dag
        with console():
            plan = Plan(self.study, self.paths, self.options, [*dag.targetfiles, *map(str, dag.targetrules)])
            self.jobs.check(plan.generated_models)
            dag.forcefiles.update(map(str, plan.inventory.outdated()))
        if self.jobs.scheduler == "kubernetes" and not self._workflow.dryrun:
            guard_kubernetes_plugin()
        return plan

    def start(self) -> None:
        with console():
            # Snakemake's own lock is a file that outlives `kill -9` and then blocks the rerun.
            if try_lock(self.paths.lock) is None:
                raise BigotokError(f"another run is writing {self.paths.root}. Wait for it to end, or stop it.")
            self.plan.start()
        if any(cell.variant.source and not cell.variant.source.prompt for cell in self.study.cells.values()):
            os.environ[steps.OWN_CODE] = "1"
        if self.study.cells and not self._workflow.deployment_settings.deployment_method:
            warm.start()

    def finish(self) -> None:
        if any(job.rule.name == "report" for job in self._workflow.dag.finished_jobs):
            from bigotok.report.build import read_grid
            from bigotok.report.closing import closing_words

            print(f"\n{closing_words(self.paths, read_grid(self.paths))}", flush=True)

    def explain(self) -> None:
        """A failed job's own message is far above the end of Snakemake's output, so it is said again."""
        for fault, log in faults_since(self.paths, self._started).items():
            print(f"\nStopped: {fault}\nLog: {log}\n", file=sys.stderr, flush=True)

    def cell_id(self, wildcards: Any) -> str:
        cell = f"{wildcards.model}/{wildcards.benchmark}/{wildcards.strategy}"
        with console():
            if cell not in self.study.cells:
                raise BigotokError(f"{self.study.file}: {unknown('cell', cell, self.study.cells)}")
        return cell

    def job_benchmarks(self, wildcards: Any) -> list[str]:
        return list(dict.fromkeys(cell.benchmark for cell in self.plan.cells_of(wildcards.model, wildcards.job)))

    def order_spec(self, wildcards: Any) -> str:
        cells = self.plan.cells_of(wildcards.model, wildcards.job)
        has_torch = bool(self._workflow.deployment_settings.deployment_method or find_spec("torch"))
        spec = self.plan.recipe.order(cells, self.jobs.cards(), self.jobs.scheduler)
        return spec.model_copy(update={"has_torch": has_torch}).model_dump_json()

    def receipts(self, wildcards: Any) -> list[Path]:
        """The generation that a cell waits for: none, if the store holds all of it."""
        job = self.plan.job_of(self.cell_id(wildcards))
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
            "analysis/*.py",
            "decision/*.py",
            "report/*.py",
            "report/templates/*",
            "data/*.csv",
            "manifest.py",
            "workflow/steps/*.py",
        )
        inputs = [
            self.plan.reported,
            list(map(str, self.study.tables)),
            file_digest(self.study.prices),
            self.model_prices(),
        ]
        return digest([inputs, source])[:16]


def _options(config: dict[str, Any]) -> Options:
    given = {key: str(value) for key, value in config.items() if key in Options.model_fields}
    if given.get("partial", "false").lower() not in ("true", "false"):
        raise BigotokError(f"--config partial={given['partial']}: write partial=true.")
    if not given.get("pilot", "1").isdecimal() or given.get("pilot") == "0":
        raise BigotokError(f"--config pilot={given['pilot']}: give a number of items, such as pilot=10.")
    return Options.model_validate(given)
