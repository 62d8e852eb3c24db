"""The study of thinking in docs/scaling.md, on a mock, and what its reviewer does."""

import re
import shutil

import pandas as pd
import pytest
import yaml

import bigotok
from support import shop
from support.endpoint import Server, response
from support.needs import ROOT

pytestmark = pytest.mark.slow


def thinker(body):
    """A model that uses its whole budget, and is the more often right and sure the larger that is."""
    prompt = body["messages"][-1]["content"]
    number = int(re.findall(r"Ticket (\d+)", prompt)[-1])
    budget = body["thinking_token_budget"]
    skill = budget / (budget + {"small": 600, "large": 200}[body["model"]])
    is_right = shop.uniform(body["model"], number, budget, body["seed"]) < skill
    usage = {"prompt_tokens": 60, "completion_tokens": budget + 5 + number % 7}
    usage["completion_tokens_details"] = {"reasoning_tokens": budget}
    label = number if is_right else number + 1
    reply = response(f"The answer is {shop.LABELS[label % 4]}.", usage=usage, reasoning="Hmm.")
    reply["choices"][0]["logprobs"] = {"content": [{"token": "x", "logprob": -0.1 if is_right else -2.0}]}
    return reply


def test_a_sweep_of_thinking_is_validated_drawn_and_rebuilt_by_a_reviewer_with_no_model(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "scaling.md").read_text()
    study = yaml.safe_load(re.findall(r"(?s)```yaml\n(.*?)```", page)[-1])
    author = tmp_path / "author"
    author.mkdir()
    monkeypatch.chdir(author)
    (author / "t.csv").write_text(shop.tickets(24))
    with Server(thinker) as server:
        for name, model in study["models"].items():
            model |= {"id": name, "base_url": server.url, "provider": "vllm", "concurrency": 32}
            del model["backend"]
        study["benchmarks"] = {"b": {"path": "t.csv", "exemplars": 0}}
        (author / "study.yaml").write_text(yaml.safe_dump(study))
        results = bigotok.run("study.yaml")
    folder = author / "results" / study["name"]

    def table(name):
        return pd.read_csv(folder / "tables" / f"{name}.csv")

    validated = table("validation_by_strategy").query("strategy == 'zeroshot_cot_vote_budget'")
    assert validated[["big_o", "verdict"]].to_numpy().tolist() == [["O(p*think)", "pass"]] * 2
    summary = results.summary
    assert list(summary.flops) == pytest.approx(2e9 * summary.active_parameters * summary.tokens_total)
    assert results.recommend(rule="flops")[0].model == "all models"
    assert (table("confidence").accuracy >= table("confidence").plain_accuracy).all()
    assert table("confidence").gained.sum() > 0
    assert "Zero-shot CoT, vote of 4, think 256" in set(table("by_model").strategy)
    figures = {file.stem for file in folder.glob("figures/*.png")}
    assert {"scaling_tokens", "scaling_flops", "scaling_curves"} <= figures
    assert len([name for name in figures if name.startswith("figure2")]) == 2  # the MVIO, and one formula

    reviewer = tmp_path / "reviewer"
    shutil.copytree(author, reviewer, ignore=shutil.ignore_patterns("results", ".*"))
    monkeypatch.chdir(reviewer)
    bigotok.run("study.yaml")  # the server has gone
    for name in ("by_model", "pool", "confidence", "summary"):
        rebuilt = reviewer / "results" / study["name"] / "tables" / f"{name}.csv"
        assert rebuilt.read_text() == (folder / "tables" / f"{name}.csv").read_text()
