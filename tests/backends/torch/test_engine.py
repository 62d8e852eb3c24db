"""The transformers back end on tiny random models, mostly against transformers' own `generate`."""

import asyncio
import random

import pytest
import torch
import transformers

from bigotok.backends.chat import Chat
from bigotok.backends.engine import Sequence
from bigotok.backends.loading import load_backend
from bigotok.backends.model import Model
from bigotok.backends.model_files import resolve
from bigotok.backends.torch import shared_attention
from bigotok.backends.torch.decoder import ARCHITECTURES
from bigotok.backends.torch.engine import SharedPrefixEngine, load_engine
from bigotok.backends.torch.sampler import next_token
from bigotok.calls.completion import Request
from bigotok.calls.stops import Stops
from bigotok.errors import BigotokError
from bigotok.study.protocols import PROTOCOLS
from support.tiny import TEMPLATE, make_model, make_reciter

pytestmark = pytest.mark.slow


def request(text, max_tokens=24, stops=None, **settings):
    return Request({}, ({"role": "user", "content": text},), max_tokens, stops or Stops(), **settings)


def run_engine(folder, requests, **settings):
    """Run the requests to their end on a new engine, and return it and their sequences."""
    model = Model(id=str(folder), **settings)
    chat = Chat(folder, model)
    engine = load_engine(folder, model, chat, "float32")
    sequences = [Sequence(asked, chat.encode(asked.messages)) for asked in requests]
    for sequence in sequences:
        engine.add(sequence)
    finished = 0
    while finished < len(sequences):
        finished += len(engine.step())
    return engine, sequences


def complete(folder, *requests, context=4096, **settings):
    """Load the whole back end, send it the requests at once, and return their completions."""
    model = Model(id=str(folder), **settings)
    backend = load_backend(model, resolve(model), context)

    async def together():
        return await asyncio.gather(*map(backend.complete, requests))

    return asyncio.run(together())


def plain_generate(folder, sequences, **settings):
    network = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )
    for sequence in sequences:
        ids = torch.tensor([sequence.prompt.ids])
        output = network.generate(ids, max_new_tokens=sequence.request.max_tokens, do_sample=False, **settings)
        yield output[0, ids.shape[1] :].tolist()


def nested_prompts():
    """Prompts that share prefixes at several depths, with repeats, and outputs that end at different times."""
    rng = random.Random(0)
    stems = ["", "Shared exemplars. " * 3, "Shared exemplars. " * 3 + "And more. ", "Other. " * 160]
    texts = [rng.choice(stems) + "".join(rng.choices("ab", k=rng.randint(0, 4))) for _ in range(14)]
    return [request(text, max_tokens=rng.choice([1, 5, 20, 80])) for text in texts]


LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
SHORT = {"original_max_position_embeddings": 512, "rope_theta": 1e4}


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        *((architecture, {}) for architecture in ARCHITECTURES),
        ("llama", {"dtype": "bfloat16", "tie_word_embeddings": True, "rope_parameters": LLAMA3 | SHORT}),
        ("llama", {"attention_bias": True, "mlp_bias": True, "shard": "60KB"}),
        ("qwen2", {"dtype": "float16", "rope_parameters": {"rope_type": "yarn", "factor": 8.0} | SHORT}),
    ],
)
def test_greedy_output_equals_plain_generate_token_for_token(tmp_path, architecture, settings):
    folder = make_model(tmp_path, architecture, sliding_window=None, **settings)
    engine, sequences = run_engine(folder, nested_prompts(), batch_size=5)
    assert isinstance(engine, SharedPrefixEngine)
    assert [sequence.output for sequence in sequences] == list(plain_generate(folder, sequences))


WINDOW = {"sliding_window": 8}
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
MIXED = WINDOW | {"layer_types": ["sliding_attention", "full_attention"], "head_dim": 8}
LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [3.0] * 8, "rope_theta": 1e4}


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("mistral", WINDOW),
        ("gemma2", MIXED | {"attn_logit_softcapping": 1.0}),
        ("gemma3_text", MIXED),
        ("phi", {}),
        ("phi3", {"rope_parameters": LONGROPE, "original_max_position_embeddings": 512}),
        ("granite", {"attention_multiplier": 0.5, "logits_scaling": 2.0, "dtype": "bfloat16"}),
        ("olmo2", {}),
        ("smollm3", {"no_rope_layer_interval": 2}),
        ("gpt2", {}),
        ("mixtral", EXPERTS | WINDOW),
        ("qwen3_moe", {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}),
        ("gpt_oss", EXPERTS | MIXED),
    ],
)
def test_transformers_own_models_share_prefixes_and_equal_plain_generate(tmp_path, architecture, settings):
    folder = make_model(tmp_path, architecture, **settings)
    _, sequences = run_engine(folder, nested_prompts(), batch_size=5)
    assert any(sequence.tokens_cached > 20 for sequence in sequences)
    assert [sequence.output for sequence in sequences] == list(plain_generate(folder, sequences))


@pytest.mark.parametrize("architecture", ["mamba", "bloom"])
def test_a_model_that_cannot_share_a_cache_is_batched_and_says_so(tmp_path, caplog, architecture):
    folder = make_model(tmp_path, architecture)
    model = Model(id="m")
    engine, sequences = run_engine(folder, [request("abc" * n, 4 * n) for n in (1, 2, 2, 3)])
    assert "plain batches" in caplog.text
    assert [sequence.output for sequence in sequences] == list(plain_generate(folder, sequences))
    for sequence in sequences:
        engine.add(Sequence(sequence.request, Chat(folder, model).encode(sequence.request.messages)))
    assert len(engine.step()) == 4


def test_the_attention_for_other_devices_gives_the_same_tokens(tiny_model, monkeypatch):
    monkeypatch.setattr(shared_attention, "_attend", shared_attention._attend_anywhere)
    _, sequences = run_engine(tiny_model, nested_prompts(), batch_size=5)
    assert [sequence.output for sequence in sequences] == list(plain_generate(tiny_model, sequences))


@pytest.mark.parametrize("right", [0, 2, 3])
def test_guesses_save_steps_when_right_and_never_change_a_sample(tiny_model, monkeypatch, right):
    sampled = [request("abc", 40, temperature=1.0, seed=1)]
    with monkeypatch.context() as without:
        without.setattr("bigotok.backends.torch.engine.MAX_STEP_WIDTH", 1)
        _, (without_guesses,) = run_engine(tiny_model, sampled)
    expected = without_guesses.output
    steps = []

    def draft(sequence, count):
        steps.append(len(sequence.output))
        right_guesses = expected[len(sequence.output) :][:right]
        return (right_guesses + [0] * count)[:count]

    monkeypatch.setattr("bigotok.backends.torch.engine.draft", draft)
    _, (with_guesses,) = run_engine(tiny_model, sampled)
    assert with_guesses.output == expected
    assert steps == list(range(0, len(expected), right + 1))


def test_a_shared_prefix_is_computed_once_and_freed_afterwards(tiny_model):
    stem = "Shared exemplars. " * 10
    engine, sequences = run_engine(tiny_model, [request(f"{stem}{i // 2}") for i in range(40)], batch_size=4)
    computed = sum(len(sequence.prompt.ids) - 1 - sequence.tokens_cached for sequence in sequences)
    assert computed < len(stem) + 20 * 5
    assert engine._tree.tokens == len(sequences[-1].prompt.ids) - 1


def test_a_small_cache_slows_the_batch_and_changes_no_output(tiny_model):
    _, roomy = run_engine(tiny_model, nested_prompts(), cache_gb=1)
    _, tight = run_engine(tiny_model, nested_prompts(), cache_gb=1e-6)
    assert [sequence.output for sequence in roomy] == [sequence.output for sequence in tight]


def test_a_prompt_has_one_bos_and_the_input_count_is_the_ids_sent(tiny_model):
    ids = Chat(tiny_model, Model(id="m")).encode(request("ping").messages).ids
    assert (ids[0], ids.count(1)) == (1, 1)
    assert complete(tiny_model, request("ping"))[0].tokens_in == len(ids) == 8


def test_a_prompt_that_is_too_long_is_refused_and_never_cut(tiny_model):
    with pytest.raises(BigotokError, match="prompt of 200 tokens plus max_tokens 100 does not fit a context of 256"):
        complete(tiny_model, request("x" * 196, max_tokens=100), context=256)


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_the_models_own_repetition_penalty_is_not_applied(tmp_path, architecture):
    folder = make_model(tmp_path, architecture, generation={"repetition_penalty": 1.3})
    _, sequences = run_engine(folder, [request("abc", 60), request("abc", 60, repetition_penalty=1.3)])
    expected = [next(plain_generate(folder, sequences, repetition_penalty=penalty)) for penalty in (1.0, 1.3)]
    assert [sequence.output for sequence in sequences] == expected
    assert expected[0] != expected[1]
    assert '"repetition_penalty":1.0' in sequences[0].request.canonical()


def test_samples_differ_by_seed_and_do_not_depend_on_the_batch(tiny_model):
    requests = [request("Say something", temperature=1.0, seed=seed) for seed in range(4)]
    batched = [completion.text for completion in complete(tiny_model, *requests, batch_size=4)]
    one_by_one = [completion.text for completion in complete(tiny_model, *requests, batch_size=1)]
    assert len(set(batched)) == 4
    assert batched == one_by_one


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, [0.6, 0.3, 0.1]), ({"top_k": 2}, [2 / 3, 1 / 3, 0]), ({"top_p": 0.5}, [1, 0, 0])],
)
def test_the_sampler_draws_from_the_tempered_distribution(settings, expected):
    logits = 0.5 * torch.tensor([0.6, 0.3, 0.1]).log()
    sequences = [Sequence(request("", temperature=0.5, seed=seed, **settings), None) for seed in range(2000)]
    draws = [next_token(sequence, logits) for sequence in sequences]
    assert [draws.count(token) / 2000 for token in range(3)] == pytest.approx(expected, abs=0.03)


def test_a_stop_string_is_cut_from_the_text_and_charged(tiny_model):
    (whole,) = complete(tiny_model, request("abc", 40))
    stop = next(char for char in whole.text[3:] if char.isascii() and char not in whole.text[:3])
    (cut,) = complete(tiny_model, request("abc", 40, Stops(strings=(stop,))))
    assert (cut.text, cut.finish_reason) == (whole.text.partition(stop)[0], "stop")
    assert len(cut.text) < cut.tokens_out < whole.tokens_out


def test_a_restated_question_does_not_end_a_reply_and_an_invented_one_does(tmp_path):
    restating = ["[restate]", "Given: 10 and 3.", "\nQuestion: their sum?", "\nAnswer: 13", "\nQ: again", " and again"]
    inventing = ["[invent]", "Ann ends the day with 13 pens.", "\nQ: And Bob?", "\nA:", " 7"]
    folder = make_reciter(tmp_path, [restating, inventing])
    stops = PROTOCOLS["standard"].stops("gsm8k", "zeroshot_cot")
    requests = [request(text, stops=stops) for text in ("[restate]", "[invent]")]
    replies = complete(folder, *requests, chat_template="plain")
    assert [(reply.text, reply.finish_reason, reply.tokens_out) for reply in replies] == [
        ("Given: 10 and 3.\nQuestion: their sum?\nAnswer: 13", "stop", 4),
        ("Ann ends the day with 13 pens.", "stop", 3),
    ]


def test_thinking_tokens_are_counted_apart(tmp_path):
    chat = Chat(make_model(tmp_path, template=TEMPLATE + "<think>\n"), Model(id="m"))
    prompt = chat.encode(request("q").messages)
    assert prompt.opens_thinking
    for text, expected in (("hm</think>7", len("hm</think>")), ("never closed", len("never closed"))):
        sequence = Sequence(request("q"), prompt, chat.tokenizer.encode(text, add_special_tokens=False))
        assert chat.reasoning_tokens(sequence, text) == expected


def test_a_model_without_a_chat_template_needs_one_named(tmp_path):
    folder = make_model(tmp_path, template=None)
    with pytest.raises(BigotokError, match="set the model's `chat_template`"):
        Chat(folder, Model(id="m"))
    assert len(Chat(folder, Model(id="m", chat_template="plain")).encode(request("ping").messages).ids) == 5


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_model_does_not_fall_back_to_the_cpu(tiny_model):
    with pytest.raises(BigotokError, match="needs 1 'cuda' device"):
        complete(tiny_model, request("x"), backend="transformers", gpus=1)
