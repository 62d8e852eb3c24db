"""What an import records so that a verdict can check its premises: clusters and near misses."""

import pandas as pd
import pytest

COUNTED = {"correct": 1, "tokens_in": 10, "tokens_out": 5}


@pytest.fixture
def imported(tmp_path, cli):
    """Import a table of these columns, and return what was printed, the cell's items and its row of the summary."""

    def run(columns, *flags):
        file = tmp_path / "plain.csv"
        pd.DataFrame(columns).to_csv(file, index=False)
        out = tmp_path / "out"
        output = cli("import", file, "--out", out, *flags)[1]
        (cell,) = out.glob("cells/**/*.parquet")
        return output, pd.read_parquet(cell), pd.read_csv(out / "tables" / "summary.csv").iloc[0]

    return run


@pytest.mark.parametrize("column", ["cluster", "group"])
def test_equal_prompts_and_a_tables_groups_make_clusters_and_empty_ones_do_not(imported, column):
    prompts = ["Why?", "Why?", "How?", "Who?", "", ""]
    groups = ["", "x", "x", "y", "", ""]
    _, items, _ = imported({"id": list("abcdef"), "prompt": prompts, column: groups, **COUNTED})
    assert list(items.cluster) == list("aaadef")


def test_an_import_says_when_most_of_its_items_are_copies(imported):
    output, _, _ = imported({"id": range(12), "prompt": ["Why?", "How?"] * 6, **COUNTED})
    assert "its 12 items count as 2" in output


def test_near_misses_are_noted_unless_the_user_has_found_them_wrong(imported):
    golds = range(101, 113)
    replies = [f"{gold} million" for gold in golds]
    columns = {"id": range(12), "gold": golds, "reply": replies, "tokens_in": 10, "tokens_out": 5}
    assert "`unit: million`" in imported(columns)[2].near_miss_note
    assert pd.isna(imported(columns, "--check-near-misses", "false")[2].near_miss_note)
