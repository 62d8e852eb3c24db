"""The text with which a run ends: one screen, with one question, in plain words."""

import pandas as pd
import pytest

from bigotok import recommend
from bigotok.analysis.frames import rows_of_frame, tidy_items
from bigotok.analysis.summary import Summary, frame_of
from bigotok.decision.comparison import comparisons_of
from bigotok.files.paths import Paths
from bigotok.report.closing import write_closing
from bigotok.report.screen import WIDTH, wrapped

METHOD = {"protocol": "standard", "scoring": "standard", "unit": "tokenizer tokens", "filter": "none"}


def cell(model, strategy, right, tokens, items=100, benchmark="b", shift=0):
    """A cell that is right on `right` percent of items, from the place `shift` on, at 1 US$ a million tokens."""
    correct = [(item - shift) % items < right * items / 100 for item in range(items)]
    frame = pd.DataFrame({"item_id": range(items), "correct": correct, "tokens_in": tokens - 1, "tokens_out": 1})
    return frame.assign(model=model, benchmark=benchmark, strategy=strategy, cost_usd=tokens / 1e6)


def last_screen(folder, cells, manifest="{}"):
    table = list(rows_of_frame(tidy_items(pd.concat(cells))))
    for rows in table:
        figures = {"n_items": len(rows), "accuracy": rows.accuracy, "tokens_total": rows.cost("total")}
        vars(rows.cell).update(METHOD, **figures, cost_usd=rows.cost("money"), unparsed=100 - rows.accuracy)
    paths = Paths(folder)
    paths.manifest.write_text(manifest)
    summary_rows = [rows.cell for rows in table]
    write_closing(paths, Summary(frame_of(summary_rows)), comparisons_of(summary_rows, table), [])
    return paths.closing.read_text()


def assert_fits(text):
    assert len(text.splitlines()) <= 28
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize(("models", "benchmarks", "strategies"), [(1, 1, 2), (2, 2, 20), (2, 25, 1)])
@pytest.mark.parametrize("manifest", ["{}", '{"goal": {"target": 60}}'])
def test_a_study_of_any_size_ends_on_one_screen(tmp_path, models, benchmarks, strategies, manifest):
    cells = [
        cell(f"a-model-with-a-long-name-{m}", f"a_strategy_with_a_long_name_{s}", 60 + s, 50 + s + m, 30, f"b{b}", m)
        for m in range(models)
        for b in range(benchmarks)
        for s in range(strategies)
    ]
    text = last_screen(tmp_path, cells, manifest)
    assert_fits(text)
    assert text.count("Goal: ") == 1
    assert "on b0: " in text
    assert "Report: " in text
    assert ("more verdicts" in text) == (benchmarks > 20)


def test_five_models_get_one_verdict_and_no_word_on_a_default_method(tmp_path):
    text = last_screen(tmp_path, [cell(f"m{number}", "prod", 50 + 10 * number, 100) for number in range(5)])
    assert text.count(" on b: ") == 1
    assert "all models on b: Use m4/prod" in text
    assert not any(words in text for words in ("only strategy", "Protocol", "Keep"))


def test_rivals_that_cannot_be_told_apart_end_on_the_cheapest_and_its_saving(tmp_path):
    text = last_screen(tmp_path, [cell("big", "prod", 81, 1000), cell("small", "prod", 80, 250, shift=5)])
    assert "small/prod is the cheapest. It costs 75% less than big/prod." in " ".join(text.split())


def test_a_gap_that_no_study_would_settle_is_called_a_tie():
    (verdict,) = recommend(pd.concat([cell("m", "a", 80.1, 90, 1000), cell("m", "b", 80, 100, 1000, shift=100)]))
    assert "a and b are as good as tied" in str(verdict)
    assert "more items would" not in str(verdict)


@pytest.mark.parametrize(("baseline", "begins"), [("best", "The best is m/big"), ("m/big", "Keep m/big")])
def test_keep_is_said_only_of_a_baseline_that_the_user_named(baseline, begins):
    (verdict,) = recommend(pd.concat([cell("m", "big", 90, 1000), cell("m", "small", 50, 100)]), as_good_as=baseline)
    assert verdict.headline.startswith(begins)


def test_a_rival_that_missed_the_budget_is_marked_in_the_table_of_rivals():
    varying = cell("m", "good", 90, 100).assign(tokens_in=[50, 152] * 50)
    (verdict,) = recommend(pd.concat([cell("m", "cheap", 50, 10), varying]), budget=100)
    assert verdict.strategy == "cheap"
    assert "just over the budget" in str(verdict)


def test_a_method_that_is_not_the_default_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(METHOD, "filter", "four_sd")
    assert "\nFilter: four_sd.\n" in last_screen(tmp_path, [cell("m", "a", 80, 100)])


@pytest.mark.parametrize("words_before", range(10, 25))
def test_a_setting_in_backticks_stays_on_one_line(words_before):
    setting = "`check_near_misses: false`"
    lines = wrapped("word " * words_before + f"set {setting}, and run it again.")
    assert any(setting in line for line in lines)
    assert max(map(len, lines)) <= WIDTH
