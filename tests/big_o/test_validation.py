import pandas as pd
import pytest

from bigotok.analysis.summary import Summary
from bigotok.analysis.summary_files import PUBLISHED, read_tables
from bigotok.benchmarks.dataset import Exemplar, Layout
from bigotok.big_o.prediction import predictions
from bigotok.big_o.validation import validate


def declaring(kind, formula):
    summary = read_tables(PUBLISHED)
    summary.loc[summary.strategy.str.startswith(kind), "formula"] = formula
    return validate(Summary(summary).cells)


@pytest.mark.parametrize(
    ("kind", "formula"),
    [
        ("cot_sc", "1 + k"),
        ("cot_sc", "1"),
        ("cot_sc", "k*p^2"),
        ("vanilla_io", "k*p"),
        ("zeroshot_cot", "1 + k"),
        ("fewshot_cot", "1 + alpha"),
        ("fewshot_cot", "p*k"),
    ],
)
def test_a_wrong_class_fails_for_every_model_and_benchmark(kind, formula):
    verdicts = declaring(kind, formula)
    assert set(verdicts.verdict) == {"fail"}
    assert verdicts.faults.str.contains(kind).all()


@pytest.mark.parametrize("formula", ["1", "1 + k^2", "1 + k + k^2"])
def test_a_wrong_growth_in_k_fails_where_k_was_swept(formula):
    verdicts = declaring("vanilla_fewshot", formula)
    assert set(verdicts[verdicts.benchmark == "gsm8k"].verdict) == {"fail"}


def grid(tmp_path, rows):
    file = tmp_path / "cells.csv"
    frame = pd.DataFrame(rows, columns=["strategy", "tokens_in", "tokens_out"])
    frame.assign(model="m", benchmark="b", accuracy=50).to_csv(file, index=False)
    return Summary(read_tables([file]))


def test_constants_come_from_the_small_cells_alone(tmp_path):
    rows = [
        (f"cot_sc{p}_k{k}", p * (60 + 50 * k) * (2 if k == 8 else 1), 30 * p) for k in (1, 2, 4, 8) for p in (2, 4, 8)
    ]
    predicted = predictions(grid(tmp_path, rows).cells).set_index("strategy")
    assert set(predicted[predicted.role == "fit"].index) == {"cot_sc2_k1", "cot_sc4_k1", "cot_sc2_k2", "cot_sc4_k2"}
    assert set(predicted.fitted) == {"90.0*p + 50.0*k*p"}
    assert predicted.error["cot_sc8_k4"] == pytest.approx(0, abs=1e-9)
    assert predicted.error["cot_sc8_k8"] == pytest.approx(100 * (490 / 950 - 1))


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        ([("vanilla_io", 60, 20)], "untested"),
        ([("vanilla_io", 60, 20), ("zeroshot_cot", 65, 100)], "untested"),
        ([("zeroshot_cot", 65, 100), ("vanilla_fewshot_k3", 200, 5)], "pass"),
        ([("zeroshot_cot", 65, 120), ("vanilla_fewshot_k3", 160, 5)], "inconclusive"),
        ([("zeroshot_cot", 300, 20), ("vanilla_fewshot_k3", 160, 5)], "fail"),
        (
            [("vanilla_io", 60, 90), ("fewshot_cot_k0", 60, 80), ("cot_sc1_k2", 150, 40), ("fewshot_cot_k2", 150, 50)],
            "pass",
        ),
    ],
)
def test_verdicts_on_small_grids(tmp_path, rows, verdict):
    assert list(validate(grid(tmp_path, rows).cells).verdict) == [verdict]


def test_exemplars_count_by_their_length(tmp_path):
    exemplars = tuple(Exemplar(question="", target="x" * length) for length in (10, 10, 40, 60))
    weights = [Layout(template="{question}", exemplars=exemplars).weight([0], k) for k in (1, 2, 3, 4)]
    assert weights == pytest.approx([1 / 3, 2 / 3, 2, 4])
    cells = grid(tmp_path, [(f"fewshot_cot_k{k}", 50 + 30 * w, 20) for k, w in enumerate(weights, 1)]).cells
    assert predictions(cells).error.min() < -40
    assert list(predictions(cells.assign(k_by_length=weights)).error) == pytest.approx([0] * 4, abs=1e-6)
