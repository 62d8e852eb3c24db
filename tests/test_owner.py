"""What the product is meant to be, a row at a time. tests/cluster/test_slurm.py runs it on SLURM with a real vLLM."""

import re
import tomllib

import pytest
import yaml

from bigotok.files.paths import PACKAGE
from support.checkout import named_cells
from support.needs import ROOT

PACKAGES = ["snakemake", "vllm", "transformers", "datasets", "torch", "pandas", "pyarrow", "seaborn", "scipy"]


@pytest.fixture
def offline(checkout):
    checkout.environment |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(checkout.folder / "empty")}
    return checkout


def test_it_is_a_snakemake_pipeline_whose_rules_run_python(offline):
    listed = set(offline.run("snakemake", "--list-rules").split())
    public = "filter score aggregate validate decide tabulate draw manifest report generate check_site"
    assert set(public.split()) <= listed
    assert "python -m bigotok.workflow" in offline.run("snakemake", "--dry-run", "--printshellcmds")
    rules = "".join(file.read_text() for file in ROOT.glob("rules/*.smk"))
    steps = set(re.findall(r'WORKERS.run\(\s*"(\w+)\.', rules))
    assert {"filter", "score", "aggregate", "report"} <= steps
    assert all((PACKAGE / "workflow" / "steps" / f"{step}.py").exists() for step in steps)


@pytest.mark.parametrize("package", PACKAGES)
def test_each_package_is_declared_pinned_and_used(package):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = project["dependencies"] + [each for extra in project["optional-dependencies"].values() for each in extra]
    assert package in {re.match(r"[\w-]+", requirement)[0] for requirement in declared}
    assert any(re.search(rf"(?m)^{package}==", file.read_text()) for file in ROOT.glob("envs/*.txt"))
    assert any(re.search(rf"(?m)^ *(import|from) {package}\b", file.read_text()) for file in PACKAGE.rglob("*.py"))


def test_the_top_level_has_the_standard_layout():
    assert [name for name in ("Snakefile", "README.md") if not (ROOT / name).is_file()] == []
    folders = ("rules", "scripts", "config", "envs", "profiles", "tests", "results")
    assert [name for name in folders if not (ROOT / name).is_dir()] == []


@pytest.mark.parametrize("profile", ["slurm", "kubernetes"])
def test_rules_expand_the_grid_into_gpu_jobs_that_are_tensor_or_data_parallel(offline, profile):
    assert yaml.safe_load((ROOT / "profiles" / profile / "config.yaml").read_text())["executor"] == profile
    models = {
        "one": {"id": "org/model-8B", "backend": "vllm", "gpu_type": "a100"},
        "tensor": {"id": "org/model-32B", "backend": "vllm", "gpu_type": "h100", "gpus": 2, "parallel": "tensor"},
        "data": {"id": "org/other-8B", "backend": "vllm", "gpus": 2, "parallel": "data"},
    }
    offline.study(models=models, strategies=["vanilla_io", "cot_sc5"])
    output = offline.snakemake("--dry-run", "--profile", profile)
    jobs = re.findall(r"(?s)rule generate:.*?wildcards: model=(\w+).*?\bgpu=(\d)", output)
    assert dict(jobs) == {"one": "1", "tensor": "2", "data": "2"}
    assert len(named_cells(output, "calls")) == 3 * 2


def test_filtering_aggregation_validation_and_figures_are_downstream_of_generation(offline):
    graph = offline.run("snakemake", "--rulegraph", "mermaid-js")
    names = dict(re.findall(r"(id\d+)\[(\w+)\]", graph))
    edges = {(names[start], names[end]) for start, end in re.findall(r"(id\d+) --> (id\d+)", graph)}
    assert edges >= {
        ("generate", "collect"),
        ("collect", "filter"),
        ("collect", "score"),
        ("filter", "aggregate"),
        ("score", "aggregate"),
        *(("aggregate", rule) for rule in ("validate", "decide", "tabulate", "draw")),
        *((rule, "report") for rule in ("validate", "decide", "tabulate", "draw")),
    }
    drawn = set(re.findall(r"(?m)^ +(\w+) --> (\w+)$", (ROOT / "docs" / "architecture.md").read_text()))
    assert {edge for edge in drawn if set(edge) <= set(names.values())} <= edges
    assert set(names.values()) - {"all"} <= {rule for edge in drawn for rule in edge}


def test_a_dry_run_names_the_grid_and_after_redo_only_the_cell_that_is_redone(checkout, tiny):
    cells = {f"m/arithmetic/{name}" for name in ("vanilla_io", "zeroshot_cot", "vanilla_fewshot")}
    checkout.study(models={"m": tiny}, strategies=[cell.rpartition("/")[2] for cell in sorted(cells)])
    output = checkout.snakemake("--dry-run", "--profile", "slurm")
    assert named_cells(output, "store") == named_cells(output, "cells") == cells
    checkout.snakemake("--until", "aggregate")
    output = checkout.snakemake("--dry-run", "--profile", "slurm", "--config", "redo=m/arithmetic/zeroshot_cot")
    assert named_cells(output, "store") == named_cells(output, "cells") == {"m/arithmetic/zeroshot_cot"}
