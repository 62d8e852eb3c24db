"""The adapter reads Snakemake's internals. If one of these fails after an upgrade, mend workflow/adapter.py."""

import inspect
import json
import subprocess

from support.checkout import BIN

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


def seen(folder, *arguments):
    (folder / "Snakefile").write_text(SNAKEFILE)
    done = subprocess.run([BIN / "snakemake", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((folder / "seen.json").read_text())


def test_a_local_run(tmp_path):
    (tmp_path / "study.yaml").write_text("name: t")
    options = "results/new.txt --force -c 3 --configfile study.yaml --config only=x --sdm env-modules --resources gpu=2"
    site = "--default-resources runtime=attempt*5 scheduler=slurm --set-resources generate:gres=gpu:1"
    found = seen(tmp_path, *options.split(), *site.split(), "--set-threads", "generate=7")
    defaults, overrides = found.pop("site")
    assert (defaults["runtime"], overrides) == (10, {"gres": "gpu:1", "cpus_per_task": 7})
    assert found == {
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


def test_a_dry_run_of_a_module_with_a_prefix(tmp_path):
    (tmp_path / "outer.smk").write_text(
        'module inner:\n    snakefile: "Snakefile"\n    prefix: "elsewhere"\n\nuse rule * from inner as inner_*\n'
    )
    found = seen(tmp_path, "inner_generate", "-nF", "-s", "outer.smk", "--set-resources", "inner_generate:gpu=2")
    assert (found["is_module"], found["moves_paths"], found["executes"]) == (True, True, False)
    assert (found["targets"], found["site"][1]) == (["inner_generate"], {"gpu": 2})
    assert found["forced"] == [True]


def test_the_kubernetes_plugin_still_makes_the_calls_that_are_guarded():
    import snakemake_executor_plugin_kubernetes as plugin

    source = inspect.getsource(plugin)
    assert "previous=True" in source and "read_namespaced_pod_log(" in source and "create_namespaced_secret(" in source
