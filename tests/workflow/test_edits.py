"""A user's file that is edited while a run goes on never leaves its old scores as current."""

from pathlib import Path

import pytest

from bigotok.errors import BigotokError
from bigotok.files.paths import Paths
from bigotok.workflow.staleness import staleness
from support import in_process, shop
from support.in_process import run_steps, summary_of, write_shop

PATHS = Paths.of("t")
OTHER_GOLDS = shop.tickets(12).replace(",b", ",no b").replace(",a", ",no a").replace(",s", ",no s")
SCORER = "def score(reply, gold):\n    return open('mark.txt').read() == 'pass'\n"
# Another program edits the file after this scorer has read it, and before its scores are stamped.
OVERTAKEN_SCORER = """import os
def score(reply, gold):
    mark = open('mark.txt').read()
    if mark == 'pass' and 'The answer' in reply:
        os.system('echo fail > mark.txt')
    return mark == 'pass'
"""


@pytest.fixture
def edit_before(monkeypatch):
    """Has a file written once, just before the next job of a rule."""

    def schedule(edited_rule, file, text):
        run_job = in_process._Rules.job

        def job(self, step, *arguments, **wildcards):
            if step.endswith(f".{edited_rule}"):
                monkeypatch.setattr(in_process._Rules, "job", run_job)
                Path(file).write_text(text)
            run_job(self, step, *arguments, **wildcards)

        monkeypatch.setattr(in_process._Rules, "job", job)

    return schedule


@pytest.mark.parametrize("rule", ["prepare_job", "score", "aggregate"])
def test_golds_that_are_edited_stop_the_run_and_a_rerun_scores_them_with_no_call(server, cli, edit_before, rule):
    write_shop(server, benchmark={"kind": "freeform"})
    edit_before(rule, "t.csv", OTHER_GOLDS)
    with pytest.raises(BigotokError, match=r"t\.csv was edited during the run"):
        run_steps()
    assert cli("recommend")[0] == 1
    calls = len(server.bodies)
    assert list(summary_of(run_steps()).accuracy) == [0, 0]
    assert len(server.bodies) == calls


def test_golds_that_were_others_only_while_they_were_read_are_read_again(server, edit_before):
    write_shop(server, benchmark={"kind": "freeform"})
    edit_before("prepare_benchmark", "t.csv", OTHER_GOLDS)
    assert list(summary_of(run_steps()).accuracy) == [0, 0]
    Path("t.csv").write_text(shop.tickets(12))
    assert staleness(PATHS).study_changed
    assert list(summary_of(run_steps()).accuracy) == [100, 100]


@pytest.mark.parametrize("while_scoring", [False, True])
def test_a_file_that_is_edited_after_a_scorer_read_it_stops_the_run(server, edit_before, while_scoring):
    Path("mark.txt").write_text("pass")
    if while_scoring:
        Path("check.py").write_text(OVERTAKEN_SCORER)
    else:
        Path("check.py").write_text(SCORER)
        edit_before("aggregate", "mark.txt", "fail")
    write_shop(server, benchmark={"scorer": {"file": "check.py", "check_golds": False}})
    with pytest.raises(BigotokError, match=r"mark\.txt was edited during the run"):
        run_steps()
    assert list(summary_of(run_steps()).accuracy) == [0, 0]


@pytest.mark.parametrize(("file", "text"), [("prod.txt", "Guess: {{ text }}"), ("check.py", SCORER + "# edited")])
def test_a_prompt_or_a_scorer_that_is_edited_leaves_the_results_out_of_date(server, cli, edit_before, file, text):
    Path("mark.txt").write_text("pass")
    Path("check.py").write_text(SCORER)
    Path("prod.txt").write_text("Sort: {{ text }}")
    scorer = {"file": "check.py", "check_golds": False}
    write_shop(server, benchmark={"scorer": scorer}, strategies=[{"prod": {"messages": "prod.txt"}}])
    edit_before("score", file, text)
    run_steps()
    code, _, error = cli("recommend")
    assert code == 1
    assert "is out of date" in error
