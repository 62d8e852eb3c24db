"""Strategies that make several calls, and strategies of the user's own."""

import re

import pytest

from bigotok.analysis.summary_files import read_summary
from bigotok.backends.model import Model
from bigotok.backends.model_files import resolve
from bigotok.big_o.validation import validate
from bigotok.cluster.site import Site
from bigotok.errors import BigotokError
from bigotok.generation.workload import measure_workload
from bigotok.report.tables import TableInputs
from bigotok.study.variant import join_name, split_name
from support.needs import ROOT
from support.results import write_results
from support.scripted import Pipeline, Scripted, completion

(DOCUMENTED,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "strategies.md").read_text())


class Counting(Scripted):
    """Charges a token a character."""

    async def complete(self, request):
        text = (await super().complete(request)).text
        prompt_length = sum(len(message["content"]) for message in request.messages)
        return completion(text, tokens_in=prompt_length, tokens_out=len(text))


@pytest.mark.parametrize(
    ("name", "calls"),
    [
        *((name, 1) for name in ("answer_only", "plan_and_solve", "concise_cot", "chain_of_draft")),
        ("least_to_most_steps3", 5),
        ("self_refine_rounds2", 5),
        ("tree_of_thoughts_breadth3_depth2", 9),
    ],
)
def test_every_call_is_charged_and_only_the_last_is_scored(tmp_path, name, calls):
    pipeline = Pipeline(tmp_path, strategies=[name], benchmarks={"arithmetic": {"limit": 1}})
    backend = Scripted(lambda _: f"The answer is {len(backend.requests)}.")
    pipeline.generate(backend)
    (row,) = pipeline.scored(name)
    assert (len(backend.requests), row["tokens_total"], row["answer"]) == (calls, 12 * calls, str(calls))
    question = pipeline.job.datasets["arithmetic"].items[0].question
    assert all(question in request.messages[0]["content"] for request in backend.requests)


def test_tree_of_thoughts_goes_on_from_the_step_that_won_the_vote(tmp_path):
    backend = Scripted(lambda request: f"idea {request.sample}" if request.temperature else "Candidate 3 is best.")
    Pipeline(tmp_path, strategies=["tree_of_thoughts"]).generate(backend)
    assert "Step 1: idea 2\n\nStep 2: idea 2\n\nFinish" in backend.requests[-1].messages[0]["content"]


SWEEPS = [
    {"least_to_most": {"steps": [1, 2, 3, 5]}},
    {"self_refine": {"rounds": [1, 2, 4]}},
    {"tree_of_thoughts": {"breadth": [2, 3, 5], "depth": [1, 2, 3, 5]}},
]


def validation_of(folder, strategies):
    """Run the strategies, and return the row that says whether their token formulas hold."""
    pipeline = Pipeline(folder, strategies=strategies)
    pipeline.generate(Counting(lambda request: f"{request.sample} " + "word " * 40))
    paths = write_results(pipeline, folder / "results")
    summary = read_summary(paths)
    return validate(summary.cells, TableInputs(summary, None, paths=paths).verdicts).iloc[0]


def test_formulas_in_other_variables_than_k_and_p_are_validated(tmp_path):
    row = validation_of(tmp_path, ["answer_only", *SWEEPS])
    assert (row.verdict, row.growth, row.ordering) == ("pass", "pass", "pass")


def test_the_documented_strategy_is_batched_metered_and_validated_and_a_wrong_formula_fails(tmp_path):
    (tmp_path / "debate.py").write_text(DOCUMENTED)
    sweep = [{"debate": {"file": "debate.py", "rounds": [1, 2, 4, 8]}}]
    assert validation_of(tmp_path, sweep).verdict == "pass"
    (tmp_path / "debate.py").write_text(re.sub(r'formula=".*?"', 'formula="1 + alpha"', DOCUMENTED))
    assert validation_of(tmp_path, sweep).verdict == "fail"


def test_an_entry_point_is_found_by_its_name(tmp_path, monkeypatch):
    (tmp_path / "their_module.py").write_text(DOCUMENTED)
    dist_info = tmp_path / "theirs-1.dist-info"
    dist_info.mkdir()
    (dist_info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (dist_info / "entry_points.txt").write_text("[bigotok.strategies]\nargue = their_module:debate")
    monkeypatch.syspath_prepend(tmp_path)
    backend = Scripted()
    pipeline = Pipeline(tmp_path, strategies=["argue_rounds2"])
    pipeline.generate(backend)
    assert (pipeline.scored("argue_rounds2")[0]["calls"], backend.most_in_flight) == (9, 9)


def test_a_prompt_in_the_study_gets_its_exemplars_system_message_and_samples(tmp_path):
    prompt = {"prompt": '{exemplars}Reply as {"a": 1}. {question}', "system": "Be brief.", "k": 1, "p": 2}
    backend = Scripted()
    pipeline = Pipeline(tmp_path, strategies=[{"mine": prompt}])
    pipeline.generate(backend)
    system, user = backend.requests[0].messages
    assert system["content"] == "Be brief."
    assert re.fullmatch(r'Q: .*\nA: \d+ \w+\n\nReply as \{"a": 1\}\. .*\?', user["content"])
    assert (pipeline.scored("mine2_k1")[0]["calls"], backend.requests[0].temperature) == (2, 0.5)


HEAD = 'import bigotok\n@bigotok.strategy(formula="1")\nasync def mine(task, generate):\n'


@pytest.mark.parametrize(
    ("entry", "code", "message"),
    [
        ({"mine": {"prompt": "Solve it."}}, "", r"write \{question\} where"),
        ({"../up": {"prompt": "{question}"}}, "", "a name of its own"),
        ({"cot_sc5": {"prompt": "{question}"}}, "", "a name of its own"),
        ({"mine": {"file": "absent.py"}}, "", r"cannot read .*absent\.py"),
        (None, "x = (", r"mine\.py, line 1: SyntaxError"),
        (None, "import nowhere", r"mine\.py, line 1: ModuleNotFoundError"),
        (None, "x = 1", "has no strategy 'mine'"),
        (None, HEAD.replace("async ", "") + "  pass", "async def mine"),
        (None, HEAD.replace('"1"', '"1 +"') + "  pass", "cannot read the formula"),
        (None, HEAD + "  return 1 / 0", r"item arithmetic/0: .*mine\.py, line 4: ZeroDivisionError"),
        (None, HEAD + "  return await generate('hello')", r"mine\.py, line 4: .*takes a list"),
        (None, HEAD + "  return (await generate(task.prompt('a'))).text", "must return the replies"),
    ],
)
def test_a_fault_in_ones_own_strategy_names_its_place(tmp_path, entry, code, message):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(BigotokError, match=message):
        Pipeline(tmp_path, strategies=[entry or {"mine": {"file": "mine.py"}}]).generate(Scripted())


def test_vllm_gets_a_context_for_the_replies_that_later_prompts_quote(tmp_path, tiny):
    entry = tiny | {"backend": "vllm", "max_tokens": 700}
    for strategy, expected in (("zeroshot_cot", (2048, 0)), ("self_refine", (4096, 6))):
        pipeline = Pipeline(tmp_path, pin=resolve(Model(**entry)), models={"m": entry}, strategies=[strategy])
        work = measure_workload(pipeline.job, Site().candidates("slurm"))
        assert (work.context, work.later_calls) == expected


@pytest.mark.parametrize("name", ["cot_sc5_k2_t0.7", "tree_of_thoughts_breadth2_depth3_think64", "vanilla_io"])
def test_a_variants_name_splits_into_settings_that_join_to_the_same_name(name):
    kind, texts = split_name(name)
    settings = {key: int(text) if text.isdecimal() else float(text) for key, text in texts.items()}
    assert join_name(kind, settings) == name
