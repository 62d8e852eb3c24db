"""Our vLLM back end on vLLM's real arguments, configuration, input checks, detokenizer and stop handling.

Only the engine core, the process that would hold the GPU, is scripted.
"""

import asyncio
import json
from unittest import mock

import pytest
import vllm.platforms
from vllm.platforms.cpu import CpuPlatform

vllm.platforms.current_platform = CpuPlatform()

from vllm.v1.engine import EngineCoreOutput, EngineCoreOutputs, FinishReason  # noqa: E402
from vllm.v1.engine.core_client import EngineCoreClient  # noqa: E402

from bench import bare_vllm  # noqa: E402
from bigotok.backends import load_backend, vllm_engine  # noqa: E402
from bigotok.completion import Request  # noqa: E402
from bigotok.errors import BigotokError  # noqa: E402
from bigotok.model_files import resolve  # noqa: E402
from bigotok.protocols import PROTOCOLS  # noqa: E402
from bigotok.study.model import Model  # noqa: E402
from support.tiny import make_model  # noqa: E402

EOS, ASSISTANT = 2, 4


class EchoingCore:
    """Writes the user's message back, a token a step, and then ends its turn."""

    def __init__(self, vllm_config, **_):
        self.config, self.received, self.running = vllm_config, [], {}

    def get_supported_tasks(self):
        return ("generate",)

    def dp_engines_running(self):
        return False

    def reset_mm_cache(self):
        pass

    def add_request(self, request):
        ids = request.prompt_token_ids
        written = len(ids) - ids.index(ASSISTANT) - 1
        self.received.append(request)
        self.running[request.request_id] = ids[2 : ids.index(EOS) + 1][written:][: request.sampling_params.max_tokens]

    def abort_requests(self, request_ids):
        for request_id in request_ids:
            self.running.pop(request_id, None)

    def get_output(self):
        outputs = []
        for request_id, left in list(self.running.items()):
            token = left.pop(0)
            reason = FinishReason.STOP if token == EOS else None if left else FinishReason.LENGTH
            outputs.append(EngineCoreOutput(request_id, [token], finish_reason=reason))
            if reason is not None:
                del self.running[request_id]
        return EngineCoreOutputs(outputs=outputs)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    defaults = {"repetition_penalty": 1.3, "top_k": 20, "do_sample": True}
    return make_model(tmp_path_factory.mktemp("tiny"), generation=defaults, hidden_size=128)


@pytest.fixture
def backend(folder):
    model = Model(id=str(folder), backend="vllm", dtype="bfloat16")
    with (
        mock.patch.object(EngineCoreClient, "make_client", EchoingCore),
        mock.patch.object(vllm_engine, "require_device"),
    ):
        return load_backend(model, resolve(model), 3000)


def core_of(backend):
    return backend._engine._engine.engine_core


def request(text, max_tokens=100, **settings):
    stops = PROTOCOLS["standard"].stops("gsm8k", "vanilla_io")
    return Request({}, ({"role": "user", "content": text},), max_tokens, stops, **settings)


def in_order_of_finishing(backend, *requests):
    async def together():
        tasks = [asyncio.create_task(backend.complete(each)) for each in requests]
        return [await next_done for next_done in asyncio.as_completed(tasks)]

    return asyncio.run(together())


def test_the_wheel_is_the_pinned_one():
    assert vllm.__version__ == "0.26.0"


def test_the_engine_caches_prefixes_and_has_the_context_that_was_asked(backend):
    config = core_of(backend).config
    assert config.cache_config.enable_prefix_caching
    assert config.model_config.max_model_len == 3000


def test_the_batch_limits_are_those_of_vllms_own_offline_class(backend, folder):
    with mock.patch.object(EngineCoreClient, "make_client", EchoingCore):
        theirs = vllm.LLM(str(folder), max_model_len=3000).llm_engine.engine_core.config.scheduler_config
    ours = core_of(backend).config.scheduler_config
    assert (ours.max_num_seqs, ours.max_num_batched_tokens) == (theirs.max_num_seqs, theirs.max_num_batched_tokens)
    assert (ours.max_num_seqs, ours.policy) == (256, "priority")


def test_the_benchmarks_bare_vllm_counts_what_it_generates(folder, tmp_path):
    asked = {"ids": [1, 3, 70, 71, EOS, ASSISTANT], "temperature": 0.5, "seed": 1, "max_tokens": 9, "stop": ["Q:"]}
    given = {"engine": {"model": str(folder), "max_model_len": 100}, "requests": [asked] * 2}
    (tmp_path / "in.json").write_text(json.dumps(given))
    with mock.patch.object(EngineCoreClient, "make_client", EchoingCore):
        bare_vllm.main(tmp_path / "in.json", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())[1] == 6


def test_completions_stream_out_as_they_finish_with_their_counts(backend):
    long, capped, short = request("a much longer reply"), request("0123456789", max_tokens=6), request("hi")
    done = in_order_of_finishing(backend, long, capped, short)
    assert [(c.text, c.finish_reason, c.tokens_in, c.tokens_out) for c in done] == [
        ("hi", "eos", 6, 3),
        ("012345", "length", 14, 6),
        ("a much longer reply", "eos", 23, 20),
    ]
    assert done[0].engine == "vllm 0.26.0"


def test_pitfalls_10_and_13_one_bos_and_our_sampling_settings_only(backend):
    in_order_of_finishing(backend, request("ping", temperature=0.5, seed=2**63 - 1))
    (sent,) = core_of(backend).received
    params = sent.sampling_params
    assert sent.prompt_token_ids.count(1) == 1
    assert (params.temperature, params.top_p, params.top_k, params.repetition_penalty) == (0.5, 1.0, 0, 1.0)
    assert (params.n, params.seed) == (1, 2**63 - 1)


def test_the_next_question_stops_the_output(backend):
    (done,) = in_order_of_finishing(backend, request("It is 9.\nQ: and more"))
    assert (done.text, done.finish_reason, done.tokens_out) == ("It is 9.", "stop", len("It is 9.\nQ:"))


def test_a_stop_that_does_not_count_is_resumed_within_the_cap(backend):
    text = "<think>so\nQ: why?</think>\nQ: 4 + 5? 9"
    (done,) = in_order_of_finishing(backend, request(f"{text}\nQ: next", temperature=1.0, seed=5))
    assert (done.text, done.finish_reason, done.tokens_reasoning) == (text, "stop", len("<think>so\nQ: why?</think>"))
    sent = core_of(backend).received
    assert len({each.sampling_params.seed for each in sent}) == len(sent) == 3
    assert 0 == sent[0].priority > sent[1].priority > sent[2].priority
    assert {len(each.prompt_token_ids) + each.sampling_params.max_tokens for each in sent} == {done.tokens_in + 100}


def test_a_loop_is_cut_where_the_other_back_end_would_cut_it_and_a_long_reply_is_whole(backend):
    counting = " ".join(map(str, range(300)))
    looping, long = in_order_of_finishing(backend, request("So: " + "and on " * 150, 1500), request(counting, 1500))
    assert (looping.finish_reason, looping.tokens_out, looping.text[:11]) == ("loop", 72, "So: and on ")
    assert (long.finish_reason, long.text) == ("eos", counting)


@pytest.mark.parametrize(("parallel", "ranks"), [("tensor", 2), ("data", 1)])
def test_two_gpus_give_one_tensor_parallel_engine_or_independent_ones(folder, parallel, ranks):
    model = Model(id=str(folder), backend="vllm", gpus=2, parallel=parallel, engine_args={"max_num_seqs": 32})
    config = vllm_engine.engine_args(folder, model, "bfloat16", 300).create_engine_config()
    assert (config.parallel_config.tensor_parallel_size, config.parallel_config.data_parallel_size) == (ranks, 1)
    assert config.parallel_config.distributed_executor_backend != "ray"
    assert config.scheduler_config.max_num_seqs == 32


def test_a_misspelt_engine_argument_gets_the_nearest_name(folder):
    model = Model(id=str(folder), backend="vllm", engine_args={"gpu_memory_utilisation": 0.8})
    with pytest.raises(BigotokError, match="Did you mean 'gpu_memory_utilization'"):
        vllm_engine.engine_args(folder, model, "bfloat16", 300)


def test_without_a_gpu_the_job_fails_plainly(folder):
    model = Model(id=str(folder), backend="vllm")
    with pytest.raises(BigotokError, match="needs 1 'cuda' device"):
        load_backend(model, resolve(model), 300)
