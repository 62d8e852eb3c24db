import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bigotok.errors import BigotokError
from bigotok.files import parquet

FIRST = pa.table({"item_id": ["a", "b"], "tokens": [1, None]})
SECOND = pa.table({"item_id": ["b", "c"], "tokens": [3, 4]})


@pytest.fixture
def file(tmp_path):
    parquet.write(tmp_path / "t.parquet", [FIRST, SECOND], FIRST.schema, "calls", {"model": "tiny"})
    return tmp_path / "t.parquet"


def test_a_file_reads_back_with_its_kind_version_and_further_fields(file):
    table, stamp = parquet.read(file)
    assert table.to_pylist() == FIRST.to_pylist() + SECOND.to_pylist()
    assert stamp == {"model": "tiny", "kind": "calls", "version": 1}
    assert parquet.read_stamp(file) == stamp


def test_each_written_table_is_a_row_group_and_they_can_be_read_twice(file):
    groups = parquet.RowGroups(file, ["item_id"])
    expected = [{"item_id": ["a", "b"]}, {"item_id": ["b", "c"]}]
    assert [group.to_pydict() for group in groups] == expected
    assert [group.to_pydict() for group in groups] == expected


@pytest.mark.parametrize("repetitive", [(), ("item_id",)])
def test_an_items_rows_are_found_in_every_row_group(file, repetitive):
    rows = parquet.rows_of_items(file, ["item_id", "tokens"], ["b"], repetitive)
    assert list(rows) == [{"item_id": "b", "tokens": None}, {"item_id": "b", "tokens": 3}]


def test_encoded_rows_are_stamped_and_split_into_batches():
    rows = [{"item_id": "a", "tokens": number} for number in range(parquet.BATCH_ROWS + 1)]
    opened = pq.ParquetFile(pa.BufferReader(parquet.encode(rows, FIRST.schema, "completions", {})))
    assert parquet.stamp_of(opened, "name") == {"kind": "completions", "version": 1}
    assert opened.num_row_groups == 2
    assert opened.read().to_pylist() == rows


def test_a_null_and_a_missing_column_read_as_nan():
    np.testing.assert_array_equal(parquet.floats(FIRST, "tokens"), [1, np.nan])
    np.testing.assert_array_equal(parquet.floats(FIRST, "latency"), [np.nan, np.nan])


def test_a_file_of_a_later_release_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later_release:
        later_release.setattr(parquet, "FORMAT_VERSION", 2)
        parquet.write(tmp_path / "t.parquet", FIRST, FIRST.schema, "calls", {})
    with pytest.raises(BigotokError, match=r"has format version 2.*Upgrade bigotok"):
        parquet.read(tmp_path / "t.parquet")


def test_another_programs_file_is_refused(tmp_path):
    pq.write_table(FIRST, tmp_path / "t.parquet")
    with pytest.raises(BigotokError, match="no bigotok stamp"):
        parquet.read(tmp_path / "t.parquet")


def test_a_truncated_file_is_named_with_the_cure(file):
    file.write_bytes(file.read_bytes()[:-10])
    with pytest.raises(BigotokError, match=r"t\.parquet cannot be read.*Delete it"):
        parquet.read(file)


def test_one_changed_bit_in_the_data_is_noticed(file):
    column = pq.read_metadata(file).row_group(0).column(0)
    last_byte_of_column = column.dictionary_page_offset + column.total_compressed_size - 1
    content = bytearray(file.read_bytes())
    content[last_byte_of_column] ^= 1
    file.write_bytes(content)
    with pytest.raises(BigotokError, match="checksum"):
        parquet.read(file)
