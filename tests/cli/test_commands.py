"""The commands that start or follow a run, with the workflow's steps run in this process."""

import json
import shutil
from pathlib import Path

import pytest

from support import shop
from support.in_process import run_steps, write_shop


@pytest.fixture
def workflow(server, monkeypatch):
    """Makes the commands run ./study.yaml without Snakemake."""

    def run_workflow(file, paths, arguments, closing=False, verbose=False, **options):
        run_steps(**options)
        return True

    monkeypatch.setattr("bigotok.cli.run.run_workflow", run_workflow)
    write_shop(server, items=40)


@pytest.mark.parametrize(
    ("arguments", "folder"),
    [
        ([], "results/t"),
        (["--config", "name=other"], "results/other"),
        (["study.yaml", "--config", "pilot=3"], "results/t/pilot"),
        (["--config", "race=rule:total"], "results/t/race"),
    ],
)
def test_run_watches_the_folder_that_its_config_leads_to(server, cli, monkeypatch, arguments, folder):
    watched = []
    monkeypatch.setattr("bigotok.cli.run.watch", lambda command, paths, closing: watched.append(paths.root))
    write_shop(server)
    assert cli("run", *arguments)[0] == 0
    assert watched == [Path(folder)]


@pytest.mark.parametrize(
    ("argument", "hands_over"),
    [("-n", True), ("-nF", True), ("--rulegraph", True), ("check_site", True), ("--verbose", True), ("-k", False)],
)
def test_run_hands_over_to_snakemake_when_its_own_output_is_wanted(server, cli, monkeypatch, argument, hands_over):
    commands = []
    monkeypatch.setattr("os.execv", lambda program, command: commands.append(command))
    monkeypatch.setattr("bigotok.cli.run.watch", lambda *_, **__: None)
    write_shop(server)
    assert cli("run", "study.yaml", argument)[0] == 0
    assert bool(commands) == hands_over


def test_status_counts_the_states_of_the_last_runs_cells(workflow, cli):
    assert "no study has run in this folder" in cli("status")[2]
    run_steps(only="*/answer_only")
    assert cli("status")[1].endswith("t: 1 done, 1 pending.\n")


def test_recommend_refuses_an_edited_studys_results_and_warns_of_a_named_folder(workflow, server, cli):
    run_steps()
    assert "m on b" in cli("recommend")[1]
    write_shop(server, items=41)
    assert cli("recommend")[0] == 1
    code, _, warning = cli("recommend", "results/t")
    assert code == 0
    assert "results/t is out of date" in warning


def test_plan_measures_the_replies_with_a_pilot(workflow, server, cli):
    assert "is a guess" in cli("plan")[1]
    assert server.bodies == []
    assert "stored replies to 4 or more items" in cli("plan", "--pilot", "4")[1]
    assert len(server.bodies) == 2 * 4


def test_plan_refuses_snakemakes_arguments_without_a_pilot(workflow, cli):
    assert "no use for --cores without --pilot" in cli("plan", "--cores", "2")[2]


def test_race_prints_its_outcome_as_json(workflow, cli):
    code, output, _ = cli("race", "--target", "50", "--json")
    assert code == 0
    assert json.loads(output)["strategy"] == "answer_only"


def test_check_passes_an_unchanged_study_and_fails_a_model_that_got_worse(workflow, server, cli):
    assert cli("check", "--min-accuracy", "50")[0] == 0
    shutil.copytree("results/t", "base")
    server.answer = shop.sorter({"m": 0})
    assert cli("check", "--baseline", "base")[0] == 0
    code, output, _ = cli("check", "--baseline", "base", "--fresh")
    assert code == 3
    assert "made 80 new calls" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give --baseline, --against"),
        (["--min-accuracy", "0.8"], "give a percentage"),
        (["--baseline", "results/t"], "is where this run writes"),
        (["--baseline", "nowhere"], "is no results folder"),
        (["--against", "m/answer_onl"], "Did you mean 'm/b/answer_only'"),
        (["--against", "m/answer_only", "--cells", "*/answer_only"], "no other cell to compare"),
    ],
)
def test_check_refuses_options_that_can_give_no_result_before_any_call(workflow, server, cli, arguments, message):
    code, _, error = cli("check", *arguments)
    assert code == 1
    assert message in error
    assert server.bodies == []
