"""A study's `goal` is what every command answers unless it is told otherwise."""

import json

import pytest

import bigotok
from support import in_process

GOAL = {"as_good_as": "zeroshot_cot", "margin": 20, "per_month": 1000}


def test_the_run_recommend_python_and_the_race_answer_the_studys_goal(server, cli, monkeypatch):
    in_process.write_shop(server, items=40, goal=GOAL)
    paths = in_process.run_steps().paths
    assert json.loads(paths.manifest.read_text())["goal"] == GOAL

    (verdict,) = bigotok.load(paths.root).recommend()
    assert (verdict.strategy, verdict.decided) == ("m/answer_only", True)
    assert "a month, at 1,000 items" in verdict.reasons[0]
    assert verdict.line in in_process.closing_of(paths)
    assert json.loads(paths.panels.read_text())["panels"][0]["verdict"]["line"] == verdict.line
    assert verdict.line in cli("recommend")[1]
    assert verdict.line in cli("recommend", paths.root)[1]

    assert json.loads(cli("recommend", "--margin", 1, "--json")[1])["saving_per_month"] == 0
    assert "reaches 50%" in cli("recommend", "--target", 50)[1]

    monkeypatch.setattr("bigotok.cli.run.run_workflow", in_process.run_workflow)
    raced = json.loads(cli("race", "--json")[1])
    assert (raced["baseline"], raced["margin"]) == ("m/zeroshot_cot", 20)


@pytest.mark.parametrize(
    ("goal", "problem"),
    [
        ({"as_good_as": "m/zeroshot"}, "m/zeroshot_cot"),
        ({"budget": 5, "target": 80}, "give one goal"),
        ({"margn": 2}, "margin"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused_before_any_call(server, cli, goal, problem):
    in_process.write_shop(server, goal=goal)
    code, _, error = cli("run")
    assert code == 1
    assert problem in error
    assert not server.bodies
