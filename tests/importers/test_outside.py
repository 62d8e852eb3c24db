"""Kinds of fault that other tools' users reported, or that their files show. All the data is model-written."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import bigotok
from bigotok.cli import import_results
from bigotok.files.atomic import write_atomically

FIXTURES = Path(__file__).parents[1] / "fixtures"
CASES = [json.loads(line) for line in (FIXTURES / "outside" / "commands.jsonl").read_text().splitlines()]
COUNTS = {"tokens_in": 50, "tokens_out": 10}
ENDPOINT = ["--base-url", "http://127.0.0.1:9/v1", "--model", "demo"]  # which `init` only writes down


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "outside" / "files", tmp_path / "files"))
    monkeypatch.setattr(import_results, "write_report", lambda paths, *_, **__: write_atomically(paths.closing, ""))


@pytest.fixture
def imported(cli):
    """Import files, and return the summary. A dictionary of columns is first written as `file`."""

    def run(*arguments, file="t.csv"):
        if isinstance(arguments[0], dict):
            write_table(file, arguments[0])
            arguments = (file, *arguments[1:])
        code, _, error = cli("import", *arguments)
        assert code == 0, error
        return pd.read_csv("results/imported/tables/summary.csv")

    return run


def write_table(file, columns):
    frame = pd.DataFrame(columns)
    if ".jsonl" in file:
        frame.to_json(file, orient="records", lines=True)
    else:
        frame.to_csv(file, index=False)


def verdict(**goal):
    (only,) = bigotok.load("results/imported").recommend(**goal)
    return only


@pytest.mark.parametrize("case", CASES, ids=[case["fault"] for case in CASES])
def test_a_reported_case_gets_its_right_reading(cli, case):
    arguments = case["arguments"]
    code, output, error = cli(*arguments, *(ENDPOINT if arguments[0] == "init" else []))
    assert code == 0, error
    assert re.search(case.get("says", ""), output + error)
    assert not re.search(case.get("never_says", "(?!)"), output + error)
    if "rows" in case:
        summary = pd.read_csv("results/imported/tables/summary.csv")
        assert summary[list(case["rows"][0])].round({"stderr": 2, "cost_usd": 6}).to_dict("records") == case["rows"]


@pytest.mark.parametrize(("file", "name"), [("qwen2.5.cot.jsonl", "qwen2.5.cot"), ("top_p0.95.csv.gz", "top_p0.95")])
def test_a_strategy_has_its_files_whole_name(imported, file, name):
    assert list(imported({"id": [1, 2], "correct": [1, 0], **COUNTS}, file=file).strategy) == [name]


@pytest.mark.parametrize(
    ("gold", "reply"),
    [
        ("Halve it, so $\\boxed{{\\frac{{{n}}}{{97}}}}$.", "It is \\boxed{{{n}/97}}."),
        ("Each shelf holds {n}000000 jars.\n#### {n},000,000", "There are {n}000000 jars."),
        ("({letter})", "Answer: {capital}"),
        ("{letter}.", "I would go with ({capital}), the last train."),
    ],
)
def test_an_imported_gold_is_read_as_a_benchmarks_is(imported, gold, reply):
    fields = [{"n": n, "letter": "abcd"[n % 4], "capital": "ABCD"[n % 4]} for n in range(1, 13)]
    texts = {name: [text.format(**each) for each in fields] for name, text in (("gold", gold), ("reply", reply))}
    assert list(imported({"id": range(12), **texts, **COUNTS}).accuracy) == [100]


def test_any_of_an_imported_list_of_golds_is_right(imported, cli):
    columns = {"id": [1, 2], "gold": [["Oslo", "Christiania"], ["Bern", "Berne"]], "reply": ["Christiania", "Basel"]}
    assert list(imported(columns | COUNTS, file="t.jsonl").accuracy) == [50]
    write_table("t.csv", columns | COUNTS)
    assert "use --answer-as or --kind" in cli("import", "t.csv")[2]
    assert list(imported("t.csv", "--answer-as", "list").accuracy) == [50]


@pytest.mark.parametrize("label", [{"epoch": [1, 2, 3, 1, 1, 2]}, {}, {"time": list("uvwxyz")}])
def test_runs_of_an_item_are_averaged_however_many_it_has(imported, label):
    runs = {"id": list("aaabcc"), "correct": [1, 1, 0, 0, 1, 1], "tokens_in": 10, "tokens_out": [3, 6, 9, 30, 2, 4]}
    (row,) = imported(runs | label).itertuples()
    assert (row.n_items, row.accuracy, row.tokens_out, row.calls) == pytest.approx((3, 500 / 9, 13, 1))


def test_items_with_fewer_runs_get_no_empty_votes(imported):
    imported(
        {
            "id": list("aab"),
            "correct": 1,
            "gold": ["A", "A", "B"],
            "ballots": ['["A", "A"]'] * 2 + ['["B", "B"]'],
            **COUNTS,
        }
    )
    assert list(map(list, bigotok.load("results/imported").items.ballots_repeat)) == [[0, 0], [0, 0]]


def test_unscored_runs_are_each_scored_before_they_are_averaged(imported):
    runs = {"id": [1, 1, 2, 2], "gold": [7, 7, 8, 8], "reply": ["7", "6", "8", "8"], **COUNTS}
    assert list(imported(runs).accuracy) == [75]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"llm": list("xxyy")}, "--column repeat=llm"),
        ({"run": ["old", "old", "new", "new"]}, "--column repeat=run"),
        ({"gold": [5, 6, 7, 8]}, "different golds"),
    ],
)
def test_rows_that_may_be_no_repeats_are_not_averaged(cli, column, message):
    write_table("t.csv", {"id": [1, 2, 1, 2], "correct": 1, **column, **COUNTS})
    code, _, error = cli("import", "t.csv")
    assert code == 1
    assert message in error


@pytest.mark.parametrize(
    ("column", "value", "says"),
    [
        ("answers", """["O'Neil{n}" 'Neil {n}']""", "O'Neil0 or Neil 0"),
        ("aliases", "['Port {n}' 'Harbour {n}'\n 'Dock {n}']", "Port 0 or Harbour 0 or Dock 0"),
        ("choices", "[10 20 30 40]", "(D) 40"),
        ("options", "['oak, cut' 'ash'\n 'elm' 'yew']", "(A) oak, cut\n(B) ash\n(C) elm\n(D) yew"),
    ],
)
def test_a_list_that_numpy_printed_has_its_entries(cli, column, value, says):
    columns = {"question": [f"Which is number {n}?" for n in range(2)], column: [value.format(n=n) for n in range(2)]}
    has_options = column in ("choices", "options")
    write_table("t.csv", columns | ({"answer": ["A", "D"]} if has_options else {}))
    assert says in cli("init", "t.csv", *ENDPOINT, "--answer", "answer" if has_options else column)[1]


@pytest.mark.parametrize("formula", ["\\sqrt{{{n}}}", "x^{n} + 1"])
def test_a_few_sentences_among_formulas_bring_no_advice_to_use_f1(cli, formula):
    golds = [formula.format(n=n) for n in range(2, 10)] + [
        "the sum grows without any bound",
        "no such prime can ever exist",
    ]
    write_table("t.jsonl", {"question": [f"Solve problem {n}." for n in range(10)], "answer": golds})
    code, output, _ = cli("init", "t.jsonl", *ENDPOINT)
    assert (code, "(math)" in output, "f1" in output, "score wrong" in output) == (0, True, False, False)


def test_a_file_with_no_answers_is_told_every_way_to_score_it(cli):
    write_table("t.csv", {"question": [f"Summarise ticket {n}." for n in range(9)]})
    error = cli("init", "t.csv", *ENDPOINT)[2]
    assert all(way in error for way in ("answer_from", "judge", "file: check.py"))


@pytest.mark.parametrize(("written", "read", "dollars"), [(1000, 3000, 0.0041), (2000, 0, 0.0051)])
def test_inspects_cache_writes_and_reads_have_their_own_prices(imported, written, read, dollars):
    log = json.loads(Path("cache_write.json").read_text())
    cache = {"input_tokens_cache_write": written, "input_tokens_cache_read": read, "total_tokens": 20 + written + read}
    for sample in log["samples"]:
        sample["output"]["usage"] |= cache
    Path("log.json").write_text(json.dumps(log))
    assert list(imported("log.json", "--prices", "prices.yaml").cost_usd) == pytest.approx([dollars])


@pytest.mark.parametrize("of_the_task", [False, True])
def test_inspects_clusters_may_be_named_for_the_scorer_or_the_task(imported, of_the_task):
    log = json.loads(Path("grouped.json").read_text())
    metrics = [{"name": "inspect_ai/stderr", "options": {"cluster": "author"}}]
    log["eval"]["scorers"][0]["metrics"] = [] if of_the_task else metrics
    log["eval"]["metrics"] = metrics if of_the_task else None
    for sample in log["samples"]:
        sample["metadata"]["author"] = f"writer {sample['id'] % 3}"
    Path("log.json").write_text(json.dumps(log))
    assert list(imported("log.json").clusters) == [3]


@pytest.mark.parametrize(
    ("settings", "groups", "benchmarks"),
    [
        ({"dataset_name": ["de", "en"]}, {}, ["sums_de", "sums_en"]),
        ({"test_split": ["deu", "test"]}, {}, ["sums_deu", "sums"]),
        ({"dataset_kwargs": [{"data_files": f"sums/{part}/t.csv"} for part in ("de", "en")]}, {}, ["de_t", "en_t"]),
        ({"dataset_kwargs": [{"data_files": file} for file in ("de/t.csv", "./de/t.csv")]}, {}, ["t", "t"]),
        ({"dataset_name": ["main", "main"]}, {}, ["sums", "sums"]),
        ({"dataset_name": ["de", "en"]}, {"all": ["one", "two"]}, ["sums"]),
        ({"dataset_name": ["de_law", "de_art"]}, {"all": ["one", "two"]}, ["sums_de"]),
    ],
)
def test_lm_eval_tasks_are_rivals_only_on_the_same_data(imported, settings, groups, benchmarks):
    (samples,) = (FIXTURES / "lm-eval").glob("samples_plain_*")
    configs = {}
    for place, task in enumerate(("one", "two")):
        shutil.copy(samples, f"samples_{task}_2026-01-02T03-04-05.jsonl")
        configs[task] = {"dataset_path": "someone/sums"} | {key: values[place] for key, values in settings.items()}
    Path("results_2026-01-02T03-04-05.json").write_text(json.dumps({"configs": configs, "group_subtasks": groups}))
    assert list(imported("results_2026-01-02T03-04-05.json").benchmark) == benchmarks


def two_strategies(**columns):
    return {"strategy": ["one"] * 40 + ["two"] * 40, "id": [*range(40)] * 2, "correct": 1, **COUNTS, **columns}


@pytest.mark.parametrize(
    ("one", "two", "blocks"),
    [
        ("Add them.\n#### 1,2{n:02}", "12{n:02}.0", False),
        ("(B)", "b", False),
        ("True", "yes", False),
        ('{{"a": {n}, "b": 1}}', '{{"b":1,"a":{n}}}', False),
        ("So $\\boxed{{x + {n}}}$.", "x+{n}", False),
        ("1.{n:02}", "1{n:02}", True),
        ("(B)", "c", True),
    ],
)
def test_golds_block_a_verdict_only_if_they_differ_in_more_than_their_writing(imported, one, two, blocks):
    columns = two_strategies(gold=[text.format(n=n) for text in (one, two) for n in range(40)])
    imported(columns)
    (from_frame,) = bigotok.recommend(pd.DataFrame(columns).rename(columns={"id": "item_id"}))
    assert ["different golds" in str(each) for each in (verdict(), from_frame)] == [blocks] * 2


@pytest.mark.parametrize("column", ["cost_usd", "cost"])
def test_a_tables_costs_decide_and_one_of_a_failed_call_is_unknown(imported, column):
    costs = [0.004] * 40 + [0.001] * 39 + [0]
    summary = imported(two_strategies(**{column: costs}, tokens_in=[50] * 40 + [90] * 39 + [0]))
    assert list(summary.cost_usd) == pytest.approx([0.004, 0.001])
    replacement = verdict(as_good_as="one", margin=15)
    assert (replacement.strategy, replacement.decided) == ("model/two", True)
    assert "$1.00 per 1000 items" in replacement.line


def test_a_cell_that_is_all_wrong_and_states_no_answers_is_not_called_unparsed(imported):
    assert imported({"id": range(5), "correct": 0, **COUNTS}).unparsed.isna().all()
    assert list(imported({"id": range(5), "gold": 7, "reply": "Pass.", **COUNTS}).unparsed) == [100]


def test_inspects_failed_samples_are_unknown_items_that_can_block_a_verdict(imported):
    log = json.loads(Path("cache_write.json").read_text())
    first = log["samples"][0]
    first["output"]["usage"] |= {"input_tokens_cache_read": 3000, "input_tokens_cache_write": 0, "total_tokens": 3020}
    (scorer,) = first["scores"]
    error = {"error": {"message": "rate limit", "traceback": "", "traceback_ansi": ""}, "scores": {}}

    def write_log(file, on_last_items):
        right = first | {"scores": {scorer: {"value": "C"}}, "events": []}
        samples = []
        for number in range(60):
            messages = [{"role": "user", "content": f"Question {number}"}, first["messages"][-1]]
            samples.append(right | {"id": number, "messages": messages} | (on_last_items if number >= 40 else {}))
        missed = {"input_tokens": 3010, "output_tokens": 10, "total_tokens": 3020}
        samples[0]["output"] = first["output"] | {"usage": missed}
        Path(file).write_text(json.dumps(log | {"samples": samples}))

    write_log("whole.json", {})
    write_log("failing.json", error)
    summary = imported("whole=whole.json", "failing=failing.json", "--prices", "prices.yaml")
    assert list(summary.unknown) == pytest.approx([0, 100 / 3])
    assert not verdict().decided
    assert "no grade for 20 of the 60 items" in str(verdict())
    items = bigotok.load("results/imported").items
    steady_costs = items[items.item_id == "0"].cost_usd  # of the one call that missed the cache
    assert list(steady_costs) == pytest.approx([summary.cost_usd[0]] * 2)


@pytest.mark.parametrize("goal", [{}, {"as_good_as": "dear"}])
def test_clusters_that_only_one_file_states_hold_for_every_cell(imported, goal):
    write_table("cheap.csv", {"id": range(300), "correct": 1, **COUNTS})
    passages = [number % 10 for number in range(300)]
    right = [int(passage > 0) for passage in passages]
    write_table("dear.csv", {"id": range(300), "correct": right, "group": passages, "tokens_in": 500, "tokens_out": 10})
    imported("cheap.csv", "dear.csv")
    assert not str(verdict(**goal)).count("Use ")
    assert "300 items count as 10" in str(verdict(**goal))
