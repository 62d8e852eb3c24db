"""The shipped studies, and a real model on the real benchmarks."""

import json
import re

import pandas as pd
import pytest

from bigotok.analysis.summary_files import PUBLISHED
from bigotok.report import names
from support.checkout import named_cells
from support.needs import SMOL, shared

PAPERS_STRATEGIES = ["vanilla_io", "zeroshot_cot", "vanilla_fewshot", "fewshot_cot", "cot_sc5", "cot_sc10"]


def test_a_real_model_runs_all_18_cells_of_the_real_benchmarks(checkout):
    benchmarks = {name: {"limit": 1, "path": str(shared(f"data/{name}"))} for name in ("bbh", "gsm8k", "mmlu")}
    checkout.study(models={"smol": {"id": SMOL, "max_tokens": 24}}, benchmarks=benchmarks, strategies=PAPERS_STRATEGIES)
    output = checkout.snakemake()
    summary = checkout.summary()
    results = checkout.folder / "results" / "t"
    assert list(summary.columns[:12]) == list(pd.read_csv(PUBLISHED[0]).columns)
    assert len(summary) == len(list(results.glob("cells/smol/*/*.parquet"))) == 18
    tokens_in = summary.pivot(index="benchmark", columns="strategy", values="tokens_in")
    assert (tokens_in.cot_sc10 == 10 * tokens_in.fewshot_cot).all()
    assert (summary.tokens_out <= 24 * summary.p).all()
    assert (summary.tokens_out > 0).all()
    assert (summary.average_tc.isna() == (summary.accuracy == 0)).all()
    assert len(checkout.stored()) == 3 * 14
    assert re.search(r"[a-z]+ [a-z]+ [a-z]+", checkout.cell("smol/gsm8k/zeroshot_cot", "calls").text[0])
    manifest = json.loads((results / "manifest.json").read_text())
    assert re.fullmatch("[0-9a-f]{40}", manifest["models"]["smol"]["revision"])
    assert "ruin_names/99" in " ".join(manifest["benchmarks"]["bbh"]["warnings"])
    assert "Report: results/t/report.html" in output


@pytest.mark.parametrize("arguments", ["--configfile config/paper.yaml", "--profile slurm", "--profile kubernetes"])
def test_the_papers_study_dry_runs_with_no_gpu_network_or_token(checkout, arguments):
    checkout.environment |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(checkout.folder / "empty")}
    checkout.environment.pop("HF_TOKEN", None)
    output = checkout.run("snakemake", "-n", *arguments.split())
    cells = named_cells(output, "cells")
    assert cells == named_cells(output, "store")
    assert (len(cells), sum("_k" in cell for cell in cells)) == (108, 54)
    assert sorted(re.findall(r"\bgpu=(\d)", output)) == (["1", "2", "2"] if "slurm" in arguments else ["1", "1", "2"])
    assert not (checkout.folder / "results").exists()
    assert not (checkout.folder / "store").exists()


def test_with_no_study_named_a_local_run_is_the_demo(checkout):
    assert "results/demo/report.html" in checkout.run("snakemake", "-n")


def test_the_published_study_runs_through_snakemake(checkout):
    checkout.run("snakemake", "--configfile", "config/published.yaml")
    tables = checkout.folder / "results" / "published" / "tables"
    assert {file.stem for file in tables.glob("*.tex")} == set(names.ALL)
    assert "6551.8" in (tables / "headline.md").read_text()
    checkout.run("snakemake", "--report", "built-in.html", "--configfile", "config/published.yaml")
    assert "bars of one standard error" in (checkout.folder / "built-in.html").read_text()


def test_a_partition_given_in_snakemakes_own_way_is_used(checkout):
    output = checkout.run("snakemake", "-n", "--profile", "slurm", "--default-resources", "slurm_partition=big")
    assert len(re.findall(r"\bgpu=\d.*slurm_partition=big|slurm_partition=big.*\bgpu=\d", output)) == 3
