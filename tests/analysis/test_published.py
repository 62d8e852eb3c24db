"""The paper's printed tables through `bigotok analyze`, against values recomputed apart from this code."""

import subprocess
import sys

import pandas as pd
import pytest

from bigotok.analysis.summary_files import PUBLISHED

pytestmark = pytest.mark.slow

NO_TORCH = """
import sys
from bigotok.cli import main
try:
    main()
finally:
    assert "torch" not in sys.modules
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    subprocess.run([sys.executable, "-c", NO_TORCH, "analyze", *PUBLISHED, "--out", folder], check=True)
    return folder


def table(out, name, *index):
    return pd.read_csv(out / "tables" / f"{name}.csv", index_col=list(index))


@pytest.mark.parametrize(
    ("strategy", "ratio_of_means", "mean_of_ratios"),
    [
        ("vanilla_io", "5.00", "5.3"),
        ("cot_sc10", "119.41", "121.6"),
        ("vanilla_io to fewshot_cot", "50.2", "65.31"),
        ("fewshot_cot to cot_sc10", "3923.1", "6551.8"),
    ],
)
def test_headline_figures_under_both_estimators(out, strategy, ratio_of_means, mean_of_ratios):
    row = table(out, "headline", "strategy").loc[strategy]
    for computed, expected in ((row.ratio_of_means, ratio_of_means), (row.mean_of_ratios, mean_of_ratios)):
        decimals = len(expected.partition(".")[2])
        assert f"{computed:.{decimals}f}" == expected


def test_table_11_prices_the_first_three_exemplars_and_the_rest(out):
    rows = table(out, "table11", "strategy", "k_range")[["ratio_of_means", "mean_of_ratios"]].round(1)
    assert {key: tuple(row) for key, row in rows.iterrows()} == {
        ("vanilla_fewshot", "0-3"): (119.9, 185.4),
        ("vanilla_fewshot", "3-8"): (1621.2, -804.4),
        ("fewshot_cot", "0-3"): (30.1, 33.6),
        ("fewshot_cot", "3-8"): (553.8, 41.2),
    }


def test_table_2_has_the_theoretical_ratios_and_the_printed_ones(out):
    ratios = table(out, "table2", "lower", "higher")
    assert list(ratios.theoretical) == [1, 5, 5, 25, 50, 5, 5, 25, 50, 1, 5, 10, 5, 10, 2]
    printed = [1.3, 2.2, 3.0, 14.6, 29.3, 1.7, 2.4, 11.7, 23.4, 1.4, 6.8, 13.5, 5.0, 9.9, 2.0]
    assert list(ratios.ratio_of_means) == pytest.approx(printed, abs=0.1)


def test_table_4_has_each_strategys_growth_rate_on_each_benchmark(out):
    rates = table(out, "table4", "strategy", "benchmark").growth_rate
    assert (list(rates["cot_sc10"]), list(rates["zeroshot_cot"])) == ([30, 80, 40], [1, 1, 1])


def test_table_7_has_what_each_benchmark_would_cost_on_gpt_4o(out):
    costs = table(out, "table7", "priced_as", "benchmark").cost_usd["GPT-4o"]
    assert costs.round(2).to_dict() == {"bbh": 488.02, "gsm8k": 72.47, "mmlu": 121.50}


def test_each_model_and_benchmark_has_a_trend_line(out):
    r2 = table(out, "trend", "model").r2.round(2)
    assert (len(r2), r2.min(), r2.max()) == (9, 0.37, 0.90)


def test_no_formula_fails_validation_and_those_that_were_swept_pass(out):
    verdicts = table(out, "validation_by_strategy", "model")
    assert verdicts.verdict.value_counts().to_dict() == {"untested": 39, "pass": 6}  # k was swept on GSM8K alone
    assert set(verdicts[verdicts.strategy == "cot_sc"].holds_in) == {"p"}


def test_exemplars_shorten_chains_of_thought_as_appendix_c2_says(out):
    lengths = table(out, "reply_lengths", "model").query("few_shot == 'fewshot_cot'")
    assert len(lengths) == 9 and (lengths.few_shot_reply < lengths.zero_shot_reply).all()


def test_every_table_names_its_protocol_and_unit(out):
    for file in (out / "tables").glob("*.csv"):
        frame = pd.read_csv(file)
        assert (set(frame.protocol), set(frame.unit)) == ({"paper"}, {"characters / 4"}), file


def test_every_figure_comes_as_png_and_pdf(out):
    pngs = {file.stem for file in (out / "figures").glob("*.png")}
    pdfs = {file.stem for file in (out / "figures").glob("*.pdf")}
    assert pngs == pdfs
    assert len(pngs) == 10


def page_before_its_script(out):
    return (out / "report.html").read_text().partition("<script")[0]


def test_the_page_needs_no_other_file(out):
    page = page_before_its_script(out)
    assert page.count('src="') == page.count('src="data:image/png') == 10


def test_the_page_starts_with_the_findings_and_ends_with_the_provenance(out):
    page = page_before_its_script(out)
    places = [page.index(f'<h2 id="{part}"') for part in ("findings", "paper", "tables", "protocol", "provenance")]
    assert places == sorted(places)
