from decimal import Decimal

import pytest

from bigotok.errors import BigotokError
from bigotok.files.tabular.numbers import canonical_number, decimal_mark, readings


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,234", {".": "1234", ",": "1.234"}),
        ("2,5", {",": "2.5"}),
        ("$1,200.50", {".": "1200.5"}),
        ("1.200,50 €", {",": "1200.5"}),
        ("12,34,567.5", {".": "1234567.5"}),
        ("1'000", {".": "1000", ",": "1000"}),
        ("(4.5)", {".": "-4.5"}),
        ("4.5-", {".": "-4.5"}),
        ("−1.5e3", {".": "-1500"}),
        ("-0.0", {".": "0"}),
        ("1,2,3", {}),
        ("three", {}),
        ("", {}),
    ],
)
def test_a_number_is_read_under_each_decimal_mark_that_fits_it(text, expected):
    assert {mark: canonical_number(value) for mark, value in readings(text).items()} == expected


def test_a_long_number_loses_no_digits():
    assert readings("0.1234567890123456789") == {".": Decimal("0.1234567890123456789")}


def mark_of(*texts, semicolons=False):
    values = [(f"line {number}", text) for number, text in enumerate(texts, 1)]
    return decimal_mark(values, semicolons, "The cure.")


def test_one_unambiguous_value_settles_the_mark_for_the_table():
    assert mark_of("1,234", "2,5") == ","
    assert mark_of("1,234", "2.5") == "."


def test_an_ambiguous_comma_is_refused():
    with pytest.raises(BigotokError, match=r"line 2: in '1,234' the mark could be.*The cure\."):
        mark_of("7", "1,234")


def test_an_ambiguous_point_is_refused_only_in_a_table_with_semicolons():
    assert mark_of("1.234") == "."
    with pytest.raises(BigotokError, match="the mark could be"):
        mark_of("1.234", semicolons=True)


def test_both_marks_in_one_table_are_refused():
    with pytest.raises(BigotokError, match=r"line 2: '2,5' has a decimal comma, and '1\.5' a decimal point"):
        mark_of("1.5", "2,5")
