import pytest

from bigotok.files.atomic import replacing, write_atomically


def test_text_is_written_as_utf8_into_a_folder_that_is_made_for_it(tmp_path):
    file = tmp_path / "new" / "folder" / "file.txt"
    write_atomically(file, "café")
    assert file.read_bytes() == "café".encode()


def test_readers_see_the_old_content_until_the_writing_ends(tmp_path):
    file = tmp_path / "file"
    file.write_bytes(b"old")
    with replacing(file) as opened:
        opened.write(b"new")
        opened.flush()
        assert file.read_bytes() == b"old"
    assert file.read_bytes() == b"new"
    assert list(tmp_path.iterdir()) == [file]


def test_a_failed_write_keeps_the_old_content_and_leaves_no_temporary_file(tmp_path):
    file = tmp_path / "file"
    file.write_bytes(b"old")
    with pytest.raises(OSError, match="disk full"), replacing(file) as opened:
        opened.write(b"half")
        raise OSError("disk full")
    assert file.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [file]
