import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from bigotok.cli import import_results
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import DEFAULT_PRICES
from support.needs import shared

LM_EVAL = Path(__file__).parents[1] / "fixtures" / "lm-eval"
LM_EVAL_SHAPES = LM_EVAL.with_name("lm-eval-shapes")


@pytest.fixture
def imported(cli, tmp_path, monkeypatch):
    """Runs `bigotok import`, and returns the summary and what was printed, or None and the error.

    The report takes seconds, so it is made only for the tests that ask for it.
    """

    def write_no_report(paths, *_, **__):
        write_atomically(paths.closing, "")

    def run(*arguments, report=False):
        if not report:
            monkeypatch.setattr(import_results, "write_report", write_no_report)
        code, out, error = cli("import", *arguments, "--out", tmp_path / "out")
        if code:
            return None, error
        return pd.read_csv(tmp_path / "out/tables/summary.csv").set_index("strategy"), out

    return run


def test_a_log_with_repeats_has_lm_evals_own_accuracy(imported):
    summary, _ = imported(LM_EVAL)
    results = json.loads(next(LM_EVAL.glob("results_*")).read_text())["results"]
    stated = [
        results["plain"]["exact_match,flexible-extract"],
        results["voted"]["exact_match,first"],
        results["voted"]["exact_match,maj"],
    ]
    assert list(summary.accuracy) == pytest.approx([100 * share for share in stated])
    assert set(summary.benchmark) == {"sums"}


def test_each_filter_is_charged_for_the_text_of_the_chains_that_it_used(imported):
    summary, out = imported(LM_EVAL)
    _, first_reply, vote = summary.itertuples()
    assert list(summary.p) == [1, 1, 3]
    assert vote.tokens_in / 3 == pytest.approx(first_reply.tokens_in)
    assert vote.tokens_in_once == pytest.approx(first_reply.tokens_in)
    assert set(summary.unit) == {"characters / 4"}
    assert "Tokens: characters / 4 of the logged text" in out


def test_a_tokenizer_can_count_the_logged_text(imported, tiny_model):
    in_quarters, _ = imported(LM_EVAL)
    in_tokens, out = imported(LM_EVAL, "--tokenizer", tiny_model)
    assert list(in_tokens.tokens_in) == pytest.approx(list(4 * in_quarters.tokens_in))  # a token for each character
    assert f"in the tokens of {tiny_model}" in out


def test_the_tasks_of_a_group_are_subtasks_of_one_cell(imported, tmp_path):
    folder = shutil.copytree(LM_EVAL, tmp_path / "log")
    plain = next(folder.glob("samples_plain_*"))
    results = next(folder.glob("results_*"))
    next(folder.glob("samples_voted_*")).unlink()
    shutil.copy(plain, folder / plain.name.replace("plain", "other"))
    results.write_text(json.dumps(json.loads(results.read_text()) | {"group_subtasks": {"both": ["plain", "other"]}}))
    grouped, _ = imported(f"mine={folder}")
    ungrouped, _ = imported(LM_EVAL)
    assert grouped.n_items.to_dict() == {"mine": 2 * ungrouped.n_items.iloc[0]}


def test_each_recorded_lm_eval_run_keeps_its_models_name(imported):
    summary, _ = imported(shared("recorded/lm-eval"))
    assert summary.model.nunique() == 2


def test_two_runs_under_one_models_name_stay_apart_and_a_short_one_is_noted(imported):
    summary, out = imported(shared("recorded/lm-eval"), "--model", "gemma")
    assert summary.accuracy.round(1).to_dict() == {"gsm8k_5shot": 33.3, "gsm8k_5shot_run2": 66.7}
    assert "holds 3 of the run's 100 items" in out


@pytest.mark.slow
def test_the_recorded_inspect_logs_keep_their_token_counts_and_are_priced(imported):
    summary, out = imported(shared("recorded/inspect"), "--prices", DEFAULT_PRICES, report=True)
    assert list(summary.n_items) == [10, 3, 1]
    assert list(summary.tokens_total * summary.n_items) == pytest.approx([640, 198, 156])
    assert summary.accuracy.iloc[2] == 0
    assert summary.cost_usd.iloc[2] == pytest.approx((153 * 2.5 + 3 * 10) / 1e6)
    assert "standard extractor" in out
    assert "status is cancelled" in out
    assert "Tokens: as logged" in out


@pytest.mark.slow
def test_the_recorded_codex_replies_give_the_whole_analysis(imported, tmp_path):
    files = [shared(f"recorded/bbh-codex/{name}.jsonl.gz") for name in ("direct", "cot")]
    summary, out = imported(*files, "--model", "codex", "--benchmark", "bbh", report=True)
    assert list(summary.accuracy) == pytest.approx([52.34, 73.97], abs=0.2)
    assert list(summary.tokens_total) == pytest.approx([359.1, 950.5], abs=0.5)
    (pair,) = pd.read_csv(tmp_path / "out/tables/comparisons.csv").itertuples()
    assert pair.method == "paired"
    assert pair.marginal_tc_low < 27.3 < pair.marginal_tc_high
    assert "codex on bbh: Use cot: 74." in out
    assert "Tokens: characters / 4" in (tmp_path / "out/report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("reducer", "expected"), [("mean", [2, 75, 100, 2, 1]), ("max", [2, 100, 200, 4, 2])])
def test_the_current_inspects_epochs_and_cache_are_charged_but_not_its_grader_or_a_failed_sample(
    imported, tmp_path, reducer, expected
):
    subprocess.run([sys.executable, Path(__file__).with_name("run_inspect.py"), reducer], cwd=tmp_path, check=True)
    summary, out = imported(tmp_path / "logs")
    assert summary[["n_items", "accuracy", "tokens_in", "tokens_out", "calls"]].iloc[0].tolist() == expected
    assert summary.accuracy.iloc[0] == 100 * float((tmp_path / "accuracy").read_text())
    assert "1 samples failed" in out


@pytest.mark.parametrize(
    ("folder", "accuracy", "note"),
    [("no_filter_field", [100], "filter2"), ("null_reply", [500 / 6], "1 items have a null reply")],
)
def test_lm_eval_samples_with_no_filter_or_a_null_reply_are_read(imported, folder, accuracy, note):
    summary, out = imported(LM_EVAL_SHAPES / f"lm_eval_{folder}")
    assert list(summary.n_items) == [6]
    assert list(summary.accuracy) == pytest.approx(accuracy)
    assert note in out


@pytest.mark.slow
def test_a_run_whose_thinking_was_cut_from_the_log_is_not_priced(imported):
    summary, out = imported(LM_EVAL_SHAPES / "lm_eval_thinking_stripped", report=True)
    assert list(summary.tokens_out.isna()) == [False, True]
    assert "think_end_token" in out


def test_an_import_has_no_price_unless_a_list_is_named(imported):
    summary, _ = imported(shared("recorded/inspect"))
    assert summary.cost_usd.isna().all()


TABLE = """\
Strategy;Item ID;Correct;Input tokens;Output tokens
../a;1;TRUE;10;2
../a;2;no;10;4
b;2;1;20;9
b;1;0,5;20;9
"""


@pytest.mark.slow
def test_a_plain_table_is_summarised_under_names_that_cannot_leave_the_folder(imported, tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    summary, _ = imported(tmp_path / "t.csv", report=True)
    assert summary[["accuracy", "tokens_total"]].T.to_dict("list") == {"a": [50, 13], "b": [75, 29]}
    assert summary[["unparsed", "cut_off"]].isna().all().all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("TRUE", "maybe", "line 2: 'maybe' is no score"),
        ("TRUE", "", "line 2: 'correct' is empty"),
        ("10;2", "10;", "not every item's tokens can be counted"),
        ("Output tokens", "Words", "does not say what each item cost"),
    ],
)
def test_a_fault_in_a_plain_table_is_named_before_anything_is_written(imported, tmp_path, old, new, message):
    (tmp_path / "t.csv").write_text(TABLE.replace(old, new))
    _, error = imported(tmp_path / "t.csv")
    assert re.search(f"t.csv.*{message}", error)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("asked", "note"), [({}, "its output is undercounted"), ({"reasoning_effort": "low"}, "unknown")]
)
def test_lm_evals_log_of_an_api_says_that_it_lacks_any_reasoning(imported, tmp_path, asked, note):
    folder = shutil.copytree(LM_EVAL_SHAPES / "lm_eval_thinking_stripped", tmp_path / "logs")
    (file,) = folder.glob("thinking_on/results*.json")
    results = json.loads(file.read_text())
    results["config"] |= {"model": "openai-chat-completions", "model_args": "model=o", "gen_kwargs": asked}
    file.write_text(json.dumps(results))
    summary, out = imported(folder)
    assert note in out
    assert summary.tokens_out.isna().any() == bool(asked)


def test_an_empty_results_file_of_lm_eval_is_named(imported, tmp_path):
    folder = shutil.copytree(LM_EVAL, tmp_path / "copy")
    next(folder.glob("results_*.json")).write_text("")
    assert ".json is empty" in imported(folder)[1]
