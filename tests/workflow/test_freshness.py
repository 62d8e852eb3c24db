"""What makes a result out of date, and what the commands say of one."""

import re
import shutil
import sqlite3

import pytest

from bigotok.study.grid import Grid
from bigotok.study.reader import read_study
from bigotok.workflow.freshness import Freshness
from support.checkout import SUMMARY, Checkout
from support.endpoint import Server, response
from support.scripted import write_study

USAGE = {"prompt_tokens": 10, "completion_tokens": 5}
OF_A_CELL = {"calls", "marks", "scores", "summary"}


def fingerprints(file):
    """Each kind's fingerprint, for the study's first cell."""
    freshness = Freshness(Grid(read_study(file)))
    cell = next(iter(freshness.grid.cells.values()))
    names = {"model": cell.model, "benchmark": cell.benchmark, "gold_check": cell.benchmark, "summary": (cell.id,)}
    names |= dict.fromkeys(("calls", "marks", "scores"), cell.id)
    return {kind: freshness.fingerprint(getattr(freshness.results, kind)(name)) for kind, name in names.items()}


def changed_kinds(before, after):
    return {kind for kind in before if before[kind] != after[kind]}


@pytest.mark.parametrize(
    ("keys", "kinds"),
    [
        ({"models": {"m": {"id": "org/model", "price": {"input": 1, "output": 2}}}}, {"summary"}),
        ({"measure": "chars4"}, {"scores", "summary"}),
        ({"benchmarks": {"arithmetic": {"limit": 3, "scorer": "f1"}}}, {"gold_check", "scores", "summary"}),
        ({"models": {"m": {"id": "org/model", "max_tokens": 7}}}, OF_A_CELL),
        ({"models": {"m": {"id": "org/model", "revision": "v2"}}}, {"model", *OF_A_CELL}),
        ({"benchmarks": {"arithmetic": {"limit": 4}}}, {"benchmark", "gold_check", *OF_A_CELL}),
        ({"strategies": ["vanilla_io", "zeroshot_cot"]}, {"summary"}),
    ],
)
def test_a_setting_outdates_the_results_that_depend_on_it_and_no_others(tmp_path, keys, kinds):
    before = fingerprints(write_study(tmp_path))
    assert changed_kinds(before, fingerprints(write_study(tmp_path, **keys))) == kinds


def always(text):
    return lambda body: response(f"The answer is {text}.", usage=USAGE)


def write_task(checkout, server, gold="7", scorer=None, **model):
    """Write a study of 60 questions. With no `gold`, each question's answer is its number."""
    (checkout.folder / "t.csv").write_text("question,answer\n" + "".join(f"Q{n}?,{gold or n}\n" for n in range(60)))
    checkout.study(
        models={"m": {"id": "m", "base_url": server.url, **model}},
        benchmarks={"b": {"path": "t.csv", "exemplars": 0, "scorer": scorer}},
        strategies=["answer_only", "zeroshot_cot"],
    )


def right_only_with_steps(body):
    prompt = body["messages"][-1]["content"]
    answer = re.search(r"Q(\d+)", prompt)[1] if "step by step" in prompt else -1
    return response(f"The answer is {answer}.", usage=USAGE)


@pytest.fixture(scope="module")
def raced_once(tmp_path_factory):
    """A folder in which a race has run, after a dry run of it that made no call."""
    checkout = Checkout(tmp_path_factory.mktemp("raced"))
    with Server(right_only_with_steps) as server:
        write_task(checkout, server, gold=None)
        assert "{" not in checkout.run("bigotok", "race", "study.yaml", "--json", "--dry-run", "--quiet")
        assert server.bodies == []
        checkout.run("bigotok", "race", "study.yaml", "--target", "50", SUMMARY.replace("/t/", "/t/race/"))
    return checkout.folder


@pytest.fixture
def raced(raced_once, tmp_path, monkeypatch):
    shutil.copytree(raced_once, tmp_path, symlinks=True, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.slow
def test_after_a_race_alone_recommend_and_status_speak_of_the_race(raced, cli):
    for arguments in ([], ["study.yaml"], ["results/t/race"], ["--target", "50"]):
        code, output, warnings = cli("recommend", *arguments)
        assert (code, warnings) == (0, "")
        assert "reaches 50%" in output
        assert "Use zeroshot_cot: " in output
        assert "(at least 90% sure)" in output
    for_another_goal = cli("recommend", "--budget", "100")[1]  # both strategies ran to the race's last look
    assert "within 100 tokens" in for_another_goal and "The race took" not in for_another_goal
    status = cli("status")[1]
    assert "The race of t: 2 done." in status
    assert status.count("20/60") == 2


def test_a_races_verdict_is_out_of_date_once_the_golds_are_edited(raced, cli):
    (raced / "t.csv").write_text((raced / "t.csv").read_text().replace("?,", "?,1"))
    assert "results/t/race is out of date" in cli("recommend", "results/t/race")[2]
    code, output, error = cli("recommend")
    assert (code, output) == (1, "")
    assert "results/t/race is out of date" in error
    assert "done" not in cli("status")[1]


def test_check_gives_no_result_unless_its_run_brought_the_summary_up_to_date(checkout):
    check = ("bigotok", "check", "study.yaml", "--min-accuracy", "50")
    with Server(always(7)) as server:
        write_task(checkout, server)
        assert "passed" in checkout.run(*check)
        server.answer = always(8)
        write_task(checkout, server, revision="2")
        for arguments, message in ((["--dry-run"], "nothing was checked"), (["--until", "score"], "stopped before")):
            output = checkout.run(*check, *arguments, fails=True)
            assert message in output
            assert "passed" not in output


def test_status_judges_a_run_under_the_config_that_it_had(checkout):
    with Server(always(7)) as server:
        write_task(checkout, server)
        checkout.snakemake(SUMMARY, "--config", "measure=chars4")
    for arguments in ([], ["study.yaml"]):
        assert "t: 2 done." in checkout.run("bigotok", "status", *arguments)


SCORER = """
import sqlite3
from pathlib import Path

import neighbour

HERE = Path(__file__).parent

def score(reply, gold):
    (row,) = sqlite3.connect(HERE / "more.db").execute("select answer from accepted")
    accepted = [gold, (HERE / "accepted.txt").read_text(), neighbour.ACCEPTED, row[0]]
    return any(answer in reply for answer in accepted)
"""


def test_a_file_that_a_scorer_reads_is_followed_and_so_is_one_that_the_study_names(checkout):
    def accept(text="no", module="no", database="no"):
        (checkout.folder / "accepted.txt").write_text(text)
        (checkout.folder / "neighbour.py").write_text(f"ACCEPTED = {module!r}")
        (checkout.folder / "more.db").unlink(missing_ok=True)
        with sqlite3.connect(checkout.folder / "more.db") as connection:
            connection.execute(f"create table accepted as select '{database}' as answer")

    (checkout.folder / "mine.py").write_text(SCORER)
    with Server(always(8)) as server:
        write_task(checkout, server, scorer={"file": "mine.py", "reads": "more.db"})
        accept()
        checkout.snakemake(SUMMARY)
        assert set(checkout.summary().accuracy) == {0}
    for edit, accuracy in (
        ({"text": "8"}, 100),
        ({}, 0),
        ({"module": "8"}, 100),
        ({"database": "x"}, 0),
        ({"database": "8"}, 100),
    ):
        accept(**edit)
        assert "is out of date" in checkout.run("bigotok", "recommend", fails=True)
        checkout.snakemake(SUMMARY)
        assert set(checkout.summary().accuracy) == {accuracy}
    assert checkout.planned(SUMMARY) == {}
