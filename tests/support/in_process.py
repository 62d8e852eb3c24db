"""The workflow's steps run in this process, in the order of the rules, with no Snakemake.

tests/workflow/test_adapter.py shows that the real adapter gives what `FakeSnakemake` does.
"""

import json
import os
import pkgutil
import signal
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pandas as pd
from pydantic import validate_call

from bigotok.cluster.site_resources import SiteResources
from bigotok.files import user_reads
from bigotok.files.paths import DEFAULT_PRICES
from bigotok.workflow import startup
from bigotok.workflow.run import Run
from bigotok.workflow.step_settings import StepSettings
from support import shop
from support.scripted import write_study


@dataclass
class FakeSnakemake:
    """Stands in for the adapter. By default it is a local run of ./study.yaml."""

    command_line_config: dict = field(default_factory=dict)
    configfiles: tuple = (Path("study.yaml"),)
    is_module: bool = False
    moves_paths: bool = False
    is_main_process: bool = True
    deployment: frozenset = frozenset()
    executor: str | None = None
    executes: bool = True
    cores: int = 8
    targets: tuple = ()
    forced_files: tuple = ()
    forced_rules: tuple = ()
    default_resources: dict = field(default_factory=dict)
    set_resources: dict = field(default_factory=dict)

    def is_forced(self, rule):
        return rule in self.forced_rules

    def granted(self):
        return self.set_resources

    def default_resource(self, name):
        return self.default_resources.get(name)

    def site_resources(self, wildcards, input, attempt):
        return SiteResources(self.default_resources, self.set_resources)


def make_run(**settings):
    """Return the `Run` that the Snakefile would make. `settings` are those of a `FakeSnakemake`."""
    with (
        mock.patch("bigotok.workflow.run.Snakemake", return_value=FakeSnakemake(**settings)),
        mock.patch("bigotok.workflow.run.lifeline"),
    ):
        return Run(None, {})


@contextmanager
def like_a_process():
    """Undo what a run leaves to the end of its process: its lock, signal handlers, environment and files read."""
    handlers = {ending: signal.getsignal(ending) for ending in (signal.SIGTERM, signal.SIGHUP)}
    take_lock = startup._lock.__wrapped__  # without the cache, which would hold the lock for good
    locks = {}

    def lock(paths):
        if paths not in locks:
            locks[paths] = take_lock(paths)

    try:
        with (
            mock.patch.dict(os.environ),
            mock.patch.object(startup, "_lock", lock),
            mock.patch.object(user_reads._follower(), "read", {}),
        ):
            yield
    finally:
        for held in locks.values():
            held.release()
        for ending, handler in handlers.items():
            signal.signal(ending, handler)


def call_step(name, *arguments, settings="{}"):
    """Call a step as `python -m bigotok.workflow` does, with its arguments as text and its settings as JSON."""
    step = pkgutil.resolve_name(f"bigotok.workflow.steps.{name}")
    validate_call(step)(*map(str, arguments), **json.loads(settings))


def run_steps(*, forced_rules=(), **config):
    """Run ./study.yaml, whose models are endpoints, as far as its summary. `config` is as in --config."""
    with like_a_process():
        run = make_run(command_line_config=config, forced_rules=forced_rules)
        _Rules(run).run_all()
    return run


def run_workflow(file, paths, arguments, *, closing=False, verbose=False, **config):
    """Stands in for `bigotok.cli.run.run_workflow`, through which `check` and `race` start Snakemake."""
    run_steps(**config)
    if closing:
        print(closing_of(paths))
    return True


def closing_of(paths):
    """Write the decision's tables, and return the text with which a run ends."""
    call_step("report.decide", paths.root, True)
    return paths.closing.read_text()


def write_report(paths):
    """Run the steps that follow the summary, as far as the page, and return the text with which a run ends."""
    closing = closing_of(paths)
    call_step("report.validate", paths.root, DEFAULT_PRICES)
    call_step("report.tabulate", paths.root, DEFAULT_PRICES, True)
    call_step("report.draw", paths.root)
    call_step("report.report", paths.root)
    return closing


def write_shop(server, *, items=12, benchmark=None, **keys):
    """Write a study here, in which the model `m` sorts support tickets with two strategies."""
    Path("t.csv").write_text(shop.tickets(items))
    defaults = {
        "models": shop.models(server, m=1),
        "benchmarks": {"b": {"path": "t.csv", "exemplars": 0, **(benchmark or {})}},
        "strategies": ["answer_only", "zeroshot_cot"],
    }
    return write_study(Path(), **defaults | keys)


def summary_of(run):
    return pd.read_csv(run.paths.summary)


class _Rules:
    """Runs every job of every rule. The steps themselves keep the cells' files that are up to date."""

    def __init__(self, run):
        self.run = run
        self.paths = run.paths
        self.settings = StepSettings(run)

    def run_all(self):
        study = self.run.study
        pending = self.run.pending
        pairs = dict.fromkeys((cell.model, cell.benchmark) for cell in self.run.reported())
        for model in study.all_models:
            self.job("prepare_model", self.paths.model(model), model=model)
        for benchmark in study.benchmarks:
            self.job("prepare_benchmark", benchmark=benchmark)
        self.generate(study.models)
        if self.run.race:
            for model, benchmark in pairs:
                self.job("stop_race", self.paths.course(model, benchmark), model=model, benchmark=benchmark)
        for model, benchmark in pairs:
            listing = self.paths.listing("calls", model, benchmark)
            receipts = pending.receipts(pending.reported_of(model, benchmark))
            self.job("collect", listing, *receipts, model=model, benchmark=benchmark)
        self.generate(study.judges)
        call_step("filter.filter_cells", self.paths.filtered_listing, settings=self.settings.filter(None, None))
        for model, benchmark in pairs:
            self.job("score", self.paths.listing("cells", model, benchmark), model=model, benchmark=benchmark)
        self.job("aggregate")

    def generate(self, models):
        for model, job in self.run.pending.jobs:
            if model in models:
                inputs = [self.paths.job(file, model, job) for file in ("job.json", "work.json")]
                self.job("prepare_job", *inputs, model=model, job=job)
                call_step("generate.generate", False, 0, *inputs, self.paths.job("receipt.endpoint.json", model, job))

    def job(self, rule, *arguments, **wildcards):
        settings = getattr(self.settings, rule)(SimpleNamespace(**wildcards), output=None)
        call_step(f"{rule}.{rule}", *arguments, settings=settings)
