"""Shapes that need one key. The files in fixtures/keyed-shapes are model-written."""

import json
from pathlib import Path

import pytest

from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.errors import BigotokError
from bigotok.scoring import ScorerChoice
from bigotok.scoring.self_check import check_golds
from bigotok.strategies.task import Task
from bigotok.study.reader import read_study
from support.scripted import write_study

SHAPES = Path(__file__).parents[2] / "fixtures" / "keyed-shapes"
# The key that is named, `init`'s flags for it, and then the items, a part of the first prompt, and the first golds.
READINGS = {
    "class_number_first_no_header.csv": ("labels", "--labels sport,trade,space", 60, "slip (1)\nTraders", "B C A"),
    "justification_and_evidence.jsonl": (
        "question: [evidence.evidence_text, question]",
        "--question evidence.evidence_text --question question",
        6,
        "Revenue 100. Wages",
        "100 107",
    ),
    "label_then_id_no_header.tsv": (None, "", 12, "late again\nOptions:\n(A) bad\n(B) good", "A B A"),
    "mixed_kinds.jsonl": (None, "", 10, "three stools", "12 (A) dog"),
    "multi_label_names.csv": (
        "kind: set",
        "--kind set",
        12,
        "anger\ngratitude\njoy\nsadness",
        "anger joy sadness gratitude, joy",
    ),
    "multi_label_numbers.tsv": ("kind: set", "--kind set --labels 0,1,2,3", 12, "0\n1\n2\n3", "0 1 2 1, 3"),
    "no_gold_constraints.jsonl": ("scorer: {file", "--scorer check.py", 6, "Describe a lake", ""),
    "promptfoo_expected.csv": ("__expected` holds promptfoo's assertions", "--scorer check.py", 6, "Greet me", ""),
    "select_all_that_apply.jsonl": ("kind: set", "--kind set", 6, "(A) 2\n(B) 3", "A, C B A, B"),
    "splits_of_pairs.json": ("split: test", "--split test", 6, "wake me at six\nOptions:\n(A) alarm", "A B A"),
    "squad_nested.json": (
        "records: data.paragraphs.qas",
        "--records data.paragraphs.qas",
        6,
        "Context: The inn",
        "1901 12",
    ),
}


@pytest.mark.parametrize("name", sorted(file.name for file in SHAPES.iterdir()))
def test_init_reads_each_shape_or_names_the_one_key_that_makes_it(cli, tmp_path, monkeypatch, name):
    key, flags, count, prompt_part, golds = READINGS[name]
    monkeypatch.chdir(tmp_path)
    Path("check.py").write_text("def score(reply, row):\n    return True\n")
    if key:
        code, _, error = cli("init", SHAPES / name)
        assert code == 1
        assert f"`{key}" in error
        assert "justification," not in error  # it would give the answer away, so it is never suggested
    assert cli("init", SHAPES / name, *flags.split())[0] == 0
    (benchmark,) = read_study(Path("study.yaml")).benchmarks.values()
    items = [example.item for example in benchmark.contents().examples]
    prompt = Task(items[0], benchmark.load(1, 0).layouts["all"]).messages("direct")
    assert len(items) == count
    assert prompt_part in "\n".join(turn["content"] for turn in prompt)
    assert " ".join(item.gold for item in items).startswith(golds)


def dataset(tmp_path, text, name="t.csv", **keys):
    (tmp_path / name).write_text(text)
    return CustomBenchmark(path=tmp_path / name, exemplars=0, **keys).dataset(1, 0)


@pytest.mark.parametrize(
    ("name", "keys", "right", "wrong"),
    [
        ("multi_label_names.csv", {}, "The answer is joy and gratitude.", "The answer is joy."),
        ("multi_label_numbers.tsv", {"labels": list("0123")}, "The answer is 3,1.", "The answer is 1.3."),
        ("multi_label_numbers.tsv", {"labels": list("wxyz")}, "x, z", "x, y, z"),
        ("select_all_that_apply.jsonl", {}, "The answer is (C) 12 and (D) 14.", "The answer is C."),
    ],
)
def test_a_set_needs_every_entry_and_no_other(name, keys, right, wrong):
    items = CustomBenchmark(path=SHAPES / name, exemplars=0, kind="set", **keys).load(1, 0).items
    score = ScorerChoice().load(items).score
    assert score(items[3], right).value == 1
    assert score(items[3], wrong).value == 0
    assert check_golds(name, items, ScorerChoice()) == []


def test_rows_with_no_answer_stop_the_reading_or_are_skipped_and_counted(tmp_path):
    answer = {"text": "a", "answer_start": 0}
    rows = [{"question": f"q{n}", "answers": [answer] if n % 2 else []} for n in range(1, 5)]
    text = "\n".join(map(json.dumps, rows))
    with pytest.raises(BigotokError, match=r"line 2.*`skip_unanswered: true`"):
        dataset(tmp_path, text, "t.jsonl")
    read = dataset(tmp_path, text, "t.jsonl", skip_unanswered=True)
    assert [item.question for item in read.items] == ["q1", "q3"]
    assert "2 of 4 rows have no answer, and are left out" in read.provenance.warnings


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"records": "data.paragraph"}, "Did you mean 'paragraphs'"), ({"split": "tset"}, "unknown split 'tset'")],
)
def test_a_wrong_path_into_json_is_named(keys, message):
    with pytest.raises(BigotokError, match=message):
        CustomBenchmark(path=SHAPES / "squad_nested.json", **keys).load(1, 0)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"answer_pattern": "Answer: ."}, "needs a group"),
        ({"answer_pattern": "(."}, "no regular expression"),
        ({"tolerance": 5}, "such as 1%"),
        ({"unit": "milion"}, "Did you mean 'million'"),
    ],
)
def test_a_bad_rule_for_answers_is_refused_with_its_line(tmp_path, keys, message):
    with pytest.raises(BigotokError, match=rf"study\.yaml, line.*{message}"):
        read_study(write_study(tmp_path, benchmarks={"arithmetic": keys}))


def test_a_tolerance_is_refused_for_answers_that_are_no_numbers(tmp_path):
    with pytest.raises(BigotokError, match="are for numbers"):
        dataset(tmp_path, "question,answer\nWho?,Ada\n", tolerance="1%")


@pytest.mark.parametrize("commas", [20_000, 2_000_000])
def test_a_line_of_commas_is_refused_for_its_columns(tmp_path, commas):
    with pytest.raises(BigotokError, match="line 3, has over 1000 columns"):
        dataset(tmp_path, "question,answer\nWho?,Ada\n" + "," * commas)


def test_questions_with_options_need_no_golds_when_a_cell_is_the_reference(tmp_path):
    (tmp_path / "t.csv").write_text("question,A,B\nWhich is red?,blood,grass\nWhich is cold?,fire,ice\n")
    benchmarks = {"b": {"path": "t.csv", "answer_from": "m/vanilla_io", "choices": ["A", "B"], "exemplars": 0}}
    items = read_study(write_study(tmp_path, benchmarks=benchmarks)).benchmarks["b"].dataset(1, 0).items
    assert [(item.kind, item.choices) for item in items] == [
        ("choice", ("blood", "grass")),
        ("choice", ("fire", "ice")),
    ]


def test_sets_of_class_numbers_need_their_labels():
    with pytest.raises(BigotokError, match=r"class numbers.*`labels"):
        CustomBenchmark(path=SHAPES / "multi_label_numbers.tsv", kind="set").load(1, 0)


@pytest.mark.parametrize("slip", ["n/a", "NaN", "about 3"])
def test_a_rare_word_among_numbers_stops_the_reading_unless_it_is_meant(tmp_path, slip):
    text = "question,answer\n" + "".join(f"q{n},{answer}\n" for n, answer in enumerate([*range(10, 19), slip]))
    with pytest.raises(BigotokError, match=rf"line 11: the answer '{slip}' is not a number.*`kind: math`"):
        dataset(tmp_path, text)
    assert dataset(tmp_path, text, kind="math").items[-1].gold == slip
