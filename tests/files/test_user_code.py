"""Running a user's Python file, and following what it reads."""

import sys

import pytest

from bigotok.files import user_reads
from bigotok.files.user_code import fault_in, run_code
from bigotok.files.user_reads import files_read


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs code as the file check.py, and then forgets its folder and what it read, as a new process would."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(user_reads._follower(), "read", {})
    return lambda code: run_code(str(tmp_path / "check.py"), code)


def test_the_names_that_the_code_defines_are_returned(run):
    assert run("def double(x):\n    return 2 * x")["double"](4) == 8


def test_the_code_can_define_a_dataclass_with_annotations_as_text(run):
    names = run("import dataclasses\n@dataclasses.dataclass\nclass Point:\n    x: 'int'")
    assert names["Point"](1).x == 1


def test_a_module_beside_the_file_can_be_imported_and_counts_as_read(run, tmp_path):
    (tmp_path / "neighbour_of_check.py").write_text("VALUE = 7")
    assert run("from neighbour_of_check import VALUE")["VALUE"] == 7
    assert files_read() == [tmp_path / "neighbour_of_check.py"]
    del sys.modules["neighbour_of_check"]


def test_only_data_that_is_read_inside_the_code_counts(run, tmp_path):
    (tmp_path / "inside.txt").write_text("")
    (tmp_path / "outside.txt").write_text("")
    run("open('inside.txt').close()")
    (tmp_path / "outside.txt").read_text()
    assert files_read() == [tmp_path / "inside.txt"]


def test_a_file_that_the_code_wrote_itself_does_not_count(run):
    run("open('cache.txt', 'w').close()\nopen('cache.txt').close()")
    assert files_read() == []


def test_installed_files_do_not_count(run):
    run("import json, pytest\nopen(json.__file__).close()\nopen(pytest.__file__).close()")
    assert files_read() == []


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\nx = (", "line 2: SyntaxError: '(' was never closed"),
        ("def f():\n    return {}['key']\nf()", "line 2: KeyError: 'key'"),
        ("import json\n\njson.loads('')", "line 3: JSONDecodeError: Expecting value"),
        ("import sys\nsys.exit(3)", "line 2: it calls sys.exit(3), which would end the run"),
    ],
)
def test_a_fault_names_the_last_line_of_the_users_file_that_it_passed(run, tmp_path, code, message):
    file = str(tmp_path / "check.py")
    with pytest.raises((Exception, SystemExit)) as raised:
        run(code)
    assert str(fault_in(file, raised.value)) == f"{file}, {message}"


def test_a_fault_from_elsewhere_names_no_line():
    assert str(fault_in("check.py", ValueError("bad"))) == "check.py: ValueError: bad"
