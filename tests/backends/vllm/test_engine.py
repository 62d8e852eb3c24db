"""The vLLM back end on a real engine, on the CPU. A load takes a minute, so each serves many assertions."""

import json
import os
import string
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from huggingface_hub import snapshot_download

from bench import bare_vllm
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.backends.vllm import settings
from support.checkout import SUMMARY, wait_for
from support.needs import ROOT, SMOL, vllm_python
from support.tiny import make_model, make_reciter

ON_CPU = {"backend": "vllm", "device": "cpu", "cache_gb": 1}
DRIVER = Path(__file__).with_name("vllm_driver.py")
MODEL_FILES = ["*.json", "*.safetensors"]
SCRIPTS = [
    ["[hi]", "Hello", " there."],
    ["[stop]", "It is 9.", "\nQ: and more", " and more."],
    ["[think]", "<think>", "So", "\nQ: why?", "</think>", "\nQ: 4 + 5?", " 9", "\nQ: next", " one"],
    ["[restate]", "Given: 10 and 3.", "\nQuestion: their sum?", "\nAnswer: 13", "\nQ: again", " and again"],
    ["[invent]", "Ann ends the day with 13 pens.", "\nQ: And Bob?", "\nA:", " 7"],
    ["[loop]", "So: ", "and ", "on ", "and "],
]


def in_vllms_python(*arguments):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "scripts"), "HF_HUB_OFFLINE": "1"}
    result = subprocess.run([vllm_python(), *arguments], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.slow
def test_one_engine_stops_samples_caches_and_counts_as_specified(tmp_path):
    folder = make_reciter(tmp_path / "model", SCRIPTS)
    file = tmp_path / "driver.json"
    prefix = "0123456789" * 30
    sampled = {"text": "a", "temperature": 1.0, "max_tokens": 700}
    first_batch = {
        "sampled": sampled | {"seed": 2**63 - 1},
        "other seed": sampled | {"seed": 1},
        "loop": {"text": "[loop]", "max_tokens": 1500},
        "hi": {"text": prefix + "[hi]"},
        "capped": {"text": "[hi]", "max_tokens": 1},
        "stop": {"text": "[stop]"},
        "think": {"text": "[think]"},
        "restate": {"text": "[restate]"},
        "invent": {"text": "[invent]"},
        "too long": {"text": "0" * 2000},
    }
    second_batch = {"cached": {"text": prefix + "[stop]"}, "same seed": first_batch["sampled"]}
    refused = [{"engine_args": {"gpu_memory_utilisation": 0.8}}, {"engine_args": {"dtype": "half"}}, {"device": "cuda"}]
    model = ON_CPU | {"id": str(folder), "chat_template": "plain"}
    batches = [first_batch, second_batch]
    file.write_text(json.dumps({"model": model, "context": 2048, "batches": batches, "refused": refused}))
    in_vllms_python(DRIVER, file)
    (first, second), refusals = json.loads(file.read_text())

    def outcome(reply):
        return reply["text"], reply["finish_reason"], reply["tokens_in"], reply["tokens_out"]

    assert outcome(first["hi"]) == ("Hello there.", "eos", 302, 3)  # one BOS; the end of the turn counts
    assert outcome(first["capped"]) == ("Hello", "length", 2, 1)
    assert outcome(first["stop"]) == ("It is 9.", "stop", 2, 2)
    # A stop counts neither inside thinking nor before the answer has begun.
    assert outcome(first["think"]) == ("<think>So\nQ: why?</think>\nQ: 4 + 5? 9", "stop", 2, 7)
    assert first["think"]["tokens_reasoning"] == 4
    assert outcome(first["restate"]) == ("Given: 10 and 3.\nQuestion: their sum?\nAnswer: 13", "stop", 2, 4)
    assert outcome(first["invent"]) == ("Ann ends the day with 13 pens.", "stop", 2, 3)
    assert outcome(first["loop"]) == ("So: " + "and on " * 35 + "and ", "loop", 2, 72)  # as transformers cuts it
    assert "2001 tokens plus max_tokens 100 does not fit a context of 2048" in first["too long"]
    assert list(first).index("hi") < list(first).index("sampled")  # each is returned when it ends

    text = first["sampled"]["text"]
    assert outcome(first["sampled"])[1:] == ("length", 2, 700)  # across two stretches
    assert set(text) == set(string.ascii_lowercase)  # the model's own top_k of 2 is not applied
    assert text[512:600] != text[:88]  # the second stretch has random numbers of its own
    assert second["same seed"]["text"] == text != first["other seed"]["text"]

    assert (first["hi"]["tokens_cached"], second["cached"]["tokens_cached"]) == (0, 256)  # whole blocks of 128
    assert first["hi"]["engine"].startswith("vllm 0.")

    misspelt_argument, fixed_argument, missing_gpu = refusals
    assert "Did you mean 'gpu_memory_utilization'" in misspelt_argument
    assert "sets 'dtype' itself" in fixed_argument
    assert "needs 1 'cuda' device" in missing_gpu


@pytest.mark.slow
def test_a_replys_confidence_is_the_same_on_vllm_and_on_transformers(tmp_path):
    texts = ["What is 17 + 25?", "Name three rivers.", "Why is the sky blue?"]
    batch = {text: {"text": text, "max_tokens": 24, "logprobs": True} for text in texts}
    batch["sampled"] = batch[texts[0]] | {"temperature": 0.5, "top_k": 1, "seed": 1}  # the samplers change no figure
    replies = []
    for backend in (ON_CPU, {"backend": "transformers"}):
        file = tmp_path / "driver.json"
        model = backend | {"id": snapshot_download(SMOL, allow_patterns=MODEL_FILES), "dtype": "float32"}
        file.write_text(json.dumps({"model": model, "context": 512, "batches": [batch], "refused": []}))
        if backend is ON_CPU:
            in_vllms_python(DRIVER, file)
        else:
            subprocess.run([sys.executable, DRIVER, file], check=True)
        (replies_by_name,), _ = json.loads(file.read_text())
        replies.append(replies_by_name)
    of_vllm, of_transformers = replies
    for name in batch:
        assert of_vllm[name]["text"] == of_transformers[name]["text"]
        assert of_vllm[name]["confidence"] == pytest.approx(of_transformers[name]["confidence"], abs=0.02)
        assert of_vllm[name]["confidence"] < -0.05


@pytest.fixture
def on_vllm(checkout, tmp_path):
    """A study's entry for a random Llama whose heads two workers can share."""
    checkout.environment["BIGOTOK_VLLM_PYTHON"] = vllm_python()
    folder = make_model(tmp_path / "model", hidden_size=256, initializer_range=0.1)
    return ON_CPU | {"id": str(folder), "max_tokens": 16}


def test_tensor_and_data_parallelism_give_the_single_engines_greedy_rows(checkout, on_vllm):
    rows = {}
    ways = {"single": {}, "tensor": {"gpus": 2, "parallel": "tensor"}, "data": {"gpus": 2, "parallel": "data"}}
    for way, keys in ways.items():
        checkout.study(
            name=way, store=f"{way}-store", models={"m": on_vllm | keys}, benchmarks={"arithmetic": {"limit": 9}}
        )
        output = checkout.snakemake(f"results/{way}/calls/m/arithmetic/vanilla_io.parquet")
        assert f"tensor_parallel_size={2 if way == 'tensor' else 1}" in output
        assert [engine["calls"] for engine in checkout.receipts(way)] == ([5, 4] if way == "data" else [9])
        calls = checkout.cell("m/arithmetic/vanilla_io", "calls", way)
        rows[way] = calls[["item_id", "key", "text", "tokens_in", "tokens_out", "finish_reason"]].to_numpy().tolist()
    assert len({row[2] for row in rows["single"]}) > 1
    assert rows["tensor"] == rows["single"] == rows["data"]


def test_a_killed_job_in_two_shards_resumes_without_repeating_a_stored_call(checkout, on_vllm):
    checkout.flush_often()
    slow = on_vllm | {"shards": 2, "max_tokens": 40, "engine_args": {"max_num_seqs": 1}}
    checkout.study(models={"m": slow}, benchmarks={"arithmetic": {"limit": 40}}, strategies=["cot_sc3"])
    with checkout.started(SUMMARY, "--cores", "1") as process:
        wait_for(checkout.store_files, "the first flush")
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):  # it ended with its parent
                member.kill()
    kept = checkout.stored("id")
    assert 0 < len(kept) < 60
    checkout.snakemake(SUMMARY)
    assert sorted(engine["calls"] for engine in checkout.receipts()) == [60 - len(kept), 60]
    used = list(checkout.cell("m/arithmetic/cot_sc3", "calls").completion_id)
    assert sorted(used) == sorted(checkout.stored("id"))
    assert set(kept) < set(used)
    assert len(used) == 120


@pytest.mark.slow
def test_the_benchmarks_bare_vllm_counts_what_it_generates(tmp_path, monkeypatch):
    folder = make_reciter(tmp_path / "model", SCRIPTS)
    model = Model(id="m", **ON_CPU)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    settings.set_environment(model)
    engine = {"model": str(folder), "max_model_len": 100, "dtype": "float32"} | settings.default_arguments(model, 100)
    asked = {"ids": [1, 261], "temperature": 0.5, "seed": 1, "max_tokens": 9, "stop": ["Q:"]}  # 261 is [hi]
    (tmp_path / "in.json").write_text(json.dumps({"engine": engine, "requests": [asked] * 2}))
    in_vllms_python(bare_vllm.__file__, tmp_path / "in.json", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())[1] == 6


def test_a_gpu_job_needs_no_nvcc_and_finds_its_interpreters_programs(monkeypatch):
    monkeypatch.setattr(os, "environ", {"PATH": "/usr/bin", "VLLM_HOST_IP": "127.0.0.2"})
    settings.set_environment(Model(id="m", backend="vllm"))
    assert os.environ["VLLM_USE_FLASHINFER_SAMPLER"] == "0"
    assert os.environ["PATH"] == f"{Path(sys.executable).parent}:/usr/bin"
    assert os.environ["VLLM_HOST_IP"] == "127.0.0.2"
    assert "VLLM_CPU_KVCACHE_SPACE" not in os.environ


@pytest.mark.parametrize(
    ("capability", "has_flashinfer", "config_keys", "engine_args", "expected"),
    [
        (10.0, False, [], {}, {"attention_backend": "FLASH_ATTN"}),
        (10.0, True, [], {}, {}),
        (9.0, False, [], {}, {}),
        (10.0, False, ["kv_lora_rank"], {}, {}),
        (10.0, False, [], {"attention_config": {"backend": "TRITON_ATTN"}}, {}),
    ],
)
def test_a_b200_without_nvcc_gets_flash_attention(capability, has_flashinfer, config_keys, engine_args, expected):
    model = Model(id="m", backend="vllm", engine_args=engine_args)
    assert settings.attention_arguments(model, config_keys, capability, has_flashinfer=has_flashinfer) == expected


@pytest.mark.slow
def test_vllm_checks_a_model_with_no_gpu_and_no_weights(tmp_path):
    config = {"model_type": "llama", "architectures": ["LlamaForCausalLM"], "dtype": "bfloat16"}
    cases = {
        "good": ({}, {"gpu_memory_utilization": 0.8, "kv_cache_dtype": "fp8", "attention_backend": "FLASH_ATTN"}),
        "typo": ({}, {"gpu_memory_utilisation": 0.8}),
        "percent": ({}, {"gpu_memory_utilization": 80}),
        "backend": ({}, {"attention_backend": "FLASH"}),
        "architecture": ({"architectures": ["NovelForCausalLM"]}, {}),
        "model type": ({"model_type": "novel"}, {}),
        "needs a GPU": ({}, {"enable_sleep_mode": True}),
        "needs a driver": ({"architectures": ["NeedsDriverForCausalLM"]}, {}),
    }
    models = {}
    for name, (changes, engine_args) in cases.items():
        folder = tmp_path / str(len(models))
        folder.mkdir()
        (folder / "config.json").write_text(json.dumps(config | changes))
        models[name] = {"id": str(folder), "backend": "vllm", "engine_args": engine_args}
    file = tmp_path / "models.json"
    file.write_text(json.dumps(models))
    in_vllms_python(DRIVER.with_name("submit_host.py"), file)
    findings = json.loads(file.read_text())

    assert findings["good"] == {}
    assert "Did you mean 'gpu_memory_utilization'" in findings["typo"]["refusal"]
    assert "less than or equal to 1" in findings["percent"]["refusal"]
    assert "FLASH" in findings["backend"]["refusal"]
    assert "['NovelForCausalLM'] are not supported" in findings["architecture"]["refusal"]
    assert "`novel`" in findings["model type"]["refusal"]
    assert list(findings["needs a GPU"]) == list(findings["needs a driver"]) == ["unchecked"]


def test_only_a_hybrid_model_gets_fewer_sequences_at_once():
    model = Model(id="m", backend="vllm")
    assert settings.default_arguments(model, 100, ["hidden_size", "linear_conv_kernel_dim"]) == {"max_num_seqs": 256}
    assert settings.default_arguments(model, 100, ["hidden_size", "use_sliding_window"]) == {}


def test_vllm_chooses_the_dtype_only_for_a_quantised_checkpoint_that_states_none():
    model = Model(id="m", backend="vllm")
    assert PinnedModel(revision="r", config={"quant_method": "mxfp4"}).dtype_for(model) == "auto"
    assert PinnedModel(revision="r", config={}).dtype_for(model) == "float32"
