"""The adapter reads Snakemake's internals. If one of these fails after an upgrade, mend workflow/adapter.py."""

import inspect
import json
import subprocess

import pytest

from support.checkout import BIN

pytestmark = pytest.mark.slow

SNAKEFILE = """\
import atexit, json
from bigotok.workflow.adapter import Snakemake

ADAPTER, SEEN = Snakemake(workflow), {}
atexit.register(lambda: Path("seen.json").write_text(json.dumps(SEEN, default=str)))

def look(wildcards):
    names = "is_module moves_paths is_main_process configfiles command_line_config executor executes touches"
    names += " cores targets"
    SEEN.update({name: getattr(ADAPTER, name) for name in names.split()}, deployment=sorted(ADAPTER.deployment))
    SEEN.update(site=ADAPTER.site_resources(wildcards, [], 2), granted=ADAPTER.granted())
    SEEN.update(scheduler=ADAPTER.default_resource("scheduler"))
    SEEN.update(forced=ADAPTER.is_forced("generate"))
    return []

rule generate:
    input: look
    output: "results/new.txt"
    shell: "touch {output}"
"""


def adapter_values(folder, *arguments):
    """Run Snakemake with these arguments, and return what the adapter read while the graph was being built."""
    (folder / "Snakefile").write_text(SNAKEFILE)
    done = subprocess.run([BIN / "snakemake", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((folder / "seen.json").read_text())


def test_the_adapter_reads_a_local_runs_command_line(tmp_path):
    (tmp_path / "study.yaml").write_text("name: t")
    options = "results/new.txt --force -c 3 --configfile study.yaml --config only=x --sdm env-modules --resources gpu=2"
    site = "--default-resources runtime=attempt*5 scheduler=slurm --set-resources generate:gres=gpu:1"
    values = adapter_values(tmp_path, *options.split(), *site.split(), "--set-threads", "generate=7")
    defaults, overrides = values.pop("site")
    assert (defaults["runtime"], overrides) == (10, {"gres": "gpu:1", "cpus_per_task": 7})
    assert values == {
        "is_module": False,
        "moves_paths": False,
        "is_main_process": True,
        "configfiles": [str(tmp_path / "study.yaml")],
        "command_line_config": {"only": "x"},
        "executor": None,
        "executes": True,
        "touches": False,
        "cores": 3,
        "targets": ["results/new.txt"],
        "deployment": ["env_modules"],
        "granted": {"gpu": 2},
        "scheduler": "slurm",
        "forced": False,
    }


def test_the_adapter_follows_a_modules_prefix_and_renamed_rules_in_a_dry_run(tmp_path):
    (tmp_path / "outer.smk").write_text(
        'module inner:\n    snakefile: "Snakefile"\n    prefix: "elsewhere"\n\nuse rule * from inner as inner_*\n'
    )
    values = adapter_values(
        tmp_path, "inner_generate", "-nF", "-s", "outer.smk", "--set-resources", "inner_generate:gpu=2"
    )
    assert (values["is_module"], values["moves_paths"], values["executes"]) == (True, True, False)
    assert (values["targets"], values["site"][1]) == (["inner_generate"], {"gpu": 2})
    assert values["forced"] is True


IN_THREADS = """\
from bigotok.workflow.adapter import Snakemake

ADAPTER = Snakemake(workflow)
ADAPTER.run_in_threads()

def look(wildcards):
    ADAPTER.force([Path("ours.txt")])
    return []

rule ours:
    input: look
    output: "ours.txt"
    run: Path(output[0]).write_text(str(workflow.is_main_process))
"""
IMPORTER = """\
module inner:
    snakefile: "inner.smk"

use rule * from inner

rule theirs:
    input: "ours.txt"
    output: "theirs.txt"
    run: Path(output[0]).write_text(str(workflow.is_main_process))
"""


def test_a_forced_file_is_made_again_in_snakemakes_process_and_an_importers_rule_in_its_own(tmp_path):
    (tmp_path / "inner.smk").write_text(IN_THREADS)
    (tmp_path / "Snakefile").write_text(IMPORTER)
    (tmp_path / "ours.txt").write_text("old")
    subprocess.run([BIN / "snakemake", "theirs.txt", "-c", "1"], cwd=tmp_path, check=True)
    assert [(tmp_path / name).read_text() for name in ("ours.txt", "theirs.txt")] == ["True", "False"]


def test_the_kubernetes_plugin_still_makes_the_calls_that_are_guarded():
    import snakemake_executor_plugin_kubernetes as plugin

    source = inspect.getsource(plugin)
    assert "previous=True" in source
    assert "read_namespaced_pod_log(" in source
    assert "create_namespaced_secret(" in source
