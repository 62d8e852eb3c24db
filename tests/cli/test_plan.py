import json
import re

import pytest

from bigotok.backends.model import Model
from bigotok.backends.model_files import resolve
from bigotok.cli.plan import format_plan
from bigotok.errors import BigotokError
from bigotok.generation.estimate.models import estimate_models
from bigotok.study.reader import read_study
from support.endpoint import Server, response
from support.in_process import run_steps, write_shop
from support.scripted import Pipeline, Scripted, completion


class Wordy(Scripted):
    async def complete(self, request):
        await super().complete(request)
        return completion("7", tokens_out=9 if request.temperature else 5)


@pytest.fixture
def study(tmp_path, tiny, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def limited(limit, strategies):
        model = tiny | {"price": {"input": 1000, "output": 2000}}
        keys = {"models": {"m": model}, "benchmarks": {"arithmetic": {"limit": limit}}, "strategies": strategies}
        return Pipeline(tmp_path, pin=resolve(Model(**tiny)), **keys)

    return limited


def test_input_is_counted_shared_chains_once_and_output_is_marked_as_a_guess(study, tmp_path):
    pipeline = study(6, ["vanilla_io", "cot_sc2", "cot_sc3"])
    backend = Scripted()
    text = format_plan(list(estimate_models(pipeline.study)))
    assert not (tmp_path / "store").exists()
    assert not (tmp_path / "results").exists()
    pipeline.generate(backend)
    tokens_in = sum(len(request.messages[0]["content"]) + 4 for request in backend.requests)
    expected = ["18", "0", "24", f"{tokens_in:,}", "~288", f"~{tokens_in / 1000 + 0.576:.2f}"]
    assert re.search(r"All 3 cells(.*)", text)[1].split() == expected
    assert "is a guess" in text
    assert "--pilot" in text
    assert "a run would generate nothing" in format_plan(list(estimate_models(pipeline.study)))


def test_a_pilot_sharpens_the_output_and_the_number_of_adaptive_calls(study):
    study(4, ["vanilla_io", "adaptive_sc10"]).generate(Wordy())
    whole = study(20, ["vanilla_io", "adaptive_sc10"])
    (estimate,) = estimate_models(whole.study)
    receipt = whole.generate(Wordy())
    figures = [(cell.stored, cell.calls, cell.tokens_out) for cell in estimate.cells.values()]
    assert figures == [(4, 16, 80), (16, 64, 576)]
    assert (receipt.calls, receipt.tokens_out) == (80, 656)
    assert "estimated from the stored replies to 4 or more items" in format_plan([estimate])


def test_a_model_that_is_out_of_reach_gets_rough_gpu_hours(tmp_path, caplog, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "big-8B").mkdir()
    model = {"id": "./big-8B", "backend": "vllm", "gpus": 2}
    pipeline = Pipeline(tmp_path, models={"m": model}, benchmarks={"arithmetic": None})
    text = format_plan(list(estimate_models(pipeline.study)))
    assert "characters / 4" in caplog.text
    assert re.search(r"200 +~[\d,]+ +~50,000", text)
    assert "GPU hours, at an assumed speed" in text


@pytest.fixture
def judge():
    """A judge's server, which fails on the replies to the tickets in its `failing`."""

    def grade(body):
        prompt = "".join(message["content"] for message in body["messages"])
        quoted = json.loads(body["messages"][1]["content"])
        is_a_models_reply = quoted["reply"].startswith("The answer is")
        if is_a_models_reply and any(f"Ticket {number}:" in prompt for number in judge.failing):
            return 500, {"error": {"message": "oops"}}, {}
        is_right = any(gold.split()[-1] in quoted["reply"] for gold in quoted["reference_answers"])
        grade = "GRADE: correct" if is_right else "GRADE: incorrect"
        return response(grade, usage={"prompt_tokens": len(prompt) // 4, "completion_tokens": 5})

    with Server(grade) as judge:
        judge.failing = ()
        yield judge


def write_judged(server, judge, check_golds=False, **benchmark):
    entry = {"id": "j", "base_url": judge.url, "retries": 0, "price": {"input": 1000, "output": 1000}}
    scorer = {"judge": entry, "check_golds": check_golds}
    return write_shop(server, benchmark={"scorer": scorer, **benchmark}, strategies=["answer_only"])


def planned_judging(file):
    """The judge's estimates, and the plan's text."""
    estimates = list(estimate_models(read_study(file)))
    return list(estimates[-1].cells.values()), format_plan(estimates)


def test_a_plan_counts_the_judges_calls_and_money_before_a_run(server, judge):
    (grades, trial), text = planned_judging(write_judged(server, judge, check_golds=True))
    run_steps()
    assert (grades.calls, grades.calls + trial.calls) == (12, len(judge.bodies))
    dollars = [float(figure) for figure in re.findall(r"(?m)~(\d+\.\d+)$", text)]
    assert len(dollars) == 4
    assert dollars[-1] == pytest.approx(sum(dollars[:-1]), abs=0.02)
    assert "All 1 cells and judging" in text


def test_a_plan_counts_the_judging_that_is_left(server, judge):
    file = write_judged(server, judge)
    judge.failing = range(6)
    with pytest.raises(BigotokError, match="call that failed"):
        run_steps()
    (grades, trial), text = planned_judging(file)
    assert trial.calls == 0
    assert (grades.stored, grades.calls, grades.tokens_out) == (6, 6, 30)
    assert "generate nothing" not in text
    judge.failing = ()
    judge.bodies.clear()
    run_steps()
    sent = sum(len(message["content"]) for body in judge.bodies for message in body["messages"])
    assert grades.tokens_in == pytest.approx(sent / 4, rel=0.02)
    assert "a run would generate nothing" in planned_judging(file)[1]


@pytest.mark.parametrize("keys", [{}, {"answer_from": "m/answer_only"}])
def test_a_pilot_shows_what_the_rest_of_the_judging_costs(server, judge, keys):
    write_judged(server, judge, limit=4, **keys)
    run_steps()
    (grades, trial), _ = planned_judging(write_judged(server, judge, **keys))
    judge.bodies.clear()
    run_steps()
    assert grades.calls + trial.calls == len(judge.bodies)
    assert grades.tokens_out == 5 * grades.calls
