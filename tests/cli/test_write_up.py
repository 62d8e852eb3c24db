"""A study with draws, wordings, titles and `compare`, from its calls to its claim and its methods."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import bigotok
from bigotok.errors import BigotokError
from bigotok.files.paths import DEFAULT_PRICES
from bigotok.report.references import BENCHMARK_FACTS, STRATEGY_SOURCES, read_references
from bigotok.strategies import STRATEGIES
from bigotok.study.reader import read_study
from support.in_process import call_step, closing_of, run_steps
from support.quiz import PATHS, prompt, reply
from support.scripted import Pipeline, Scripted, write_study

WORDINGS = {"mine": {"prompt": ["good: {question}", "bad: 100% {question}"], "title": "Ours & co"}}


def prompts_of(pipeline):
    backend = Scripted()
    pipeline.generate(backend)
    return [request.messages[-1]["content"] for request in backend.requests]


def test_draws_are_one_cell_with_other_exemplars_on_the_same_items(tmp_path):
    plain = prompts_of(Pipeline(tmp_path, strategies=[{"fewshot_cot": {"k": 2}}]))
    drawn = Pipeline(tmp_path, strategies=[{"fewshot_cot": {"k": 2, "draw": [0, 1, 2]}}])
    new = prompts_of(drawn)
    assert list(drawn.study.cells) == ["m/arithmetic/fewshot_cot_k2"]
    assert len(new) == 2 * len(plain)  # draw 0 is in the store
    exemplars, _, questions = zip(*(text.rpartition("Q: ") for text in plain + new), strict=True)
    assert (len(set(exemplars)), len(set(questions))) == (3, len(plain))


def test_a_further_draw_keeps_the_stored_chains_of_every_seed(tmp_path):
    def pipeline(*draws):
        return Pipeline(tmp_path, repeats=2, strategies=[{"cot_sc2": {"draw": list(draws)}}])

    assert len(prompts_of(pipeline(1, 2))) == 3 * 2 * 2 * 2
    assert len(prompts_of(pipeline(3, 1, 2))) == 3 * 2 * 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"strategies": [{"zeroshot_cot": {"draw": [1, 2]}}]}, "shows no exemplars"),
        ({"strategies": [{"fewshot_cot": {"draw": [1, 1]}}]}, "each draw once"),
        ({"strategies": ["fewshot_cot", {"fewshot_cot": {"draw": [1, 2]}}]}, "List it once"),
        ({"strategies": [{"own": {"prompt": ["{question}", "{exemplars}{question}"]}}]}, "in all of these wordings"),
        ({"strategies": [{"own": {"prompt": ["{question}", "Well?"]}}]}, "where the question goes"),
        ({"compare": ["vanilla_io"]}, "name two strategies"),
    ],
)
def test_a_study_that_makes_no_sense_is_refused(tmp_path, keys, message):
    with pytest.raises(BigotokError, match=message):
        read_study(write_study(tmp_path, **keys))


def test_a_misspelt_comparison_is_refused_before_any_call(quiz, capsys):
    quiz.write(compare=["prd", "prod"])
    with pytest.raises(SystemExit):
        run_steps()
    assert "compare: unknown strategy 'prd'" in capsys.readouterr().err
    assert not list(Path("store").rglob("*.parquet"))


def test_wordings_are_one_strategy_whose_spread_enters_the_claim_and_the_methods(quiz):
    quiz.replies["bad"] = lambda number: reply(number, number % 2, tokens=30)
    quiz.run(40, strategies=[WORDINGS, prompt("prod")], compare=["mine", "prod"], model={"title": "Big One"})
    mine = pd.read_csv(PATHS.summary).set_index("strategy").loc["mine"]
    assert (mine.accuracy, mine.accuracy_min, mine.accuracy_max, mine.tokens_total) == (75, 50, 100, 40)

    claim = json.loads(quiz.output("compare", "mine", "prod", "--margin", "60", "--json"))
    assert (claim["difference"], claim["no_worse"]) == (-25, False)  # two wordings so far apart bound nothing
    assert claim["token_ratio"] == pytest.approx(40 / 30)
    in_python = bigotok.compare(bigotok.load(PATHS.root).items, "mine", "prod", margin=60)
    assert in_python.as_json() == claim
    assert claim["headline"] in quiz.output("compare", "mine", "prod")
    assert claim["headline"] in " ".join(closing_of(PATHS).split())

    call_step("report.tabulate", PATHS.root, DEFAULT_PRICES, True)
    assert r"Ours \& co takes 1.33 times" in PATHS.table("claim.tex").read_text()
    assert re.search(r"Big One +\| b +\| Ours \\& co", PATHS.table("table6.md").read_text())
    methods = PATHS.methods("md").read_text()
    assert "the wordings `good: {question}` and `bad: 100% {question}`" in methods
    assert "we took all 40 items" in methods
    assert "variance between draws of exemplars or wordings" in methods
    assert "Kojima" not in methods
    assert r"100\% \{question\}" in PATHS.methods("tex").read_text()
    assert set(json.loads(PATHS.manifest.read_text())["own_files"]) == {"study.yaml", "t.jsonl"}
    assert PATHS.methods("bib").read_text().count("@misc") == 1


def test_everything_that_can_be_cited_has_an_entry():
    keys = [*STRATEGY_SOURCES.values(), *(facts.sources for facts in BENCHMARK_FACTS.values())]
    assert {key for sources in keys for key in sources} == set(read_references()) - {"sypherd2025"}
    assert set(STRATEGY_SOURCES) == set(STRATEGIES) - {"vanilla_io"}
