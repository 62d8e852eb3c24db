import datetime
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bigotok.errors import BigotokError, KeyNeededError
from bigotok.files.tabular import read_table

RECORDS = [{"question": "Who?", "answer": "Ada"}, {"question": "When?", "answer": "1843"}]


def is_header(names):
    return "question" in names


def values(table):
    return [row.values for row in table.rows]


@pytest.fixture
def read(tmp_path):
    def table_of(name, text, is_header=is_header, **options):
        (tmp_path / name).write_text(text)
        return read_table(tmp_path / name, is_header, **options)

    return table_of


@pytest.fixture
def read_workbook(tmp_path):
    def table_of(sheets, **options):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "t.xlsx")
        return read_table(tmp_path / "t.xlsx", is_header, **options)

    return table_of


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_the_delimiter_is_guessed(read, delimiter):
    table = read("t.csv", "question,answer\nWho?,Ada\nWhen?,1843".replace(",", delimiter))
    assert values(table) == RECORDS
    assert table.semicolons == (delimiter == ";")


def test_titles_empty_lines_and_repeated_headers_are_skipped(read):
    table = read("t.csv", "Exported, by me\n\nquestion,answer\nWho?,Ada\n,\nquestion,answer\nWhen?,1843")
    assert values(table) == RECORDS


def test_an_unrecognised_header_is_the_first_line_of_the_usual_width(read):
    assert read("t.csv", "Title\nFrage,Antwort\nWer?,Ada\nWann?,1843").columns == ["frage", "antwort"]


def test_without_a_header_the_columns_are_numbered_from_one(read):
    assert values(read("t.csv", "1,2\nWho?,Ada", is_header=None)) == [{"1": "1", "2": "2"}, {"1": "Who?", "2": "Ada"}]


def test_a_rows_place_is_the_line_on_which_it_starts(read):
    table = read("t.csv", 'question,answer\n"Two\nlines",a\nOne,b')
    assert [row.place for row in table.rows] == [f"{table.source}, line 2", f"{table.source}, line 4"]


def test_a_stray_quote_is_a_plain_character_in_tsv(read):
    (row,) = read("t.tsv", 'question\tanswer\n"Hi" means?\thello').rows
    assert row.text("question") == '"Hi" means?'


def test_a_column_is_found_under_any_spelling_of_its_name(read):
    table = read("t.csv", "Question,Correct Answer:\nWho?,Ada")
    assert table.require("correct-answer") == "correct_answer"
    with pytest.raises(BigotokError, match=r"no column is named 'gold'\. It has: question, correct_answer"):
        table.require("gold")


@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        {"version": 1, "data": RECORDS},
        {"question": ["Who?", "When?"], "answer": ["Ada", 1843]},
        {"question": {"0": "Who?", "1": "When?"}, "answer": {"0": "Ada", "1": 1843}},
    ],
    ids=["list", "under a key", "columns", "pandas"],
)
def test_the_usual_shapes_of_json_give_the_same_rows(read, document):
    assert values(read("t.json", json.dumps(document))) == RECORDS


def test_the_keys_of_an_object_of_records_become_ids(read):
    assert values(read("t.json", json.dumps({"q1": RECORDS[0]}))) == [{"id": "q1", **RECORDS[0]}]


def test_a_json_number_stays_as_it_was_written_and_the_whole_row_has_its_type(read):
    table = read("t.jsonl", '{"question": "Price?", "answer": 1.50}')
    (row,) = table.rows
    assert row.text("answer") == "1.50"
    assert row.whole(table.columns) == {"question": "Price?", "answer": 1.5}


def test_the_fields_of_objects_become_columns_with_dotted_names(read):
    record = {"question": {"stem": "Who?"}, "choices": [{"text": "Ada"}, {"text": "Ben"}]}
    table = read("t.json", json.dumps([record]))
    assert table.columns == ["question.stem", "choices.text"]
    assert table.objects == ("question", "choices")
    assert table.rows[0].entries("choices.text") == ["Ada", "Ben"]


def test_a_file_of_one_item_is_not_taken_for_the_list_of_its_options(read):
    record = {"question": "Who?", "choices": [{"text": "Ada"}, {"text": "Ben"}]}
    (row,) = read("t.jsonl", json.dumps(record)).rows
    assert row.values["question"] == "Who?"
    assert row.entries("choices.text") == ["Ada", "Ben"]


def test_a_key_beside_the_list_of_items_may_have_the_name_of_a_column(read):
    assert values(read("t.json", json.dumps({"question": "About Ada", "data": RECORDS}))) == RECORDS


def test_a_list_is_refused_where_one_value_is_needed(read):
    (row,) = read("t.jsonl", '{"question": ["Who?", "When?"], "answer": "Ada"}').rows
    with pytest.raises(BigotokError, match="'question' is a list"):
        row.text("question")


def test_one_of_several_splits_must_be_named(read):
    text = json.dumps({"train": RECORDS[:1], "test": RECORDS[1:]})
    with pytest.raises(KeyNeededError, match="`split: test`"):
        read("t.json", text)
    assert values(read("t.json", text, split="test")) == RECORDS[1:]


def test_the_path_to_nested_records_is_suggested_and_brings_the_fields_around_them(read):
    text = json.dumps({"data": [{"context": "London", "qas": RECORDS}]})
    assert read("t.json", text).deeper == "data.qas"
    assert values(read("t.json", text, records="data.qas")) == [{"context": "London", **record} for record in RECORDS]


def test_parquet_values_become_text_and_nulls_are_left_out(tmp_path):
    pq.write_table(pa.table({"question": ["Who?", "When?"], "answer": [None, 1843.0]}), tmp_path / "t.parquet")
    assert values(read_table(tmp_path / "t.parquet", is_header)) == [{"question": "Who?"}, RECORDS[1]]


def test_a_workbooks_sheet_is_the_one_with_a_header(read_workbook):
    table = read_workbook({"Notes": [["Read me"]], "Data": [["question", "answer"], ["Who?", "Ada"]]})
    assert table.source.endswith("sheet Data")
    assert values(table) == RECORDS[:1]


def test_one_of_several_sheets_with_a_header_must_be_named(read_workbook):
    sheets = {"Old": [["question"], ["Who?"]], "New": [["question"], ["When?"]]}
    with pytest.raises(BigotokError, match="several sheets: Old, New"):
        read_workbook(sheets)
    assert values(read_workbook(sheets, sheet="New")) == [{"question": "When?"}]


def test_a_workbooks_dates_and_numbers_read_as_they_are_displayed(read_workbook):
    table = read_workbook({"Data": [["question"], [datetime.datetime(2025, 5, 1)], [0.1 + 0.2], [1200.0]]})
    assert [row.text("question") for row in table.rows] == ["2025-05-01", "0.3", "1200"]


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("t.csv", "question\nWho?", {"sheet": "Data"}, "is not a workbook"),
        ("t.csv", "question\nWho?", {"records": "data"}, "is not JSON"),
        ("t.csv", "question,answer", {}, "has no rows"),
        ("t.xml", "<question/>", {}, "is XML"),
        ("t.ods", "question\nWho?", {}, "is not text"),
        ("t.json", '["Who?"]', {}, "item 1: expected an object"),
        ("t.jsonl", '{"a": 1}\n\n{"a": 1, "b": 2, "a": 3}', {}, "line 3: the key 'a' appears twice"),
        ("t.jsonl", '{"a": 1}\n{"a": 1, "A": 2}', {}, "line 2: two keys differ only in case"),
    ],
)
def test_what_cannot_be_read_is_named(read, name, text, options, message):
    with pytest.raises(BigotokError, match=f"{name}.*{message}"):
        read(name, text, **options)


def test_a_table_with_too_many_rows_is_refused_at_the_first_row_over(read, monkeypatch):
    monkeypatch.setattr("bigotok.files.tabular.table.MAX_ROWS", 2)
    with pytest.raises(BigotokError, match="line 4: a table may have 2 rows"):
        read("t.csv", "question\na\nb\nc")


@pytest.mark.parametrize("text", ["", "\n \n", "\ufeff"])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "txt", "json", "jsonl", "csv.gz", "jsonl.gz", "xlsx", "parquet"])
def test_an_empty_file_of_any_kind_is_named(read, suffix, text):
    with pytest.raises(BigotokError, match=rf"t\.{suffix}"):
        read(f"t.{suffix}", text)
