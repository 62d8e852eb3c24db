"""The user's own data, as it is really saved."""

import csv
import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest

from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.errors import BigotokError
from bigotok.study.reader import read_study
from support.scripted import Pipeline, Scripted

ROWS = [
    ["question", "answer"],
    ["Half of 7, in €?", "3.5"],
    ['Say "twelve"; then\nadd 0', "12"],
    ["Café’s 2 - 6?", "-4"],
]


def as_csv(rows=ROWS, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def as_xlsx(rows=ROWS, formats=None, first_sheet_row=None):
    """A workbook of the rows. `first_sheet_row` goes on a sheet of its own, before theirs."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, style in (formats or {}).items():
        book.active[cell].number_format = style
    if first_sheet_row:
        book.create_sheet("Notes", 0).append(first_sheet_row)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


RECORDS = [{"question": question, "answer": float(answer)} for question, answer in ROWS[1:]]
LINES = "\n".join(map(json.dumps, RECORDS))
TYPED_ROWS = [ROWS[0], *(record.values() for record in RECORDS)]


@pytest.fixture
def items(tmp_path):
    def read(content, name="t.csv", **keys):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return CustomBenchmark(path=tmp_path / name, **{"exemplars": 0} | keys).load(1, 0).items

    return read


def golds(items, *answers, **keys):
    rows = [["question", "answer"], *([f"q{n}", answer] for n, answer in enumerate(answers))]
    return [(item.kind, item.gold) for item in items(as_csv(rows), **keys)]


SAVED = {
    "bom.csv": as_csv().encode("utf-8-sig"),
    "unicode.txt": as_csv(delimiter="\t").encode("utf-16"),
    "windows.csv": as_csv().encode("cp1252"),
    "german.csv": as_csv(delimiter=";").replace("3.5", "3,5"),
    "titled.csv": "My questions\nExported 1 May, by me\n\n" + as_csv().replace("\r\n", "\r\n,\r\n\r\n"),
    "headed.csv": as_csv([[" Question ", "Correct Answer:"], *ROWS[1:]], quoting=csv.QUOTE_ALL),
    "hinted.csv": "sep=;\n" + as_csv(delimiter=";"),
    "twice.csv": as_csv([*ROWS[:2], ROWS[0], *ROWS[2:]]),
    "mac.csv": as_csv().replace("\r\n", "\r"),
    "packed.csv.gz": gzip.compress(as_csv().encode()),
    "plain.xlsx": as_xlsx(),
    "typed.XLSX": as_xlsx([["Title"], [], *([None, *row] for row in TYPED_ROWS)], first_sheet_row=["Read me"]),
    "lines.jsonl": ("\n" + LINES.replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
    "lines.json": LINES.replace('"answer"', '"Answer"', 1),
    "pretty.jsonl": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode("utf-16"),
    "list.json": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "pandas.json": pd.DataFrame(RECORDS).to_json(),
    "t.parquet": pd.DataFrame(RECORDS).to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_what_a_clean_one_does(items, name):
    clean = items(as_csv())
    assert [[item.question, item.gold] for item in clean] == ROWS[1:]
    assert items(SAVED[name], name) == clean


@pytest.mark.parametrize(
    ("answers", "kind", "expected"),
    [
        (["$1,200.50", "35%", "(4)", "1e3", "1 000", "3/4"], "number", ["1200.5", "35", "-4", "1000", "1000", "3/4"]),
        (["１２．５", "4-", "1\xa0000"], "number", ["12.5", "-4", "1000"]),
        (["1,234", "2,5"], "number", ["1.234", "2.5"]),
        (["007", "12", "9 (apples)"], "number", ["007", "12", "9"]),
        (["7", "\\frac{1}{2}", "x"], "math", ["7", "\\frac{1}{2}", "x"]),
        (["So $\\boxed{\\frac{1}{2}}$.", "\\boxed{3}"], "math", ["\\frac{1}{2}", "3"]),
        (["None", "NA", "null", "nan"], "freeform", ["None", "NA", "null", "nan"]),
        (["Yes", "no", "TRUE", "N"], "yesno", ["yes", "no", "yes", "no"]),
        (["(A)", "c", "B."], "choice", ["A", "C", "B"]),
        (["None", "Bug", "bug ", "NA", "None", "NA"], "choice", ["C", "A", "A", "B", "C", "B"]),
        (["Add them.\n#### 1,200.0", "Halve it.\n#### 3"], "number", ["1200", "3"]),
    ],
)
def test_the_kind_of_answer_is_guessed_and_golds_take_its_normal_form(items, answers, kind, expected):
    assert golds(items, *answers) == [(kind, gold) for gold in expected]


def test_none_among_numbers_is_an_answer(items):
    assert golds(items, "1", "None", "2") == [("number", "1"), ("freeform", "None"), ("number", "2")]


def test_an_ambiguous_decimal_mark_can_be_settled(items):
    assert golds(items, "1,234", decimal=".") == [("number", "1234")]


def test_a_workbooks_formats_are_part_of_its_values(items):
    sheet = as_xlsx([ROWS[0], ["a", 7], ["b", 0.35], ["c", 0.1 + 0.2]], {"B2": "000", "B3": "0%"})
    assert [item.gold for item in items(sheet, "t.xlsx")] == ["007", "35", "0.3"]


@pytest.mark.parametrize(
    "content",
    [
        "question,A,B,C,D,answer\nMoons of Venus?,NA,None,1/2,null,B",
        "Question,Option 1,Option 2,Option 3,Option 4,Option 5,Label\nMoons of Venus?,NA,None,1/2,null,,None",
        "question,choices,answer\nMoons of Venus?,A) NA | B) None | C) 1/2 | D) null,b",
        "question,options,answer\nMoons of Venus?,\"['NA', 'None', '1/2', 'null']\",(B)",
    ],
)
def test_options_read_alike_from_columns_or_from_one_list(items, content):
    (item,) = items(content)
    assert (item.gold, item.choices) == ("B", ("NA", "None", "1/2", "null"))
    assert item.question == "Moons of Venus?\nOptions:\n(A) NA\n(B) None\n(C) 1/2\n(D) null"


TICKET = "Subject,Body,Team,Category\nHelp,It broke,eu,bug\n"


def test_a_subject_is_shown_before_the_body(items):
    assert items(TICKET)[0].question == "Subject: Help\nBody: It broke"


def test_named_columns_replace_the_guesses(items):
    (item,) = items(TICKET, question="Body", answer="team", subtask="Category")
    assert (item.question, item.gold, item.subtask) == ("It broke", "eu", "bug")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "has no rows"),
        ("t.csv", "x,y,z\n1,2,3", "which column holds the question"),
        ("t.csv", "question,label,target\na,b,c", "could be in label or target"),
        ("t.csv", "question,answer,Answer\na,b,c", "'answer' appears twice"),
        ("t.csv", "question,answer\na,1\nb, c,2", "line 3: more fields"),
        ("t.csv", 'question,answer\n"a,1\nb,2', "line 2: a quoted value is not closed"),
        ("t.csv", "question,answer\na,1\nb,", "line 3: 'answer' is empty"),
        ("t.csv", "question,answer\na,1\nTotal,1", "line 3: this is a row of totals"),
        ("t.csv", "question,answer\na,#DIV/0!", "line 2: the answer is a spreadsheet's error"),
        ("t.csv", "question;answer\na;1.234", "line 2: in '1.234' the mark could be"),
        ("t.csv", 'question,answer\na,"1,234"', "Set `decimal"),
        ("t.csv", "id,question,answer\n1,a,1\n1,b,2", "line 3: the id '1' is used twice"),
        ("t.csv", "question,a,b,c,answer\nq,x,y,z,1", "`answer_as` to index0 or index1"),
        ("t.csv", "question,a,b,answer\nq,x,y,A\nr,x,y,E", "line 3: the answer 'E' names none"),
        ("t.csv", "question,answer\nСколько будет два плюс два?,4".encode("cp1251"), "not UTF-8"),
        ("t.csv", "question,answer\na,1".encode("utf-16-le"), "not UTF-8"),
        ("t.csv", "question,answer\n" + "a" * 1_000_001 + ",1", "over 1,000,000 characters"),
        ("t.csv", as_xlsx(), "is not text"),
        ("t.xlsx", "question,answer", "cannot be read as a workbook"),
        ("t.xlsx", as_xlsx([ROWS[0], ["a", "=1+1"]]), "row 2: 'answer' is empty"),
        ("t.xlsx", as_xlsx(first_sheet_row=ROWS[0]), "several sheets"),
        ("t.jsonl", LINES[:-5], "line 3: not valid JSON"),
        ("t.jsonl", '{"question": "a", "answer": 1, "answer": 2}', "'answer' appears twice"),
        ("t.json", "[" * 100_000, "nested more than 20 deep"),
        ("t.parquet", "x", "cannot be read as Parquet"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_what_is_wrong_or_ambiguous_is_named(items, name, content, message):
    with pytest.raises(BigotokError, match=f"{name}.*{message}"):
        items(content, name)


@pytest.mark.parametrize("name", ["packed.csv.gz", "plain.xlsx"])
def test_the_limit_on_size_holds_for_what_a_file_unpacks_to(items, monkeypatch, name):
    content = gzip.compress(b"0" * 10**6) if name.endswith("gz") else SAVED[name]
    monkeypatch.setattr("bigotok.files.text.MAX_BYTES", len(content))
    with pytest.raises(BigotokError, match="holds over"):
        items(content, name)


def test_a_hub_data_sets_class_numbers_become_their_names(tmp_path):
    import datasets

    features = datasets.Features(
        {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["sad", "glad"])}
    )
    rows = {"text": list("abcd"), "label": [0, 1, 1, 0]}
    datasets.Dataset.from_dict(rows, features).to_parquet(tmp_path / "test.parquet")
    loaded = CustomBenchmark(hub=str(tmp_path), exemplars=0).load(1, 0).items
    assert [item.choices["AB".index(item.gold)] for item in loaded] == ["sad", "glad", "glad", "sad"]


def sums(folder, worked):
    """Write 30 sums and a duplicate, of which the first `worked` have a rationale, and return the study's entry."""
    rows = [[f"{n} + 1?", n + 1, f"One more than {n}." if n < worked else ""] for n in range(30)]
    (folder / "sums.csv").write_text(as_csv([["question", "answer", "rationale"], *rows, rows[0]]))
    return {"benchmarks": {"sums": {"path": "sums.csv"}}}


def test_exemplars_are_held_out_and_worked_ones_are_used_for_chains(tmp_path):
    pipeline = Pipeline(tmp_path, strategies=["vanilla_fewshot_k8", "fewshot_cot"], **sums(tmp_path, 3))
    backend = Scripted()
    pipeline.generate(backend)
    prompts = [request.messages[-1]["content"] for request in backend.requests]
    exemplars = {line for prompt in prompts for line in prompt.splitlines()[:-2] if line.startswith("Q:")}
    asked = {prompt.splitlines()[-2] for prompt in prompts}
    assert len(exemplars) == 8
    assert len(asked) == 22
    assert exemplars.isdisjoint(asked)
    assert "A: Let's think step by step. One more than 2. The answer is 3." in prompts[0]


@pytest.mark.parametrize(("worked", "message"), [(0, "no rationale column.*`p: 5`"), (2, "2 with a rationale")])
def test_few_shot_cot_without_rationales_is_refused_on_reading_the_study(tmp_path, worked, message):
    with pytest.raises(BigotokError, match=rf"study.yaml, line \d+.*fewshot_cot asks for 3 exemplars.*{message}"):
        Pipeline(tmp_path, strategies=["fewshot_cot"], **sums(tmp_path, worked))


@pytest.mark.parametrize(
    ("name", "content", "question"),
    [
        ("my tickets (1).csv", "Text,Label\n" + "".join(f"t{n},{'ab'[n % 2]}x\n" for n in range(12)), "text"),
        ("gsm8k.csv", "Antwort;Frage: #1\n2;Eins und eins?\n", "frage:_#1"),
    ],
)
def test_init_writes_a_study_that_reads_back(cli, tmp_path, monkeypatch, name, content, question):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(content)
    code, out, error = cli("init", name)
    assert code == 0, error
    assert "The first item" in out
    (benchmark,) = read_study(tmp_path / "study.yaml").benchmarks.values()
    assert (benchmark.path, benchmark.question) == (tmp_path / name, (question,))
    _, _, second_error = cli("init", name)
    assert "study.yaml exists" in second_error
