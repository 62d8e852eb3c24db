import gzip
from pathlib import Path

import pytest

from bigotok.errors import BigotokError
from bigotok.files.text import FULL_WIDTH, decode, read_bytes, suffix_of

FILE = Path("t.csv")
FRENCH = "question,answer\nOù est le café le plus proche de la gare ?,À côté de l’hôtel\n"
RUSSIAN = "question,answer\nСколько будет два плюс два?,4\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_usual_encodings_need_no_name(encoding):
    assert decode(FILE, FRENCH.encode(encoding)) == FRENCH


@pytest.mark.parametrize("sign", "€₹√−£×…’")
@pytest.mark.parametrize("rows", [1, 30])
def test_utf8_with_a_few_signs_is_not_taken_for_windows_1252(sign, rows):
    text = "question,answer\n" + "".join(f"What is {sign}{n} and {sign}2?,{sign}{n + 2}.50\n" for n in range(rows))
    assert decode(FILE, text.encode()) == text


@pytest.mark.parametrize("text", ["", "1,2", "q,a\n\x1b[31mred\x1b[0m,1\n"])
def test_ascii_is_read_however_little_it_looks_like_prose(text):
    assert decode(FILE, text.encode()) == text


@pytest.mark.parametrize("encoding", ["shift_jis", "gbk", "cp949"])
def test_east_asian_encodings_are_refused(encoding):
    with pytest.raises(BigotokError, match="not UTF-8 text"):
        decode(FILE, "question,answer\n日本の首都はどこですか,東京\n".encode(encoding))


def test_an_encoding_that_does_not_exist_is_named():
    with pytest.raises(BigotokError, match="no encoding is named 'klingon'"):
        decode(FILE, b"a,b", "klingon")


def test_another_encoding_is_refused_unless_it_is_named():
    content = RUSSIAN.encode("cp1251")
    with pytest.raises(BigotokError, match=r"t\.csv is not UTF-8 text"):
        decode(FILE, content)
    assert decode(FILE, content, "cp1251") == RUSSIAN


def test_binary_data_is_not_text():
    with pytest.raises(BigotokError, match="not UTF-8 text"):
        decode(FILE, b"question,answer\n\0")


def test_a_dos_end_of_file_mark_is_dropped():
    assert decode(FILE, FRENCH.encode() + b"\x1a") == FRENCH


def test_full_width_signs_translate_to_ascii():
    assert "（Ａ）１２．５".translate(FULL_WIDTH) == "(A)12.5"


def test_a_packed_file_is_read_as_what_it_holds(tmp_path):
    file = tmp_path / "Data.CSV.gz"
    file.write_bytes(gzip.compress(b"a,b"))
    assert suffix_of(file) == ".csv"
    assert read_bytes(file) == b"a,b"


def test_a_packed_file_that_is_cut_short_is_named(tmp_path):
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"a,b")[:-5])
    with pytest.raises(BigotokError, match=r"cannot read .*t\.gz"):
        read_bytes(tmp_path / "t.gz")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BigotokError, match=r"cannot read .*t\.csv: No such file"):
        read_bytes(tmp_path / "t.csv")


def test_a_file_may_reach_the_limit_on_size_but_not_pass_it(tmp_path, monkeypatch):
    monkeypatch.setattr("bigotok.files.text.MAX_BYTES", 3)
    file = tmp_path / "t.csv"
    file.write_bytes(b"abc")
    assert read_bytes(file) == b"abc"
    file.write_bytes(b"abcd")
    with pytest.raises(BigotokError, match="holds over"):
        read_bytes(file)
