"""Files of every released format version still open whole. Add a folder to fixtures/ for each new version."""

import shutil
from pathlib import Path

import pytest

from bigotok import parquet
from bigotok.analysis.summary import summarise
from bigotok.workflow.state import StudyState
from support.scripted import Pipeline, Scripted

FIXTURES = Path(__file__).with_name("fixtures")
STUDY = {"protocol": "paper", "strategies": ["cot_sc2"], "benchmarks": {"arithmetic": {"limit": 2}}}
EPOCHS = {"m/arithmetic/cot_sc_k4_t0.5": 1}


def test_the_current_version_has_a_fixture():
    assert (FIXTURES / f"v{parquet.FORMAT_VERSION}").is_dir()


@pytest.mark.parametrize("version", sorted(FIXTURES.glob("v*")), ids=lambda folder: folder.name)
def test_a_stored_study_is_served_and_summarised(version, tmp_path):
    shutil.copytree(version / "kept", tmp_path / "store")
    pipeline, backend = Pipeline(tmp_path, EPOCHS, **STUDY), Scripted()
    assert StudyState(pipeline.study).epochs() == EPOCHS
    pipeline.generate(backend)
    assert backend.requests == []
    stored = parquet.read(version / "calls.parquet")[0]
    assert [
        {name: row[name] for name in stored.column_names} for row in pipeline.calls("cot_sc2")
    ] == stored.to_pylist()
    summary, _ = summarise([(version / "cell.parquet", version / "filtered.parquet")])
    assert summary[["n_items", "tokens_total", "accuracy"]].to_numpy().tolist() == [[2, 28, 50]]
