import json

import pytest

from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.files.frozen import Frozen
from bigotok.files.origin import Origin


class Count(Frozen):
    items: int


def test_content_reads_back_from_under_its_stamp(tmp_path):
    file = tmp_path / "count.json"
    stamped.write(file, Count(items=3))
    assert json.loads(file.read_text()) == {"version": 1, "fingerprint": None, "content": {"items": 3}}
    assert stamped.read(file, Count) == Count(items=3)


def test_a_results_stamp_holds_its_origin(tmp_path):
    file = tmp_path / "count.json"
    stamped.write(file, Count(items=3), Origin(fingerprint="abc", files={"source": "123"}))
    stamp = json.loads(file.read_text())
    assert stamp["fingerprint"] == "abc"
    assert stamp["files"] == {"source": "123"}


def test_a_file_of_a_later_release_is_refused(tmp_path):
    file = tmp_path / "count.json"
    file.write_text('{"version": 2, "content": {"items": 3}}')
    with pytest.raises(BigotokError, match="written by a later bigotok"):
        stamped.read(file, Count)


@pytest.mark.parametrize("text", [None, '{"version": 1, "cont', "[]", "{}", '{"version": 1, "content": {"other": 3}}'])
def test_a_missing_or_damaged_file_is_named_with_the_cure(tmp_path, text):
    file = tmp_path / "count.json"
    if text is not None:
        file.write_text(text)
    with pytest.raises(BigotokError, match=r"(?s)count\.json cannot be read.*delete it and run again"):
        stamped.read(file, Count)
