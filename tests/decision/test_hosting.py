"""A model that is paid for by the hour, against one that is priced by the token."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

import bigotok
from bigotok.analysis.hosting import costs_at_volume, with_throughput
from bigotok.analysis.items import Bounded
from bigotok.analysis.summary_files import read_summary
from bigotok.analysis.summary_row import SummaryRow
from bigotok.backends import metering
from bigotok.backends.model_files import resolve
from bigotok.calls.prices import Price
from bigotok.cluster.requests import Workload
from bigotok.generation.job import run_job
from bigotok.report.appendix_tables import gpu_hours
from support import shop
from support.endpoint import Server
from support.in_process import run_steps, write_shop
from support.results import write_results
from support.scripted import Pipeline, completion

# An item has 1,000 tokens in and 50 out. `api` charges 1000 * 2 + 50 * 8 = $0.0024 for it. `ours` takes
# 1000 / 20000 + 50 / 1000 = 0.1 s, so a machine serves 26,280,000 items in 730 hours, for $1,825.
PRICES = {
    "api": {"input": 2, "output": 8},
    "ours": {"per_hour": 2.5, "input_per_second": 20000, "output_per_second": 1000},
}


RACE = {"race": "rule:money/as_good_as:api@answer_only/margin:10"}


@pytest.fixture(scope="module", params=[{}, RACE], ids=["run", "race"])
def results(request, tmp_path_factory):
    sort = shop.sorter({"api": 100, "ours": 100})
    usage = {"prompt_tokens": 1000, "completion_tokens": 50}
    with pytest.MonkeyPatch.context() as patch, Server(lambda body: sort(body) | {"usage": usage}) as server:
        patch.chdir(tmp_path_factory.mktemp("hosting"))
        models = {name: {"id": name, "base_url": server.url, "price": price} for name, price in PRICES.items()}
        write_shop(server, items=80, models=models, strategies=["answer_only"])
        return bigotok.load(Path(run_steps(**request.param).paths.root).resolve())


@pytest.mark.parametrize(
    ("items", "pick", "machines", "saving"),
    [
        (700_000, "api", 1, 0),  # $1,680 against $1,825
        (2_000_000, "ours", 1, 4800 - 1825),
        (26_280_000, "ours", 1, 63072 - 1825),
        (30_000_000, "ours", 2, 72000 - 3650),
    ],
)
def test_the_pick_and_the_saving_follow_whole_machines(results, items, pick, machines, saving):
    goal = {"as_good_as": "api/answer_only", "margin": 10, "per_month": items}
    for (verdict,) in (results.recommend(**goal), bigotok.recommend(results.items, **goal)):
        fields = verdict.as_json()
        assert (fields["strategy"], fields["saving_per_month"]) == (f"{pick}/answer_only", pytest.approx(saving))
        (hosting,) = fields["hosting"]
        assert (hosting["machines"], hosting["machine_cost"]) == (machines, 1825)
        assert (hosting["break_even"], hosting["capacity"]) == pytest.approx((1825 / 0.0024, 26_280_000))
        assert "breaks even with api/answer_only at 760,000 items a month" in str(verdict)


def test_with_no_volume_the_verdict_says_that_it_takes_a_full_load(results):
    (verdict,) = results.recommend(as_good_as="api/answer_only", margin=10)
    assert verdict.as_json()["cost"] == pytest.approx(0.1 * 2.5 / 3600)
    assert "at full load" in str(verdict)


def test_a_machine_that_stands_idle_is_worth_leaving(results):
    (verdict,) = bigotok.recommend(results.items, as_good_as="ours/answer_only", margin=10, per_month=100_000)
    assert (verdict.strategy, verdict.as_json()["saving_per_month"]) == ("api/answer_only", pytest.approx(1825 - 240))


def test_the_stages_of_a_cascade_share_one_models_machines():
    ours, theirs = (SummaryRow(model, "b", "s", price_per_hour=1) for model in ("ours", "theirs"))
    costs = Bounded.exactly(np.full(3, 0.1))  # $100 of a machine's $730, for 1000 items
    assert costs_at_volume([(ours, costs), (ours, costs)], 1000).value == pytest.approx(0.73)
    assert costs_at_volume([(ours, costs), (theirs, costs)], 1000).value == pytest.approx(1.46)


def test_a_local_models_throughput_and_gpu_hours_come_from_its_jobs_less_their_start_up(tmp_path, monkeypatch):
    clock = SimpleNamespace(now=0.0)

    class Engine:
        """It reads 4,000 tokens a second, and writes 100."""

        window = 4

        async def complete(self, request):
            await asyncio.sleep(0)
            tokens_out = 0 if request.max_tokens == 1 else 50
            clock.now += 400 / 4000 + tokens_out / 100
            return completion(tokens_in=400, tokens_out=tokens_out, tokens_cached=0)

    monkeypatch.setattr(metering, "time", SimpleNamespace(monotonic=lambda: clock.now))
    pipeline = Pipeline(
        tmp_path,
        models={"m": {"id": "org/model", "price": {"per_hour": 3}}},
        benchmarks={"arithmetic": {"limit": 10}},
        strategies=[{"cot_sc": {"p": [2, 3]}}],
    )
    pipeline.generate(SimpleNamespace(load=lambda *_: metering.Metered(Engine(), gpus=2, load_seconds=100)))
    paths = write_results(pipeline, tmp_path / "results")
    summary = read_summary(paths)
    cell = summary.frame.iloc[1]
    assert (cell.price_input_per_second, cell.price_output_per_second) == pytest.approx((4000, 100))
    assert (cell.price_per_hour, cell.cost_usd) == pytest.approx((6, 3 * 0.6 * 6 / 3600))
    hours = gpu_hours(summary, paths).iloc[-1]
    assert hours.timed_calls == 30  # the vote of 2 is part of the vote of 3
    assert (hours.hours_loading, hours.hours_generating) == pytest.approx((2 * 102.1 / 3600, 2 * 18 / 3600))


def test_calls_that_were_not_timed_give_no_throughput():
    price = with_throughput(Price(per_hour=3), [pa.table({"tokens_in": [5], "tokens_out": [5]})])
    assert np.isnan(price.cost(5, 5))


@pytest.mark.slow
def test_a_real_engines_calls_are_timed(tmp_path):
    from support.tiny import make_model

    entry = {"id": str(make_model(tmp_path / "model")), "max_tokens": 8, "price": {"per_hour": 1}}
    pipeline = Pipeline(tmp_path, models={"m": entry})
    job = pipeline.job.model_copy(update={"pin": resolve(pipeline.job.model)})
    pipeline.job = job
    run_job(job, Workload(calls=1, context=512))
    cell = read_summary(write_results(pipeline, tmp_path / "results")).frame.iloc[0]
    assert cell.price_input_per_second > 0 and cell.price_output_per_second > 0 and cell.cost_usd > 0
