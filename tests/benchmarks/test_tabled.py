"""The benchmarks that are one table. Apart from MATH-500's, the rows here are model-written."""

import json

import pandas as pd
import pytest

from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.errors import BigotokError
from bigotok.scoring import ScorerChoice
from bigotok.scoring.self_check import self_check
from bigotok.strategies.task import Task
from bigotok.study.reader import read_study
from support.needs import shared
from support.scripted import write_study


def loaded(folder, name, **entry):
    return read_study(write_study(folder, benchmarks={name: entry})).benchmarks[name].load(1, 8)


def test_math500_loads_whole_and_passes_its_scorers_self_check(tmp_path):
    dataset = loaded(tmp_path, "math500", path=str(shared("data/math500")))
    scorer = ScorerChoice().load(dataset.items)
    assert len(dataset.items) == 500
    assert len(dataset.layouts) == 7
    assert dataset.provenance.warnings == ()
    assert scorer.name == "math"
    assert self_check("math500", dataset.items, scorer) == []


@pytest.mark.parametrize(
    ("name", "row"),
    [("aime2024", {"ID": "I-1", "Problem": "?", "Answer": 33}), ("aime2025", {"problem": "?", "answer": "033"})],
)
def test_a_short_copy_of_aime_is_scored_and_warned_of(tmp_path, name, row):
    pd.DataFrame([row]).to_parquet(tmp_path / "aime.parquet")
    dataset = loaded(tmp_path, name, path="aime.parquet")
    assert ScorerChoice().load(dataset.items).score(dataset.items[0], "\\boxed{33}").value == 1
    assert "has 1 items where" in dataset.provenance.warnings[0]


def test_gpqa_shuffles_its_options(tmp_path):
    wrong = {f"Incorrect Answer {n}": f"w{n}\n" for n in (1, 2, 3)}
    rows = [{"Question": "?", "Correct Answer": f"r{n}", **wrong, "Record ID": f"i{n}"} for n in range(24)]
    pd.DataFrame(rows).to_csv(tmp_path / "gpqa_diamond.csv", index=False)
    pd.DataFrame(rows[:2]).to_csv(tmp_path / "gpqa_main.csv", index=False)
    items = loaded(tmp_path, "gpqa_diamond", path=".").items
    assert {item.gold for item in items} == set("ABCD")
    assert all(f"({item.gold}) r{n}" in item.question for n, item in enumerate(items))


MMLU_PRO_ROW = {"question_id": 7, "question": "Which?", "options": [*"abcdefghij"], "answer": "J", "category": "law"}


def test_mmlu_pro_refuses_exemplars_without_the_validation_split(tmp_path):
    (tmp_path / "test.jsonl").write_text(json.dumps(MMLU_PRO_ROW))
    with pytest.raises(BigotokError, match="validation split"):
        read_study(write_study(tmp_path, benchmarks={"mmlu_pro": {"path": "."}}, strategies=["fewshot_cot"]))


def test_mmlu_pro_takes_each_categorys_exemplars_from_the_validation_split(tmp_path):
    chain = "A: Let's think step by step. It is last. The answer is (J)."
    (tmp_path / "test.jsonl").write_text(json.dumps(MMLU_PRO_ROW))
    (tmp_path / "validation.jsonl").write_text(json.dumps(MMLU_PRO_ROW | {"question": "Last?", "cot_content": chain}))
    dataset = loaded(tmp_path, "mmlu_pro", path=".")
    messages = Task(dataset.items[0], dataset.layouts["law"]).messages("chains", 1)
    assert f"(J) j\n{chain}\n\nQ: Which?" in messages[1]["content"]


def test_the_hub_is_asked_for_the_pinned_revision(monkeypatch):
    def load_dataset(*names, split, revision):
        raise ConnectionError(f"{names} {split} {revision}")

    monkeypatch.setattr("datasets.load_dataset", load_dataset)
    with pytest.raises(BigotokError, match=r"'gpqa_diamond'\) train 633f5ee"):
        BENCHMARKS["gpqa_diamond"]().load(1, 0)


def test_a_users_own_data_may_have_the_name_of_a_built_in_benchmark(tmp_path):
    (tmp_path / "t.csv").write_text("problem,answer\n1 + 1?,2\n")
    study = read_study(write_study(tmp_path, benchmarks={"math500": {"path": "t.csv", "task": "own"}}))
    assert isinstance(study.benchmarks["math500"], CustomBenchmark)
