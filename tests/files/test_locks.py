import errno
import os

from bigotok.files.locks import try_lock


def test_a_lock_is_refused_while_it_is_held(tmp_path):
    lock = try_lock(tmp_path / ".lock")
    assert lock.is_locked
    assert try_lock(tmp_path / ".lock") is None


def test_a_lock_ends_when_nothing_refers_to_it(tmp_path):
    lock = try_lock(tmp_path / ".lock")
    del lock
    assert try_lock(tmp_path / ".lock").is_locked


def test_work_goes_on_where_the_file_system_has_no_locks(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr("fcntl.flock", flock)
    lock = try_lock(tmp_path / ".lock")
    assert lock is not None
    assert not lock.is_locked
