"""`bigotok store list | merge | delete` on stores that are live, damaged or read-only."""

import errno
import shutil
import stat
from pathlib import Path

import pytest

from bigotok.calls.completion import Request
from bigotok.calls.stops import Stops
from bigotok.errors import BigotokError
from bigotok.files.locks import try_lock
from bigotok.store import Reader, StoreLocation, Writer, inventory, recover_rescued
from bigotok.store.journal import Journal
from bigotok.store.location import local_stand_in
from bigotok.store.locks import in_use, sole_caller
from bigotok.store.writer import as_row
from support import shop
from support.endpoint import Server
from support.in_process import like_a_process, make_run, run_steps, summary_of, write_shop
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
    assert "Make the store writable" in error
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


def test_a_merge_keeps_the_targets_answers_though_the_sources_are_older(location, tmp_path, cli):
    target = location.within(str(tmp_path / "target"))
    with Writer(target) as writer:
        writer.add(request(0), completion("mine"))
    leave_journal(target, as_row(request(2), completion("mine too")))
    for store in (location.store, target.store):
        (Path(store) / "studies/t").mkdir(parents=True)
    (Path(location.store) / "studies/t/epochs.json").write_text("{}")

    output = cli("store", "merge", location.store, target.store)[1]
    assert "Copied 1 " in output
    assert "had answered 2 other calls" in output
    assert "Copied 0 " in cli("store", "merge", location.store, target.store)[1]
    recover_rescued(target)
    assert [Reader(target).get(request(number).key).text for number in range(3)] == ["mine", "7", "mine too"]
    assert listed(cli, target) == (3, 10)  # all five replies were paid for
    assert not (Path(target.store) / "studies/t/epochs.json").exists()  # a redo would turn the study to other answers

    cli("store", "merge", location.store, tmp_path / "new")
    assert (tmp_path / "new/studies/t/epochs.json").exists()


def test_a_merge_refuses_a_target_that_a_job_is_adding_to(location, tmp_path, cli):
    target = location.within(str(tmp_path / "target"))
    with in_use(target):
        assert "a job is using" in cli("store", "merge", location.store, target.store)[2]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Server(shop.sorter({"m": 100})) as server:
        yield server


def test_deleting_a_studys_model_spares_the_same_id_elsewhere_or_with_other_settings(server, cli):
    with Server(server.answer) as other:
        entry = {"id": "m", "base_url": server.url}
        models = {"a": entry, "b": entry | {"base_url": other.url}, "c": entry | {"extra_body": {"top_a": 1}}}
        write_shop(server, items=4, models=models, strategies=["answer_only"])
        run_steps()
        code, _, error = cli("store", "delete", "m", "--yes")
        assert (code, "at several addresses" in error) == (1, True)
        assert "Deleted 4 calls" in cli("store", "delete", "a", "--yes")[1]
        assert (len(server.bodies), len(other.bodies)) == (8, 4)
    left = [len(Reader(entry)) for entry in inventory.locations("store")]
    assert sorted(left) == [0, 4, 4]
    (deleted,) = [entry for entry in inventory.locations("store") if not entry.files()]
    identity = inventory.identity_of(deleted)
    assert (identity["base_url"], identity.get("extra_body")) == (server.url, None)


def test_a_run_copies_nothing_from_the_working_folders_store(server, tmp_path, capsys):
    study = write_shop(server, items=4, store=None, strategies=["answer_only"])
    run_steps()
    before = contents("store")
    moved = tmp_path / "moved"
    moved.mkdir()
    for file in (study, Path("t.csv")):
        file.rename(moved / file.name)

    def start():
        with like_a_process():
            return make_run(configfiles=(moved / "study.yaml",)).pending

    with pytest.raises(SystemExit):
        start()
    assert f"add `store: {tmp_path}/store`" in capsys.readouterr().err
    assert not (moved / "store").exists()
    with Writer(StoreLocation(str(moved / "store"), MODEL)) as writer:
        writer.add(request(0), completion())
    start()
    assert len(inventory.locations(str(moved / "store"))) == 1
    assert contents("store") == before


@pytest.mark.parametrize(
    ("number", "cure"),
    [(errno.EROFS, "Make the store writable"), (errno.EACCES, "Make the store writable"), (errno.ENOSPC, "Free some")],
)
def test_a_store_that_takes_no_file_is_found_before_any_call_and_still_serves(server, monkeypatch, number, cure):
    def refuse(*_):
        raise OSError(number, "refused")

    write_shop(server, items=4, strategies=["answer_only"])
    run_steps()
    monkeypatch.setattr("bigotok.store.location.write_atomically", refuse)
    shutil.rmtree("results")
    assert list(summary_of(run_steps()).accuracy) == [100]
    write_shop(server, items=4)
    with pytest.raises(BigotokError, match=cure):
        run_steps()
    assert len(server.bodies) == 4


def test_completions_in_the_temporary_folder_are_for_their_owner_only(location, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(location, "add", refuse)
    with pytest.raises(BigotokError, match=r"are safe in .* Make the store writable"), Writer(location) as writer:
        writer.add(request(9), completion())
    assert stat.S_IMODE(local_stand_in(location.store).stat().st_mode) == 0o700


def test_a_store_without_locks_is_locked_on_this_machine(location):
    (Path(location.store) / "locks").touch()  # so that no lock can be made there
    with sole_caller(location.store, "m", "address"):
        (file,) = local_stand_in(location.store).glob("locks/*")
        assert try_lock(file) is None
