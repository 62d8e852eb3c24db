"""What stops a GPU job is found before the weights are downloaded."""

import json
import os
import shutil
import sys
import venv

import pytest

from bigotok.backends.diagnosis import Probe
from bigotok.backends.model import Model
from bigotok.errors import BigotokError
from bigotok.study.reader import read_study
from bigotok.workflow.environment import Environment
from bigotok.workflow.probe import machine
from support.checkout import SUMMARY
from support.needs import SMOL
from support.scripted import write_study


def test_an_interpreter_without_vllm_is_named_before_any_weights_are_fetched(checkout):
    venv.create(checkout.folder / "bare")
    python = checkout.folder / "bare" / "bin" / "python"
    cache = checkout.folder / "hub"
    checkout.environment |= {"BIGOTOK_VLLM_PYTHON": str(python), "HF_HUB_CACHE": str(cache)}
    checkout.study(models={"m": {"id": SMOL, "backend": "vllm", "max_tokens": 8}})
    # A site's profile may turn modules on; the interpreter is still ours.
    output = checkout.snakemake(SUMMARY, "--sdm", "env-modules", fails=True)
    assert f"the job's interpreter, {python} (Python 3." in output[-1000:]
    assert "No module named 'vllm'" in output
    assert "rule generate" not in output
    assert "Traceback" not in output
    assert list(cache.rglob("tokenizer.json"))
    assert not list(cache.rglob("*.safetensors"))
    assert f"Python  {python}" in checkout.snakemake("check_site", "--set-resources", "generate:gpu=1", fails=True)
    checkout.environment["BIGOTOK_VLLM_PYTHON"] = "/nowhere/python"
    assert "BIGOTOK_VLLM_PYTHON is /nowhere/python" in checkout.snakemake(SUMMARY, fails=True)


def probe(**findings):
    defaults = {"host": "node1", "python": sys.executable, "python_version": "3.11.0", "driver": None}
    return Probe(**defaults | findings)


@pytest.mark.parametrize(
    ("findings", "message"),
    [
        (
            {"driver": "550.54.15", "cuda": "13.0"},
            "driver is 550.54.15, and this torch is built for CUDA 13.0, which needs 580",
        ),
        ({"driver": "550.54.15", "cuda": "12.9"}, "torch can use 0 on node1"),
        ({"cuda": "13.0"}, "torch can use 0 on node1"),
    ],
)
def test_gpus_that_cannot_be_used_get_their_reason(findings, message):
    assert message in probe(**findings).gpu_problem(1)
    assert probe(**findings, usable_gpus=1).gpu_problem(1) is None  # as with cuda-compat


def test_an_old_gpu_stops_only_vllm_in_bfloat16():
    on_t4 = probe(capability=7.5, oldest_capability=7.5)
    model = Model(id="m", backend="vllm")
    assert "set `dtype: float16`" in on_t4.capability_problem(model, "bfloat16")
    assert on_t4.capability_problem(model, "float16") is None
    assert on_t4.capability_problem(Model(id="m", backend="transformers", gpus=1), "bfloat16") is None
    assert probe(capability=8.0, oldest_capability=7.5).capability_problem(model, "bfloat16") is None


def test_a_job_on_an_old_driver_stops_before_it_loads(monkeypatch, tmp_path):
    import torch

    from bigotok.backends.devices import require_device

    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho '535.104.05, NVIDIA A100-SXM4-40GB, 40960 MiB'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    with pytest.raises(BigotokError, match=r"driver is 535\.104\.05"):
        require_device("cuda")


def test_a_build_of_vllm_for_the_other_device_is_refused():
    on_gpu = Model(id="m", backend="vllm")
    on_cpu = Model(id="m", backend="vllm", device="cpu")
    assert "has vLLM's CPU build" in probe(cpu_build=True).engine_problem(on_gpu)
    assert "has a GPU build" in probe(cpu_build=False).engine_problem(on_cpu)
    assert probe(cpu_build=True).engine_problem(on_cpu) is None
    assert probe(cpu_build=False).engine_problem(on_gpu) is None


def test_a_container_is_given_the_hubs_cache_the_store_and_a_local_model(monkeypatch, tmp_path, tiny):
    from bigotok.backends.model_files import hub_cache

    environment = {
        "BIGOTOK_APPTAINER_IMAGE": "docker://image",
        "APPTAINER_BIND": "/scratch",
        "VLLM_CACHE_ROOT": str(tmp_path),
    }
    monkeypatch.setattr(os, "environ", dict(environment))
    Environment({"apptainer"}).export(read_study(write_study(tmp_path, models={"m": tiny})))
    mounted = set(os.environ["APPTAINER_BIND"].split(","))
    assert {"/scratch", str(hub_cache()), str(tmp_path / "store"), tiny["id"]} <= mounted
    assert os.environ["APPTAINERENV_HF_HUB_CACHE"] == str(hub_cache())


@pytest.mark.parametrize(
    ("script", "message"),
    [(None, "there is no C compiler"), ("echo 'fatal error: Python.h: No such file' >&2; exit 1", "No such file")],
)
def test_a_node_that_cannot_compile_for_triton_is_refused_for_vllm_on_a_gpu(monkeypatch, tmp_path, script, message):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        (tmp_path / "gcc").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "gcc").chmod(0o755)
    findings = Probe(**machine())
    assert message in findings.compiler_problem(Model(id="m", backend="vllm"))
    assert findings.compiler_problem(Model(id="m", backend="vllm", device="cpu")) is None


def test_a_garbling_tokenizer_stops_its_job_with_nothing_stored(checkout, tiny):
    file = shutil.copytree(tiny["id"], checkout.folder / "model") / "tokenizer.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"decoder": {"type": "Fuse"}}))
    checkout.study(models={"m": tiny | {"id": "./model"}})
    assert "would garble prompts or replies" in checkout.snakemake(SUMMARY, fails=True)[-1000:]
    assert checkout.stored() == []
