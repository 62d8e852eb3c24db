"""What is sent to an endpoint is what the study says, and what is recorded."""

import pytest

from bigotok.errors import BigotokError
from bigotok.study.reader import read_study
from support.endpoint import Server, steady
from support.scripted import Pipeline
from support.served import one_call, study

NOWHERE = "http://127.0.0.1:9/v1"
SAMPLERS_OFF = {"top_k": -1, "min_p": 0, "repetition_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}


@pytest.mark.parametrize(
    ("sweep", "model", "message"),
    [
        (
            {"temperature": [0.2, 1.0]},
            {"extra_body": {"temperature": 0.6}},
            r"extra_body.temperature.*undoes the sweep",
        ),
        ({"temperature": [0.2, 1.0]}, {"extra_body": {"temperature": None}}, "undoes the sweep"),
        ({"think": ["on", "off"], "effort": "low"}, {"provider": "openai"}, "the same requests.*`think`"),
        ({"think": [64, 128]}, {"thinking_args": {"budget": {"limit": 64}}}, "the same requests.*`think`"),
        ({"effort": ["low", "high"]}, {"provider": "anthropic"}, "ignores `effort`"),
        ({}, {"extra_body": {"messages": ["hi"]}}, "replace every prompt"),
        ({}, {"extra_body": {"seed": 7}}, r"extra_body.seed.*every chain of cot_sc2"),
        ({}, {"extra_body": {"temperature": 0}}, r"extra_body.temperature.*every chain of cot_sc2"),
    ],
)
def test_a_sweep_that_would_send_the_same_requests_is_refused(tmp_path, sweep, model, message):
    with pytest.raises(BigotokError, match=rf"study\.yaml, line.*{message}"):
        study(tmp_path, NOWHERE, [{"cot_sc2": sweep}], **model)


def test_a_fixed_seed_is_refused_with_repeats(tmp_path):
    entry = {"id": "m", "base_url": NOWHERE, "extra_body": {"seed": 7}}
    with pytest.raises(BigotokError, match=r"extra_body\.seed.*`repeats`"):
        Pipeline(tmp_path, models={"m": entry}, strategies=["cot_sc2"], repeats=2)


def test_a_field_that_overrides_a_setting_is_recorded_as_sent(tmp_path):
    fields = {"temperature": 0.6, "max_tokens": 77, "seed": 5}
    with Server() as server:
        pipeline = study(tmp_path, server.url, ["vanilla_io", "cot_sc1", "self_refine"], extra_body=fields)
        pipeline.generate()
    recorded = [call for name in ("vanilla_io", "cot_sc1", "self_refine") for call in pipeline.calls(name)]
    assert all(fields.items() <= call.items() for call in recorded + server.bodies)
    assert all("temperature=0.6" in cell.labels()["settings"] for cell in pipeline.study.cells.values())


def test_in_extra_body_quoted_text_stays_text_and_the_rest_keeps_its_type(tmp_path):
    file = tmp_path / "study.yaml"
    file.write_text(f"""
models:
  m:
    id: m
    base_url: {NOWHERE}
    extra_body: {{type: ["integer", "null"], user: "12345", flag: 'true', plain: [12345, true, null, 1e-3, no, 007]}}
    thinking_args: {{off: {{level: "0", budget: 0}}}}
benchmarks: {{arithmetic: {{limit: 1}}}}
strategies: [vanilla_io]
""")
    model = read_study(file).models["m"]
    plain = [12345, True, None, 0.001, "no", "007"]
    assert model.extra_body == {"type": ["integer", "null"], "user": "12345", "flag": "true", "plain": plain}
    assert model.thinking_args == {"off": {"level": "0", "budget": 0}}


@pytest.mark.parametrize("provider", ["vllm", None])
def test_a_vllm_server_is_left_no_sampler_to_fill_in(tmp_path, provider):
    *_, server = one_call(tmp_path, steady, provider=provider)
    assert SAMPLERS_OFF.items() <= server.bodies[0].items()


@pytest.mark.parametrize("provider", ["vllm", None])
def test_the_studys_settings_win_over_the_fields_that_switch_samplers_off(tmp_path, provider):
    *_, server = one_call(tmp_path, steady, provider=provider, top_k=20, extra_body={"min_p": None})
    assert server.bodies[0]["top_k"] == 20
    assert "min_p" not in server.bodies[0]


@pytest.mark.parametrize("message", ["Unrecognized request argument supplied: top_k", "Bad request"])
def test_a_server_that_refuses_the_fields_that_switch_samplers_off_is_asked_without_them(tmp_path, message):
    def strict(body):
        return (400, {"error": {"message": message}}, {}) if "top_k" in body else steady(body)

    with Server(strict) as server:
        pipeline = study(tmp_path, server.url, limit=5, concurrency=1)
        pipeline.generate()
    assert len(server.bodies) == 6
    assert {call["dropped"] for call in pipeline.calls("vanilla_io")} == {None}


def test_a_deployment_keeps_its_calls_and_its_results_when_the_server_moves(checkout):
    def run_at(server, *commands, **keys):
        checkout.study(models={"m": {"id": "m", "base_url": server.url, **keys}})
        return [checkout.run("bigotok", command) for command in commands]

    with Server() as first, Server() as second, Server() as third:
        assert "deployment" not in run_at(first, "run")[0]
        assert all(f"the store has m at {first.url}" in output for output in run_at(second, "plan", "run"))
        run_at(second, "run", deployment="mine")
        outputs = run_at(third, "recommend", "plan", "run", deployment="mine")
    assert (len(second.bodies), len(third.bodies)) == (6, 0)
    assert not any("out of date" in output or "Warning: the store" in output for output in outputs)
