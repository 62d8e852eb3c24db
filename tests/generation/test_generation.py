import itertools
import json
from dataclasses import replace

import pytest

from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, resolve
from bigotok.calls.completion import Request
from bigotok.calls.stops import Stops
from bigotok.cluster.site import Site
from bigotok.errors import BigotokError
from bigotok.files.hashing import seed_from
from bigotok.generation import call_table, runner
from bigotok.generation.progress import Counts
from bigotok.generation.workload import measure_workload
from bigotok.store import Reader, Writer
from bigotok.strategies import STRATEGIES
from bigotok.strategies.base import Strategy
from support.checkout import wait_for
from support.scripted import Pipeline, Scripted


async def draft_then_check(task, generate):
    messages = task.messages("direct")
    draft = await generate(messages)
    follow_up = [{"role": "assistant", "content": draft.text}, {"role": "user", "content": "Check that."}]
    return [await generate([*messages, *follow_up])]


@pytest.fixture
def two_step(monkeypatch):
    strategy = Strategy("two_step", draft_then_check, "direct", "Two steps", "", formula="2 + alpha")
    monkeypatch.setitem(STRATEGIES, "two_step", strategy)


def test_a_two_step_strategy_is_batched_metered_and_scored_on_its_last_reply(tmp_path, two_step):
    pipeline = Pipeline(tmp_path, strategies=["two_step"], benchmarks={"arithmetic": {"limit": 8}})
    backend = Scripted(lambda request: "The answer is 1." if len(request.messages) == 1 else "The answer is 2.")
    pipeline.generate(backend)
    assert (len(backend.requests), backend.most_in_flight) == (16, 8)
    assert backend.requests[-1].messages[1]["content"] == "The answer is 1."
    assert {(row["answer"], row["calls"], row["tokens_total"]) for row in pipeline.scored("two_step")} == {("2", 2, 24)}


def test_a_failure_keeps_what_was_finished_and_the_rerun_does_the_rest(tmp_path, two_step):
    def first_step_only(request):
        if len(request.messages) > 1:
            raise BigotokError("no room")
        return "draft"

    pipeline = Pipeline(tmp_path, strategies=["two_step"])
    rest = Scripted()
    with pytest.raises(BigotokError, match=r"m/arithmetic/two_step, item arithmetic/0: no room"):
        pipeline.generate(Scripted(first_step_only))
    with pytest.raises(BigotokError, match="the store lacks"):
        pipeline.calls("two_step")
    pipeline.generate(rest)
    assert [len(request.messages) for request in rest.requests] == [3, 3, 3]


def test_cells_that_share_chains_generate_them_once_and_are_each_charged(tmp_path):
    pipeline = Pipeline(tmp_path, strategies=["cot_sc5", "cot_sc10"])
    backend = Scripted()
    pipeline.generate(backend)
    assert len(backend.requests) == 30
    for five, ten in zip(pipeline.scored("cot_sc5"), pipeline.scored("cot_sc10"), strict=True):
        assert five["completion_ids"] == ten["completion_ids"][:5]
        assert (five["tokens_total"], ten["tokens_total"]) == (60, 120)


@pytest.mark.parametrize(
    ("change", "calls"),
    [
        ({"strategies": ["cot_sc5"]}, 0),
        ({"strategies": ["vanilla_fewshot_k0"]}, 0),
        ({"strategies": ["cot_sc12"]}, 6),
        ({"strategies": ["zeroshot_cot", "vanilla_io"]}, 3),
        ({"benchmarks": {"arithmetic": {"limit": 4}}}, 11),
        ({"scoring": "paper_strict", "measure": "chars4", "filter": "four_sd"}, 0),
        ({"name": "another", "models": {"m": {"id": "org/model", "gpus": 2, "device": "cpu", "batch_size": 3}}}, 0),
        ({"protocol": "paper"}, 33),
        ({"models": {"m": {"id": "org/model", "max_tokens": 9}}}, 33),
        ({"models": {"m": {"id": "org/model", "dtype": "bfloat16"}}}, 33),
        ({"models": {"m": {"id": "org/model", "chat_template": "plain"}}}, 33),
        ({"pin": PinnedModel(revision="r2", config={})}, 33),
        ({"epochs": {"m/arithmetic/cot_sc_k4_t0.5": 1}}, 30),
    ],
)
def test_a_change_generates_exactly_what_it_determines(tmp_path, change, calls):
    study = {"strategies": ["vanilla_io", "cot_sc10"]}
    backend = Scripted()
    Pipeline(tmp_path, **study).generate(Scripted())
    Pipeline(tmp_path, **study | change).generate(backend)
    assert (len(backend.requests), backend.loads) == (calls, bool(calls))


def test_a_resumed_vote_keeps_its_different_samples(tmp_path):
    pipeline = Pipeline(tmp_path, strategies=["cot_sc3"], benchmarks={"arithmetic": {"limit": 1}})
    pipeline.generate(Scripted(lambda request: "499"[request.sample]))
    pipeline.generate(Scripted(lambda request: "0"))
    assert [call["text"] for call in pipeline.calls("cot_sc3")] == ["4", "9", "9"]
    assert pipeline.scored("cot_sc3")[0]["answer"] == "9"


def test_no_seed_repeats_across_samples_items_runs_or_epochs(tmp_path):
    backend = Scripted()
    for seed, epoch in itertools.product((1, 2), (0, 1)):
        Pipeline(tmp_path, {"m/arithmetic/cot_sc_k4_t0.5": epoch}, seed=seed, strategies=["cot_sc4"]).generate(backend)
    assert len({request.seed for request in backend.requests}) == 4 * 3 * 4


def test_a_second_run_uses_the_stored_text_and_asks_for_nothing(tmp_path):
    pipeline = Pipeline(tmp_path)
    warm = Scripted(lambda request: "6.")
    pipeline.generate(Scripted(lambda request: "6"))
    pipeline.generate(warm)
    assert ({call["text"] for call in pipeline.calls("vanilla_io")}, warm.requests) == ({"6"}, [])


def test_seven_items_in_two_shards_merge_to_seven_rows(tmp_path):
    pipeline = Pipeline(tmp_path, strategies=["cot_sc2", "cot_sc3"], benchmarks={"arithmetic": {"limit": 7}})
    assert [pipeline.generate(Scripted(), part, 2).calls for part in (0, 1)] == [12, 9]
    assert [row["item_id"] for row in pipeline.scored("cot_sc3")] == [f"arithmetic/{i}" for i in range(7)]
    assert Reader(pipeline.job.location()).duplicates == 0


def test_written_completions_leave_memory_and_are_never_generated_again(tmp_path):
    pipeline = Pipeline(tmp_path, benchmarks={"arithmetic": {"limit": 6}})
    location = pipeline.job.location()
    rollouts = pipeline.job.rollouts()
    held = []

    def reply(request):
        wait_for(lambda: len(location.files()) == len(backend.requests) - 1 and not writer._held, "a flush")
        held.append(len(run._asked))
        return "7"

    backend = Scripted(reply)
    backend.window = 1
    with Writer(location, interval=0.01) as writer:
        run = runner.Runner(backend, Reader(location), writer, Counts(), None)
        runner.generate([rollouts * 2], {"m": run})
    assert len(backend.requests) == 6
    assert max(held) <= 3


def test_replies_that_are_likely_to_be_long_are_started_first(tmp_path):
    pipeline = Pipeline(tmp_path, strategies=["vanilla_fewshot", "fewshot_cot", "zeroshot_cot"])
    names = [rollout.cell.variant.name for rollout in pipeline.job.rollouts()]
    assert names == ["zeroshot_cot"] * 3 + ["fewshot_cot"] * 3 + ["vanilla_fewshot"] * 3


def test_keys_stay_as_released_and_a_field_left_at_none_is_not_hashed():
    request = Request({"id": "org/m"}, ({"role": "user", "content": "hi"},), 8, Stops(strings=("Q:",)))
    assert request.canonical() == (
        '{"max_tokens":8,"messages":[{"content":"hi","role":"user"}],"model":{"id":"org/m"},"repetition_penalty":1.0,'
        '"sample":0,"stops":{"strings":["Q:"]},"temperature":0.0,"top_k":0,"top_p":1.0}'
    )
    assert request.key == "0eff1db72e52296e0aa94b2c14cab632"
    assert replace(request, epoch="t:1").key != request.key


@pytest.mark.parametrize("epoch", [0, 2])
def test_the_quick_way_to_keys_and_seeds_agrees_with_the_plain_one(tmp_path, epoch):
    awkward = {"m": {"id": "org/model", "chat_template": '"messages":[] "sample":-1 é'}}
    strategies = ["vanilla_io", "cot_sc3"]
    backend = Scripted()
    Pipeline(tmp_path, {"m/arithmetic/cot_sc_k4_t0.5": epoch}, models=awkward, strategies=strategies).generate(backend)
    assert [request.key for request in backend.requests] == [replace(request).key for request in backend.requests]
    last = backend.requests[-1]
    assert last.seed == seed_from(1, "arithmetic/2", 2, last.epoch, last.messages)


def local_pipeline(folder, tiny, **settings):
    entry = tiny | settings
    return Pipeline(folder, pin=resolve(Model(**entry)), models={"m": entry}, strategies=["vanilla_io", "cot_sc2"])


def workload_of(folder, tiny, **settings):
    return measure_workload(local_pipeline(folder, tiny, **settings).job, Site().candidates("slurm"))


def generate_and_measure_prompts(folder, tiny, **settings):
    """Fill the store, and return each prompt's tokens: one for a character, and four for the chat template."""
    backend = Scripted()
    local_pipeline(folder, tiny, **settings).generate(backend)
    return [len(request.messages[0]["content"]) + 4 for request in backend.requests]


def test_a_workload_counts_only_the_calls_that_are_missing(tmp_path, tiny):
    settings = {"backend": "vllm", "max_context": 128000}
    before = workload_of(tmp_path, tiny, **settings)
    lengths = generate_and_measure_prompts(tmp_path, tiny, **settings)
    assert (before.calls, before.tokens_in) == (9, sum(lengths))
    assert workload_of(tmp_path, tiny, **settings).placement.gpus == 0


def test_the_context_is_the_longest_prompt_plus_the_cap_rounded_up(tmp_path, tiny):
    assert workload_of(tmp_path, tiny, backend="vllm", max_context=128000).context == 2048
    longest = max(generate_and_measure_prompts(tmp_path, tiny, backend="vllm"))
    assert workload_of(tmp_path, tiny, backend="vllm", max_tokens=2049 - longest).context == 4096


def test_max_context_is_a_ceiling_and_context_is_taken_as_it_is(tmp_path, tiny):
    assert workload_of(tmp_path, tiny, backend="vllm", max_tokens=14, max_context=1900).context == 1900
    assert workload_of(tmp_path, tiny, backend="vllm", max_tokens=13, context=3000).context == 3000


@pytest.mark.parametrize("settings", [{"max_context": 256, "max_tokens": 100}, {"max_tokens": 3900}])
def test_a_prompt_that_does_not_fit_is_named_before_the_model_loads(tmp_path, tiny, settings):
    with pytest.raises(BigotokError, match=r"m/arithmetic/cot_sc2, item arithmetic/0: its prompt .* never cut"):
        workload_of(tmp_path, tiny, **settings)


def test_progress_shows_the_work_so_far_and_the_time_left_at_its_rate():
    counts = Counts(items=35, total=120, calls=60, tokens=6400, usd=0.25, seconds=37)
    assert counts.describe() == "35/120 items, 60 calls, 6,400 output tokens, $0.25, 0:01:30 left"


@pytest.mark.parametrize("name", STRATEGIES)
def test_calls_that_are_looked_up_on_columns_are_those_of_a_replay(tmp_path, name):
    settings = {"p": 3} if "p" in STRATEGIES[name].settings else {}
    pipeline = Pipeline(tmp_path, strategies=[{name: settings}], repeats=2)
    rollouts = pipeline.job.rollouts()
    location = pipeline.job.location()
    assert call_table.looked_up(rollouts, Reader(location)) is None
    pipeline.generate(Scripted(lambda request: f"Ça fait {request.seed}. The answer is 4."))
    looked_up = call_table.looked_up(rollouts, Reader(location))
    (replayed,) = call_table.replayed(rollouts, Reader(location))
    reads_replies = name in ("adaptive_sc", "early_sc", "least_to_most", "self_refine", "tree_of_thoughts")
    if reads_replies:
        assert looked_up is None
    else:
        assert looked_up.equals(replayed)
    assert all(json.dumps(json.loads(text), ensure_ascii=False) == text for text in replayed["messages"].to_pylist())
