"""Answers are equal only when they are equal, and as the benchmark's keys say."""

from decimal import Decimal

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bigotok import extract_answer, score

SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def plain(value):
    return f"{value:f}"


def mantissa_and_power(value):
    mantissa, _, power = f"{value:e}".partition("e")
    return mantissa, str(int(power))


def latex_power_of_ten(value):
    mantissa, power = mantissa_and_power(value)
    return f"{mantissa} \\times 10^{{{power}}}"


def superscript_power_of_ten(value):
    mantissa, power = mantissa_and_power(value)
    return f"{mantissa} × 10{power.translate(SUPERSCRIPTS)}"


def in_millions(value):
    mantissa, _ = mantissa_and_power(value)
    millions = Decimal(f"{mantissa}e{value.adjusted() - 6}")
    return f"{millions:f} million"


NOTATIONS = [
    plain,
    lambda value: f"{value:,f}",
    lambda value: f"{value:e}",
    latex_power_of_ten,
    superscript_power_of_ten,
    lambda value: "{}/{}".format(*value.as_integer_ratio()),
    lambda value: "\\frac{{{}}}{{{}}}".format(*value.as_integer_ratio()),
    in_millions,
    lambda value: f"${value:f}",
]
DIGITS = st.integers(1, 10**4) | st.integers(1, 10**30)
POWERS = st.integers(-6, 6) | st.integers(-140, 140)


@st.composite
def different_numbers(draw):
    """Two numbers that differ in little: the last digit, the sign, or the power of ten."""
    digits = draw(DIGITS)
    power = draw(POWERS)
    others = [(digits + 1, power), (-digits, power), (digits, power + 1), (digits, -power), (3 * digits, power)]
    other_digits, other_power = draw(st.sampled_from(others))
    pair = [Decimal(f"{digits}e{power}"), Decimal(f"{other_digits}e{other_power}")]
    assume(pair[0] != pair[1])
    return draw(st.permutations(pair))


@pytest.mark.slow
@pytest.mark.parametrize("scorer", ["exact", "math", "f1", "json"])
@settings(max_examples=250, derandomize=True, deadline=None)
@given(different_numbers(), st.sampled_from(NOTATIONS), st.sampled_from(NOTATIONS), st.booleans())
def test_two_different_numbers_are_never_equal(scorer, numbers, write_answer, write_gold, boxed):
    answer = write_answer(numbers[0])
    gold = write_gold(numbers[1])
    reply = f"\\boxed{{{answer}}}" if boxed else f"The answer is {answer}."
    if scorer == "json":
        reply = f'{{"x": {numbers[0]:e}}}'
        gold = f'{{"x": {numbers[1]:f}}}'
    assert score(reply, gold, scorer).value < 1


@pytest.mark.parametrize("scorer", ["exact", "math"])
@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.integers(-(10**9), 10**9).filter(bool), st.integers(-19, 19), st.sampled_from(NOTATIONS))
def test_one_number_is_equal_in_any_notation(scorer, digits, power, write):
    value = Decimal(f"{digits}e{power}")
    assert score(f"\\boxed{{{write(value)}}}", plain(value), scorer).value == 1


@pytest.mark.parametrize(
    ("answer", "gold", "equal"),
    [
        ("0.333333", "\\frac13", True),
        ("(0.666667, 1)", "(\\frac23, 1)", True),
        ("\\pi", "3.14159", True),
        ("0.33333", "\\frac13", False),
        ("0.333334", "\\frac13", False),
        ("0.0000001", "0", False),
        ("(10^{-19}, 1)", "(3\\times10^{-19}, 1)", False),
        ("\\sqrt{2}\\times10^{-30}", "\\sqrt{3}\\times10^{-30}", False),
        ("12 cm", "12 km", False),
        ("12\\text{ cm}", "12\\text{ km}", False),
        ("12\\text{ cm}^2", "12\\text{ cm}", False),
        ("12\\text{ mol}", "12\\text{ mmol}", False),
        ("12\\text{ million}", "12", False),
        ("12\\text{ centimeters}", "12\\text{ cm}", True),
        ("64\\text{ ft}^2", "64\\text{ square feet}", True),
        ("72\\text{ degrees}", "72^\\circ", True),
        ("5\\text{ red balls}", "5\\text{ balls}", True),
        ("07:45 PM", "7:45 \\text{ p.m.}", True),
        ("7:45", "7:45 \\text{ p.m.}", True),
        ("4:6", "2:3", True),
        ("1:2:3", "1:3:2", False),
        ("-2 < x < 2", "(-2, 2)", True),
        ("x^2 < 4", "(-2, 2)", False),
        ("t > 3", "[3, \\infty)", False),
    ],
)
def test_math_keeps_small_values_units_and_times_apart(answer, gold, equal):
    assert score(f"\\boxed{{{answer}}}", gold, "math").value == equal


def test_small_values_are_different_votes():
    smaller = score("\\boxed{1.6\\times10^{-19}}", "1", "math")
    larger = score("\\boxed{4.8\\times10^{-19}}", "1", "math")
    assert smaller.vote != larger.vote


@pytest.mark.parametrize(
    ("reply", "gold", "value"),
    [
        ("2.5 mg", "25 mg", 0.5),
        ("1/2", "12", 0),
        ("$1,200", "1200", 1),
        ("COVID-19", "covid19", 1),
        ("in 1901", "1901", 2 / 3),
    ],
)
def test_f1_keeps_what_is_part_of_a_number(reply, gold, value):
    assert score(reply, gold, "f1").value == pytest.approx(value)


@pytest.mark.parametrize(
    ("reply", "gold"),
    [
        ("The answer is 14 million.", "14"),
        ("The answer is 14 or 15.", "14"),
        ("The answer is -14 crates.", "14"),
        ("The answer is 1.10.2.", "1.1.2"),
        ("The answer is 7.", "007"),
        ("The answer is 12:30.", "12"),
        ("The answer is 12 March 2020.", "12"),
        ("The answer is 3 May 2024.", "03/05/2024"),
        ("It is not 2025-08-31.", "2025-08-31"),
        ("It runs from 03/14/2022 until 03/16/2022.", "03/16/2022"),
    ],
)
def test_a_part_of_free_text_counts_only_where_it_is_the_whole_answer(reply, gold):
    assert score(reply, gold, kind="freeform").value == 0


@pytest.mark.parametrize("scorer", ["exact", "math"])
@pytest.mark.parametrize(
    ("answer", "gold", "keys", "value"),
    [
        ("1,590", "1577", {"tolerance": "1%"}, 1),
        ("1,600", "1577", {"tolerance": "1%"}, 0),
        ("10.4", "10", {"tolerance": "±0.5"}, 1),
        ("$1,577 million", "1577", {"tolerance": "1%"}, 0),
        ("$1,577 million", "1577", {"unit": "million"}, 1),
        ("1,577", "1577", {"unit": "million"}, 1),
        ("$1,577 billion", "1577", {"unit": "million"}, 0),
        ("1,577 thousand", "1577000", {"unit": "million"}, 0),
        ("$1.58B", "1577", {"unit": "million", "tolerance": "1%"}, 1),
        ("1.9%", "0.019", {"tolerance": "1%"}, 1),
        ("1.9%", "0.019", {"unit": ["million", "fraction"]}, 1),
        ("1.9", "0.019", {"unit": "fraction"}, 0),
        ("0.019", "1.9", {"unit": "percent"}, 1),
        ("35%", "35", {"tolerance": "1%"}, 1),
        ("1.577 billion", "1577 million", {}, 1),
    ],
)
def test_a_number_is_right_within_the_tolerance_and_in_the_golds_unit(scorer, answer, gold, keys, value):
    assert score(f"The answer is {answer}.", gold, scorer, **keys).value == value


@pytest.mark.parametrize(
    ("replies", "golds"),
    [
        (["$75", "It comes to $75.00.", "Answer: 75 dollars"], ["$75.00", "$80"]),
        (["2024-03-16", "03/16/2024", "It is due on 16 March 2024."], ["2024-03-16", "May 1, 2024"]),
    ],
)
def test_the_spellings_of_an_amount_or_a_date_in_free_text_are_one_vote(replies, golds):
    assert len({score(reply, gold, kind="freeform").vote for reply in replies for gold in golds}) == 1


def test_tolerance_applies_to_the_value_of_a_formula():
    assert score("\\boxed{1.41}", "\\sqrt{2}", "math", tolerance="1%").value == 1


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('Not Answer("A"). The answer is B.\nAction: Answer("C")', "C"),
        ("The answer is C.", None),
        ('<think>Answer("C")', None),
    ],
)
def test_the_last_match_of_an_answer_pattern_is_the_answer(reply, answer):
    assert score(reply, "C", answer_pattern=r'Answer\("(.)"\)').answer == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Answer: D, B", "B, D"),
        ("The answer is BD.", "B, D"),
        ("The answer is (B) birch and (D) willow, because both are soft.", "B, D"),
        ('The answer is ["birch", "willow"].', "B, D"),
        ("**Answer:**\n- birch\n- willow", "B, D"),
        ("Oak is hard.\nSo B and D are correct.", "B, D"),
        ("B D", "B, D"),
        ("The answer is none.", "none"),
        ("The answer is B or D.", None),
        ("The answer is birch, pine.", None),
        ("A) oak is hard\nB) birch is soft", None),
        ("I cannot say.", None),
    ],
)
def test_a_set_is_read_only_from_a_plain_list_of_known_options(reply, answer):
    assert extract_answer(reply, "set", ["oak", "birch", "maple", "willow"]) == answer


def test_a_set_with_no_labels_is_compared_without_order_or_case():
    gold = ["Oslo", "Bergen"]
    assert score("bergen and Oslo.", gold, kind="set").value == 1
    assert score("Oslo", gold, kind="set").value == 0
