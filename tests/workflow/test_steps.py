"""The steps of a run, called in this process against an endpoint on loopback."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import bigotok
from bigotok.errors import IncurableError
from bigotok.files import stamped
from bigotok.files.paths import Paths
from bigotok.generation.job import Receipt, Receipts
from bigotok.workflow.receipts import require_success
from bigotok.workflow.rule_inputs import Inputs
from support import shop
from support.endpoint import Server, response
from support.in_process import call_step, make_run, run_steps, summary_of, write_shop


def test_a_run_makes_each_call_once_and_summarises_each_cell(server):
    write_shop(server)
    summary = summary_of(run_steps())
    assert len(server.bodies) == 2 * 12
    assert list(summary.strategy) == ["answer_only", "zeroshot_cot"]
    assert list(summary.accuracy) == [100, 100]
    assert list(summary.tokens_out) == [4, 40]


def test_a_second_run_has_nothing_due(server):
    write_shop(server)
    run_steps()
    pending = make_run(executes=False).pending
    assert pending.jobs == {}
    assert pending.outdated_files() == []


def test_deleted_results_come_back_from_the_store(server):
    write_shop(server)
    before = summary_of(run_steps())
    shutil.rmtree("results")
    assert summary_of(run_steps()).equals(before)
    assert len(server.bodies) == 2 * 12


@pytest.mark.parametrize(("config", "cells"), [({"redo": "*/answer_only"}, 1), ({"fresh": "true"}, 2)])
def test_redo_and_fresh_ask_again_for_their_cells(server, config, cells):
    write_shop(server)
    run_steps()
    run_steps(**config)
    assert len(server.bodies) == (2 + cells) * 12


def test_the_manifest_names_the_cells_that_only_left_out(server):
    write_shop(server)
    run = run_steps(only="*/answer_only")
    assert json.loads(run.paths.manifest.read_text())["missing_cells"] == ["m/b/zeroshot_cot"]


def test_a_pilots_calls_are_reused_by_the_whole_run(server):
    write_shop(server)
    assert list(summary_of(run_steps(pilot=4)).n_items) == [4, 4]
    run_steps()
    assert len(server.bodies) == 2 * 12


def test_a_race_across_models_stops_early_once_the_others_are_hopeless(server):
    write_shop(server, items=60, models=shop.models(server, m=1, weak=1), strategies=["answer_only"])
    run = run_steps(race="rule:money/as_good_as:m@answer_only/margin:5")
    assert len(pd.read_parquet(run.paths.cell("weak/b/answer_only"))) == 20
    assert len(server.bodies) == 2 * 20
    (outcome,) = json.loads(run.paths.manifest.read_text())["race"]["outcomes"]
    assert outcome["strategy"] == "m/answer_only"


def test_a_reference_cell_runs_though_only_leaves_it_out_and_its_answers_are_the_golds(server):
    benchmark = {"answer_from": "weak/answer_only", "labels": list(shop.LABELS)}
    write_shop(server, benchmark=benchmark, models=shop.models(server, m=1, weak=1), strategies=["answer_only"])
    Path("t.csv").write_text(shop.tickets(12, labelled=False))
    summary = summary_of(run_steps(only="m/*"))
    assert summary.set_index("model").accuracy.to_dict() == {"m": 0, "weak": 100}


def test_a_judges_grades_are_the_scores_and_its_calls_are_kept_by_item(server):
    def fail_everything(body):
        return response("No.\nGRADE: incorrect", usage={"prompt_tokens": 10, "completion_tokens": 5})

    with Server(fail_everything) as judge:
        scorer = {"judge": {"id": "j", "base_url": judge.url}, "check_golds": False}
        write_shop(server, benchmark={"scorer": scorer}, strategies=["answer_only"])
        run = run_steps()
    assert summary_of(run)[["accuracy", "judge_calls"]].to_numpy().tolist() == [[0, 1]]
    assert list(bigotok.load(run.paths.root).items.judgement) == ["No.\nGRADE: incorrect"] * 12


def test_a_failure_in_a_receipt_stops_the_step_that_waits_for_the_job(tmp_path):
    receipt = Paths(tmp_path).job("receipt.0.json", "m", "1")
    stamped.write(receipt, Receipts(engines=[Receipt(), Receipt(failure="No weights.")]))
    with pytest.raises(IncurableError, match=r"^m: No weights"):
        require_success([receipt])


def test_a_new_strategy_alone_waits_for_its_job(server):
    write_shop(server, strategies=["answer_only"])
    run_steps()
    write_shop(server)
    run = make_run(executes=False)
    ((_, job),) = run.pending.jobs
    old, new = (SimpleNamespace(model="m", benchmark="b", strategy=name) for name in ("answer_only", "zeroshot_cot"))
    assert Inputs(run).receipts(old) == []
    assert Inputs(run).receipts(new) == [f"results/t/jobs/m/{job}/receipt.endpoint.json"]
    assert run.snakemake.forced_files == [run.paths.manifest, run.paths.summary]


def test_the_closing_text_is_given_only_by_the_run_that_wrote_the_report(server):
    write_shop(server)
    run = run_steps()
    call_step("report.decide", run.paths.root, True)
    assert run.closing() == ""
    run.paths.report.touch()
    assert "zeroshot_cot" in run.closing()
    assert make_run().closing() == ""
