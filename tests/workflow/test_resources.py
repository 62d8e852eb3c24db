"""What a generation job asks for, where it runs, and what `check_site` makes of a machine."""

import logging
from pathlib import Path
from types import SimpleNamespace

import pytest

from bigotok.backends.diagnosis import Probe
from bigotok.backends.model_files import PinnedModel
from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.workflow.environment import Environment
from bigotok.workflow.steps.check_site import check_site, prepare_check, try_shared_folders
from support.in_process import make_run
from support.scripted import write_study

UNPREPARED = SimpleNamespace(workload="missing.json")  # a job's input, as in a dry run
SLURM = {"scheduler": "slurm"}


@pytest.fixture(autouse=True)
def _study_of_a_gpu_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bigotok.workflow.resources.local_gpu", lambda: None)
    monkeypatch.setattr("bigotok.workflow.steps.check_site.hub_cache", lambda: tmp_path / "hub")
    for name in ("SCHEDULER", "GPUS", "MODULES", "VLLM_PYTHON"):
        monkeypatch.delenv(f"BIGOTOK_{name}", raising=False)
    write_study(Path(), models={"m": {"id": "org/model-8B", "backend": "vllm"}})


def first_job(run):
    ((model, job),) = run.pending.jobs
    return SimpleNamespace(model=model, job=job, shard="0")


def resources(run, attempt=1):
    return {name: ask(first_job(run), UNPREPARED, attempt) for name, ask in run.jobs.resources().items()}


@pytest.mark.parametrize(
    ("settings", "scheduler"),
    [
        ({}, "local"),
        ({"executor": "kubernetes"}, "kubernetes"),
        ({"default_resources": SLURM}, "local"),
        ({"default_resources": SLURM, "executes": False}, "slurm"),
    ],
)
def test_the_scheduler_is_the_executor_or_in_a_dry_run_the_one_that_the_profile_names(settings, scheduler):
    assert make_run(**settings).jobs.scheduler == scheduler


def test_a_slurm_job_asks_for_one_node_and_for_more_time_when_it_is_retried():
    run = make_run(executes=False, default_resources=SLURM)
    first = resources(run)
    assert (first["gpu"], first["nodes"]) == (1, 1)
    assert resources(run, attempt=2)["runtime"] == 2 * first["runtime"]


def test_a_site_that_gives_too_little_memory_is_obeyed_with_one_warning(capsys):
    run = make_run(executes=False, default_resources=SLURM, set_resources={"mem_mb": 500})
    assert resources(run)["mem_mb"] == 500
    assert capsys.readouterr().err.count("give 500 MB of memory to m") == 1


def test_a_local_gpu_job_gets_its_share_of_the_cores(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3")
    run = make_run(executes=False, cores=8)
    assert run.jobs.threads(first_job(run), UNPREPARED) == 2


def test_a_submitted_job_keeps_the_cpus_that_it_was_granted():
    run = make_run(is_main_process=False, set_resources={"cpus_per_task": 6})
    assert run.jobs.threads(SimpleNamespace(model="m"), UNPREPARED) == 6


@pytest.mark.parametrize(("default_resources", "leases"), [({}, True), (SLURM, False)])
def test_only_a_local_job_leases_its_gpus(default_resources, leases):
    run = make_run(executes=False, default_resources=default_resources)
    command = run.jobs.command(first_job(run), ["job.json", "work.json"], ["receipt.json"])
    assert command.endswith(f"generate.generate {leases} 0 job.json work.json receipt.json")


def test_pods_are_refused_a_store_on_disk():
    with pytest.raises(BigotokError, match="pods cannot see the store"):
        make_run(executor="kubernetes").jobs.check({"m"})


def test_an_interpreter_for_vllm_that_is_not_there_is_refused(monkeypatch):
    monkeypatch.setenv("BIGOTOK_VLLM_PYTHON", "./no python")
    with pytest.raises(BigotokError, match="no python, which is no program"):
        make_run().jobs.check({"m"})


def test_modules_that_snakemake_would_ignore_are_refused(monkeypatch):
    monkeypatch.setenv("BIGOTOK_MODULES", "cuda, gcc")
    assert Environment({"env_modules"}).modules == ["cuda", "gcc"]
    with pytest.raises(BigotokError, match="Add --sdm env-modules"):
        Environment(set())


@pytest.fixture
def job_file(monkeypatch):
    """The file of a site check that has been prepared, for a model whose config says bfloat16."""
    pin = PinnedModel(revision="r", config={"dtype": "bfloat16"})
    monkeypatch.setattr("bigotok.workflow.steps.check_site.resolve", lambda model: pin)
    monkeypatch.setattr("bigotok.workflow.steps.check_site.model_folder", lambda model, pin, weights: None)
    check = make_run(executes=False, default_resources=SLURM).site_check
    prepare_check(Path("job.json"), Path("work.json"), check=check)
    logging.getLogger("bigotok").propagate = True  # which making a run turns off, and `caplog` needs
    return Path("job.json")


def report_on(job_file, **findings):
    healthy = {"host": "node", "python": "python", "python_version": "3.12", "driver": "580.1"}
    healthy |= {"engine": "vllm 1.0", "cuda": "13.0", "usable_gpus": 1}
    stamped.write(Path("probe.json"), Probe(**healthy | findings))
    check_site(job_file, Path("probe.json"))


def test_a_site_whose_job_shares_the_cache_and_the_store_passes_and_keeps_no_mark(job_file, caplog):
    assert try_shared_folders(job_file) == {}
    report_on(job_file)
    assert "vllm 1.0, for CUDA 13.0" in caplog.text
    assert "This site can run the study." in caplog.text
    assert list(Path().rglob(".bigotok-*")) == []


def test_a_job_that_shares_neither_the_cache_nor_the_store_is_told_both_cures(job_file):
    next(Path("hub").glob(".bigotok-*")).unlink()
    errors = try_shared_folders(job_file)
    next(Path("store").glob(".bigotok-*")).unlink()
    with pytest.raises(BigotokError, match=r"Set HF_HOME.* And: what the job wrote to .* is not on the submit host"):
        report_on(job_file, **errors)


def test_a_job_that_cannot_import_its_engine_reports_only_that(job_file, caplog):
    with pytest.raises(BigotokError, match="has no usable vLLM") as raised:
        report_on(job_file, import_error="ImportError: vllm", usable_gpus=0)
    assert "And:" not in str(raised.value)
    assert caplog.text.count("not tried") == 3


@pytest.mark.parametrize(
    ("findings", "message"),
    [
        ({"capability": 7.0, "oldest_capability": 7.5}, "capability 7.0, and this torch has no kernels below 7.5"),
        ({"capability": 7.5, "oldest_capability": 7.5}, "bfloat16, which needs .* 8.0, and the GPU has 7.5.*float16"),
        ({"capability": 9.0, "refusal": "vLLM refuses it"}, "^vLLM refuses it$"),
    ],
)
def test_a_site_whose_gpu_or_vllm_cannot_run_the_model_fails(job_file, findings, message):
    try_shared_folders(job_file)
    with pytest.raises(BigotokError, match=message):
        report_on(job_file, **findings)
