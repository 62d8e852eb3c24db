"""Shapes in which benchmarks are published. The files in fixtures/shapes are model-written."""

import json
from pathlib import Path

import pytest

from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.errors import BigotokError
from bigotok.scoring import ScorerChoice
from bigotok.strategies.task import Task
from bigotok.study.reader import read_study

SHAPES = Path(__file__).parents[2] / "fixtures" / "shapes"
METAL = "Which is a metal?\nOptions:\n(A) iron\n(B) wool\n(C) oak\n(D) clay"
PLAY = "Who wrote the play Salt Road?"
# The number of items, the first one's question and golds, and the scorer. Every other file asks about METAL.
READINGS = {
    "answer_list.jsonl": (6, PLAY, ("Mara Lind", "M. Lind"), "exact"),
    "body_and_question.json": (
        6,
        "Body: Ines has 3 figs and buys 5 more.\nQuestion: How many figs has she now?",
        ("8",),
        "exact",
    ),
    "same_question_other_story.jsonl": (
        6,
        "Story: A crate holds 3 jars. There are 4 crates.\nQuestion: How many jars are there?",
        ("12",),
        "exact",
    ),
    "chat_input_ideal.jsonl": (6, PLAY, ("Mara Lind",), "exact"),
    "latex_answers.jsonl": (9, "2+5?", ("7",), "math"),
    "padded_integers.jsonl": (6, "Find 3 squared plus 90.", ("099",), "exact"),
    "no_header.tsv": (6, "Was ist 3 mal 6?", ("18",), "exact"),
    "thirty_labels.csv": (90, "Request 0 about topic 0", ("topic_0_issue",), "exact"),
    "type_category_best_answer.csv": (6, PLAY, ("Mara Lind", "M. Lind"), "exact"),
}


@pytest.mark.parametrize("file", sorted(SHAPES.iterdir()), ids=lambda file: file.name)
def test_init_reads_each_shape_with_no_key(cli, tmp_path, file):
    assert cli("init", file, "--out", tmp_path / "study.yaml")[0] == 0
    study = read_study(tmp_path / "study.yaml")
    ((name, benchmark),) = study.benchmarks.items()
    items = [example.item for example in benchmark.contents().examples]
    reading = (len(items), items[0].question, items[0].golds, study.scorers[name].name)
    assert reading == READINGS.get(file.name, (6, METAL, ("A",), "exact"))
    if file.name not in READINGS:
        assert "".join(item.gold for item in items) == "ABCDAB"


@pytest.fixture
def load(tmp_path):
    def read(rows, **keys):
        file = tmp_path / ("t.csv" if isinstance(rows, str) else "t.jsonl")
        file.write_text(rows if isinstance(rows, str) else "\n".join(map(json.dumps, rows)))
        return CustomBenchmark(path=file, exemplars=0, **keys).load(1, 0)

    return read


def prompt(dataset, system=None):
    return Task(dataset.items[0], dataset.layouts["all"]).prompt(dataset.items[0].question, system)


@pytest.mark.parametrize("labels", ["S M L", "A B AB O", "A B C", " ".join(f"intent_{n}" for n in range(40))])
@pytest.mark.parametrize("keys", [{}, {"kind": "label"}])
def test_a_model_that_names_the_right_label_is_always_right_and_is_shown_them_all(load, labels, keys):
    labels = labels.split()
    dataset = load([{"text": f"t{n}", "label": label} for n, label in enumerate(labels * 2)], **keys)
    score = ScorerChoice().load(dataset.items).score
    for item, truth in zip(dataset.items, labels * 2, strict=True):
        assert [label for label in labels if score(item, f"The answer is {label}.").value] == [truth]
    system_message = prompt(dataset, "A strategy's own system message.")[0]["content"]
    assert set(labels) <= set(system_message.splitlines())


def test_a_chat_keeps_its_turns(load):
    turns = [("system", "Be brief."), ("user", "Hi"), ("assistant", "Hello"), ("user", "2 + 2?")]
    row = {"input": [{"role": role, "content": text} for role, text in turns], "ideal": "4"}
    messages = prompt(load([row, row]))
    assert [(turn["role"], turn["content"][:9]) for turn in messages] == turns


@pytest.mark.parametrize(
    ("rows", "keys", "question", "golds"),
    [
        (
            [{"q": "Where?", "context": "In Orr.", "answers": {"text": ["Orr", "In Orr"], "answer_start": [3, 0]}}],
            {},
            "Context: In Orr.\nQ: Where?",
            ("Orr", "In Orr"),
        ),
        ([{"question": "Who?", "answer": {"value": "Ada", "aliases": ["A. L."]}}], {}, "Who?", ("Ada", "A. L.")),
        ([{"text": "Ada, 36", "answer": {"name": "Ada", "age": 36}}], {}, "Ada, 36", ('{"name": "Ada", "age": 36}',)),
        (
            [{"input": "Wet?", "target": "It is water.", "target_scores": {"No": 0, "Yes": 1}}],
            {},
            "Wet?\nOptions:\n(A) Yes\n(B) No",
            ("A",),
        ),
        (
            [{"goal": "Dry it", "sol1": "sun", "sol2": "rain", "label": 0}],
            {},
            "Dry it\nOptions:\n(A) sun\n(B) rain",
            ("A",),
        ),
        (
            [{"a": {"b": "x"}, "c": "y", "d": {"e": "z"}}],
            {"template": "{a.b} {{or}} {C}?", "answer": "d.e"},
            "x {or} y?",
            ("z",),
        ),
        (
            "text,label\nfine,1\n",
            {"labels": ["bad", "good"], "answer_as": "index0"},
            "fine\nOptions:\n(A) bad\n(B) good",
            ("B",),
        ),
        ("question,answers\nWho?,\"['Ada', 'A. L.']\"\n", {}, "Who?", ("Ada", "A. L.")),
        ("question,answer\nWho?,Ada|A. L.\n", {"separator": "|"}, "Who?", ("Ada", "A. L.")),
        ("x,Why?,Yes\n", {"header": False, "question": "2", "answer": "3"}, "Why?", ("yes",)),
    ],
)
def test_wrapped_listed_and_templated_rows_give_their_question_and_golds(load, rows, keys, question, golds):
    (item,) = load(rows, **keys).items
    assert (item.question, item.golds) == (question, golds)


def test_where_one_column_is_always_right_the_options_are_shuffled(load):
    rows = [{"question": "?", "correct_answer": f"r{n}", "distractor1": "x", "distractor2": "y"} for n in range(20)]
    items = load(rows).items
    assert {item.gold for item in items} == set("ABC")
    assert [item.choices["ABC".index(item.gold)] for item in items] == [row["correct_answer"] for row in rows]


@pytest.mark.parametrize(
    ("rows", "key"),
    [
        ([{"code": "def f(x): return x + 1", "input": "1", "output": "2"}], r"question: \[code, input\]"),
        (
            [{"question": "Capital?", "land": land, "answer": land[::-1]} for land in ("Orr", "Vell")],
            r"question: \[land, q",
        ),
        ([{"question": "Which?", "picks": ["x", "y"], "answer": "B"}], r"choices: \[picks\]"),
        ([{"question": "Which?", "left": "x", "right": "y", "answer": 1}], r"choices: \[left, right\]"),
        ([{"question": "Who?", "category": "People", "true_answer": "Ada"}], "answer:"),
        ([{"question": "How many?", "answer": {"number": "3", "spans": []}}], "answer: answer.number"),
        ([{"question": "Which?", "options": ["x", "y"], "answer": ["A", "B"]}], "kind: set"),
        ([{"text": f"t{n}", "label": n % 3} for n in range(6)], "labels:"),
        ("question,answer\nSort.,\"['a', 'b']\"\n", "answer_as: list"),
        ("o,It rains so I take,a hat,a coat,1\no,It snows so I take,a sled,a fan,0\n", "question: 2"),
    ],
)
def test_where_a_guess_is_not_safe_a_key_is_named(load, rows, key):
    with pytest.raises(BigotokError, match=f"t.(csv|jsonl).*`{key}"):
        load(rows)


def test_init_names_the_flag_of_the_key_that_is_needed_whatever_the_columns_are_called(cli, tmp_path):
    (tmp_path / "t.csv").write_text("question,`odd`,`odder`\nWhy?,a,b\nHow?,c,d\n")
    code, _, error = cli("init", tmp_path / "t.csv", "--out", tmp_path / "study.yaml")
    assert code == 1
    assert "Here, use --answer or --scorer; repeat" in error
