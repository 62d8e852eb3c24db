import numpy as np
import pandas as pd
import pytest

from bigotok.analysis.summary import Summary
from bigotok.analysis.summary_files import PUBLISHED, read_tables
from bigotok.benchmarks.dataset import Exemplar, Layout
from bigotok.big_o.prediction import predictions
from bigotok.big_o.validation import validate, validate_strategies
from support.sweeps import SHAPES, simulated_sweep, verdict_of


def published_verdicts_with(kind, formula):
    """The verdicts on one kind of strategy in the paper's tables, had it declared this formula."""
    summary = read_tables(PUBLISHED)
    summary.loc[summary.strategy.str.startswith(kind), "formula"] = formula
    return validate_strategies(Summary(summary).cells).query("strategy == @kind")


@pytest.mark.parametrize(
    ("kind", "formula"), [("cot_sc", "1 + k"), ("cot_sc", "k*p^2"), ("vanilla_io", "k*p"), ("fewshot_cot", "p*k")]
)
def test_a_wrong_class_fails_for_every_model_and_benchmark(kind, formula):
    assert list(published_verdicts_with(kind, formula).verdict) == ["fail"] * 9


@pytest.mark.parametrize(("formula", "verdict"), [("1", "fail"), ("1 + k^2", "fail"), ("1 + k", "pass")])
def test_growth_in_k_is_tested_where_k_was_swept_and_only_there(formula, verdict):
    verdicts = published_verdicts_with("vanilla_fewshot", formula).set_index("benchmark")
    assert set(verdicts.verdict["gsm8k"]) == {verdict}
    assert set(verdicts.verdict["bbh"] + ": " + verdicts.note["bbh"]) == {"untested: sweep k over 1, 2 and 3"}


@pytest.mark.parametrize("name", SHAPES)
def test_in_simulated_studies_right_formulas_pass_and_those_a_degree_off_fail(name):
    rng = np.random.default_rng(0)
    studies = [simulated_sweep(rng, name) for _ in range(10)]

    def share_with_verdict(formula, verdict):
        return np.mean([verdict_of(study, formula) == verdict for study in studies])

    right_formula, *wrong_formulas = SHAPES[name].formulas
    assert share_with_verdict(right_formula, "pass") >= 0.8
    for formula in wrong_formulas:
        assert share_with_verdict(formula, "fail") >= 0.8, formula


def test_a_transcript_that_grows_as_a_square_fails_as_linear_over_three_rounds():
    study = simulated_sweep(np.random.default_rng(0), "transcript", values=(1, 2, 3))
    assert verdict_of(study, "1 + r") == "fail"


def test_three_values_of_k_pass_under_a_long_instruction_where_items_show_the_noise():
    assert verdict_of(simulated_sweep(np.random.default_rng(0), "few-shot", values=(1, 2, 4)), "1 + k") == "pass"


def test_noise_does_not_fail_exact_formulas_on_six_items():
    rng = np.random.default_rng(0)
    assert {verdict_of(simulated_sweep(rng, "vote", items=6), "p*(1+a)") for _ in range(12)} <= {"pass", "untested"}


def summary_of(tmp_path, rows):
    """A summary of one model and benchmark, from rows of a strategy, its input and its output."""
    file = tmp_path / "cells.csv"
    frame = pd.DataFrame(rows, columns=["strategy", "tokens_in", "tokens_out"])
    frame.assign(model="m", benchmark="b", accuracy=50).to_csv(file, index=False)
    return Summary(read_tables([file]))


def test_constants_come_from_the_small_cells_alone(tmp_path):
    rows = []
    for k in (1, 2, 4, 8):
        excess = 2 if k == 8 else 1  # which would move the constants, if these cells were fitted on
        rows += [(f"cot_sc{p}_k{k}", p * (60 + 50 * k) * excess, 30 * p) for p in (2, 4, 8)]
    predicted = predictions(summary_of(tmp_path, rows).cells).set_index("strategy")
    assert set(predicted[predicted.role == "fit"].index) == {"cot_sc2_k1", "cot_sc4_k1", "cot_sc2_k2", "cot_sc4_k2"}
    assert set(predicted.fitted) == {"90.0*p + 50.0*k*p"}
    assert predicted.error["cot_sc8_k4"] == pytest.approx(0, abs=1e-9)
    assert predicted.error["cot_sc8_k8"] == pytest.approx(100 * (490 / 950 - 1))


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        ([("vanilla_io", 60, 20)], "untested"),
        ([("vanilla_io", 60, 20), ("zeroshot_cot", 65, 100)], "untested"),
        ([("zeroshot_cot", 65, 120), ("vanilla_fewshot_k1", 90, 5)], "untested"),
        ([(f"vanilla_fewshot_k{k}", 560 + 45 * k, 5) for k in (1, 2, 4)], "untested"),
        ([(f"vanilla_fewshot_k{k}", 560 + 45 * k, 5) for k in (1, 2, 4, 8)], "pass"),
        ([(f"vanilla_fewshot_k{k}", 60 + 20 * k * k, 5) for k in (1, 2, 4)], "fail"),
    ],
)
def test_a_small_grid_is_untested_until_its_sweep_can_show_the_growth(tmp_path, rows, verdict):
    cells = summary_of(tmp_path, rows).cells
    assert list(validate(cells, validate_strategies(cells)).verdict) == [verdict]


def test_a_sweep_of_p_with_no_exemplars_is_validated(tmp_path):
    cells = summary_of(tmp_path, [(f"cot_sc{p}_k0", 60 * p, 100 * p) for p in (1, 2, 4, 8)]).cells
    assert validate_strategies(cells)[["verdict", "holds_in"]].to_numpy().tolist() == [["pass", "p"]]


def test_exemplars_count_by_their_length(tmp_path):
    exemplars = tuple(Exemplar(question="", target="x" * length) for length in (10, 10, 40, 60))
    weights = [Layout(template="{question}", exemplars=exemplars).weight([0], k) for k in (1, 2, 3, 4)]
    assert weights == pytest.approx([1 / 3, 2 / 3, 2, 4])
    cells = summary_of(
        tmp_path, [(f"fewshot_cot_k{k}", 50 + 30 * weight, 20) for k, weight in enumerate(weights, 1)]
    ).cells
    assert predictions(cells).error.min() < -40
    assert list(predictions(cells.assign(k_by_length=weights)).error) == pytest.approx([0] * 4, abs=1e-6)
