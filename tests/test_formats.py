"""Files of every released format version still open whole. Add a folder to fixtures/ for each new version."""

import json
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
from support.endpoint import Server
from support.scripted import Pipeline, Scripted

FIXTURES = Path(__file__).with_name("fixtures")
STUDY = {"protocol": "paper", "strategies": ["cot_sc2"], "benchmarks": {"arithmetic": {"limit": 2}}}
CORRECTED = ("acceptability", "validation", "note", "more_items")  # tables and columns that 3f82537 got wrong
INTERVAL = ["extra_accuracy_low", "extra_accuracy_high"]
EPOCHS = {"m/arithmetic/cot_sc_k4_t0.5": 1}


def test_the_current_version_has_a_fixture():
    assert (FIXTURES / f"v{parquet.FORMAT_VERSION}").is_dir()


@pytest.mark.parametrize("version", sorted(FIXTURES.glob("v*")), ids=lambda folder: folder.name)
def test_a_stored_study_is_served_and_summarised(version, tmp_path):
    shutil.copytree(version / "kept", tmp_path / "store")
    pipeline = Pipeline(tmp_path, EPOCHS, **STUDY)
    backend = Scripted()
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
    paths = Paths(tmp_path)
    cell = "m/arithmetic/cot_sc2"
    for source, file in (("cell", paths.cell(cell)), ("filtered", paths.filtered(cell))):
        file.parent.mkdir(parents=True)
        shutil.copy(version / f"{source}.parquet", file)
    write_csv(paths.summary, summarise([(paths.cell(cell), paths.filtered(cell))])[0])
    assert "cot_sc2: 50.0% right for 28 tokens" in cli("recommend", tmp_path)[1]


def unpack(archive, checkout):
    with tarfile.open(FIXTURES / "v1" / archive) as opened:
        opened.extractall(checkout.folder, filter="data")


def tables_in(results, corrected=()):
    """Every table of a results folder, by its file."""
    folders = ("calls", "cells", "filtered", "judge")
    tables = {file: pd.read_parquet(file) for name in folders for file in results.glob(f"{name}/**/*.parquet")}
    for file in results.glob("tables/*.csv"):
        if file.stem not in corrected:
            tables[file] = pd.read_csv(file).drop(columns=list(corrected), errors="ignore")
    return tables


def with_first_repeats_ballots(cell):
    """A cell's table as the releases up to 3fea794 wrote it, with the ballots of its first repeat alone."""
    if "ballots_repeat" not in cell or cell.ballots_repeat.isna().all():
        return cell
    counts = [list(repeats).count(0) for repeats in cell.ballots_repeat]
    first = {
        column: [ballots[:count] for ballots, count in zip(cell[column], counts, strict=True)]
        for column in ("ballots", "ballots_correct")
    }
    return cell.assign(**first)


def completions_in(results):
    return {each for file in results.glob("calls/**/*.parquet") for each in pd.read_parquet(file).completion_id}


def take_columns(tables, file, columns):
    """Remove columns that have been corrected since a release from one of the tables, and return them."""
    taken = tables[file][columns]
    tables[file] = tables[file].drop(columns=columns)
    return taken


def assert_kept(before, after):
    assert set(before) <= set(after)
    for file, table in before.items():
        kept = with_first_repeats_ballots(after[file])[table.columns]
        if file.name == "table3.csv" and "MVIO" not in set(table.strategy):  # a row that 3fea794 added
            kept = kept[kept.strategy != "MVIO"].reset_index(drop=True)
        pd.testing.assert_frame_equal(kept, table, obj=str(file))


def test_a_study_of_3f82537_opens_and_reruns_to_equal_numbers_with_no_call(checkout):
    unpack("study.tar.xz", checkout)
    results = checkout.folder / "results" / "small"
    before = tables_in(results, CORRECTED)
    stored = checkout.store_files()
    assert "served on sums" in checkout.run("bigotok", "recommend", results)
    assert "failed" not in checkout.run("bigotok", "status", "study.yaml")
    output = checkout.snakemake()
    assert "Loading" not in output and checkout.store_files() == stored
    assert len(before) > 3 * 28
    after = tables_in(results, CORRECTED)
    # An interval used to allow for a whole item's change, even where every item had changed by less.
    file = results / "tables" / "equal_cost.csv"
    old, new = (take_columns(tables, file, INTERVAL).dropna().to_numpy() for tables in (before, after))
    is_changed = (old != new).any(axis=1)
    assert is_changed.sum() == 2
    assert (old[is_changed, 0] < new[is_changed, 0]).all() and (new[is_changed, 1] < old[is_changed, 1]).all()
    assert_kept(before, after)


def test_a_judge_repeats_and_a_journal_of_18c86c5_rerun_to_equal_numbers_with_no_call(checkout):
    unpack("study-18c86c5.tar.xz", checkout)
    results = checkout.folder / "results" / "small"
    before = tables_in(results)
    stored = set(checkout.stored("id"))
    assert "served on judged" in checkout.run("bigotok", "recommend", results)
    assert "Loading" not in checkout.snakemake()
    assert set(checkout.stored("id")) == stored and not list(checkout.folder.glob("store/**/*.journal"))
    assert len(before) > 3 * 6 + 3
    after = tables_in(results)
    # The only pool has repeats, and its votes used to be those of the first repeat alone.
    take_columns(before, results / "tables" / "equal_cost.csv", ["vote_accuracy", "extra_accuracy", *INTERVAL])
    take_columns(before, results / "tables" / "pool.csv", ["accuracy"])
    # A vote with no exemplars used to have a theoretical growth of 1.
    for name, column in (("table2", "theoretical"), ("table4", "growth_rate"), ("mvio", "theoretical")):
        file = results / "tables" / f"{name}.csv"
        take_columns(before, file, [column])
        assert set(after[file][column]) == {1, 3}
    chains = after[results / "cells" / "served" / "sums" / "cot_sc3.parquet"].ballots_correct.explode()
    assert after[results / "tables" / "pool.csv"].accuracy[0] == pytest.approx(100 * chains.mean())
    assert_kept(before, after)
    assert "served on judged" in checkout.run("bigotok", "recommend", "study.yaml")  # which refuses stale results


def test_messages_agreement_a_judge_and_logprobs_of_3fea794_rerun_to_equal_numbers_with_no_call(checkout):
    unpack("study-3fea794.tar.xz", checkout)
    results = checkout.folder / "results" / "small"
    before = tables_in(results)
    stored = set(checkout.stored("id"))
    assert "large on judged" in checkout.run("bigotok", "recommend", results)
    for made_from_the_store in ("calls", "cells", "filtered", "judge"):
        shutil.rmtree(results / made_from_the_store)
    assert "Loading" not in checkout.snakemake()
    assert len(before) > 3 * 14
    after = tables_in(results)
    file = results / "tables" / "comparisons.csv"
    old, new = (take_columns(tables, file, ["more_items"]) for tables in (before, after))
    pd.testing.assert_frame_equal(new, old, atol=1, check_exact=False)  # 45.00000000000001 items were rounded up to 46
    assert_kept(before, after)
    checkout.run("bigotok", "check", "study.yaml", "--baseline", "baseline")  # which fails unless every cell passes
    assert set(checkout.stored("id")) == stored


@pytest.mark.parametrize("release", ["18c86c5", "3fea794"])
def test_a_race_keeps_its_verdict_and_goes_on_without_repeating_a_call(checkout, cli, release):
    """These races dropped strategies on their costs too early, so running them again takes more items."""
    unpack(f"study-{release}.tar.xz", checkout)
    results = checkout.folder / "results" / "raced" / "race"
    (outcome,) = json.loads((results / "manifest.json").read_text())["race"]["outcomes"]
    verdict = json.loads(cli("recommend", results, "--json")[1])
    if release == "18c86c5":  # which kept no course, so its finalists are compared as in an ordinary run
        assert verdict["strategy"] in ("zeroshot_cot", "cot_sc3")
    else:
        wording = {"headline": "", "reasons": [], "cautions": []}
        assert verdict | wording == outcome | wording

    stored = set(checkout.stored("key"))
    old_calls = completions_in(results)
    with Server() as server:  # as a proxy, it answers for the address that the stored calls went to
        environment = {name: value for name, value in checkout.environment.items() if "proxy" not in name.lower()}
        checkout.environment = environment | {"http_proxy": server.url.removesuffix("/v1")}
        output = checkout.run("bigotok", "race", "raced.yaml", "--worth", "5", "--json")
    assert json.loads(output.splitlines()[-1])["items"] >= outcome["items"]
    assert len(server.bodies) == len(set(checkout.stored("key")) - stored)
    assert old_calls <= completions_in(results)
