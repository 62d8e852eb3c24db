"""Thinking on the local back ends, which share this code."""

import asyncio

import pytest

from bigotok.backends.chat import Chat
from bigotok.backends.loading import load_backend
from bigotok.backends.model import Model
from bigotok.backends.model_files import resolve
from bigotok.calls.completion import Request
from bigotok.calls.stops import Stops
from bigotok.errors import BigotokError, IncurableError
from bigotok.generation.estimate.cells import Estimator
from bigotok.generation.workload import rough_workload
from bigotok.scoring.extract import extract_answer
from bigotok.store import Reader
from support.scripted import Pipeline, Scripted
from support.tiny import TEMPLATE, make_model, make_reciter, make_tokenizer

QUESTION = ({"role": "user", "content": "q"},)
SWITCHED = TEMPLATE + "{% if enable_thinking is false %}<think></think>{% endif %}"
SWITCHED_BY_A_WORD = "{% if thinking %}Think.{% endif %}[go]"


@pytest.mark.parametrize(
    ("template", "think", "ending", "opens"),
    [
        (SWITCHED, None, "q", False),
        (SWITCHED, 0, "<think></think>", False),
        (SWITCHED, 50, "q", False),
        (TEMPLATE + "<think>", -1, "<think>", True),
        (TEMPLATE + "<think>", 0, "<think>\n</think>\n\n", False),
        (TEMPLATE + "{% if thinking %} Think first.{% endif %}", -1, "q Think first.", False),
        (TEMPLATE + "{% if thinking %} Think first.{% endif %}", 0, "q", False),
        (TEMPLATE + "[THINK]", 0, "[THINK][/THINK]", False),
    ],
)
def test_the_switch_reaches_the_prompt(tmp_path, template, think, ending, opens):
    make_tokenizer(template).save_pretrained(tmp_path)
    chat = Chat(tmp_path, Model(id="m"))
    prompt = chat.encode(QUESTION, think)
    assert chat.decode(prompt.ids).endswith(ending)
    assert prompt.opens_thinking == opens


def test_a_model_that_does_not_think_is_not_passed_off_as_switched(tiny_model):
    with pytest.raises(BigotokError, match="`think` means nothing to it"):
        Chat(tiny_model, Model(id="m")).encode(QUESTION, 0)


@pytest.mark.slow
def test_a_budget_closes_a_trace_that_would_otherwise_fill_the_reply(tmp_path):
    model = Model(id=str(make_model(tmp_path, template=TEMPLATE + "<think>")))
    backend = load_backend(model, resolve(model), 200)
    free = asyncio.run(backend.complete(Request({}, QUESTION, 40, Stops(), thinking=-1)))
    bound = asyncio.run(backend.complete(Request({}, QUESTION, 40, Stops(), thinking=7)))
    assert 7 < free.tokens_reasoning == free.tokens_out
    assert 7 + len("\n</think>") == bound.tokens_reasoning < bound.tokens_out <= 40
    assert bound.text.partition("</think>\n\n")[2]
    assert bound.tokens_in == free.tokens_in


@pytest.mark.parametrize(
    ("opener", "closer"),
    [("<|channel>thought", "\n<channel|>"), ("<seed:think>", "\n</seed:think>\n\n"), ("[THINK]", "[/THINK]")],
)
def test_a_budget_closes_a_trace_with_the_marker_that_belongs_to_its_opener(tmp_path, opener, closer):
    folder = make_reciter(tmp_path, [["[go]", opener, " and", " so", " and"]])
    model = Model(id=str(folder), chat_template=SWITCHED_BY_A_WORD)
    backend = load_backend(model, resolve(model), 200)
    completion = asyncio.run(backend.complete(Request({}, QUESTION, 60, Stops(), thinking=3)))
    assert completion.text.startswith(f"{opener} and so{closer}")


@pytest.mark.parametrize("think", [0, 5])
def test_a_model_that_thinks_on_past_its_budget_stops_the_job(tmp_path, think):
    scripts = [["[go]", "<think>", " and", " so", " and"], ["</think>\n\n", "<think>"]]
    model = Model(id=str(make_reciter(tmp_path, scripts)), chat_template=SWITCHED_BY_A_WORD)
    backend = load_backend(model, resolve(model), 200)
    with pytest.raises(IncurableError, match=f"thought for 90 tokens with `think` at {think}"):
        asyncio.run(backend.complete(Request({}, QUESTION, 90, Stops(), thinking=think)))


def test_think_is_swept_like_any_setting_and_an_unclosed_trace_is_charged_with_no_answer(tmp_path):
    pipeline = Pipeline(tmp_path, strategies=[{"vanilla_io": {"think": ["off", 64, "on"]}}])
    backend = Scripted(lambda request: "<think>The answer is 4" if request.thinking else "4")
    pipeline.generate(backend)
    assert {request.thinking for request in backend.requests} == {0, 64, -1}
    rows = [pipeline.scored(f"vanilla_io_think{suffix}")[0] for suffix in ("0", "64", "")]
    assert [(row["answer"], row["tokens_total"]) for row in rows] == [("4", 12), (None, 12), (None, 12)]


def test_a_budget_as_large_as_max_tokens_is_refused(tmp_path):
    with pytest.raises(BigotokError, match="no room to answer"):
        Pipeline(tmp_path, strategies=["vanilla_io_think1024"])


def test_a_jobs_time_and_a_plan_grow_with_the_thinking_budget(tmp_path):
    minutes = []
    tokens = []
    for think in ("off", 500, 30000):
        models = {"m": {"id": "org/model-8B", "max_tokens": 32768}}
        pipeline = Pipeline(tmp_path, models=models, strategies=[{"zeroshot_cot": {"think": think}}])
        study = pipeline.study
        job = pipeline.job
        minutes.append(rough_workload(study.models["m"], job.cells, study.benchmarks).minutes())
        tokens.append(Estimator(Reader(job.location()), None).cell(job.rollouts()).tokens_out / 3)
    assert tokens == [250, 750, 4250]
    assert 2 * minutes[0] < minutes[1] < minutes[2] / 4


def test_the_tags_around_what_follows_a_trace_are_no_part_of_the_answer():
    assert extract_answer("<think>Hm.</think>\n<response>The answer is Paris</response>", "freeform") == "Paris"
