"""The workflow as a module of another."""

import pandas as pd
import pytest

from support.scripted import write_study

SNAKEFILE = """\
configfile: "settings/study.yaml"

rule all:
    input: "copy.csv"
    default_target: True

module bigotok:
    snakefile: "../Snakefile"
    {directives}

use rule * from bigotok exclude all as tokens_*

rule copy:
    input: "results/t/tables/summary.csv"
    output: "copy.csv"
    shell: "cp {{input}} {{output}}"
"""


@pytest.fixture
def importing(checkout):
    """Writes the importing workflow, in a folder of its own."""
    checkout.folder = checkout.folder / "mine"
    (checkout.folder / "settings").mkdir(parents=True)

    def write(directives="config: config", **keys):
        (checkout.folder / "Snakefile").write_text(SNAKEFILE.format(directives=directives))
        write_study(checkout.folder / "settings", **keys)

    return write


def test_the_importing_workflows_study_runs_and_can_be_redone(checkout, importing, tiny):
    (checkout.folder / "settings" / "sums.csv").write_text("question,answer\n1 + 1?,2\n2 + 2?,4\n")
    importing(models={"m": tiny}, benchmarks={"sums": {"path": "sums.csv", "exemplars": 0}}, samples="its own key")
    checkout.run("snakemake", "--cores", "2", "--config", "seed=7")
    summary = pd.read_csv(checkout.folder / "copy.csv")
    assert summary[["model", "benchmark", "n_items"]].to_numpy().tolist() == [["m", "sums", 2]]
    checkout.run("snakemake", "--cores", "2", "--config", "seed=7", "redo=*")
    assert [engine["calls"] for engine in checkout.receipts()] == [2, 2]
    assert "tokens_generate" not in checkout.run("snakemake", "-n", "--config", "seed=7")


def test_a_config_made_in_python_goes_through_a_cluster_profile(checkout, importing):
    importing('config: config | {"models": {"big": {"id": "org/m-32B", "backend": "vllm"}}}')
    output = checkout.run(
        "snakemake", "-n", "--profile", "../profiles/slurm", "--set-resources", "tokens_generate:gpu=4"
    )
    assert "model=big" in output and "cpus_per_task=16" in output


@pytest.mark.parametrize(
    ("directives", "keys", "message"),
    [
        ("", {}, "was given no study"),
        ('config: config\n    prefix: "sub"', {}, "cannot take a `prefix`"),
        ("config: config", {"protocl": "paper"}, "settings/study.yaml, line 11 (protocl): unknown key"),
    ],
)
def test_a_module_that_cannot_work_says_why(checkout, importing, directives, keys, message):
    importing(directives, **keys)
    assert message in checkout.run("snakemake", "-n", fails=True)
