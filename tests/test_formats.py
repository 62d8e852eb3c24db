"""Files of every released format version still open whole. Add a folder to fixtures/ for each new version."""

import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from bigotok.analysis.aggregate import summarise
from bigotok.files import parquet
from bigotok.files.csv_writer import write_csv
from bigotok.files.paths import Paths
from bigotok.study.grid import Grid
from support.scripted import Pipeline, Scripted

FIXTURES = Path(__file__).with_name("fixtures")
STUDY = {"protocol": "paper", "strategies": ["cot_sc2"], "benchmarks": {"arithmetic": {"limit": 2}}}
CORRECTED = ("acceptability", "validation")  # tables whose methods in version 1 were wrong, as was `more_items`
EPOCHS = {"m/arithmetic/cot_sc_k4_t0.5": 1}


def test_the_current_version_has_a_fixture():
    assert (FIXTURES / f"v{parquet.FORMAT_VERSION}").is_dir()


@pytest.mark.parametrize("version", sorted(FIXTURES.glob("v*")), ids=lambda folder: folder.name)
def test_a_stored_study_is_served_and_summarised(version, tmp_path):
    shutil.copytree(version / "kept", tmp_path / "store")
    pipeline, backend = Pipeline(tmp_path, EPOCHS, **STUDY), Scripted()
    assert Grid(pipeline.study).epochs == EPOCHS
    pipeline.generate(backend)
    assert backend.requests == []
    stored = parquet.read(version / "calls.parquet")[0]
    assert [
        {name: row[name] for name in stored.column_names} for row in pipeline.calls("cot_sc2")
    ] == stored.to_pylist()
    summary, _ = summarise([(version / "cell.parquet", version / "filtered.parquet")])
    assert summary[["n_items", "tokens_total", "accuracy"]].to_numpy().tolist() == [[2, 28, 50]]


@pytest.mark.parametrize("version", sorted(FIXTURES.glob("v*")), ids=lambda folder: folder.name)
def test_stored_cells_can_be_recommended_from(version, tmp_path, cli):
    paths, cell = Paths(tmp_path), "m/arithmetic/cot_sc2"
    for source, file in (("cell", paths.cell(cell)), ("filtered", paths.filtered(cell))):
        file.parent.mkdir(parents=True)
        shutil.copy(version / f"{source}.parquet", file)
    write_csv(paths.summary, summarise([(paths.cell(cell), paths.filtered(cell))])[0])
    assert "cot_sc2: 50.0% right (9.5 to 90.5) for 28 tokens" in cli("recommend", tmp_path)[1]


@pytest.mark.parametrize("version", sorted(FIXTURES.glob("v*")), ids=lambda folder: folder.name)
def test_a_whole_study_opens_and_reruns_to_equal_numbers_with_no_call(version, checkout):
    with tarfile.open(version / "study.tar.xz") as archive:
        archive.extractall(checkout.folder, filter="data")
    results = checkout.folder / "results" / "small"

    def tables():
        kept = [*results.glob("c*/**/*.parquet"), *results.glob("filtered/**/*.parquet")]
        return {file: pd.read_parquet(file) for file in kept} | {
            file: pd.read_csv(file).drop(columns=["note", "more_items"], errors="ignore")
            for file in results.glob("tables/*.csv")
            if file.stem not in CORRECTED
        }

    before, stored = tables(), checkout.store_files()
    assert "served on sums" in checkout.run("bigotok", "recommend", results)
    assert "failed" not in checkout.run("bigotok", "status", "study.yaml")
    output = checkout.snakemake()
    assert "Loading" not in output and checkout.store_files() == stored
    after = tables()
    assert len(before) > 3 * 28 and set(before) <= set(after)
    for file, table in before.items():
        pd.testing.assert_frame_equal(after[file][table.columns], table, obj=str(file))
