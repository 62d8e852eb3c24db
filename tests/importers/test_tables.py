"""Importing per-item tables with failed calls, unusual columns and unusual names. The fixtures are model-written."""

import json
from pathlib import Path

import pandas as pd
import pytest

import bigotok
from support.needs import shared

TABLES = Path(__file__).parents[1] / "fixtures" / "tables"


@pytest.fixture
def run_import(cli, tmp_path):
    """Imports a file or the text of a CSV, and returns the summary, or None if it fails, and all that was printed."""

    def run(source, *options):
        if isinstance(source, str):
            (tmp_path / "t.csv").write_text(source)
            source = tmp_path / "t.csv"
        code, output, error = cli("import", source, "--out", tmp_path / "out", *options)
        summary = None if code else pd.read_csv(tmp_path / "out/tables/summary.csv")
        return summary, output + error

    return run


@pytest.mark.slow
def test_rows_with_no_tokens_are_unknown_and_the_rest_are_compared(run_import, tmp_path):
    summary, output = run_import(TABLES / "zero_tokens.csv")
    rows = pd.read_csv(TABLES / "zero_tokens.csv")
    zeros = (rows.tokens_in == 0).sum()
    assert list(summary.tokens_total) == [150, 600]
    assert list(summary.n_items) == [60, 60 - zeros]
    assert f"{zeros} of 60 items have 0 tokens" in output
    (verdict_from_folder,) = bigotok.load(tmp_path / "out").recommend(budget=400)
    (verdict_from_frame,) = bigotok.recommend(rows, budget=400)
    assert verdict_from_folder.strategy != "long"
    assert verdict_from_frame.strategy != "long"


@pytest.mark.slow
def test_a_model_name_column_is_the_model(run_import):
    summary, _ = run_import(TABLES / "model_name_column.csv")
    assert list(summary.model) == ["small", "large"]


ODD_COLUMNS = "llm,id,ok,in,out,note\na,1,1,9,1,x\nb,1,0,9,2,y\n"


def test_a_missing_role_names_the_flag_that_gives_it(run_import):
    _, output = run_import(ODD_COLUMNS)
    assert "--column correct=NAME" in output


def test_a_misspelt_role_gets_a_suggestion(run_import):
    _, output = run_import(ODD_COLUMNS, "--column", "corect=ok")
    assert "Did you mean 'correct'" in output


@pytest.mark.slow
def test_columns_are_mapped_and_those_not_used_are_named(run_import):
    roles = ["model=LLM", "correct=ok", "tokens_in=in", "tokens_out=out"]
    summary, output = run_import(ODD_COLUMNS, *(f"--column={role}" for role in roles))
    assert summary[["model", "accuracy", "tokens_total"]].to_numpy().tolist() == [["a", 100, 10], ["b", 0, 11]]
    assert "not used: note." in output


@pytest.mark.slow
def test_names_in_any_script_stay_apart(run_import):
    names = [("数学", "直接"), ("数学", "шаги"), ("हिंदी", "C++"), ("हिंदी", "C##")]
    rows = "".join(f"{benchmark},{strategy},{n},1,9,1\n" for benchmark, strategy in names for n in range(2))
    summary, _ = run_import(f"benchmark,strategy,id,correct,tokens_in,tokens_out\n{rows}")
    assert list(summary.benchmark) == [benchmark for benchmark, _ in names]
    assert list(summary.strategy[:2]) == ["直接", "шаги"]
    assert summary.strategy.nunique() == 4


def test_two_spellings_of_a_strategy_are_refused(run_import):
    summary, output = run_import("strategy,id,correct,tokens_in,tokens_out\ndirect,1,1,9,1\nDIRECT,2,1,9,1\n")
    assert summary is None
    assert "line 3: the strategy 'DIRECT' differs from 'direct'" in output


@pytest.mark.slow
def test_unscored_replies_in_another_format_are_noticed_and_read_by_a_pattern(run_import, tmp_path):
    rows = [
        {"id": n, "prompt": "(A) x (B) y", "reply": f'Go("{gold}") and none of these others', "gold": f"({gold})"}
        for n, gold in enumerate("ABCD" * 5)
    ]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    _, output = run_import(tmp_path / "t.jsonl")
    assert """answer_pattern: 'Go\\("([A-Z])"\\)'""" in output
    summary, _ = run_import(tmp_path / "t.jsonl", "--answer-pattern", r'Go\("(.)"\)')
    assert list(summary.accuracy) == [100]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "failed"), [("nine_models", 63), ("ten_samples", 26)])
def test_real_results_import_with_their_failed_calls_named(run_import, name, failed):
    file = shared(f"recorded/renze/{name}.csv")
    summary, output = run_import(file)
    rows = pd.read_csv(file)
    assert summary.n_items.sum() == len(rows) - failed
    assert all(item in output for item in rows[rows.tokens_in == 0].item_id)


def test_rows_are_never_paired_by_their_order(run_import):
    summary, output = run_import("strategy,correct,tokens_in,tokens_out\na,1,9,1\na,0,9,1\nb,0,9,2\n")
    assert summary is None
    assert "--column item_id=NAME" in output
