"""From a log to a verdict that rests on marks. The known truth stands in for the person."""

import csv
import json
import re
from pathlib import Path

import pytest

import bigotok
from support import in_process, shop, traffic
from support.endpoint import response
from support.scripted import write_study

SHEET = Path("reviews.csv")


def read_sheet():
    with SHEET.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill_in(is_right, count=None, **dialect):
    """Mark the first rows, and save the sheet sorted by its replies."""
    rows = read_sheet()
    for row in rows[:count]:
        for side in "ab":
            row[f"{side}_ok"] = "Yes" if is_right(traffic.number_in(row["prompt"]), row[f"reply_{side}"]) else "no"
    with SHEET.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(sorted(rows, key=lambda row: row["reply_a"]))


def has_true_label(number, reply):
    return traffic.truth(number) in reply


def run():
    return bigotok.load(in_process.run_steps().paths.root).recommend()[0]


def start(server, cli, records, margin):
    traffic.write_lines("traffic.jsonl", records)
    code, _, error = cli("init", "traffic.jsonl", "--base-url", server.url, "--model", "mini")
    assert not code, error
    study = Path("study.yaml")
    text = study.read_text().replace("# price:", "price:")
    study.write_text(text.replace("margin: 2", f"margin: {margin}"))
    return study


@pytest.mark.slow
def test_three_commands_and_a_sheet_lead_from_2000_logged_calls_to_a_saving_a_month(server, cli):
    server.answer = traffic.answerer({"mini": 0.93})
    start(server, cli, (traffic.line(number, accuracy=0.88) for number in range(2000)), margin=2)
    before = run()
    sent = sorted(server.bodies, key=lambda body: traffic.number_in(json.dumps(body)))
    logged = [traffic.request(number) | {"model": "mini"} for number in range(2000)]
    assert sent == logged
    assert json.dumps(sent[2]["tools"]) == json.dumps(traffic.TOOLS)
    assert not before.decided
    assert "each may be a gain or a loss" in before.reasons[0]
    assert "covers 100% of the log's answered calls" in str(before)

    assert cli("review")[0] == 0
    rows = read_sheet()
    assert list(rows[0]) == ["item_id", "prompt", "reply_a", "reply_b", "a_ok", "b_ok"]
    assert len(rows) == before.as_json()["more_reviews"]
    numbers = [traffic.number_in(row["prompt"]) for row in rows]
    is_first = [traffic.label(n, "mini", 0.93) in row["reply_a"] for n, row in zip(numbers, rows, strict=True)]
    assert 0.35 < sum(is_first) / len(rows) < 0.65

    fill_in(has_true_label, len(rows) // 2, delimiter=";")
    after = run()
    assert (after.strategy, after.decided) == ("mini/as_logged", True)
    assert re.fullmatch(r"That saves \$\S+ of \$\S+ a month, at 3,002 items\.", after.reasons[0])
    assert after.as_json()["lowest_difference"] < 5 == pytest.approx(after.as_json()["difference"], abs=3)
    assert len(server.bodies) == 2000


def test_asking_for_more_keeps_every_mark_and_a_changed_reply_loses_its_own(server, cli):
    server.answer = traffic.answerer({"mini": 0.5, "newer": 0.5})
    study = start(server, cli, map(traffic.line, range(60)), margin=2)
    run()
    cli("review", "--size", 10)
    fill_in(has_true_label, 8)
    marked = [row for row in read_sheet() if row["a_ok"]]
    cli("review", "--size", 5)
    assert read_sheet()[:8] == marked
    assert len({row["item_id"] for row in read_sheet()}) == len(read_sheet()) == 13
    assert run().verdict.rivals[0].review.marked == 8

    server.answer = lambda body: response("other", usage={"prompt_tokens": 9, "completion_tokens": 1})
    study.write_text(study.read_text().replace('id: "mini"', 'id: "newer"'))
    assert run().verdict.rivals[0].review[1:3] == (60, 0)


def test_a_judge_sees_free_text_in_both_orders_and_reviews_correct_it(server, cli):
    """The judge passes any polite reply, though the candidate's is wrong on every other ticket."""

    def answer(body):
        usage = {"prompt_tokens": 9, "completion_tokens": 1}
        if body["model"] == "mini":
            number = traffic.number_in(json.dumps(body))
            return response(f"Sure, try {'nothing' if number % 2 else 'this'} for {number}.", usage=usage)
        is_polite = " for " in json.loads(body["messages"][-1]["content"])["reply"]
        return response(f"GRADE: {'correct' if is_polite else 'incorrect'}", usage=usage)

    server.answer = answer
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    records = [traffic.line(n) | {"response": response(f"Try this for {n}.", usage=usage)} for n in range(60)]
    study = start(server, cli, records, margin=10)
    judge = f'scorer: {{judge: {{id: judge, base_url: "{server.url}"}}}}'
    study.write_text(study.read_text().replace("# scorer: {judge: MODEL}", judge))
    unchecked = run()
    assert not unchecked.decided
    assert "Nobody has checked the judge" in str(unchecked)
    asked = [json.loads(body["messages"][-1]["content"]) for body in server.bodies if body["model"] == "judge"]
    orders = {(*data["reference_answers"], data["reply"]) for data in asked if '"route"' in data["question"]}
    assert {("Try this for 2.", "Sure, try this for 2."), ("Sure, try this for 2.", "Try this for 2.")} <= orders

    cli("review", "--size", 60)
    fill_in(lambda number, reply: "this" in reply)
    checked = run()
    assert (checked.decided, checked.verdict.rivals[0].difference) == (False, pytest.approx(-50))
    assert "agreed with the person on 30 of 60 replies" in str(checked)
    assert checked.line in " ".join(in_process.write_report(in_process.make_run().paths).split())


@pytest.mark.parametrize("scoring", ["answer_from", "judge"])
def test_an_ordinary_benchmark_is_reviewed_in_the_same_way(server, cli, scoring):
    """The cheap model is the better one. The judge passes only what the costly model says, and the golds."""
    sort = shop.sorter({"big": 60, "small": 100})

    def answer(body):
        if body["model"] != "judge":
            reply = sort(body)
            reply["choices"][0]["message"]["content"] += f" So says {body['model']}."
            return reply
        data = json.loads(body["messages"][-1]["content"])
        passes = "says big" in data["reply"] or data["reply"] in data["reference_answers"]
        return response(
            f"GRADE: {'correct' if passes or (shop.uniform(data) < 0.7 and 'says' in data['reply']) else 'incorrect'}"
        )

    server.answer = answer
    Path("t.csv").write_text(shop.tickets(60, labelled=scoring == "judge"))
    benchmark = {"path": "t.csv", "question": "text", "labels": list(shop.LABELS), "reviews": "reviews.csv"}
    if scoring == "judge":
        benchmark |= {"exemplars": 0, "scorer": {"judge": {"id": "judge", "base_url": server.url}}}
    else:
        benchmark["answer_from"] = "big/answer_only"
    models = shop.models(server, big=10, small=1)
    goal = {"as_good_as": "big/answer_only"}
    write_study(Path(), models=models, benchmarks={"b": benchmark}, strategies=["answer_only"], goal=goal)
    assert not run().decided
    cli("review", "--size", 60)
    fill_in(lambda number, reply: shop.LABELS[number % 4] in reply)
    verdict = run()
    assert (verdict.strategy, verdict.decided) == ("small/answer_only", True)
    assert verdict.as_json()["difference"] > 25
    if scoring == "judge":
        assert "overruled the judge" in cli("recommend", "--target", 50)[1]
