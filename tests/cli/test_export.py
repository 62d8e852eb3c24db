"""`bigotok export` prints only what was measured."""

import json
from pathlib import Path

import pytest

from support import shop
from support.in_process import run_steps, write_shop

PRODUCTION = [{"prod": {"messages": "prod.txt"}}]


@pytest.fixture
def measured(server):
    Path("prod.txt").write_text("Sort this: {{ text }}")
    write_shop(server, strategies=PRODUCTION)
    run_steps()


def test_export_gives_a_votes_samples_and_its_rule(server, cli):
    write_shop(server, strategies=["cot_sc3_k0"], repeats=2)
    run_steps()
    recipe = json.loads(cli("export", "m/cot_sc3_k0")[1])
    assert recipe["samples"] == 3
    assert recipe["rule"].endswith("a tie goes to the earliest.")
    assert "Did you mean 'm/cot_sc3_k0'" in cli("export", "m/cot_sc3")[2]


def test_a_prompt_that_was_edited_is_not_exported_until_it_is_measured(measured, cli):
    Path("prod.txt").write_text("Guess: {{ text }}")
    code, output, error = cli("export", "m/prod")
    assert (code, output) == (1, "")
    assert "have changed since it was measured" in error
    run_steps()
    assert json.loads(cli("export", "m/prod")[1])["messages"][0]["content"] == "Guess: {{ text }}"


def test_a_model_whose_settings_were_edited_is_not_exported(measured, server, cli):
    write_shop(server, strategies=PRODUCTION, models={"m": shop.models(server, m=1)["m"] | {"max_tokens": 9}})
    assert "have changed since it was measured" in cli("export", "m/prod")[2]


def test_more_items_and_another_strategy_do_not_stand_in_the_way(measured, server, cli):
    write_shop(server, items=20, strategies=[*PRODUCTION, "vanilla_io"])
    assert "Sort this" in cli("export", "m/prod")[1]
    assert "has no results of m/vanilla_io" in cli("export", "m/vanilla_io")[2]


def test_what_only_a_race_has_measured_is_exported(server, cli):
    write_shop(server, items=40)
    run_steps(race="rule:total/worth:5")
    assert json.loads(cli("export", "m/answer_only")[1])["samples"] == 1
