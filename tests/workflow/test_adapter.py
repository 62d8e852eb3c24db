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
    names = "is_module moves_paths is_main_process configfiles command_line_config executor executes cores targets"
    SEEN.update({name: getattr(ADAPTER, name) for name in names.split()}, deployment=sorted(ADAPTER.deployment))
    SEEN.update(site=ADAPTER.site_resources(wildcards, [], 2), granted=ADAPTER.granted())
    SEEN.update(scheduler=ADAPTER.default_resource("scheduler"))
    SEEN.update(forced=[ADAPTER.is_forced("generate"), *ADAPTER.forced_files])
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
        "cores": 3,
        "targets": ["results/new.txt"],
        "deployment": ["env_modules"],
        "granted": {"gpu": 2},
        "scheduler": "slurm",
        "forced": [False, "results/new.txt"],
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
    assert values["forced"] == [True]


def test_the_kubernetes_plugin_still_makes_the_calls_that_are_guarded():
    import snakemake_executor_plugin_kubernetes as plugin

    source = inspect.getsource(plugin)
    assert "previous=True" in source
    assert "read_namespaced_pod_log(" in source
    assert "create_namespaced_secret(" in source
