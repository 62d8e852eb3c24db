import gc
import os
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

# Snakemake and its plugins have made some hundred thousand objects, which each collection, and the exit, would walk.
gc.freeze()
gc.set_threshold(100_000)

ROOT = Path(workflow.snakefile).parent.parent
if (ROOT / "scripts").is_dir():
    sys.path.insert(0, str(ROOT / "scripts"))

from pydantic_core import to_json

from bigotok.cluster.schedulers import wrap_slurm_commands
from bigotok.errors import BigotokError, console, unknown
from bigotok.files.paths import CELL, NAME, Paths
from bigotok.report import names as TABLES
from bigotok.report.manifest import describe_analysis, is_current
from bigotok.workflow.adapter import Snakemake
from bigotok.workflow.config import read_config
from bigotok.workflow.environment import Environment
from bigotok.workflow.freshness import has_outgrown_calls
from bigotok.workflow.lifeline import hold_or_follow, let_go
from bigotok.workflow.logs import errors_since, modified
from bigotok.workflow.resources import JobResources
from bigotok.workflow.startup import start_run, start_site_check

SNAKEMAKE, STARTED = Snakemake(workflow), time.time()
with console():
    STUDY, OPTIONS = read_config(SNAKEMAKE, config)
    ENVIRONMENT = Environment(SNAKEMAKE.deployment)
if not SNAKEMAKE.is_module:
    config.clear()  # it can hold secrets, and `snakemake --report` would show it
(hold_or_follow if SNAKEMAKE.is_main_process else let_go)()
RESULTS = Paths.of(STUDY.name)
if OPTIONS.pilot:
    STUDY, RESULTS = STUDY.limited(OPTIONS.pilot), RESULTS.pilot
RACE = None
if OPTIONS.race:
    from bigotok.workflow.race_setup import for_racing

    with console():
        (STUDY, RACE), RESULTS = for_racing(STUDY, OPTIONS.race), RESULTS.race
JOBS = JobResources(SNAKEMAKE, STUDY, ENVIRONMENT, lambda model, job: pending().jobs[model, job])
if prefix := ENVIRONMENT.export(STUDY):
    shell.prefix(prefix)
if "SLURM_JOB_ID" in os.environ and not SNAKEMAKE.is_main_process:
    wrap_slurm_commands()


class LocalPaths:
    """The study's paths, marked to stay on the submit host when jobs' files go through object storage."""

    def __getattr__(self, name):
        path = getattr(RESULTS, name)
        return (lambda *names: local(str(path(*names)))) if callable(path) else local(str(path))


PATHS = LocalPaths()


wildcard_constraints:
    model=NAME,
    benchmark=NAME,
    strategy=NAME,
    job="[^/]+",
    shard=r"\d+",


REPORT_BEFORE = modified(RESULTS.report)


@cache
def pending():
    """The work that is left. A submitted job parses the Snakefile too, and never asks for it."""
    with console():
        return start_run(SNAKEMAKE, STUDY, RESULTS, OPTIONS, JOBS)


@cache
def site_check():
    with console():
        return start_site_check(SNAKEMAKE, STUDY, JOBS)


@cache
def new_file():
    Path(".snakemake").mkdir(exist_ok=True)
    return tempfile.NamedTemporaryFile(prefix="fingerprint-changed-", dir=".snakemake")


def rerun_if(outdated, output):
    """An input that is newer than the output, if that is outdated. It needs none of Snakemake's records."""
    return [local(os.path.relpath(new_file().name))] if outdated and output.exists() else []


def as_json(**settings):
    """A step's keyword arguments. Snakemake reruns nothing for params whose function takes `output`, as these do."""
    return to_json(settings).decode()


# --- prepare ---


def model_settings(wildcards, output):
    grid, name = pending().grid, wildcards.model
    return as_json(
        model=STUDY.all_models[name].decoding(),
        revision_file=grid.revision_file(name),
        fingerprint=grid.model_fingerprint(name),
    )


def benchmark_settings(wildcards, output):
    grid, name = pending().grid, wildcards.benchmark
    return as_json(
        task=STUDY.benchmarks[name].task,
        settings=STUDY.benchmarks[name],
        seed=STUDY.seed,
        exemplars=grid.exemplars(name),
        scorer=STUDY.scorers[name],
        fingerprint=grid.benchmark_fingerprint(name),
        checked=grid.checked_fingerprint(name),
    )


# --- generate ---


def job_benchmarks(wildcards):
    return sorted({PATHS.benchmark(cell.benchmark) for cell in pending().jobs[wildcards.model, wildcards.job]})


def generated(cells):
    """The files that must exist before these cells' calls can be read from the store."""
    files = []
    for cell in cells:
        remote = cell.decoding.backend_info.remote
        files += [PATHS.model(cell.model), *(local(str(f)) if remote else f for f in pending().receipts([cell]))]
    return list(dict.fromkeys(files))


def job_waits_for(wildcards):
    """A judge's job waits for the replies that it grades. Any other waits for its judges to be found."""
    if wildcards.model in STUDY.judges:
        return generated(pending().to_grade[wildcards.model])
    return list(map(PATHS.model, pending().to_grade))


def job_settings(wildcards, output):
    model, (gpus, allocated) = STUDY.all_models[wildcards.model], JOBS.candidate_gpus(wildcards.model)
    cells, graded = pending().jobs[wildcards.model, wildcards.job], pending().to_grade.get(wildcards.model)
    return as_json(
        paths=RESULTS,
        store=STUDY.store,
        model=model,
        cells=cells,
        fingerprints={} if graded else {cell.id: pending().grid.calls_fingerprint(cell.id) for cell in cells},
        grading=graded and {"cells": graded, "rubric": STUDY.scorers[graded[0].benchmark].rubric},
        race=RACE,
        gpus=gpus,
        allocated=allocated,
        scheduler=JOBS.scheduler,
        same_python=ENVIRONMENT.is_snakemakes(model),
    )


# --- score ---


@cache
def scoring_job(model, benchmark, strategy=None):
    """The inputs and settings for scoring one cell, or all that are reported of a model and benchmark."""
    if strategy:
        with console():  # before `pending`, so that a misspelt target writes nothing
            if (name := f"{model}/{benchmark}/{strategy}") not in STUDY.cells:
                raise BigotokError(f"{STUDY.file}: {unknown('cell', name, STUDY.cells)}")
        cells, output = [pending().grid.cells[name]], RESULTS.cell(name)
    else:
        cells = [cell for cell in pending().reported if (cell.model, cell.benchmark) == (model, benchmark)]
        output = RESULTS.scored(model, benchmark)
    grid, outdated, judge = pending().grid, pending().needs_scoring(cells), pending().judge_cell(benchmark)
    inputs = generated([*cells, judge] if judge else cells)
    return [PATHS.benchmark(benchmark), *inputs, *rerun_if(outdated, output)], as_json(
        paths=RESULTS,
        store=STUDY.store,
        task=STUDY.benchmarks[benchmark].task,
        scorer=STUDY.scorers[benchmark],
        judge_cell=judge,
        method=STUDY.method,
        cells=cells,
        fingerprints={cell.id: (grid.calls_fingerprint(cell.id), grid.score_fingerprint(cell.id)) for cell in cells},
        # A job whose output is there and up to date runs only when it is forced.
        rebuild=[cell.id for cell in cells if has_outgrown_calls(grid, cell) or (output.exists() and not outdated)],
    )


# --- analyse ---


@cache
def manifest():
    with console():
        if not (pending().reported or STUDY.tables):
            raise BigotokError("no cell is finished, so there is nothing to report. Run without partial=true.")
    return describe_analysis(pending().grid, [cell.id for cell in pending().reported])


def summary_inputs(wildcards):
    flags = dict.fromkeys(PATHS.scored(cell.model, cell.benchmark) for cell in pending().reported)
    outdated = not is_current(RESULTS, manifest()) or pending().needs_scoring(pending().reported)
    return [*flags, *rerun_if(outdated, RESULTS.summary)]


def table_files(names):
    """Each table in three formats, with its Markdown in `snakemake --report`."""
    files = [PATHS.table(f"{name}.{extension}") for name in names for extension in ("csv", "tex")]
    for name in names:
        files.append(PATHS.table_part(name))
        files.append(report(PATHS.table(f"{name}.md"), caption="captions/table.rst", category="Tables"))
    return files
