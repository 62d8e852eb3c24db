"""The tables and figures that are made from a summary table."""

import itertools
import re

import pandas as pd
import pytest
from matplotlib.text import Text

from bigotok.analysis.published import against_published
from bigotok.analysis.summary import Summary
from bigotok.analysis.summary_files import PUBLISHED, read_tables
from bigotok.calls.prices import read_prices
from bigotok.files.paths import DEFAULT_PRICES, Paths
from bigotok.report import figures
from bigotok.report.formats import displayed, markdown
from bigotok.report.latex import latex
from bigotok.report.parts import ReportTable
from bigotok.report.tables import TableInputs, make_table


def analyze(cli, folder, frame):
    """Run `bigotok analyze` on a summary table, and return what it printed and its page."""
    frame.to_csv(folder / "in.csv", index=False)
    code, out, error = cli("analyze", folder / "in.csv", "--out", folder / "out")
    assert code == 0, error
    return out, (folder / "out" / "report.html").read_text()


@pytest.mark.slow
def test_one_model_without_a_strategy_gives_what_it_can_and_says_what_it_left_out(cli, tmp_path):
    table = pd.read_csv(PUBLISHED[0]).query("model == 'Qwen 2.5 14B Instruct' and strategy != 'cot_sc10'")
    out, page = analyze(cli, tmp_path, table)
    assert "Left out table11: no strategy was swept over k" in out
    assert "no model and benchmark has fewshot_cot and cot_sc10" in page
    assert "no two models are one family at different sizes" in page
    assert len(pd.read_csv(tmp_path / "out" / "tables" / "table2.csv")) == 10


@pytest.mark.slow
def test_a_single_cell_at_0_percent_with_awkward_names_gives_a_clean_page(cli, tmp_path):
    cell = {"model": "<b>$x^$</b>", "benchmark": "a_b & c", "strategy": "../mine", "tokens_total": 10, "accuracy": 0}
    _, page = analyze(cli, tmp_path, pd.DataFrame([cell]))
    assert "undefined at 0% accuracy" in page
    assert "<b>$x" not in page
    assert not re.search(r"\bnan\b", page.partition('<h2 id="figures')[0])


def test_analyze_does_not_overwrite_a_run(cli, tmp_path):
    (tmp_path / "calls").mkdir()
    code, _, error = cli("analyze", PUBLISHED[0], "--out", tmp_path)
    assert code == 1
    assert "would be overwritten" in error


@pytest.mark.slow
def test_analyze_removes_or_replaces_only_what_it_wrote(cli, tmp_path):
    (tmp_path / "figures").mkdir()
    for name in ("manifest.json", "figures/figure1_overview.pdf"):
        (tmp_path / name).write_text("mine")
    assert "has " in cli("analyze", PUBLISHED[0], "--out", tmp_path)[2]
    (tmp_path / "manifest.json").rename(tmp_path / "mine.json")
    pd.read_csv(PUBLISHED[0]).head(2).to_csv(tmp_path / "in.csv", index=False)
    assert cli("analyze", tmp_path / "in.csv", "--out", tmp_path)[0] == 0
    assert [(tmp_path / name).read_text() for name in ("mine.json", "figures/figure1_overview.pdf")] == ["mine"] * 2


def test_text_is_escaped_in_markdown_and_latex():
    table = ReportTable("t", "Table 1: x", "100%", pd.DataFrame({"model": ["a_b|c & \\d"], "stderr": [0.126]}))
    assert r"a\_b\textbar{}c \& \textbackslash{}d & 0.13 \\" in latex(table, *displayed(table.frame))
    assert r"a_b\|c \& \\d" in markdown(table, *displayed(table.frame))


@pytest.fixture
def ours():
    """The summary of a run of one of the paper's models, which came out exactly as published."""
    cells = read_tables(PUBLISHED).query("model == 'Qwen 2.5 14B Instruct'")
    return cells.assign(model="q", model_id="Qwen/Qwen2.5-14B-Instruct", scoring="paper_flexible")


def test_a_run_of_the_papers_models_is_compared_in_standard_errors(ours):
    shifted = ours.assign(accuracy=ours.accuracy + ours.stderr, tokens_total=1.1 * ours.tokens_total)
    compared = against_published(Summary(shifted))
    assert list(compared.z) == pytest.approx([0.5**0.5] * 36)
    assert list(compared.tokens_change) == pytest.approx([10] * 36)


def test_tokens_in_another_unit_are_not_compared_with_the_published_ones(ours):
    assert against_published(Summary(ours.assign(unit="tokenizer tokens"))).tokens_change.isna().all()


def test_pooled_tables_have_the_published_figures_beside_a_runs_own(ours):
    inputs = TableInputs(Summary(ours.assign(tokens_total=2 * ours.tokens_total)), read_prices(DEFAULT_PRICES))
    for name in ("headline", "table11"):
        frame = make_table(name, inputs).frame.dropna(subset="ratio_of_means")
        assert list(frame.ratio_of_means) == pytest.approx(list(2 * frame.ratio_of_means_published))
    assert make_table("table7", inputs).frame.eval("cost_usd == cost_usd_published").all()


def labels_of(figure):
    """Return the texts that a drawn figure shows: legends, titles, and the labels of its axes and its cost ticks."""
    texts = [text for legend in figure.legends for text in legend.get_texts()]
    texts += figure.texts
    for axes in figure.axes:
        low, high = axes.get_xlim()
        texts += [label for label in axes.get_xticklabels() if low <= label.get_position()[0] <= high]
        texts += [axes.title, axes.xaxis.label, axes.yaxis.label]
        if axes.get_legend():
            texts += axes.get_legend().get_texts()
    return texts


@pytest.mark.slow
@pytest.mark.parametrize(
    "cells", ["k >= 0", "benchmark == 'bbh'", "model.str.contains('14B') and benchmark == 'gsm8k'"]
)
def test_no_label_overlaps_another_or_leaves_its_figure(tmp_path, monkeypatch, cells):
    checked = []

    def check(figure):
        if figure.axes:
            figure.draw_without_rendering()
            boxes = [Text.get_window_extent(text) for text in labels_of(figure)]
            assert not [pair for pair in itertools.combinations(boxes, 2) if pair[0].overlaps(pair[1])]
            assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())
            checked.append(figure)
        return {}

    monkeypatch.setattr(figures, "render", check)
    figures.draw_figures(Summary(read_tables(PUBLISHED).query(cells)), Paths(tmp_path))
    assert len(checked) >= 2


@pytest.fixture(scope="module")
def published():
    return TableInputs(Summary(read_tables(PUBLISHED)), read_prices(DEFAULT_PRICES))


def test_the_published_report_has_the_printed_table_5(published):
    excluded = make_table("table5", published).frame.set_index(["model", "benchmark", "strategy"]).marked
    assert len(excluded) == 54
    assert excluded["Llama 3.1 8B Instruct", "bbh", "vanilla_fewshot"] == 8.59


def test_table_3_begins_with_the_mvio(published):
    assert make_table("table3", published).frame.iloc[0].tolist()[:3] == ["MVIO", "O(1)", "1"]


def test_the_published_report_has_six_derivations(published):
    assert sum(drawing.name.startswith("figure2") for drawing in figures.drawings(published.summary, None)) == 6
