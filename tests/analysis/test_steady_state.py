"""Money is that of a cell which runs alone in a steady stream, whatever its study happened to pay."""

import json
import random
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pytest

import bigotok
from bigotok.analysis.calls import read_rows
from bigotok.analysis.summary import rows_of
from bigotok.errors import BigotokError
from support import shop
from support.caching import Cache
from support.endpoint import Server, response
from support.in_process import run_steps, summary_of
from support.scripted import write_study

PRICE = {"input": 10, "output": 30, "cached_input": 1}
WORDS = re.findall(r"\S+", "the a of refund customer policy international 2024 order, shipped. is must unconditionally")
PLAIN = {"plain": {"messages": "plain.yaml"}}
CAREFUL = {"careful": {"messages": "careful.yaml"}}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def prose(words, seed):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def write(server, strategies, *, system=5, question=20, items=16, model=None, benchmark=None, passage=0):
    """`system`, `question` and `passage` are lengths in words. Two items share each passage."""
    texts = [f"{prose(passage, -n // 2)} Case {n}: {prose(question + n % 7 * question // 20, n)}" for n in range(items)]
    table = {"question": texts, "answer": [("yes", "no")[n % 5 == 0] for n in range(items)]}
    pd.DataFrame(table | {"passage": [-n // 2 for n in range(items)]}).to_csv("t.csv", index=False)
    for name, ending in (("plain", "Yes or no?"), ("careful", "Take care, and say yes or no.")):
        turns = [("system", prose(system, "system")), ("user", "{{ question }}\n" + ending)]
        Path(f"{name}.yaml").write_text(json.dumps([{"role": role, "content": text} for role, text in turns]))
    entry = {"id": "gpt-5", "base_url": server.url, "provider": "openai", "price": PRICE, **(model or {})}
    benchmarks = {"b": {"path": "t.csv", "exemplars": 0, **(benchmark or {})}}
    write_study(Path(), models={"m": entry}, benchmarks=benchmarks, strategies=strategies)


def bill(usages):
    dollars = 0
    for usage in usages:
        details = usage["prompt_tokens_details"]
        dollars += 10 * usage["prompt_tokens"] - 9 * details["cached_tokens"] + 30 * usage["completion_tokens"]
        dollars += 2.5 * details.get("cache_write_tokens", 0)
    return dollars / 1e6


def true_cost(server, run, strategy):
    """The mean bill of an item whose calls come one by one, to a server that has seen only another of the cell's."""

    def text_of(message):
        content = message["content"]
        return content if isinstance(content, str) else "".join(part["text"] for part in content)

    bodies = {tuple(map(text_of, body["messages"])): body for body in server.bodies}
    by_item = defaultdict(list)
    for call in pd.read_parquet(run.paths.calls(f"m/b/{strategy}")).itertuples():
        by_item[call.item_id].append(bodies[tuple(map(text_of, json.loads(call.messages)))])
    items = list(by_item.values())
    usages = []
    for place, item in enumerate(items):
        cache = Cache()
        usages += [cache(body)["usage"] for body in (*items[place - 1], *item)][-len(item) :]
    return bill(usages) / len(items)


def assert_steady(server, run):
    for cell in rows_of(summary_of(run)):
        assert cell.cost_usd == pytest.approx(true_cost(server, run, cell.strategy), rel=0.02), cell.strategy
        assert read_rows(run.paths, cell).cost("money") == pytest.approx(cell.cost_usd)


SHAPES = {
    "a long system prompt": ([PLAIN, CAREFUL], {"system": 1500}),
    "long questions": ([PLAIN, CAREFUL], {"system": 200, "question": 1200}),
    "both": ([PLAIN, CAREFUL], {"system": 1000, "question": 600}),
    "exemplars": (
        [{"vanilla_fewshot": {"k": [3, 4]}}],
        {"question": 300, "items": 20, "benchmark": {"exemplars": 4}},
    ),
    "a vote": (["zeroshot_cot", {"cot_sc": {"p": 3, "k": 0}}, "self_refine"], {"question": 900, "items": 8}),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("model_id", "concurrency", "order"), [("gpt-5", 1, 1), ("gpt-5", 64, -1), ("gpt-5.6", 8, 1)])
def test_a_cells_money_is_its_steady_states_in_any_order_and_at_any_concurrency(shape, model_id, concurrency, order):
    strategies, lengths = SHAPES[shape]
    cache = Cache(seconds=0.02 * (concurrency > 1))
    with Server(cache) as server:
        write(server, strategies[::order], model={"id": model_id, "concurrency": concurrency}, **lengths)
        run = run_steps()
    assert any(usage["prompt_tokens_details"]["cached_tokens"] for usage in cache.usages) or model_id == "gpt-5.6"
    assert_steady(server, run)


def test_a_run_that_resumes_on_a_cold_cache_has_the_same_money_and_still_counts_what_it_spent():
    first, second = Cache(), Cache()
    with Server(first) as server:
        write(server, [PLAIN], system=1500, model={"max_spend": 0.12})
        with pytest.raises(BigotokError, match="spending cap"):
            run_steps()
        server.answer = second
        write(server, [PLAIN], system=1500)
        run = run_steps()
    assert first.usages and second.usages
    assert_steady(server, run)
    cell = summary_of(run).iloc[0]
    assert 16 * cell.spent_usd == pytest.approx(bill(first.usages + second.usages))
    assert cell.spent_usd > 1.3 * cell.cost_usd


def test_breakpoints_let_a_recent_model_read_exemplars_and_leave_the_text_and_the_key_alone():
    strategies, lengths = SHAPES["exemplars"]
    with Server(Cache()) as server:
        write(server, strategies, model={"id": "gpt-5.6-sol"}, **lengths)
        run = run_steps()
        sent = len(server.bodies)
        run_steps()
    assert len(server.bodies) == sent
    assert (summary_of(run).cached > 70).all()
    assert len({body["prompt_cache_key"] for body in server.bodies}) == 2


def test_the_first_item_of_a_group_pays_for_its_passage():
    with Server(Cache()) as server:
        write(server, [PLAIN], passage=1500, items=15, benchmark={"group": "passage"})
        cell = summary_of(run_steps()).iloc[0]
    assert cell.cost_usd == pytest.approx(cell.spent_usd, rel=0.02)
    assert 40 < cell.cached < 50


def test_the_hit_rate_is_the_one_seen_once_warm_unless_the_model_states_one():
    def finds(body):
        return int(re.search(r"Case (\d+)", body["messages"][-1]["content"])[1]) % 4 != 3

    with Server(Cache(finds=finds)) as server:
        write(server, [PLAIN], system=1500, items=64)
        seen = summary_of(run_steps()).cached[0]
        shares = {}
        for rate in (0, 1):
            write(server, [PLAIN], system=1500, items=64, model={"cache_hit_rate": rate})
            shares[rate] = summary_of(run_steps()).cached[0]
    assert len(server.bodies) == 64
    assert shares[0] == 0 and shares[1] > 90
    assert seen == pytest.approx(0.75 * shares[1], rel=0.04)


def test_a_server_that_never_hits_is_charged_in_full():
    with Server(Cache(finds=lambda body: False)) as server:
        write(server, [PLAIN], system=1500, model={"concurrency": 64})
        cell = summary_of(run_steps()).iloc[0]
    assert (cell.cached, cell.cost_usd) == (0, pytest.approx(cell.spent_usd))


def test_a_cascade_pays_in_full_for_its_first_chain():
    with Server(Cache()) as server:
        write(server, [{"cot_sc": {"p": [2, 5], "k": 0}}], question=900, items=4)
        run = run_steps()
    two, five = (read_rows(run.paths, cell) for cell in rows_of(summary_of(run)))
    assert five.costs_of_chains("money", 2).value == pytest.approx(two.costs["money"].value)


@pytest.mark.parametrize("config", [{}, {"race": "rule:money/as_good_as:big@plain/margin:20"}], ids=["run", "race"])
def test_the_misses_of_a_cold_cache_do_not_make_a_costlier_model_the_pick(config):
    sort = shop.sorter({"big": 100, "flat": 100})
    calls = defaultdict(int)

    def answer(body):
        calls[body["model"]] += 1
        cached = 3000 if body["model"] == "big" and calls["big"] > 8 else 0
        usage = {"prompt_tokens": 3020, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": cached}}
        return response(sort(body)["choices"][0]["message"]["content"], usage=usage)

    Path("t.csv").write_text(shop.tickets(60))
    turns = [{"role": "system", "content": prose(1500, 0)}, {"role": "user", "content": "{{ text }}"}]
    Path("plain.yaml").write_text(json.dumps(turns))
    with Server(answer) as server:
        prices = {"big": PRICE, "flat": {"input": 1.25, "output": 5}}
        endpoint = {"base_url": server.url, "concurrency": 8}
        models = {name: {"id": name, "price": price, **endpoint} for name, price in prices.items()}
        write_study(Path(), models=models, benchmarks={"b": {"path": "t.csv", "exemplars": 0}}, strategies=[PLAIN])
        run = run_steps(**config)
    (verdict,) = bigotok.load(run.paths.root).recommend(as_good_as="big/plain", margin=20, per_month=2e6)
    assert verdict.strategy == "big/plain"
    assert 2e6 * verdict.as_json()["baseline_cost"] == pytest.approx(6700)
    assert verdict.as_json()["cached"] == {"big/plain": pytest.approx(3000 / 3020)}
    assert "99% of the input of big/plain" in str(verdict)
