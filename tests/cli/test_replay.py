"""A log is replayed as it was, and production is not paid again."""

import json
from pathlib import Path

import pytest

from support import in_process, traffic
from support.scripted import write_study


def write_log_study(server, calls, **keys):
    traffic.write_lines("traffic.jsonl", map(traffic.line, range(calls)))
    server.answer = traffic.answerer({"mini": 1})
    models = {
        "big": {"id": "gpt-4o", "backend": "log", "price": {"input": 10, "output": 10}},
        "mini": {"id": "mini", "base_url": server.url, "price": {"input": 1, "output": 1}},
    }
    defaults = {"models": models, "benchmarks": {"t": {"log": "traffic.jsonl"}}, "strategies": ["as_logged"]}
    write_study(Path(), **defaults | {"goal": {"as_good_as": "logged", "margin": 10}} | keys)


def test_another_system_prompt_replaces_the_logged_one_and_changes_nothing_else(server):
    Path("short.txt").write_text("Sort {it}.\n")
    write_log_study(server, 4, strategies=[{"shorter": {"as_logged": {"system": "short.txt"}}}])
    summary = in_process.summary_of(in_process.run_steps()).set_index("strategy")
    for number, body in enumerate(sorted(server.bodies, key=lambda body: traffic.number_in(json.dumps(body)))):
        expected = traffic.request(number) | {"model": "mini"}
        expected["messages"][0] = {"role": "system", "content": "Sort {it}."}
        assert body == expected
    assert len(server.bodies) == 4
    assert summary.cost_usd.logged == pytest.approx(111.5e-5)
    assert summary.spent_usd.logged == 0
    assert summary.accuracy.shorter == 100


def test_a_plan_and_a_race_charge_nothing_for_production(server, cli, monkeypatch):
    write_log_study(server, 120)
    code, plan, error = cli("plan")
    assert not code, error
    assert "mini" in plan
    monkeypatch.setattr("bigotok.cli.run.run_workflow", in_process.run_workflow)
    code, output, error = cli("race", "--json")
    assert not code, error
    verdict = json.loads(output)
    assert (verdict["strategy"], verdict["decided"]) == ("mini/as_logged", True)
    assert verdict["usd_spent"] == pytest.approx(len(server.bodies) * 113e-6, rel=0.02)


def test_the_gate_passes_a_model_that_agrees_and_cannot_tell_of_one_that_has_begun_to_differ(server, cli, monkeypatch):
    monkeypatch.setattr("bigotok.cli.run.run_workflow", in_process.run_workflow)
    write_log_study(server, 60)
    check = "check", "--cells", "mini/*", "--against", "big/logged", "--margin", 10, "--fresh"
    assert cli(*check)[0] == 0
    server.answer = traffic.answerer({"mini": 0.6})
    code, output, _ = cli(*check)
    assert code == 4
    assert "Each may be a gain or a loss" in output


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"strategies": ["zeroshot_cot"]}, "takes only `as_logged`"),
        ({"strategies": [{"as_logged": {"p": 3}}]}, "keeps its own parameters"),
        ({"strategies": [{"short": {"as_logged": {"system": "Be brief."}}}]}, "no such file"),
        ({"models": {"local": {"id": "a/b"}}}, "only an endpoint"),
        ({"models": {"m": {"id": "m", "base_url": "http://127.0.0.1:1/v1"}}}, "give production and m a `price`"),
    ],
)
def test_a_study_that_cannot_replay_its_log_says_why(server, cli, keys, problem):
    write_log_study(server, 4, **keys)
    assert problem in cli("run")[2]
