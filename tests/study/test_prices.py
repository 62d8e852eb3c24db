"""A model has a price only if the user gives or names one."""

import pandas as pd
import pytest

from bigotok.calls.prices import Price
from bigotok.errors import BigotokError
from bigotok.study.reader import read_study
from support.scripted import write_study

OWN_LIST = "date: 2026-01-01\nmodels:\n  GPT-4o: {input: 1, output: 2}\n"
SUMMARY = "model,model_id,benchmark,strategy,n_items,tokens_in,tokens_out,accuracy\n"


@pytest.mark.parametrize(
    ("entry", "keys", "price"),
    [
        ({"id": "my-own-llama"}, {}, None),
        ({"id": "my-own-llama"}, {"prices": "prices.yaml"}, None),
        ({"id": "gpt-4o"}, {}, None),
        ({"id": "gpt-4o"}, {"prices": "prices.yaml"}, Price(input=1, output=2)),
        ({"id": "my-own-llama", "price": "GPT-4o"}, {}, Price(input=2.5, output=10)),
    ],
)
def test_neither_a_nickname_nor_the_shipped_list_prices_a_model_unasked(tmp_path, entry, keys, price):
    (tmp_path / "prices.yaml").write_text(OWN_LIST)
    study = read_study(write_study(tmp_path, models={"GPT-4o": entry}, **keys))
    assert study.models["GPT-4o"].price == price


def test_a_summary_table_is_priced_only_by_a_named_list_and_by_its_ids(tmp_path, cli):
    table = tmp_path / "t.csv"
    table.write_text(SUMMARY + "GPT-4o,my-own-llama,b,vanilla_io,99,100,50,80\nbig,gpt-4o,b,vanilla_io,99,100,50,80\n")
    (tmp_path / "prices.yaml").write_text(OWN_LIST)
    assert "$" not in cli("recommend", table, "--as-good-as", "big/vanilla_io")[1]
    assert cli("analyze", table, "--out", tmp_path / "out", "--prices", tmp_path / "prices.yaml")[0] == 0
    summary = pd.read_csv(tmp_path / "out/tables/summary.csv", index_col="model")
    assert summary.price_input.dropna().to_dict() == {"big": 1}


HOURLY = {"per_hour": 2, "input_per_second": 100, "output_per_second": 10}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"price": {"input": 1}}, "'output' is missing"),
        ({"price": 2.5}, "expected `key: value`|unknown entry"),
        ({"price": {"per_hour": 2}}, "Add `input_per_second`"),
        ({"price": {"per_hour": 2, "input_per_second": 5}}, "'output_per_second' is missing"),
        ({"price": {"input_per_second": 5, "output_per_second": 5}}, "'per_hour' is missing"),
        ({"price": HOURLY | {"per_hour": -1}}, r"per_hour\).*greater than 0"),
        ({"price": HOURLY | {"per_hour": "$2"}}, r"per_hour\).*number"),
        ({"price": HOURLY | {"output_per_second": 0}}, r"output_per_second\).*greater than 0"),
        ({"price": HOURLY | {"input": 1}}, "by the token or by the hour"),
        ({"price": HOURLY, "max_spend": 1}, "by the hour. Remove it"),
        ({"price": {"input": 1, "output": 1}, "cache_hit_rate": 0.5}, "needs `cached_input`"),
        ({"price": {"input": 1, "output": 1, "cached_input": 0}, "cache_hit_rate": 80}, "less than or equal to 1"),
        ({"service_tier": "flexi"}, "flex"),
    ],
)
def test_a_price_in_the_wrong_form_is_refused_with_its_line(tmp_path, settings, message):
    file = write_study(tmp_path, models={"m": {"id": "m", "base_url": "http://127.0.0.1:1/v1", **settings}})
    with pytest.raises(BigotokError, match=rf"study.yaml, line \d+.*({message})"):
        read_study(file)
