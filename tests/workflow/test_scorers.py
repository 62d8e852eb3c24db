"""Scorers through the whole workflow, against endpoints on loopback."""

import json
import re
import shutil

import pandas as pd
import pytest

from support.endpoint import Server, response

USAGE = {"prompt_tokens": 10, "completion_tokens": 5}


def answers(body):
    """Right in full on even questions, and half right on odd ones."""
    number = int(re.findall(r"Town (\d+)", body["messages"][-1]["content"])[-1])
    return response(f"The answer is Port {'Anne' if number % 2 == 0 else 'Orr'}.", usage=USAGE)


def write_task(checkout, server, scorer):
    (checkout.folder / "t.csv").write_text("question,answer\n" + "".join(f"Town {n}?,Port Anne\n" for n in range(10)))
    benchmark = {"path": "t.csv", "exemplars": 0, "k": 0, "kind": "freeform", "scorer": scorer}
    models = {"m": {"id": "m", "base_url": server.url}}
    checkout.study(models=models, benchmarks={"b": benchmark}, strategies=["answer_only", "cot_sc3"])


def test_changing_the_scorer_generates_nothing_and_partial_credit_reaches_the_intervals(checkout):
    with Server(answers) as server:
        write_task(checkout, server, "f1")
        checkout.snakemake()
        assert checkout.summary()[["accuracy", "scorer"]].to_numpy().tolist() == [[75, "f1"]] * 2
        assert checkout.summary().stderr[0] == pytest.approx(25 / 3)
        interval = pd.read_csv(checkout.folder / "results/t/tables/intervals.csv").iloc[0]
        assert 50 < interval.accuracy_low < 75 < interval.accuracy_high
        model_calls = len(server.bodies)
        (checkout.folder / "check.py").write_text("def score(reply, gold):\n    return 0\n")
        write_task(checkout, server, {"file": "check.py"})
        assert "10 of 10 gold answers score wrong" in checkout.snakemake(fails=True)
        (checkout.folder / "check.py").write_text("def score(reply, gold):\n    return gold[:4] in reply\n")
        checkout.snakemake("results/t/tables/summary.csv")
        assert (list(checkout.summary().accuracy), len(server.bodies)) == ([100, 100], model_calls)


def test_a_judge_is_stored_resumed_and_reported_apart(checkout):
    failing_questions = {"Town 4?"}

    def grades(body):
        data = json.loads(body["messages"][1]["content"])
        if data["question"] in failing_questions:
            return 500, {"error": {"message": "oops"}}, {}
        verdict = "GRADE: correct" if "Anne" in data["reply"] else "GRADE: incorrect"
        return response("Who knows." if data["question"] == "Town 1?" else verdict, usage=USAGE)

    with Server(answers) as server, Server(grades) as judge:
        entry = {"id": "j", "base_url": judge.url, "retries": 0, "price": {"input": 1e5, "output": 0}}
        write_task(checkout, server, {"judge": entry, "rubric": "Only the town counts."})
        assert "call that failed" in checkout.snakemake(fails=True)
        checkout.snakemake("results/t/tables/summary.csv", "--config", "partial=true")
        assert checkout.summary()[["n_items", "unknown", "accuracy"]].iloc[0].tolist() == [10, 20, 40]
        failing_questions.clear()
        model_calls = len(server.bodies)
        judge_calls = len(judge.bodies)
        output = checkout.snakemake()
        assert (len(server.bodies), len(judge.bodies)) == (model_calls, judge_calls + 1)
        assert "Only the town counts." in judge.bodies[0]["messages"][0]["content"]
        summary = checkout.summary()
        assert list(summary.accuracy) == [50, 50]
        assert list(summary.tokens_total) == [15, 45]
        assert summary[["judge_calls", "judge_cost_usd"]].iloc[1].tolist() == pytest.approx([1.1, 1.1])
        assert "no grade for 1 of the 10 items" in output
        assert "Judging took" in output
        assert checkout.cell("m/b/cot_sc3").correct.isna().sum() == 1
        assert checkout.planned() == {}


def test_a_judge_that_passes_everything_grades_nothing_and_the_run_reports_it(checkout):
    with Server(answers) as server, Server(lambda _: response("It looks fine.\nGRADE: correct", usage=USAGE)) as judge:
        write_task(checkout, server, {"judge": {"id": "j", "base_url": judge.url}})
        output = checkout.run("bigotok", "run")
        shutil.rmtree(checkout.folder / "results")
        second_output = checkout.run("bigotok", "run")
    fault = "passed 4 of 4 wrong replies, so it grades nothing"
    assert len(judge.bodies) == 8
    assert fault in " ".join(output.split())
    assert fault in " ".join(second_output.split())
    assert fault in (checkout.folder / "results/t/report.html").read_text()
    assert checkout.cell("m/b/answer_only").correct.isna().all()


def test_a_run_names_the_key_for_right_replies_in_another_unit_and_that_key_costs_no_call(checkout):
    def in_millions(body):
        prompt = body["messages"][-1]["content"]
        number = re.findall(r"Shop (\d+)", prompt)[-1]
        return response(f"The answer is ${number}{' million' if 'step by step' in prompt else ''}.", usage=USAGE)

    (checkout.folder / "t.csv").write_text("question,answer\n" + "".join(f"Shop {n}?,{n}\n" for n in range(101, 113)))
    with Server(in_millions) as server:
        outputs = []
        for keys in ({}, {"unit": "million"}):
            benchmarks = {"b": {"path": "t.csv", "exemplars": 0, "k": 0, **keys}}
            models = {"m": {"id": "m", "base_url": server.url}}
            checkout.study(models=models, benchmarks=benchmarks, strategies=["vanilla_io", "zeroshot_cot"])
            outputs.append(checkout.run("bigotok", "run"))
    assert "set `unit: million`" in outputs[0]
    assert "favours m/vanilla_io over m/zeroshot_cot" in outputs[0]
    assert "Scoring may be" not in outputs[1]
    assert (list(checkout.summary().accuracy), len(server.bodies)) == ([100, 100], 24)


def test_a_function_scores_rows_that_have_no_gold_in_a_run_and_a_race(checkout):
    rows = [{"prompt": f"Town {n}?", "banned": ["Orr"]} for n in range(24)]
    (checkout.folder / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (checkout.folder / "check.py").write_text("def score(reply, banned):\n    return banned[0] not in reply\n")
    with Server(answers) as server:
        benchmarks = {"b": {"path": "t.jsonl", "scorer": {"file": "check.py"}}}
        models = {"m": {"id": "m", "base_url": server.url}}
        checkout.study(models=models, benchmarks=benchmarks, strategies=["vanilla_io", "zeroshot_cot"])
        checkout.snakemake("results/t/tables/summary.csv")
        assert "50.0% right" in checkout.run("bigotok", "race", "--budget", "99")
    assert checkout.summary()[["n_items", "accuracy", "chance"]].to_numpy().tolist() == [[24, 50, 0]] * 2
    assert [turn["role"] for turn in server.bodies[0]["messages"]] == ["user"]
