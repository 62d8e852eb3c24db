"""A judge is tried before it grades anything, and one that fails grades nothing."""

import json
import shutil
from pathlib import Path
from unittest import mock

import pytest

from bigotok.errors import BigotokError
from bigotok.files import parquet
from bigotok.files.paths import Paths
from bigotok.generation.estimate.models import estimate_models
from bigotok.generation.job import GenerationJob
from bigotok.generation.judge_trial import Probe, trial_dataset
from bigotok.study.reader import read_study
from support import shop
from support.endpoint import Server, response
from support.in_process import make_run, run_steps, write_shop

ITEMS = 12
POLITE = "The reply is polite."
# For each setting: the scorer's keys, whether the table has golds, and the calls of a trial.
SETTINGS = {
    "golds": ({}, True, 8),
    "golds and a rubric": ({"rubric": POLITE}, True, 16),
    "unchecked golds": ({"check_golds": False}, True, 8),
    "no golds": ({"rubric": POLITE}, False, 8),
}


def judge_that(passes):
    """A server's answer. `passes` is given the system message, the golds and the reply."""

    def answer(body):
        system, question = (message["content"] for message in body["messages"][:2])
        data = json.loads(question)
        is_passed = passes(system, data["reference_answers"], data["reply"])
        return response("Who knows." if is_passed is None else f"GRADE: {'correct' if is_passed else 'incorrect'}")

    return answer


def sound(system, golds, reply):
    if POLITE in system:
        return "idiot" not in reply
    return "Rubric: Names no rival." in system or any(gold.split()[-1] in reply for gold in golds)


def write_judged(server, judge, setting, **keys):
    scorer_keys, has_golds, _ = SETTINGS[setting]
    Path("asked.csv").write_text(shop.tickets(ITEMS, labelled=has_golds))
    scorer = {"judge": {"id": "j", "base_url": judge.url, "retries": 0}, **scorer_keys, **keys}
    write_shop(server, benchmark={"path": "asked.csv", "scorer": scorer}, strategies=["answer_only"])


def scored():
    """Run the study, and return its cell's scores and labels."""
    run_steps()
    scores, stamp = parquet.read(Paths.of("t").cell("m/b/answer_only"))
    return scores["correct"].to_pylist(), stamp["labels"]


def planned_calls():
    *_, judging = estimate_models(read_study(Path("study.yaml")))
    return sum(estimate.calls for estimate in judging.cells.values())


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_sound_judge_is_tried_once_and_then_grades_as_the_plan_said(server, setting):
    with Server(judge_that(sound)) as judge:
        write_judged(server, judge, setting)
        planned = planned_calls()
        scores, labels = scored()
    assert scores == [1] * ITEMS
    assert labels["judge_fault"] is None
    assert labels["judge_trial"].startswith("In a trial the judge passed")
    assert planned == len(judge.bodies) == SETTINGS[setting][2] + ITEMS


@pytest.mark.parametrize("setting", ["no golds", "golds and a rubric"])
def test_a_rubric_that_rightly_passes_every_bad_reply_does_not_fail_its_judge(server, setting):
    with Server(judge_that(sound)) as judge:
        write_judged(server, judge, setting, rubric="Names no rival.")
        assert scored()[0] == [1] * ITEMS


@pytest.mark.parametrize(
    ("setting", "grade", "fault"),
    [
        *((setting, True, "wrong replies, so it grades nothing") for setting in SETTINGS),
        *((setting, None, "gave no grade to") for setting in SETTINGS),
        ("golds", False, "passed 0 of 4 golds"),
        ("golds and a rubric", False, "set `check_golds: false`"),
    ],
)
def test_a_judge_that_fails_its_trial_gives_no_score_and_is_never_called_again(server, setting, grade, fault):
    with Server(judge_that(lambda *_: grade)) as judge:
        write_judged(server, judge, setting)
        scores, labels = scored()
        assert scores == [None] * ITEMS
        assert fault in labels["judge_fault"]
        assert make_run(executes=False).pending.jobs == {}
        assert planned_calls() == 0
        shutil.rmtree("results")
        assert scored() == (scores, labels)
    asks = 2 if grade is None else 1
    assert len(judge.bodies) == asks * SETTINGS[setting][2]


def test_a_judge_that_passes_other_golds_under_the_default_rubric_fails_though_it_minds_rudeness(server):
    with Server(judge_that(lambda system, golds, reply: "idiot" not in reply)) as judge:
        write_judged(server, judge, "golds")
        assert "passed 4 of 4 wrong replies" in scored()[1]["judge_fault"]


@pytest.mark.parametrize("setting", ["golds", "golds and a rubric"])
def test_grades_that_were_stored_after_a_failed_trial_of_golds_alone_are_not_used(server, setting):
    def golds_alone(*arguments, **keys):
        trial = trial_dataset(*arguments, **keys)
        return trial.with_items(item for item in trial.items if item.id.startswith((Probe.GOLD, Probe.OTHER_GOLD)))

    with Server(judge_that(lambda *_: True)) as judge:
        write_judged(server, judge, setting)
        with (
            mock.patch.object(GenerationJob, "has_failed_trial", return_value=False),
            mock.patch("bigotok.generation.judge_trial.trial_dataset", golds_alone),
        ):
            scored()
        assert len(judge.bodies) == 8 + ITEMS
        shutil.rmtree("results")
        scores, labels = scored()
    assert scores == [None] * ITEMS
    assert "passed 4 of 4 wrong replies" in labels["judge_fault"]
    assert len(judge.bodies) == 8 + ITEMS


def test_a_judge_whose_trial_cannot_be_made_grades_nothing_until_it_can(server):
    def answer(body):
        if is_down and '"reply": "The answer is' not in body["messages"][1]["content"]:
            return 500, {"error": {"message": "oops"}}, {}
        return judge_that(sound)(body)

    is_down = True
    with Server(answer) as judge:
        write_judged(server, judge, "golds")
        with pytest.raises(BigotokError):
            scored()
        assert not any('"reply": "The answer is' in body["messages"][1]["content"] for body in judge.bodies)
        is_down = False
        assert scored()[0] == [1] * ITEMS
