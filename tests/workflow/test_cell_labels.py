"""What scoring records of a cell, so that a verdict can check its premises."""

import re
from pathlib import Path

import pytest

from bigotok.files import parquet
from bigotok.study.reader import read_study
from bigotok.workflow.staleness import staleness
from support import shop
from support.endpoint import Server, response
from support.in_process import run_steps, write_shop

CELL = "m/b/answer_only"


def scores_and_labels(run):
    scores, stamp = parquet.read(run.paths.cell(CELL))
    return scores, stamp["labels"]


@pytest.mark.parametrize(("names", "label"), [(["v2", "v1", None], "v1, v2"), ([None], None)])
def test_a_cell_names_each_model_that_served_it(server, names, label):
    def answer(body):
        name = names[len(changing.bodies) % len(names)]
        return response("bug") | {"model": name}

    with Server(answer) as changing:
        models = {"m": {"id": "m", "base_url": changing.url, "concurrency": 1}}
        write_shop(changing, models=models)
        assert scores_and_labels(run_steps())[1]["served_models"] == label


def test_writing_the_default_cap_scores_again_and_generates_nothing(server):
    cut_off = response("Let me think about")
    cut_off["choices"][0]["finish_reason"] = "length"
    with Server(lambda body: cut_off) as rambler:
        write_shop(rambler)
        run = run_steps()
        scores, labels = scores_and_labels(run)
        assert labels["default_cap"] == 1024
        assert scores["correct_high"].to_pylist() == [1] * 12
        assert staleness(run.paths) is None
        calls = len(rambler.bodies)

        write_shop(rambler, models={"m": shop.models(rambler, m=1)["m"] | {"max_tokens": 1024}})
        assert staleness(run.paths).study_changed
        scores, labels = scores_and_labels(run_steps())
        assert labels["default_cap"] is None
        assert scores["correct_high"].null_count == 12
        assert len(rambler.bodies) == calls
        assert staleness(run.paths) is None


@pytest.mark.parametrize(
    ("keys", "cap"),
    [
        ("", 1024),
        ("max_tokens: ", 1024),
        ("max_spend: 5, price: {input: 1, output: 1}", 1024),
        ("extra_body: {top_k: 5}", 1024),
        ("max_tokens: 1024", None),
        ("max_tokens: 64", None),
        ("<<: *first", None),
        ("extra_body: {max_tokens: 1024}", None),
        ("extra_body: {max_tokens: null}", None),
        ("extra_body: {max_completion_tokens: 4000}", None),
    ],
)
def test_a_cap_is_the_default_only_if_the_study_neither_sets_nor_inherits_one(tmp_path, keys, cap):
    endpoint = "id: m, base_url: 'http://127.0.0.1:9/v1'"
    file = Path(tmp_path, "study.yaml")
    file.write_text(
        "models:\n"
        f"  first: &first {{{endpoint}, max_tokens: 1024, max_spend: 9, price: {{input: 1, output: 1}}}}\n"
        f"  m: {{{endpoint}, {keys}}}\n"
        "benchmarks: {arithmetic: {limit: 2}}\n"
        "strategies: [answer_only]\n"
    )
    assert read_study(file).models["m"].default_cap == cap


def test_the_key_that_a_note_on_near_misses_names_ends_the_note_with_no_call(server):
    Path("sums.csv").write_text("question,answer\n" + "".join(f"Shop {n}?,{n}\n" for n in range(101, 113)))

    def in_millions(body):
        number = re.findall(r"Shop (\d+)", body["messages"][-1]["content"])[-1]
        return response(f"The answer is {number} million.")

    with Server(in_millions) as inflating:
        write_shop(inflating, benchmark={"path": "sums.csv"})
        assert "`check_near_misses: false`" in scores_and_labels(run_steps())[1]["near_miss_note"]
        write_shop(inflating, benchmark={"path": "sums.csv", "check_near_misses": False})
        scores, labels = scores_and_labels(run_steps())
    assert "near_miss_note" not in labels
    assert scores["correct"].to_pylist() == [False] * 12
    assert len(inflating.bodies) == 2 * 12


def test_a_group_makes_clusters_and_generates_nothing(server):
    write_shop(server)
    assert len(scores_and_labels(run_steps())[0]["cluster"].unique()) == 12
    write_shop(server, benchmark={"group": "tier"})
    assert len(scores_and_labels(run_steps())[0]["cluster"].unique()) == 2
    assert len(server.bodies) == 2 * 12
