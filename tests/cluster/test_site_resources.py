"""A site's resources beside ours, as the SLURM plugin turns them into options of sbatch."""

import re

import pytest

from bigotok.cluster.site_resources import SiteResources

OURS = {"cpus": 4, "cpus_per_task": 4, "mem_mb": 32000, "runtime": 300, "disk_mb": 10, "gpu": 1, "gpu_model": "h100"}


@pytest.mark.parametrize(
    ("defaults", "overrides", "changed"),
    [
        ({}, {}, {}),
        ({"runtime": 60, "mem_mb": 4000, "cpus_per_task": 1, "gpu": 0}, {}, {}),
        ({"runtime": 600, "slurm_partition": "p"}, {}, {"runtime": 600, "slurm_partition": "p"}),
        ({}, {"runtime": 5, "gpu": 2}, {"runtime": 5, "gpu": 2}),
        ({"gres": "gpu:1"}, {}, {"gres": "gpu:1", "gpu": None, "gpu_model": None}),
        ({"gres": "gpu:a40:1"}, {"gpu": 2}, {"gpu": 2, "gpu_model": "a40"}),
        ({"gpu": 1}, {"gres": "gpu:l40s:2"}, {"gres": "gpu:l40s:2", "gpu": None, "gpu_model": None}),
        ({"gres": "scratch:10G"}, {}, {"gres": "scratch:10G"}),
        ({"mem_mb_per_cpu": 4000}, {}, {"mem_mb_per_cpu": 4000, "cpus_per_task": 8, "cpus": 8}),
        ({"mem_mb_per_cpu": 4000}, {"cpus_per_task": 4}, {"mem_mb_per_cpu": 4000, "mem_mb": 16000}),
        ({"mem_mb_per_cpu": 4000}, {"mem_mb": 9}, {"mem_mb": 9}),
        ({"cpus_per_gpu": 6}, {}, {"cpus_per_gpu": 6, "cpus": 6, "cpus_per_task": None}),
    ],
)
def test_the_sites_values_win_and_no_two_keys_contradict(defaults, overrides, changed):
    expected = {name: value for name, value in (OURS | changed).items() if value is not None}
    assert SiteResources(defaults, overrides).merged(OURS) == expected


def requested(output):
    """The resources of each generate job in a dry run, by model."""
    jobs = re.findall(r"(?s)rule generate:.*?model=([^,]+),.*?resources: ([^\n]+)", output)
    return {model: dict(re.findall(r"(\w+)=([^,]+)", resources)) for model, resources in jobs}


def test_a_dry_run_of_the_papers_study_shows_the_time_that_each_model_needs(checkout):
    checkout.environment |= {"BIGOTOK_GPUS": "h100=h100", "BIGOTOK_MAX_MINUTES": "9999", "HF_HUB_OFFLINE": "1"}
    jobs = requested(checkout.run("snakemake", "-n", "--profile", "slurm"))
    minutes = {model: int(job["runtime"]) for model, job in jobs.items()}
    assert 120 < minutes["llama-3.1-8b"] < minutes["qwen2.5-14b"] < minutes["qwen2.5-32b"] < 9999


@pytest.mark.parametrize("profiles", [("slurm", "site"), ("site", "slurm")])
def test_a_dry_run_follows_a_sites_profile_in_either_order(checkout, profiles):
    (checkout.folder / "site").mkdir()
    (checkout.folder / "site" / "config.yaml").write_text(
        "default-resources: {slurm_partition: big, gpu_model: h200}\n"
        "set-resources: {generate: {gpu: \"2 if wildcards.model == 'large' else 1\"}}\n"
    )
    models = {"small": {"id": "org/m-32B", "backend": "vllm"}, "large": {"id": "org/m-100B", "backend": "vllm"}}
    checkout.study(models=models)
    first, second = profiles
    jobs = requested(checkout.snakemake("-n", "--profile", first, "--profile", second))
    keys = ("slurm_partition", "gpu_model", "gpu", "cpus_per_task")
    resources = {name: [job[key] for key in keys] for name, job in jobs.items()}
    assert resources == {"small": ["big", "h200", "1", "4"], "large": ["big", "h200", "2", "8"]}


def test_a_model_that_the_sites_allocation_cannot_hold_is_refused(checkout):
    checkout.study(models={"m": {"id": "org/m-32B", "backend": "vllm"}})
    output = checkout.snakemake("-n", "--profile", "slurm", "--set-resources", "generate:gres=gpu:l40s:1", fails=True)
    assert "does not fit on 1 x l40s" in output
    assert "gives it 1 GPU(s)" in output
