"""What a call has cost: its usage as each provider reports it, and its tier."""

import pytest

from bigotok.backends.api import client
from bigotok.backends.api.account import Account
from bigotok.backends.api.spending import cost_of
from bigotok.backends.api.usage import read_bill, read_counts
from bigotok.calls.prices import Price
from bigotok.errors import BigotokError
from support import shop
from support.endpoint import Server, response
from support.in_process import run_steps, summary_of, write_shop
from support.scripted import completion
from support.served import USAGE, study

PLAIN = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"cached_tokens": 800}, (1000, 100, 800, None)),
        ({"prompt_tokens": 200, "cache_read_input_tokens": 800, "cache_creation_input_tokens": 0}, (1000, 100, 800, 0)),
        ({"cache_read_input_tokens": 700, "cache_creation_input_tokens": 100}, (1000, 100, 700, 100)),
        ({"total_tokens": 1400}, (1000, 400, None, None)),
        ({"total_tokens": 900}, (None, None, None, None)),
        ({"total_tokens": 1400, "completion_tokens_details": {"reasoning_tokens": 50}}, (None, None, None, None)),
        ({"prompt_tokens_details": {"cached_tokens": 900, "cache_write_tokens": 200}}, (None, 100, None, None)),
        ({"completion_tokens_details": {"reasoning_tokens": 500}}, (1000, None, None, None)),
    ],
)
def test_the_parts_of_a_usage_add_up_or_are_unknown(usage, counts):
    read = read_counts(PLAIN | usage)
    assert tuple(read[f"tokens_{part}"] for part in ("in", "out", "cached", "cache_write")) == counts


def test_with_ones_own_key_a_routers_bill_is_its_fee_and_the_providers():
    own_key = {"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.0028}}
    assert read_bill(own_key) == 0.0028
    assert read_bill(own_key | {"cost": 0.003, "is_byok": False}) == 0.003
    assert read_bill(own_key | {"cost_details": None}) is None


def test_a_cache_write_with_no_price_of_its_own_costs_a_quarter_more_than_input():
    call = completion(tokens_in=1000, tokens_out=0, tokens_cache_write=800)
    assert cost_of(call, Price(input=10, output=1)) == pytest.approx((200 * 10 + 800 * 12.5) / 1e6)


@pytest.mark.parametrize(("tier", "share"), [("flex", 0.5), ("default", 1)])
def test_flex_lowers_what_the_study_spends_and_not_what_the_verdict_quotes(tmp_path, monkeypatch, tier, share):
    monkeypatch.chdir(tmp_path)
    sort = shop.sorter({"m": 100})
    with Server(lambda body: sort(body) | {"usage": USAGE, "service_tier": tier}) as server:
        models = shop.models(server, m=2)
        write_shop(server, models={"m": models["m"] | {"service_tier": "flex"}}, strategies=["answer_only"])
        cell = summary_of(run_steps()).iloc[0]
        write_shop(server, models=models, strategies=["answer_only"])
        run_steps()
    assert [body["service_tier"] for body in server.bodies] == ["flex"] * 12  # so the tier is no part of the key
    assert (cell.cost_usd, cell.spent_usd) == pytest.approx((0.0021, share * 0.0021))
    assert (cell.latency_p95 > 0) == (tier == "default")


def test_flex_waits_out_a_lack_of_capacity_and_counts_half_against_the_cap(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "MAX_WAIT", 0)
    busy = [(429, {"error": {"message": "Resource Unavailable", "code": "resource_unavailable"}}, {})] * 15

    def answer(_):
        return busy.pop() if busy else response("7", usage=USAGE) | {"service_tier": "flex"}

    settings = {"price": {"input": 1000, "output": 0}, "max_spend": 2.02, "concurrency": 1, "service_tier": "flex"}
    with Server(answer) as server:
        pipeline = study(tmp_path, server.url, limit=9, **settings)
        with pytest.raises(BigotokError, match="spending cap"):
            pipeline.generate()
    paid = Account(pipeline.job.model, pipeline.job.location()).paid_calls()
    assert (len(paid), pipeline.job.model.timeout) == (4, 900)
    assert "flex" not in paid[0].parameters  # which `bigotok export` prints for production
