"""Which GPUs a model gets, and what its job asks of a scheduler."""

import math
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.cluster import devices
from bigotok.cluster.placement import place
from bigotok.cluster.requests import Workload, requests
from bigotok.cluster.schedulers import partition_gpus
from bigotok.cluster.site import read_site
from bigotok.cluster.size import active_parameters, model_size
from bigotok.errors import BigotokError

LLAMA_8B = {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32, "vocab_size": 128256}
LLAMA_8B |= {"num_attention_heads": 32, "num_key_value_heads": 8, "dtype": "bfloat16"}


def placed(gpus_here="", config=None, tokens=math.inf, scheduler="slurm", offered=None, **settings):
    """Return the placement of a model with these settings, where BIGOTOK_GPUS is `gpus_here`."""
    model = Model(**{"id": "org/model", "backend": "vllm"} | settings)
    gpus = read_site({"BIGOTOK_GPUS": gpus_here}).candidates(scheduler, model.gpu_type, offered=offered)
    pin = PinnedModel(revision="r", config=config) if config else None
    return place("m", model, model_size(model, pin), gpus, tokens=tokens)


@pytest.mark.parametrize(
    ("gpus_here", "settings", "expected"),
    [
        ("", {"parameters": 8}, "1 x GPU"),
        ("", {"parameters": 14.8, "max_tokens": 8192}, "2 x GPU, tensor parallel"),
        ("", {"id": "Qwen/Qwen2.5-32B-Instruct"}, "2 x GPU, tensor parallel"),
        ("", {"id": "Qwen/Qwen2.5-32B-Instruct-AWQ", "tokens": 1e6}, "1 x GPU"),
        ("", {"parameters": 32.8, "gpus": 1}, "1 x a100-80gb"),
        ("", {"parameters": 32.8, "gpu_type": "H100"}, "2 x h100, tensor parallel"),
        ("", {"parameters": 32.8, "gpu_type": "H100", "tokens": 1e5}, "1 x h100"),  # loading is most of the job
        ("", {"parameters": 32.8, "gpu_type": "H100", "scheduler": "kubernetes"}, "1 x h100"),
        ("", {"parameters": 32.8, "gpu_type": "H100", "offered": {"h100": 1, "l4": 4}}, "1 x h100"),
        ("", {"parameters": 32.8, "gpu_type": "H100", "engine_args": {"max_num_seqs": 32}}, "1 x h100"),
        ("", {"parameters": 14.8, "gpu_type": "H100"}, "1 x h100"),
        ("t4,l40s", {"parameters": 1, "dtype": "bfloat16"}, "1 x l40s"),
        ("t4,l40s", {"parameters": 1, "dtype": "float16"}, "1 x t4"),
        ("", {"parameters": 1, "offered": {"v100": 4, "l4": 4, "a100": 4}}, "1 x a100-40gb"),
        ("", {"parameters": 1, "offered": {"tesla_t4": 4, "hopper": 4}}, "1 x hopper"),
        ("", {"parameters": 1, "offered": {"l4": 4, "a100": 4}}, "1 x GPU"),
        ("", {"parameters": 70.6}, "2 x a100-80gb, tensor parallel"),
        ("", {"parameters": 8, "gpus": 2}, "2 x GPU, data parallel"),
        ("", {"parameters": 8, "parallel": "tensor", "gpu_type": "A100 40 GB"}, "2 x a100-40gb, tensor parallel"),
        ("h100=hopper,a100-40gb=a100", {"parameters": 32.8}, "2 x h100, tensor parallel"),
        ("", {"parameters": 32.8, "gpus": 2, "gpu_type": "h100"}, "2 x h100, tensor parallel"),
        ("", {"parameters": 14.8, "gpus": 2, "gpu_type": "h100"}, "2 x h100, data parallel"),
        ("", {"id": "org/Llama-70B-AWQ", "context": 2048, "gpu_type": "a100"}, "2 x a100-40gb, tensor parallel"),
        ("l40s=l40s", {"parameters": 8}, "1 x l40s"),
        ("l4,h200=h200", {"parameters": 70.6}, "2 x h200, tensor parallel"),
        ("nvidia_h200", {"parameters": 32.8, "gpu_type": "H200"}, "1 x h200"),
        ("a10g", {"parameters": 3}, "1 x a10g"),
        ("mi300x-192gb=gfx942", {"parameters": 70.6}, "1 x mi300x-192gb"),
        ("mi300x:192", {"parameters": 70.6, "gpu_type": "MI300X 192 GB"}, "1 x mi300x-192gb"),
        ("", {"parameters": 70.6, "gpu_type": "b200", "tokens": 1e6}, "1 x b200"),
        ("", {"backend": "transformers"}, "no GPU"),
        ("", {"backend": "transformers", "device": "cpu", "gpus": 2, "parameters": 500}, "2 x GPU, data parallel"),
    ],
)
def test_what_the_study_leaves_open_follows_from_size_and_memory(gpus_here, settings, expected):
    assert str(placed(gpus_here, **settings)) == expected


def test_parameters_and_cache_are_counted_from_the_config():
    size = model_size(Model(id="m", backend="vllm"), PinnedModel(revision="r", config=LLAMA_8B), context=8192)
    assert (round(size.parameters / 1e9, 2), size.cache_gib) == (8.03, 1.0)


def test_total_and_active_parameters_count_heads_that_are_wider_than_the_model():
    qwen3_30b_a3b = {"hidden_size": 2048, "intermediate_size": 6144, "num_hidden_layers": 48, "vocab_size": 151936}
    qwen3_30b_a3b |= {"num_attention_heads": 32, "num_key_value_heads": 4, "head_dim": 128}
    qwen3_30b_a3b |= {"num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768}
    model = Model(id="m", backend="vllm")
    pin = PinnedModel(revision="r", config=qwen3_30b_a3b)
    assert round(model_size(model, pin).parameters / 1e9, 1) == 30.5
    assert round(active_parameters(model, pin), 1) == 3.3


@pytest.mark.parametrize("site", [{"gpus_here": "t4"}, {"gpus_here": "v100-32gb=volta"}, {"offered": {"v100": 4}}])
def test_a_model_in_bfloat16_is_refused_where_every_gpu_is_too_old(site):
    with pytest.raises(BigotokError, match=r"is in bfloat16, which vLLM cannot run on (t4|v100).*`dtype: float16`"):
        placed(config=LLAMA_8B, **site)


@pytest.mark.parametrize(
    ("partition", "expected"),
    [(None, {"v100": 4, "a100": 2, "1g.10gb": 7}), ("plain,cpu", {"": 8}), ("cpu", {})],
)
def test_a_partitions_gpus_are_read_from_sinfo(tmp_path, monkeypatch, partition, expected):
    listing = ["gpu* gpu:v100:4(S:0-1),gpu:a100:1", "gpu* gpu:a100:2,gpu:1g.10gb:7", "plain gpu:8", "cpu (null)"]
    (tmp_path / "sinfo").write_text("#!/bin/sh\n" + "".join(f"echo '{line}'\n" for line in listing))
    (tmp_path / "sinfo").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert partition_gpus.__wrapped__(partition) == expected


@pytest.mark.parametrize(
    ("config", "settings", "gib"),
    [({"quant_method": "awq", "bits": 4}, {}, 37), ({}, {}, 37), ({}, {"dtype": "float32"}, 74)],
)
def test_weights_are_sized_from_their_files(config, settings, gib):
    pin = PinnedModel(revision="r", config=LLAMA_8B | config, weight_bytes=37 * 2**30)
    assert model_size(Model(id="m", backend="vllm", **settings), pin).weights_gib == gib


def test_a_model_that_cannot_fit_is_refused_with_the_arithmetic():
    with pytest.raises(BigotokError, match=r"\(61.1 GiB of weights .* \+ 1.0 GiB .* = 64.5 GiB, and offers 36.3 GiB"):
        placed(parameters=32.8, gpus=2, parallel="data", gpu_type="a100-40gb")


def test_tensor_parallelism_that_would_split_a_head_is_refused():
    with pytest.raises(BigotokError, match="32 attention heads, which 3 GPUs cannot share"):
        placed(config=LLAMA_8B, gpus=3, parallel="tensor")


def test_a_gpu_type_that_the_site_lacks_is_refused():
    with pytest.raises(BigotokError, match="BIGOTOK_GPUS lists only a100-40gb"):
        placed("a100", gpu_type="h100")


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"BIGOTOK_GPUS": "a100-80gb=a100-80gb"}, "refuses the GPU name"),
        ({"BIGOTOK_GPUS": "mi300x=x"}, "add its memory: mi300x-48gb"),
        ({"BIGOTOK_MAX_MINUTES": "2h"}, "whole minutes"),
    ],
)
def test_a_wrong_site_variable_is_refused_with_its_cure(environment, message):
    with pytest.raises(BigotokError, match=message):
        read_site(environment).candidates("slurm")


def asked(scheduler, attempt=1, calls=100_000, **environment):
    """Return the resources that a job of this many calls to an 8B model on two H100s asks for."""
    placement = placed("h100=hopper", parameters=8, gpus=2)
    if calls:
        workload = Workload(calls=calls, max_tokens=8192, parameters=8e9, on_cpu=False, placement=placement)
    else:
        workload = Workload()
    return requests(workload, read_site(environment), scheduler, attempt)


def test_slurm_gets_one_node_and_none_of_the_keys_that_its_plugin_misreads():
    request = asked("slurm", BIGOTOK_PARTITION="gpu", BIGOTOK_ACCOUNT="lab")
    wanted = {"gpu": 2, "gpu_model": "hopper", "nodes": 1, "slurm_partition": "gpu", "slurm_account": "lab"}
    assert request.items() >= wanted.items()
    assert not set(request) & {"gres", "gpus", "nvidia_gpu", "tasks", "tasks_per_gpu", "cpus_per_gpu"}


def test_kubernetes_gets_limits_a_manufacturer_a_disk_and_a_node():
    wanted = {"gpu": 2, "scale": 0, "gpu_manufacturer": "nvidia", "machine_type": "hopper", "disk_mb": 10_000}
    assert asked("kubernetes").items() >= wanted.items()


@pytest.mark.parametrize("scheduler", ["slurm", "kubernetes"])
def test_work_that_the_store_serves_whole_asks_for_no_gpu(scheduler):
    request = asked(scheduler, calls=0, BIGOTOK_PARTITION="gpu", BIGOTOK_CPU_PARTITION="cpu")
    assert not [key for key in request if "gpu" in key or key == "machine_type"]
    assert request.get("slurm_partition", "cpu") == "cpu"


def test_requests_follow_the_work_and_grow_on_retry_up_to_the_sites_limit():
    small = asked("slurm", calls=10)
    first = asked("slurm")
    second = asked("slurm", attempt=2)
    assert small["runtime"] < first["runtime"] == second["runtime"] / 2
    assert first["mem_mb"] < second["mem_mb"]
    assert asked("slurm", attempt=9) == asked("slurm", attempt=3)
    assert asked("slurm", attempt=3, BIGOTOK_MAX_MINUTES="120")["runtime"] == 120


def test_a_job_uses_only_the_devices_that_its_scheduler_gave_it(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    assert devices.job_devices(2, lease=False, needed=True) == ["2", "3"]
    with pytest.raises(BigotokError, match=r"needs 3 GPU\(s\) and finds 2"):
        devices.job_devices(3, lease=False, needed=True)


def test_a_workstations_own_cards_decide_the_placement(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho '0, NVIDIA H200, 143771'\necho '1, NVIDIA L4, 23034'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr(devices, "_installed", devices._installed.__wrapped__)
    model = Model(id="org/model-32B", backend="vllm", gpu_type="a100-40gb")
    assert str(place("m", model, model_size(model), [devices.local_gpu()])) == "1 x NVIDIA H200"


class GatedHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(401)
        self.send_header("X-Error-Code", "GatedRepo")
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD


def test_a_gated_model_without_a_token_fails_before_anything_is_generated(checkout):
    with ThreadingHTTPServer(("127.0.0.1", 0), GatedHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        checkout.environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(checkout.folder)}
        checkout.study(models={"m": {"id": "org/gated-8B", "backend": "vllm"}})
        output = checkout.snakemake(fails=True)
        hub.shutdown()
    assert "org/gated-8B is gated" in output
    assert "HF_TOKEN" in output
    assert "rule generate" not in output
    assert "Traceback" not in output
