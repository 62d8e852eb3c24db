import pyarrow as pa
import pytest

from bigotok.files import parquet, stamped
from bigotok.files.frozen import Frozen
from bigotok.files.origin import Origin, origin_holds, read_origin
from bigotok.files.paths import Paths


@pytest.fixture
def paths(tmp_path):
    return Paths(tmp_path / "results")


@pytest.fixture
def source(paths):
    """A file that is read to make a result."""
    paths.root.mkdir()
    file = paths.root / "source.txt"
    file.write_text("first")
    return file


@pytest.fixture(params=["result.json", "result.parquet"])
def result(request, paths, source):
    """A result that was made from `source`, with the fingerprint "abc"."""
    file = paths.root / request.param
    origin = Origin.of("abc", paths, [source])
    if file.suffix == ".json":
        stamped.write(file, Frozen(), origin)
    else:
        table = pa.table({"x": [1]})
        parquet.write(file, table, table.schema, "cell", origin.model_dump())
    return file


def test_an_origin_holds_only_for_its_own_fingerprint(result, paths):
    assert origin_holds(result, "abc", paths)
    assert not origin_holds(result, "other", paths)


def test_a_changed_source_breaks_the_origin(result, paths, source):
    source.write_text("the second")
    assert not origin_holds(result, "abc", paths)
    assert read_origin(result).changed_files(paths) == [source]


def test_a_deleted_source_breaks_the_origin(result, paths, source):
    source.unlink()
    assert not origin_holds(result, "abc", paths)


def test_a_source_that_is_written_again_unchanged_keeps_the_origin(result, paths, source):
    source.unlink()
    source.write_text("first")
    assert origin_holds(result, "abc", paths)


def test_an_origin_holds_after_the_results_are_moved(result, paths, tmp_path):
    moved = Paths(paths.root.rename(tmp_path / "moved"))
    assert origin_holds(moved.root / result.name, "abc", moved)


def test_a_damaged_or_missing_result_has_no_origin(result):
    result.write_bytes(result.read_bytes()[:20])
    assert read_origin(result) is None
    result.unlink()
    assert read_origin(result) is None
