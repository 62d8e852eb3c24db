"""The workflow's steps run in this process, in the order of the rules, with no Snakemake.

tests/workflow/test_adapter.py shows that the real adapter gives what `FakeSnakemake` does.
"""

import os
import pickle
import pkgutil
import re
import signal
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import pandas as pd
from pydantic import validate_call

from bigotok.cluster.site_resources import SiteResources
from bigotok.files import user_reads
from bigotok.files.paths import DEFAULT_PRICES
from bigotok.workflow import prepared, startup
from bigotok.workflow.run import Run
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
    touches: bool = False
    forced_files: list = field(default_factory=list)
    forced_rules: tuple = ()
    default_resources: dict = field(default_factory=dict)
    set_resources: dict = field(default_factory=dict)

    def is_forced(self, rule):
        return rule in self.forced_rules

    def force(self, files):
        self.forced_files += files

    def recorded_inputs(self, file):
        return []

    def run_in_threads(self):
        pass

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
    """Undo what a run leaves to the end of its process: its lock, signal handlers, environment, reads and caches."""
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
        prepared._kept.clear()
        for held in locks.values():
            held.release()
        for ending, handler in handlers.items():
            signal.signal(ending, handler)


def call_step(name, /, *arguments, **settings):
    """Call a step as a worker does, with copies of its arguments."""
    step = pkgutil.resolve_name(f"bigotok.workflow.steps.{name}")
    arguments, settings = pickle.loads(pickle.dumps((arguments, settings)))
    validate_call(config={"arbitrary_types_allowed": True})(step)(*arguments, **settings)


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
    """Write the decision's tables, and return the text with which a run ends, with each paragraph on one line."""
    call_step("report.decide", paths.root, True)
    return re.sub(r"\n {4,}", " ", paths.closing.read_text())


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


class Wildcards(dict):
    """A job's wildcards, which like Snakemake's are both items and attributes."""

    __getattr__ = dict.__getitem__


class _Rules:
    """Runs the jobs whose results are out of date or forced, and always `aggregate`."""

    def __init__(self, run):
        self.run = run
        self.paths = run.paths

    def run_all(self):
        study = self.run.study
        pending = self.run.pending
        cells = self.run.reported()
        for model in study.all_models:
            self.update("prepare_model.prepare_model", "model", model=model)
        for benchmark in study.benchmarks:
            self.update("prepare_benchmark.prepare_benchmark", "benchmark", benchmark=benchmark)
            self.update("prepare_benchmark.check_golds", "gold_check", benchmark=benchmark)
        self.generate(study.models)
        if self.run.race:
            for model, benchmark in dict.fromkeys((cell.model, cell.benchmark) for cell in cells):
                entrants = self.run.entrants(Wildcards(model=model, benchmark=benchmark))
                self.update("stop_race.stop_race", "course", entrants, model=model, benchmark=benchmark)
        for cell in cells:
            self.update("collect.collect", "calls", *pending.receipts([cell]), **_wildcards(cell))
            self.update("filter.filter_calls", "marks", **_wildcards(cell))
        self.generate(study.judges)
        for cell in cells:
            if study.scorers[cell.benchmark].judge and self.is_outdated("scores", cell.id):
                self.job("collect_grades.collect_grades", None, **_wildcards(cell))
            self.update("score.score", "scores", **_wildcards(cell))
        self.job("aggregate.aggregate", "summary", self.run.manifest())

    def generate(self, models):
        for model, job in self.run.pending.jobs:
            if model in models:
                inputs = [self.paths.job(file, model, job) for file in ("job.json", "work.json")]
                self.job("prepare_job.prepare_job", None, *inputs, model=model, job=job)
                call_step("generate.generate", False, 0, *inputs, self.paths.job("receipt.endpoint.json", model, job))

    def is_outdated(self, kind, name):
        freshness = self.run.pending.freshness
        return not freshness.is_current(getattr(freshness.results, kind)(name))

    def update(self, step, kind, *arguments, **wildcards):
        rule = step.partition(".")[0]
        if self.is_outdated(kind, "/".join(wildcards.values())) or self.run.snakemake.is_forced(rule):
            self.job(step, kind, *arguments, **wildcards)

    def job(self, step, kind, *arguments, **wildcards):
        """Run the step. `kind` is that of its result, if its rule has a fingerprint."""
        wildcards = Wildcards(wildcards)
        params = {"fingerprint": self.run.fingerprint(kind)(wildcards)} if kind else {}
        settings = self.run.job_settings(wildcards) if "job" in wildcards else {}
        call_step(step, self.run.context(wildcards, params), *arguments, **settings)


def _wildcards(cell):
    return {"model": cell.model, "benchmark": cell.benchmark, "strategy": cell.variant.name}
