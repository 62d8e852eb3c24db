import re

import pytest

from bigotok.files.paths import NAME, Paths, folder_name


@pytest.mark.parametrize(
    ("text", "expected"),
    [("my tickets (1)", "my_tickets_1_"), ("../up", "up"), ("数学", "task"), ("x" * 200, "x" * 90)],
)
def test_any_text_becomes_a_name_that_stays_inside_the_results(text, expected):
    name = folder_name(text, otherwise="task")
    assert name == expected
    assert re.fullmatch(NAME, name)


def test_a_path_with_no_arguments_is_snakemakes_pattern_for_it():
    paths = Paths.of("study")
    filled = str(paths.cell()).format(model="m", benchmark="b", strategy="s")
    assert filled == str(paths.cell("m/b/s")) == "results/study/cells/m/b/s.parquet"
