import csv

import pandas as pd
import pytest

from bigotok.files.csv_writer import as_written, write_csv


def saved_cell(folder, text):
    write_csv(folder / "t.csv", pd.DataFrame({"text": [text]}))
    with (folder / "t.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    return row["text"]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\tx", "'=1"])
def test_text_that_looks_like_a_formula_gets_an_apostrophe_that_can_be_taken_off(tmp_path, text):
    cell = saved_cell(tmp_path, text)
    assert cell == f"'{text}"
    assert as_written(cell) == text


@pytest.mark.parametrize("text", ["plain", "a=b", "'tis"])
def test_other_text_is_left_alone(tmp_path, text):
    assert saved_cell(tmp_path, text) == text
    assert as_written(text) == text


def test_numbers_keep_their_sign_and_ten_digits(tmp_path):
    write_csv(tmp_path / "t.csv", pd.DataFrame({"count": [-1], "share": [-1 / 3]}))
    assert (tmp_path / "t.csv").read_bytes() == b"count,share\n-1,-0.3333333333\n"
