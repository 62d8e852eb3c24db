import pytest

from bigotok.analysis.summary_files import read_tables
from bigotok.errors import BigotokError

CLEAN = "model,benchmark,strategy,k,tokens_total,accuracy\nNA,007,vanilla_io,0,100.5,50.5\nNA,007,cot_sc5,3,900,60\n"


@pytest.fixture
def read(tmp_path):
    def saved(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_text(text, encoding=encoding)
        return read_tables([tmp_path / "t.csv"])

    return saved


def test_names_stay_text(read):
    row = read(CLEAN).iloc[0]
    assert (row.model, row.benchmark) == ("NA", "007")


def test_a_method_that_is_not_stated_is_not_made_up(read):
    row = read(CLEAN).iloc[0]
    assert (row.unit, row.protocol) == ("not stated", "not stated")


def test_p_comes_from_the_name_and_token_cost_from_the_figures(read):
    vote = read(CLEAN).iloc[1]
    assert (vote.p, vote.average_tc) == (5, 15)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", ";").replace(".", ","), "utf-8"),
        ("My results,,\n\n" + CLEAN.replace("\n", "\r\n,,,\r\n"), "utf-8"),
        (CLEAN.replace("tokens_total,accuracy", " Tokens Total , ACCURACY").replace("60", "60%"), "utf-8"),
    ],
)
def test_encodings_separators_and_loose_headers_change_nothing(read, text, encoding):
    assert read(text, encoding).equals(read(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("accuracy", "acuracy", "no column is named 'accuracy'"),
        (",60", ",160", "line 3: accuracy is '160'"),
        ("900", "many", "line 3: tokens_total is 'many'"),
        ("100.5,50.5", '"1,900",50', "line 2: in '1,900' the mark could be for thousands or decimals"),
        ("900", '"9,5"', "line 3: '9,5' has a decimal comma"),
        ("900", "1,900", "line 3: more fields than the header"),
        ("cot_sc5,3", "vanilla_io,0", "line 3: NA/007/vanilla_io is listed twice"),
        ("cot_sc5,3", "cot_sc5,", "line 3: cot_sc5 needs its 'k'"),
        (CLEAN, "", "has no rows"),
    ],
)
def test_a_fault_is_named_with_its_line(read, old, new, message):
    with pytest.raises(BigotokError, match=message):
        read(CLEAN.replace(old, new))


def test_rows_in_different_units_are_not_pooled(read):
    with pytest.raises(BigotokError, match="cannot be pooled"):
        read(CLEAN.replace("accuracy", "accuracy,unit").replace("50.5", "50.5,tokens").replace(",60", ",60,words"))
