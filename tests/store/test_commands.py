"""`bigotok store list | merge | delete` on stores that are live, damaged or read-only."""

import errno
from pathlib import Path

import pytest

from bigotok.calls.completion import Request
from bigotok.calls.stops import Stops
from bigotok.store import Reader, StoreLocation, Writer, recover_rescued
from bigotok.store.journal import Journal
from bigotok.store.locks import in_use
from bigotok.store.writer import as_row
from support.scripted import completion

MODEL = {"id": "org/model", "revision": "r1", "backend": "vllm"}


def request(number):
    return Request(MODEL, ({"role": "user", "content": f"question {number}"},), 8, Stops())


def leave_journal(location, *rows):
    """Leave these rows in a journal whose lock is free, as a killed job does."""
    journal = Journal(location.folder)
    for row in rows:
        journal.append(row)


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def listed(cli, location):
    """The completions and the output tokens that `list` shows."""
    code, output, _ = cli("store", "list", location.store)
    assert code == 0
    completions, _, _, tokens_out = output.splitlines()[2].split()[-4:]
    return int(completions), int(tokens_out)


@pytest.fixture
def location(tmp_path):
    """Two files of one completion each, and a third completion in a dead job's journal."""
    location = StoreLocation(str(tmp_path / "store"), MODEL)
    for number in range(2):
        with Writer(location) as writer:
            writer.add(request(number), completion())
    leave_journal(location, as_row(request(2), completion()))
    return location


def test_list_and_merge_count_a_journal_and_leave_the_store_as_it_is(location, tmp_path, cli):
    before = contents(location.store)
    assert listed(cli, location) == (3, 6)
    assert "Copied 3 " in cli("store", "merge", location.store, tmp_path / "new")[1]
    assert "Copied 0 " in cli("store", "merge", location.store, tmp_path / "new")[1]
    assert len(Reader(location.within(str(tmp_path / "new")))) == 3
    assert contents(location.store) == before


def test_a_journal_that_grows_after_a_merge_is_merged_again(location, tmp_path, cli):
    live = Journal(location.folder)
    for number in (3, 4):
        live.append(as_row(request(number), completion()))
        cli("store", "merge", location.store, tmp_path / "new")
    assert listed(cli, location.within(str(tmp_path / "new"))) == (5, 10)


@pytest.mark.parametrize("command", ["merge", "delete"])
def test_a_read_only_target_is_an_error_with_a_cure(location, tmp_path, cli, monkeypatch, command):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    before = contents(location.store)
    monkeypatch.setattr("bigotok.store.location.write_atomically", refuse)
    if command == "merge":
        arguments = [location.store, tmp_path / "new"]
    else:
        arguments = ["org/model", "-y", "--store", location.store]
    code, _, error = cli("store", command, *arguments)
    assert code == 1
    assert "Read-only file system" in error
    assert "Check" in error
    assert set(contents(location.store).values()) - {b""} == set(before.values()) - {b""}


def test_delete_refuses_to_run_beside_a_job_and_then_takes_its_journal_too(location, cli):
    delete = ("store", "delete", "org/model", "--yes", "--store", location.store)
    with in_use(location):
        code, _, error = cli(*delete)
    assert code == 1
    assert "a job is using" in error
    assert listed(cli, location) == (3, 6)
    assert "Deleted 3 calls" in cli(*delete)[1]
    recover_rescued(location)
    assert len(Reader(location)) == 0
    assert listed(cli, location) == (0, 6)  # the tokens were paid for, so they still count


def test_a_damaged_file_is_named_and_stops_nothing_else(location, tmp_path, cli):
    damaged = Path(location.files()[0])
    damaged.write_bytes(damaged.read_bytes()[:-99])
    assert f"{damaged} is damaged" in cli("store", "list", location.store)[2]
    assert listed(cli, location) == (2, 4)
    code, output, error = cli("store", "merge", location.store, tmp_path / "new")
    assert code == 1
    assert "Copied 2 " in output
    assert str(damaged) in error
    assert cli("store", "delete", "org/model", "--yes", "--store", location.store)[0] == 0
    assert location.files() == [str(damaged)]


def test_a_journal_with_an_absurd_count_is_taken_in_whole(location):
    leave_journal(location, as_row(request(3), completion(tokens_out=2**64 - 1)), as_row(request(4), completion()))
    recover_rescued(location)
    reader = Reader(location)
    assert [reader.get(request(number).key).tokens_out for number in (3, 4)] == [None, 2]
