from pathlib import Path
from typing import Literal

import pytest

from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen
from bigotok.files.yaml_document import Document, typed


class Settings(Frozen):
    name: str
    limit: int = 10
    mode: Literal["fast", "exact"] = "fast"


@pytest.fixture
def read(tmp_path):
    def document_of(text):
        (tmp_path / "study.yaml").write_text(text)
        return Document(tmp_path / "study.yaml")

    return document_of


def test_every_scalar_but_null_stays_text(read):
    document = read("a: no\nb: 007\nc: [1e-3, 2025-01-01]\nd:")
    assert document.data == {"a": "no", "b": "007", "c": ["1e-3", "2025-01-01"], "d": None}


def test_values_with_no_schema_are_parsed_unless_they_were_quoted(read):
    data = read("a: [1e-3, True, no, 007]\nb: '5'").data
    assert typed(data) == {"a": [0.001, True, "no", "007"], "b": "5"}
    assert typed(data, keep_quoted=False)["b"] == 5


def test_a_mappings_own_keys_win_over_merged_ones_and_earlier_over_later(read):
    document = read("a: &a {x: a, y: a}\nb: &b {y: b, z: b}\nc: {<<: [*a, *b], x: c}")
    assert document.data["c"] == {"x": "c", "y": "a", "z": "b"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", r"line 3 \(a\): 'a' is already set on line 1"),
        ("a: 1\n\tb: 2", "line 2: not valid YAML"),
        ("a: \x07 is a bell, and no part of plain text", "holds a control character"),
        ("- a\n- b", "must hold `key: value` lines"),
        ("[a]: 1", "a key must be a plain name"),
        ("<<: text", "only `key: value` settings can be merged"),
        ("a: &a [*a]", "more than 20 levels deep"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(read, text, message):
    with pytest.raises(BigotokError, match=rf"study\.yaml.*{message}"):
        read(text)


def test_a_file_over_a_megabyte_is_refused(read):
    with pytest.raises(BigotokError, match="over 1 MB"):
        read("#" * 1_000_001)


def test_a_schema_gives_values_their_types_and_empty_keys_their_defaults(read):
    document = read("name: 007\nlimit: 5\nmode:")
    assert document.check(Settings, (), document.data) == Settings(name="007", limit=5, mode="fast")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("nmae: x", r"line 3 \(task.nmae\): unknown key 'nmae'. Did you mean 'name'\?"),
        ("limit: 5", r"line 2 \(task.name\): the key 'name' is missing"),
        ("name: x\n  mode: exakt", r"line 4 \(task.mode\): unknown value 'exakt'. Did you mean 'exact'\?"),
        ("name: x\n  limit: ten", r"line 4 \(task.limit\): 'ten' is not possible: it should be a valid integer"),
        ("text", r"line 2 \(task\): expected `key: value` settings, not 'text'"),
    ],
)
def test_a_setting_that_breaks_the_schema_is_named_with_its_line(read, settings, message):
    document = read(f"seed: 1\ntask:\n  {settings}")
    with pytest.raises(BigotokError, match=message):
        document.check(Settings, ("task",), document.data["task"])


def test_an_overridden_key_is_blamed_on_the_command_line(read):
    document = read("limit: 5")
    document.override({"limit": "ten"})
    assert document.data == {"limit": "ten"}
    assert str(document.error(("limit",), "bad.")) == "--config (limit): bad."


def test_data_from_python_has_no_line_numbers():
    document = Document(Path("study.yaml"), {"limit": 5})
    assert document.data == {"limit": "5"}
    assert str(document.error(("limit",), "bad.")) == "study.yaml (limit): bad."


def test_a_relative_path_starts_at_the_files_folder(read, tmp_path):
    assert read("a: 1").resolve("data/t.csv") == tmp_path / "data" / "t.csv"
