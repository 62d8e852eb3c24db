import datetime

import pytest

from bigotok.calls.prices import Price
from bigotok.study.reader import read_study


def price_and_study(tmp_path, cli, model, url):
    (tmp_path / "t.csv").write_text("question,answer\n" + "".join(f"Sum {n}?,{n}\n" for n in range(9)))
    out = tmp_path / "study.yaml"
    assert cli("init", tmp_path / "t.csv", "--out", out, "--model", model, "--base-url", url)[0] == 0
    (entry,) = read_study(out).models.values()
    return entry.price, out.read_text()


def test_init_writes_todays_price_with_its_date(tmp_path, cli):
    price, text = price_and_study(tmp_path, cli, "claude-haiku-4-5", "https://api.anthropic.com/v1")
    assert price == Price(input=1, output=5, cached_input=0.1, cache_write=1.25)
    assert f"Anthropic's price on {datetime.datetime.now(datetime.UTC).date()}" in text


@pytest.mark.parametrize(("model", "is_listed"), [("gpt-6-luna", True), ("my-own", False)])
def test_at_an_unknown_address_init_only_suggests_the_makers_price(tmp_path, cli, model, is_listed):
    price, text = price_and_study(tmp_path, cli, model, "http://127.0.0.1:9/v1")
    assert price is None
    assert ("only if your server charges the same" in text) == is_listed
