"""Each rule after generation does its own work, and answers to Snakemake's own commands."""

import shutil

import pytest

from support.checkout import Checkout
from support.endpoint import Server

pytestmark = pytest.mark.slow

# A file that only this rule writes.
WRITES = {
    "collect": "calls/m/arithmetic/cot_sc2.parquet",
    "filter": "filtered/m/arithmetic/cot_sc2.parquet",
    "score": "cells/m/arithmetic/cot_sc2.parquet",
    "aggregate": "tables/summary.csv",
    "validate": "tables/validation.csv",
    "decide": "tables/frontier.csv",
    "tabulate": "tables/table1.csv",
    "draw": "figures/figure1_accuracy_vs_tokens.png",
    "report": "report.html",
}


def versions(checkout):
    """Return the time at which each rule's file was written, for those files that exist."""
    files = {rule: checkout.folder / "results/t" / file for rule, file in WRITES.items()}
    return {rule: file.stat().st_mtime_ns for rule, file in files.items() if file.exists()}


@pytest.fixture(scope="module")
def rule_by_rule(tmp_path_factory):
    """A study that was run with --until each rule in turn, and the rules whose files there were after each."""
    checkout = Checkout(tmp_path_factory.mktemp("rules"))
    written = []
    with Server() as server:
        checkout.study(models={"m": {"id": "m", "base_url": server.url}}, strategies=["vanilla_io", "cot_sc2"])
        for rule in WRITES:
            checkout.snakemake("--until", rule)
            written.append(list(versions(checkout)))
    return checkout.folder, written


@pytest.fixture
def finished(rule_by_rule, tmp_path):
    folder, _ = rule_by_rule
    shutil.copytree(folder, tmp_path, symlinks=True, dirs_exist_ok=True)
    return Checkout(tmp_path)


def test_until_stops_after_each_rule(rule_by_rule):
    rules = list(WRITES)
    _, written = rule_by_rule
    assert written == [rules[: place + 1] for place in range(len(rules))]


@pytest.mark.parametrize("rule", ["collect", "score", "aggregate", "draw"])
def test_a_forced_rule_writes_its_own_files_again_and_no_others(finished, rule):
    before = versions(finished)
    finished.snakemake("--forcerun", rule, "--until", rule)
    assert [name for name, version in versions(finished).items() if version != before[name]] == [rule]


def test_forcing_a_rule_reruns_only_what_follows_from_it(finished):
    assert finished.planned() == {}
    assert set(finished.planned("--forcerun", "validate")) == {"validate", "report", "all"}
    assert "aggregate" in finished.planned("--forcerun", "manifest")


def test_the_summary_and_the_graph_have_every_cell(finished):
    rows = [line.split("\t") for line in finished.snakemake("--summary").splitlines() if "\t" in line][1:]
    rules = {row[0]: row[2] for row in rows}
    assert [rules[f"results/t/{file}"] for file in list(WRITES.values())[:4]] == list(WRITES)[:4]
    assert {tuple(row[-2:]) for row in rows} == {("ok", "no update")}
    graph = finished.snakemake("--dag")
    assert "strategy: vanilla_io" in graph
    assert "strategy: cot_sc2" in graph


def test_only_the_files_whose_settings_have_changed_are_listed(finished):
    def listed(*arguments):
        output = finished.snakemake("--list-changes", "params", *arguments)
        return {line.removeprefix("results/t/") for line in output.splitlines() if line.startswith("results/")}

    assert listed() == set()
    scores = {f"cells/m/arithmetic/{name}.parquet" for name in ("vanilla_io", "cot_sc2")}
    summary = {"tables/summary.csv", "tables/sensitivity.csv", "manifest.json"}
    assert listed("--config", "measure=chars4") == scores | summary


def test_deleting_all_output_takes_every_cells_files_and_nothing_of_the_store(finished):
    stored = finished.stored()
    finished.snakemake("--delete-all-output")
    assert versions(finished) == {}
    assert list(finished.folder.glob("results/**/*.parquet")) == []
    assert finished.stored() == stored


def test_after_touch_new_code_and_newer_inputs_rerun_nothing(finished):
    finished.edit("scoring/cell.py", "import ", "import  ")
    (finished.folder / "results/t" / WRITES["collect"]).touch()
    assert finished.planned()["score"] == 2
    finished.snakemake("--touch")
    assert finished.planned() == {}
