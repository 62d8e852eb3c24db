"""One answer across endpoints, through the workflow: their race, `answer_from`, `export` and `bigotok.run`."""

import html
import json
import re

import openai
import pytest

import bigotok
from support import shop
from support.checkout import wait_for
from support.endpoint import Server, response

pytestmark = pytest.mark.slow

PROD = {"prod": {"messages": [{"role": "user", "content": "A {{ tier }} customer writes: {{ text }}"}]}}


def test_a_race_across_endpoints_is_killed_resumes_and_picks_the_cheaper_equal_for_half_the_money(checkout):
    (checkout.folder / "t.csv").write_text(shop.tickets(1000))
    answer = shop.sorter({"big": 80, "mid": 80, "small": 60})
    with Server(answer) as server:
        prices = {"big": 10, "mid": 3, "small": 1}
        benchmarks = {"b": {"path": "t.csv", "exemplars": 0}}
        checkout.study(models=shop.models(server, **prices), benchmarks=benchmarks, strategies=[PROD])
        with checkout.started("--config", "race=rule:money/as_good_as:big@prod/margin:5"):
            wait_for(lambda: len(server.bodies) > 100, "the first looks")
        arguments = ["--as-good-as", "big/prod", "--margin", "5", "--json"]
        verdict = json.loads(checkout.run("bigotok", "race", "study.yaml", *arguments).splitlines()[-1])
    distinct = {json.dumps(body): body for body in server.bodies}.values()
    paid = sum(prices[body["model"]] * sum(answer(body)["usage"].values()) for body in distinct) / 1e6
    assert (verdict["strategy"], verdict["decided"], verdict["saving"]) == ("mid/prod", True, pytest.approx(0.7))
    assert verdict["usd_spent"] == pytest.approx(paid)
    assert verdict["usd_spent"] <= verdict["usd_of_grid"] / 2
    assert len(server.bodies) - len(distinct) <= 3 * 32  # the calls that were in flight
    recommended = json.loads(checkout.run("bigotok", "recommend", *arguments))
    assert recommended == {name: verdict[name] for name in recommended}
    assert checkout.run("bigotok", "status").count(" done ") == 3


def visible_text(page):
    return html.unescape(re.sub(r"(?s)<(script|style|pre)\b.*?</\1>|<[^>]*>", " ", page))


def test_without_golds_a_cells_answers_are_the_reference_and_nothing_says_accuracy(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(shop.tickets(200, labelled=False))
    sort = shop.sorter({"big": 100, "mid": 100, "small": 50})

    def answer(body):
        is_unsure = body["model"] == "big" and "Ticket 7:" in body["messages"][-1]["content"]
        return response("No idea.", usage={"prompt_tokens": 9, "completion_tokens": 2}) if is_unsure else sort(body)

    with Server(answer) as server:
        benchmark = {"path": "t.csv", "answer_from": "big/prod", "labels": shop.LABELS}
        study = {
            "models": shop.models(server, small=1, mid=3, big=10),
            "benchmarks": {"b": benchmark},
            "strategies": [PROD],
        }
        results = bigotok.run(study)
        raced = cli("race", ".study.bigotok.yaml", "--as-good-as", "big/prod", "--margin", "5")[1]
    summary = results.summary.set_index("model")
    assert summary.accuracy.to_dict() == {"big": 100, "mid": 100, "small": pytest.approx(50, abs=10)}
    assert set(summary.n_items) == {199}
    assert "`answer_from` cell gave no answer" in summary.left_out_why["mid"]
    assert results.recommend(as_good_as="big/prod")[0].strategy == "mid/prod"
    assert "Use mid/prod" in raced
    assert bigotok.recommend(results.items, as_good_as="big/prod") == results.recommend(as_good_as="big/prod")
    assert bigotok.recommend(results.items, rule="money")[0].rule == "money"
    assert results.recommend(budget="0.00005usd")[0].rule == "money"

    folder = tmp_path / "results" / "study"
    texts = [raced, cli("recommend", folder, "--target", "90")[1], (folder / "parts" / "closing.txt").read_text()]
    texts += [file.read_text() for file in folder.glob("tables/*.md")]
    texts += [visible_text((folder / "report.html").read_text()), repr(results)]
    assert "100.0% agreement" in texts[0]
    for text in texts:
        assert re.findall(r"(?i).{0,40}\baccura.{0,40}|% right", text) == []


def without_seed(body):
    return {name: value for name, value in body.items() if name != "seed"}


def filled_in(message, row):
    """The message, with each {{ field }} replaced by the row's value."""
    content = re.sub(r"\{\{ (\w+) \}\}", lambda field: row[field[1]], message["content"])
    return message | {"content": content}


def test_what_export_prints_gives_the_studys_very_request_through_openais_client(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(shop.tickets(24))
    sort = shop.sorter({"big": 80})
    secret = "sk-0123456789abcdef"

    def answer(body):
        if "max_tokens" in body:
            return 400, {"error": {"message": "Unsupported: max_tokens. Use max_completion_tokens instead."}}, {}
        return sort(body)

    with Server(answer) as server:
        entries = shop.models(server, big=10)
        entries["keyed"] = entries["big"] | {"extra_body": {"api_key": secret}, "headers": {"x-key": secret}}
        strategies = [
            {"prod": PROD["prod"] | {"response_format": {"type": "text"}}},
            "vanilla_fewshot",
            "cot_sc3_k0",
            "self_refine",
        ]
        bigotok.run(
            {"models": entries, "benchmarks": {"b": {"path": "t.csv"}}, "strategies": strategies},
            "--until",
            "aggregate",
        )
        study_requests = [without_seed(body) for body in server.bodies]
        number = re.findall(r"Ticket (\d+)", str(study_requests[-1]["messages"]))[-1]
        row = {"text": f"Ticket {number}: help", "tier": ("free", "gold")[int(number) % 2]}

        cascade = json.loads(cli("export", "2 x big/cot_sc3_k0, else big/prod")[1])
        recipes = [json.loads(cli("export", "big/vanilla_fewshot")[1]), *cascade["first"], cascade["otherwise"]]
        for recipe in recipes:
            messages = [filled_in(message, row) for message in recipe["messages"]]
            client = openai.OpenAI(base_url=recipe["base_url"], api_key="none")
            client.chat.completions.create(messages=messages, **recipe["parameters"])
            assert server.bodies[-1] in study_requests
    assert [recipe["samples"] for recipe in recipes] == [1, 2, 1]
    keyed_recipe = cli("export", "keyed/prod")[1]
    assert secret not in keyed_recipe
    assert keyed_recipe.count("secret:") == 2
    assert "depend on earlier replies" in cli("export", "big/self_refine")[2]
