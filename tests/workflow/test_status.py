"""What is said of a results folder after a run: its cells' states, its failures, and whether it is stale."""

import os
import shutil
import time
from pathlib import Path

import pytest

from bigotok.files import events
from bigotok.files.locks import try_lock
from bigotok.files.paths import Paths
from bigotok.study.grid import Grid
from bigotok.study.reader import read_study
from bigotok.workflow.freshness import Freshness
from bigotok.workflow.logs import failures_since, logs_since
from bigotok.workflow.staleness import staleness
from bigotok.workflow.status import cell_statuses
from support.in_process import like_a_process, make_run, run_steps, summary_of, write_shop

PATHS = Paths.of("t")


def statuses():
    return list(cell_statuses(Freshness(Grid(read_study(Path("study.yaml"))))))


def write_log(name, failure=None):
    log = PATHS.log(name)
    log.parent.mkdir(parents=True, exist_ok=True)
    log.touch()
    if failure:
        with like_a_process():
            events.send_beside(log)
            events.send(events.Failure(failure))
    return log


@pytest.fixture
def job(server):
    """The name of the job of a run that ended before its first step."""
    write_shop(server, strategies=["answer_only"])
    with like_a_process():
        ((_, name),) = make_run().pending.jobs
    return name


def test_a_scored_cell_is_done_and_one_that_never_ran_is_pending(server):
    write_shop(server)
    run_steps(only="*/answer_only")
    assert [(status.state, status.items) for status in statuses()] == [("done", "12/12"), ("pending", "0/12")]


def test_a_cell_without_its_scores_is_partial(server):
    write_shop(server, strategies=["answer_only"])
    run_steps()
    shutil.rmtree(PATHS.root / "cells")
    (status,) = statuses()
    assert (status.state, status.why) == ("partial", "generated, and not yet scored")


def test_a_failed_cell_has_its_jobs_message_and_log(job):
    log = write_log(f"generate/m/{job}.endpoint", failure="Bad key.")
    (status,) = statuses()
    assert (status.state, status.why, status.log) == ("failed", "Bad key.", log)


def test_a_job_without_a_receipt_has_failed_only_once_its_run_is_over(job):
    write_log(f"prepare_job/m/{job}")
    with try_lock(PATHS.lock):
        assert statuses()[0].state == "pending"
    (status,) = statuses()
    assert (status.state, status.why, status.log) == ("failed", "its job did not finish", ".snakemake/log/")


def test_only_this_runs_logs_count_and_each_failure_is_given_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    logs = [write_log("old", "Earlier."), write_log("z", "No disk."), write_log("fine"), write_log("a", "No disk.")]
    for moment, log in enumerate(logs):
        os.utime(log, (moment, moment))
    assert logs_since(PATHS, 1) == logs[1:]
    assert failures_since(PATHS, 1) == {"No disk.": logs[3]}
    assert failures_since(PATHS, time.time()) == {}


def test_a_second_run_is_refused_while_the_first_holds_the_lock(job, capsys):
    with try_lock(PATHS.lock), like_a_process(), pytest.raises(SystemExit):
        make_run().reported()
    assert "another run is writing results/t" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("t.csv", "text,label\nTicket 1,bug\nTicket 2,billing\n", "results/t is out of date"),
        ("study.yaml", "models: 7", "its study can no longer be read"),
        ("results/t/manifest.json", "{", "its manifest cannot be read"),
    ],
)
def test_results_are_stale_once_a_file_behind_them_changes(server, file, text, message):
    write_shop(server)
    run_steps()
    assert staleness(PATHS) is None
    Path(file).write_text(text)
    assert message in staleness(PATHS).message


def test_new_code_makes_results_stale_without_blaming_the_study(server, monkeypatch):
    write_shop(server)
    run_steps()
    monkeypatch.setattr("bigotok.workflow.last_run.package_digest", lambda: "other")
    assert staleness(PATHS).study_changed is False


def test_touch_accepts_new_code_and_no_change_to_the_study(server, monkeypatch):
    def outdated(**settings):
        with like_a_process():
            return {file.stem for file in make_run(executes=False, **settings).pending.outdated_files()}

    write_shop(server, strategies=["answer_only"])
    run_steps()
    monkeypatch.setattr("bigotok.workflow.last_run.package_digest", lambda: "other")
    assert outdated() == {"m", "b", "answer_only", "summary", "manifest"}
    assert outdated(touches=True) == outdated() == set()
    assert staleness(PATHS) is None
    write_shop(server, strategies=["answer_only"], measure="chars4")
    assert outdated(touches=True) == outdated() == {"answer_only", "summary", "manifest"}
    assert staleness(PATHS).study_changed


def test_new_code_packs_no_job_and_makes_no_call(server, monkeypatch):
    write_shop(server)
    before = summary_of(run_steps())
    monkeypatch.setattr("bigotok.workflow.last_run.package_digest", lambda: "other")
    run = run_steps()
    assert run.pending.jobs == {}
    assert len(server.bodies) == 2 * 12
    assert summary_of(run).equals(before)


def test_a_copy_of_the_results_is_never_stale(server):
    write_shop(server)
    run_steps()
    shutil.copytree(PATHS.root, "baseline")
    write_shop(server, items=13)
    assert staleness(Paths(Path("baseline"))) is None
