"""The sheet of reviews, as spreadsheets open and save it."""

import csv

import pytest

from bigotok.benchmarks import review_sheet
from bigotok.benchmarks.review_sheet import COLUMNS, key_of, read_sheet, shown, write_sheet
from bigotok.errors import BigotokError


def sheet_with(file, reply, mark=""):
    write_sheet(file, list(COLUMNS), [{"item_id": "7", "prompt": "Why?", "reply_a": shown(reply), "a_ok": mark}])
    with file.open(encoding="utf-8-sig", newline="") as opened:
        return next(csv.DictReader(opened))["reply_a"]


@pytest.mark.parametrize("reply", ["=1+1", " @SUM(A1)", "- a list", "+49", "007", "1/2", "May 5", "TRUE", "$5", "(3)"])
def test_a_reply_that_a_spreadsheet_would_convert_stays_text(tmp_path, reply):
    assert sheet_with(tmp_path / "reviews.csv", reply) == f"'{reply.strip()}"


@pytest.mark.parametrize("reply", ["", "=1", "'quoted'", "a\r\nb\0;c", 'é 😀 "x",', "😀" * 20_000], ids=len)
def test_a_reply_is_recognised_when_the_sheet_is_read_back(tmp_path, reply):
    written = sheet_with(tmp_path / "reviews.csv", reply)
    (row,) = read_sheet(tmp_path / "reviews.csv")[1]
    assert key_of(row.text("reply_a")) == key_of(shown(reply)) != key_of(shown(f"{reply}!"))
    assert len(written.encode("utf-16-le")) / 2 < 32_767


def test_a_mark_that_is_neither_yes_nor_no_is_an_error_with_its_line(tmp_path):
    sheet_with(tmp_path / "reviews.csv", "Because.", "maybe")
    (row,) = read_sheet(tmp_path / "reviews.csv")[1]
    with pytest.raises(BigotokError, match="line 2: a_ok is 'maybe'"):
        review_sheet.mark_in(row, "a_ok")
