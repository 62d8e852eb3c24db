"""Writing and reading completions: side by side, with damaged files and on full disks."""

import errno
import multiprocessing
import tempfile
from pathlib import Path

import pytest

from bigotok.calls.completion import Request
from bigotok.calls.stops import Stops
from bigotok.errors import BigotokError
from bigotok.files import parquet
from bigotok.store import Reader, StoreLocation, Writer, recover_rescued
from bigotok.store.writer import FLUSH_SECONDS
from support.checkout import wait_for
from support.scripted import completion

MODEL = {"id": "org/model", "revision": "r1"}


def request(number):
    return Request(MODEL, ({"role": "user", "content": f"question {number}"},), 8, Stops())


def write(store, numbers, text="x"):
    with Writer(StoreLocation(str(store), MODEL), interval=0.005) as writer:
        for number in numbers:
            writer.add(request(number), completion(text))


def texts(location, count):
    """Return the stored text for each of the first `count` requests, or None where there is none."""
    reader = Reader(location)
    completions = [reader.get(request(number).key) for number in range(count)]
    return [stored.text if stored else None for stored in completions]


@pytest.fixture
def location(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    return StoreLocation(str(tmp_path / "store"), MODEL)


def test_a_completion_comes_back_whole_and_unknown_counts_stay_null(location):
    stored = completion("naïve\x00 🙂\r\n", tokens_in=None, tokens_reasoning=0)
    with Writer(location) as writer:
        writer.add(request(0), stored)
    assert Reader(location).get(request(0).key) == stored


def test_completions_are_flushed_while_the_writer_is_busy_elsewhere(location):
    assert FLUSH_SECONDS < 30
    with Writer(location, interval=0.05) as writer:
        writer.add(request(0), completion())
        wait_for(location.files, "a flush", 20)
        assert texts(location, 1) == ["7"]


def test_of_two_writers_with_one_key_the_first_to_write_wins_for_good(location):
    write(location.store, [0, 1], "first")
    write(location.store, [1, 2], "second")
    assert texts(location, 3) == ["first", "first", "second"]
    assert Reader(location).duplicates == 1


def test_processes_writing_at_once_lose_nothing(location):
    context = multiprocessing.get_context("fork")
    writers = [context.Process(target=write, args=(location.store, range(n, n + 2000))) for n in (0, 1000, 2000)]
    for process in writers:
        process.start()
    for process in writers:
        process.join()
    reader = Reader(location)
    assert (len(reader), reader.duplicates) == (4000, 2000)


@pytest.mark.parametrize("damage", ["truncated", "empty", "flipped"])
def test_a_damaged_file_is_named_kept_and_costs_only_its_own_rows(location, caplog, damage):
    for numbers, text in (([0, 1], "MARKER"), ([1, 2], "spare")):
        with Writer(location) as writer:
            for number in numbers:
                writer.add(request(number), completion(text))
    file = Path(location.files()[0])
    whole = file.read_bytes()
    damaged = {"truncated": whole[:-99], "empty": b"", "flipped": whole.replace(b"MARKER", b"MARKED", 1)}
    file.write_bytes(damaged[damage])
    assert texts(location, 3) == [None, "spare", "spare"]
    assert f"{file} is damaged" in caplog.text
    assert file.exists()


def test_a_half_written_temporary_file_is_not_read(location, caplog):
    write(location.store, [0])
    Path(location.files()[0]).with_name(".abc.tmp").write_bytes(b"PAR1")
    assert (texts(location, 1), caplog.text) == (["x"], "")


def test_a_file_that_is_out_of_reach_is_not_taken_for_lost(location, monkeypatch):
    write(location.store, [0])

    def refuse(file):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(location, "open", refuse)
    with pytest.raises(BigotokError, match="cannot use the store"):
        Reader(location)


def fill_the_disk(monkeypatch, failures):
    """Make the next syncs fail as they do on a full disk, where `failures` yields true."""
    failures = iter(failures)

    def sync(descriptor):
        if next(failures, False):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", sync)


def test_on_a_full_disk_completions_are_rescued_and_later_taken_in(location, monkeypatch):
    write(location.store, [0])
    fill_the_disk(monkeypatch, [True])
    with (
        pytest.raises(BigotokError, match=r"No space left.*last 1 completions are safe in"),
        Writer(location) as writer,
    ):
        writer.add(request(1), completion("y"))
    assert texts(location, 2) == ["x", None]
    recover_rescued(location)
    recover_rescued(location)
    assert (texts(location, 2), Reader(location).duplicates) == (["x", "y"], 0)
    assert not list(Path(location.store).rglob("*.tmp"))


def test_with_every_disk_full_completions_wait_in_memory_for_space(location, monkeypatch, caplog):
    monkeypatch.setattr(Writer, "_flush_regularly", lambda self: None)  # which could use up a failure
    fill_the_disk(monkeypatch, [True] * 6)
    write(location.store, [0])
    assert texts(location, 1) == ["x"]
    assert "Holding 1 completions in memory" in caplog.text


def test_a_file_of_a_later_release_is_refused(location, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(parquet, "FORMAT_VERSION", parquet.FORMAT_VERSION + 1)
        write(location.store, [0])
    with pytest.raises(BigotokError, match="Upgrade bigotok"):
        Reader(location)
