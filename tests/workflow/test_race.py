"""The race, repeats, latency and `check` through the workflow, against an endpoint on loopback."""

import json
import re
import shutil
import subprocess
import time

import pandas as pd
import pytest

from bigotok.analysis.summary_files import PUBLISHED
from support.checkout import BIN, wait_for
from support.endpoint import Server, response
from support.shop import uniform

TABLE_6 = (
    pd.read_csv(PUBLISHED[0]).query("model == 'Qwen 2.5 14B Instruct' and benchmark == 'mmlu'").set_index("strategy")
)


def as_table_6(body):
    """Each strategy's accuracy and tokens are Qwen 14B's on MMLU. Most items are as hard for one as for another."""
    prompt = body["messages"][1]["content"]
    item = int(re.findall(r"Item (\d+)", prompt)[-1])
    has_steps = "step by step" in prompt
    if prompt.count("Q:") > 1:
        strategy = "fewshot_cot" if has_steps else "vanilla_fewshot"
    else:
        strategy = "zeroshot_cot" if has_steps else "vanilla_io"
    row = TABLE_6.loc[strategy]
    call = (item, strategy, body.get("seed"))
    difficulty = uniform(item) if uniform("shared", call) < 0.85 else uniform(call)
    answer = item if difficulty < row.accuracy / 100 else item + 1
    tokens_out = row.tokens_out * (0.5 + uniform(call, 1))
    usage = {"prompt_tokens": int(row.tokens_in), "completion_tokens": int(tokens_out)}
    return response(f"The answer is {answer}.", usage=usage)


def write_task(checkout, server, items, **keys):
    """Write a study of Table 6's strategies, on this many items and 8 exemplars."""
    rows = "".join(f"Item {n}?,{n},It says so.\n" for n in range(items + 8))
    (checkout.folder / "t.csv").write_text(f"question,answer,rationale\n{rows}")
    defaults = {
        "models": {"m": {"id": "m", "base_url": server.url, "concurrency": 32}},
        "benchmarks": {"b": {"path": "t.csv", "k": 4}},
        "strategies": list(TABLE_6.index),
    }
    checkout.study(**defaults | keys)


def test_a_race_picks_table_6s_best_for_a_sixth_of_the_tokens_and_pays_for_no_call_twice(checkout):
    with Server(as_table_6) as server:
        write_task(checkout, server, 1531)
        output = checkout.run("bigotok", "race", "study.yaml", "--worth", "200", "--json")
        verdict = json.loads(output.splitlines()[-1])
        bodies = list(server.bodies)
        billed = sum(sum(as_table_6(body)["usage"].values()) for body in bodies)
        grid = 1531 * TABLE_6.tokens_total.drop("cot_sc5").sum()
        assert (verdict["strategy"], verdict["tokens_spent"]) == ("zeroshot_cot", billed)
        assert (verdict["decided"], verdict["confidence"]) == (False, None)
        assert verdict["headline"].startswith("The whole study would pick zeroshot_cot: ")
        assert grid / billed >= 6
        assert verdict["tokens_of_grid"] == pytest.approx(grid, rel=0.05)
        assert "Dropped cot_sc10: worse value" in output
        assert len(verdict["dropped"]) == 5
        results = checkout.folder / "results/t/race"
        assert set(pd.read_csv(results / "tables/summary.csv").n_items) == {verdict["items"]}
        assert re.search(r"cot_sc10 +20 +worse value", (results / "parts/closing.txt").read_text())
        checkout.snakemake("results/t/cells/m/b/zeroshot_cot.parquet")
        assert len(server.bodies) == len(bodies) + 1531 - verdict["items"]
        assert len({json.dumps(body) for body in server.bodies}) == len(server.bodies)


def test_a_race_of_a_local_model_loads_it_once_and_resumes_after_a_kill(checkout, tiny):
    checkout.flush_often()
    checkout.study(models={"m": tiny}, benchmarks={"arithmetic": {"limit": 150}}, strategies=["vanilla_io", "cot_sc3"])
    with checkout.started("--config", "race=rule:total/worth:10"):
        wait_for(lambda: "Left:" in checkout.output() and checkout.store_files(), "the first look")
    output = checkout.run("bigotok", "race", "study.yaml", "--worth", "10", "--verbose")
    assert output.count("Loading " + tiny["id"]) == 1
    assert output.count("Left:") > 2
    assert len(checkout.stored()) == len(set(checkout.stored()))
    assert (checkout.folder / "results/t/race/report.html").exists()


def test_repeats_and_latency_reach_the_summary_and_check_notices_a_model_that_got_worse(checkout):
    is_broken = False

    def answer(body):
        time.sleep(0.1)
        if is_broken:
            return response("No idea.", usage={"prompt_tokens": 9, "completion_tokens": 9})
        return as_table_6(body)

    def check(*arguments):
        command = [BIN / "bigotok", "check", "study.yaml", "--markdown", "check.md", *arguments]
        code = subprocess.run(command, cwd=checkout.folder, env=checkout.environment, capture_output=True).returncode
        return code, (checkout.folder / "check.md").read_text().splitlines()[0]

    with Server(answer) as server:
        write_task(checkout, server, 24, repeats=3, strategies=["vanilla_io", "cot_sc2", "self_refine"])
        assert check("--min-accuracy", "20") == (0, "### bigotok check of `t`: passed")
        summary = checkout.summary().set_index("strategy")
        calls = checkout.cell("m/b/cot_sc2", "calls")
        assert len(server.bodies) == 24 * (1 + 3 * 2 + 3)
        assert calls.seed.nunique() == 24 * 6
        assert summary[["n_items", "repeats", "calls"]].to_numpy().tolist() == [[24, 1, 1], [24, 3, 2], [24, 1, 3]]
        assert summary.tokens_in["cot_sc2"] == 2 * TABLE_6.tokens_in["fewshot_cot"]
        assert summary.accuracy_min["cot_sc2"] <= summary.accuracy["cot_sc2"] <= summary.accuracy_max["cot_sc2"]
        # A vote takes as long as its slowest chain, and a rewrite as its three calls together.
        votes = calls.groupby(["item_id", "repeat"]).latency.max().groupby("item_id").mean()
        chains = checkout.cell("m/b/self_refine", "calls").groupby("item_id").latency.sum()
        assert list(summary.latency_p50[1:]) == pytest.approx([votes.median(), chains.median()])
        assert "Too slow" in checkout.run("bigotok", "recommend", "--max-latency", "0.29")

        shutil.copytree(checkout.folder / "results/t", checkout.folder / "base")
        assert check("--baseline", "base")[0] == 0
        is_broken = True
        models = {"m": {"id": "m", "base_url": server.url, "concurrency": 32, "revision": "2"}}
        write_task(checkout, server, 24, models=models, strategies=["vanilla_io"])
        assert check("--baseline", "base") == (3, "### bigotok check of `t`: worse")
