import re
import subprocess
import sys
from importlib import metadata

import yaml

from support.needs import ROOT


def imported_by(statement):
    listing = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())


def test_analysis_and_report_import_no_back_end():
    modules = imported_by("import bigotok.report.build, bigotok.report.figures, bigotok.analysis.aggregate")
    assert not modules & {"bigotok.backends", "torch", "transformers", "vllm"}


def test_nothing_imports_torch_before_a_model_loads():
    modules = imported_by(
        "import bigotok.workflow.startup, bigotok.workflow.steps.order, bigotok.workflow.steps.generate"
    )
    assert not modules & {"torch", "transformers", "vllm"}


def test_the_command_line_starts_without_the_heavy_packages():
    assert not imported_by("import bigotok.cli") & {"pandas", "pyarrow", "sympy", "snakemake", "numpy"}


def test_conda_environments_and_requirement_files_pin_the_same_versions():
    listed = {line for file in ROOT.glob("envs/*.txt") for line in re.findall(r"(?m)^\S+==\S+", file.read_text())}
    for file in ROOT.glob("envs/*.yaml"):
        assert set(yaml.safe_load(file.read_text())["dependencies"][-1]["pip"]) <= listed
    gpu = yaml.safe_load((ROOT / "envs" / "vllm.yaml").read_text())["dependencies"][-1]["pip"]
    assert gpu == re.findall(r"(?m)^\S+==\S+", (ROOT / "envs" / "vllm.txt").read_text())


def test_the_tests_run_on_the_pinned_snakemake():
    assert f"snakemake=={metadata.version('snakemake')}" in (ROOT / "envs" / "base.txt").read_text()
