"""The workflow under the real Snakemake, on a tiny model."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import psutil
import pytest

from support.checkout import SUMMARY, Checkout, named_cells, wait_for
from support.scripted import write_study

STRATEGIES = ["vanilla_io", "cot_sc5", "cot_sc10"]


@pytest.fixture(scope="module")
def finished_once(tmp_path_factory, tiny_model):
    checkout = Checkout(tmp_path_factory.mktemp("finished"))
    checkout.study(models={"m": {"id": str(tiny_model), "max_tokens": 12}}, strategies=STRATEGIES)
    checkout.snakemake(SUMMARY)
    return checkout.folder


@pytest.fixture
def finished(finished_once, tmp_path):
    """A finished study, moved to another folder."""
    shutil.copytree(finished_once, tmp_path, symlinks=True, dirs_exist_ok=True)
    return Checkout(tmp_path)


def calls_by_engine(checkout):
    return [receipt["calls"] for receipt in checkout.receipts()]


def test_a_finished_study_has_nothing_to_do_even_after_a_move(finished):
    assert calls_by_engine(finished) == [33]
    assert "Nothing to be done" in finished.snakemake(SUMMARY)
    assert len(list(finished.folder.glob("results/t/jobs/m/*/benchmark.0.tsv"))) == 1


def test_a_new_strategy_generates_only_itself_and_one_that_shares_chains_nothing(finished, tiny):
    finished.study(models={"m": tiny}, strategies=[*STRATEGIES, "cot_sc3"])
    assert finished.planned(SUMMARY) == dict.fromkeys(["collect", "filter", "score", "aggregate"], 1)
    finished.study(models={"m": tiny}, strategies=[*STRATEGIES, "cot_sc3", "zeroshot_cot"])
    finished.snakemake(SUMMARY)
    assert calls_by_engine(finished) == [33, 3]
    assert len(finished.summary()) == 5


def test_an_edited_extractor_rescores_without_a_job(finished):
    finished.edit("scoring/extract/__init__.py", "    reply = visible(text)", "    reply = visible(text) + ' '")
    dry_run = finished.snakemake(SUMMARY, "--dry-run")
    assert [len(named_cells(dry_run, folder)) for folder in ("store", "calls", "filtered", "cells")] == [0, 3, 3, 3]
    # An extractor that always says 4 would fail the self-check, so the mark of a rescoring is made after it.
    finished.edit("scoring/item_scores.py", "(score.answer for voters", "('4' for voters")
    finished.snakemake(SUMMARY)
    assert set(finished.cell("m/arithmetic/cot_sc5").answer) == {"4"}
    assert list(finished.summary().unparsed) == [0, 0, 0]
    assert calls_by_engine(finished) == [33]


def test_an_edited_price_list_only_aggregates_again(finished):
    finished.edit("data/prices.yaml", "input: 2.5", "input: 3.5")
    assert finished.planned(SUMMARY) == {"aggregate": 1}


def test_an_edited_prompt_generates_again(finished):
    finished.edit("strategies/vanilla_io.py", 'task.messages("direct")', 'task.messages("direct", 1)')
    assert named_cells(finished.snakemake(SUMMARY, "--dry-run"), "store") == {"m/arithmetic/vanilla_io"}


def test_switching_the_method_generates_nothing_even_without_snakemakes_records(finished):
    shutil.rmtree(finished.folder / ".snakemake")
    finished.snakemake(SUMMARY, "--config", "measure=chars4", "scoring=paper_strict", "filter=four_sd")
    assert calls_by_engine(finished) == [33]
    assert set(finished.summary().unit) == {"characters / 4"}
    calls = finished.cell("m/arithmetic/vanilla_io", "calls")
    assert list(finished.cell("m/arithmetic/vanilla_io").tokens_in) == list(calls.chars_in / 4)


def test_a_price_is_applied_even_without_snakemakes_records(finished, tiny):
    shutil.rmtree(finished.folder / ".snakemake")
    finished.study(models={"m": tiny | {"price": {"input": 1e6, "output": 1e6}}}, strategies=STRATEGIES)
    finished.snakemake(SUMMARY)
    assert list(finished.summary().cost_usd) == pytest.approx(list(finished.summary().tokens_total))


def test_only_the_files_that_are_missing_or_forced_are_rebuilt(finished):
    def times():
        return {file: file.stat().st_mtime_ns for file in finished.folder.glob("results/t/*/m/arithmetic/*.parquet")}

    def rebuilt(*arguments):
        """Run Snakemake, and return the strategies of which it wrote a file."""
        before = times()
        finished.snakemake(*arguments)
        after = times()
        return {file.stem for file in after if after[file] != before.get(file)}

    (finished.folder / "results/t/filtered/m/arithmetic/cot_sc5.parquet").unlink()
    assert rebuilt(SUMMARY) == {"cot_sc5"}
    assert rebuilt("results/t/cells/m/arithmetic/vanilla_io.parquet") == set()
    assert rebuilt("results/t/cells/m/arithmetic/vanilla_io.parquet", "--force") == {"vanilla_io"}
    assert rebuilt(SUMMARY, "--forcerun", "score") == set(STRATEGIES)
    assert calls_by_engine(finished) == [33]


def test_deleted_results_come_back_from_the_store_and_ask_for_no_model(finished):
    before = finished.summary()
    shutil.rmtree(finished.folder / "results")
    output = finished.snakemake(SUMMARY, "--cores", "2")
    assert "Loading" not in output
    assert "threads: 2" not in output
    assert finished.summary().equals(before)


def test_with_results_deleted_a_target_is_served_from_the_store_and_a_new_cell_is_generated(finished, tiny):
    before = finished.cell("m/arithmetic/cot_sc5")
    shutil.rmtree(finished.folder / "results")
    finished.study(models={"m": tiny}, strategies=[*STRATEGIES, "zeroshot_cot"])
    finished.snakemake(*(f"results/t/cells/m/arithmetic/{name}.parquet" for name in ("cot_sc5", "zeroshot_cot")))
    assert calls_by_engine(finished) == [3]
    assert finished.cell("m/arithmetic/cot_sc5").equals(before)
    assert len(finished.cell("m/arithmetic/zeroshot_cot")) == 3


def test_the_first_releases_rules_are_still_targets(finished):
    (finished.folder / "results/t/manifest.json").unlink()
    (finished.folder / SUMMARY).unlink()
    targets = ["decide", "tabulate", "validate", "manifest"]
    assert {"aggregate", *targets} <= set(finished.planned(*targets))


def test_a_prompt_that_is_too_long_stops_a_local_job_before_its_model_loads(checkout, tiny):
    checkout.study(models={"m": tiny | {"context": 16}}, strategies=["vanilla_io"])
    output = checkout.snakemake(SUMMARY, fails=True)
    assert "m/arithmetic/vanilla_io, item" in output
    assert "does not fit a context of 16" in output
    assert "item arithmetic/0: its prompt of" in output
    assert "Loading" not in output


def test_redo_names_the_cells_that_share_chains_and_changes_no_other(finished):
    def ids():
        return {name: set(finished.cell(f"m/arithmetic/{name}", "calls").completion_id) for name in STRATEGIES}

    before = ids()
    redo = ("--config", "redo=*/cot_sc5")
    finished.snakemake(SUMMARY, "-n", *redo)
    assert finished.planned(SUMMARY) == {}
    output = finished.snakemake(SUMMARY, *redo)
    assert output.index("share its chains: m/arithmetic/cot_sc10") < output.index("rule generate")
    after = ids()
    assert after["vanilla_io"] == before["vanilla_io"]
    assert after["cot_sc5"] < after["cot_sc10"]
    assert not after["cot_sc10"] & before["cot_sc10"]
    assert len(finished.stored()) == 63
    assert finished.planned(SUMMARY) == {}
    (finished.folder / "results/t/calls/m/arithmetic/cot_sc5.parquet").unlink()  # as if the redo had been stopped
    assert "generate" not in finished.planned(SUMMARY, *redo)


def test_only_and_a_cell_as_target_each_generate_that_cell_and_keep_the_rest(checkout, tiny):
    checkout.study(models={"m": tiny}, strategies=["vanilla_io", "zeroshot_cot", "cot_sc2"])
    checkout.snakemake("results/t/cells/m/arithmetic/vanilla_io.parquet")
    checkout.snakemake("results/t/manifest.json", "--config", "only=*/cot_sc2")
    assert calls_by_engine(checkout) == [3, 6]
    assert list(checkout.summary().strategy) == ["vanilla_io", "cot_sc2"]
    manifest = json.loads((checkout.folder / "results/t/manifest.json").read_text())
    assert manifest["missing_cells"] == ["m/arithmetic/zeroshot_cot"]
    assert "2 done, 1 pending" in checkout.run("bigotok", "status")


@pytest.mark.parametrize(("packing", "jobs"), [("model", 1), ("benchmark", 2), ("cell", 4)])
def test_packing_keeps_cells_that_share_chains_together(checkout, packing, jobs):
    checkout.study(packing=packing, benchmarks={"arithmetic": None, "whereabouts": None}, strategies=STRATEGIES)
    assert checkout.planned()["generate"] == jobs


def test_after_kill_9_the_same_command_generates_only_what_is_missing(checkout, tiny):
    checkout.flush_often()
    slow = tiny | {"max_tokens": 40, "batch_size": 1}
    checkout.study(models={"m": slow}, benchmarks={"arithmetic": {"limit": 30}}, strategies=["cot_sc3"])
    with checkout.started(SUMMARY) as process:
        wait_for(checkout.store_files, "the first flush")
        os.killpg(process.pid, signal.SIGSTOP)
        assert "another run is writing" in checkout.snakemake(SUMMARY, fails=True)
    kept = checkout.stored("id")
    assert 0 < len(kept) < 90
    assert "its job did not finish" in checkout.run("bigotok", "status", "study.yaml")
    checkout.snakemake(SUMMARY)
    assert calls_by_engine(checkout) == [90 - len(kept)]
    used = list(checkout.cell("m/arithmetic/cot_sc3", "calls").completion_id)
    assert sorted(used) == sorted(checkout.stored("id"))
    assert set(kept) < set(used)
    assert list(checkout.cell("m/arithmetic/cot_sc3").item_id) == [f"arithmetic/{i}" for i in range(30)]


def test_sigterm_flushes_what_is_finished(checkout, tiny):
    checkout.edit("generation/progress.py", "_LOG_EVERY = 30", "_LOG_EVERY = 1")
    checkout.study(models={"m": tiny | {"batch_size": 1}}, benchmarks={"arithmetic": {"limit": 2000}})
    with checkout.started(SUMMARY) as process:
        wait_for(lambda: re.search(r"\([1-9]\d* tokens/s", checkout.output()), "some progress")
        children = psutil.Process(process.pid).children(recursive=True)
        (job,) = [child for child in children if "generate.generate" in child.cmdline()]
        job.terminate()
        assert process.wait() != 0
    assert checkout.store_files()
    assert not list(checkout.folder.glob("store/**/*.journal"))


def test_one_failed_model_stops_no_other_and_a_partial_report_marks_it(checkout, tiny, tmp_path):
    broken = shutil.copytree(tiny["id"], tmp_path / "broken")
    (broken / "model.safetensors").unlink()
    checkout.study(models={"bad": tiny | {"id": "./broken"}, "m": tiny})
    output = checkout.snakemake(fails=True)
    assert "Traceback" not in output
    assert "Stopped: cannot load" in output[-1000:]
    status = checkout.run("bigotok", "status", "study.yaml")
    assert "1 failed, 1 done" in status
    assert "cannot load" in status
    assert (tmp_path / status.partition("Log: ")[2].strip()).exists()
    assert "Partial: 1 of the study's cells" in checkout.snakemake("--config", "partial=true")
    assert "<li>bad/arithmetic/vanilla_io</li>" in (tmp_path / "results/t/report.html").read_text()


def test_concurrent_local_jobs_get_different_devices(checkout, tiny):
    checkout.flush_often()
    checkout.environment |= {"CUDA_VISIBLE_DEVICES": "4,7", "TMPDIR": str(checkout.folder)}
    placed = tiny | {"gpus": 1, "device": "cpu", "shards": 2}
    checkout.study(models={"m": placed}, benchmarks={"arithmetic": {"limit": 7}})
    checkout.snakemake(SUMMARY, "--cores", "2")
    receipts = checkout.receipts()
    assert sorted(receipt["devices"] for receipt in receipts) == ["4", "7"]
    assert all(receipt["calls"] > 0 for receipt in receipts)
    assert checkout.cell("m/arithmetic/vanilla_io").item_id.nunique() == len(checkout.stored()) == 7


@pytest.mark.parametrize(
    ("keys", "arguments", "message"),
    [
        ({"strategies": ["fewshot_cott"]}, (), "Did you mean 'fewshot_cot'?"),
        ({}, ("--config", "only=m/gsm8k/*"), "has no match"),
        ({}, ("results/t/cells/m/arithmetic/vanila_io.parquet",), "Did you mean 'm/arithmetic/vanilla_io'?"),
        ({"models": {"m": {"id": "org/big-70B", "gpus": 2}}}, (), "does not fit"),
    ],
)
def test_a_fault_gets_one_message_before_any_job(checkout, keys, arguments, message):
    checkout.study(**keys)
    output = checkout.snakemake(*arguments, fails=True)
    assert output.count("Error") == 1
    assert message in output
    assert "Traceback" not in output
    assert not (checkout.folder / "results").exists()


def test_bigotok_run_works_in_any_folder(tmp_path, checkout):
    elsewhere = Path(tmp_path, "elsewhere")
    elsewhere.mkdir()
    checkout.folder = elsewhere
    write_study(elsewhere, models={"m": {"id": "org/model-8B", "backend": "vllm"}})
    assert "gpu=1, nodes=1" in checkout.run("bigotok", "run", "study.yaml", "-n", "--profile", "slurm")
