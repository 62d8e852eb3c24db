"""Each rule after generation does its own work, and answers to --until and --forcerun."""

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


@pytest.mark.parametrize("rule", ["collect", "filter", "score", "aggregate", "validate", "decide", "tabulate", "draw"])
def test_a_forced_rule_writes_its_own_files_again_and_no_others(finished, rule):
    before = versions(finished)
    finished.snakemake("--forcerun", rule, "--until", rule)
    assert [name for name, version in versions(finished).items() if version != before[name]] == [rule]


def test_forcing_a_rule_reruns_only_what_follows_from_it(finished):
    assert finished.planned() == {}
    assert set(finished.planned("--forcerun", "validate")) == {"validate", "report", "all"}
    assert "aggregate" in finished.planned("--forcerun", "manifest")
