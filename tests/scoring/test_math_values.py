"""The process that compares mathematical values, served here in the tests' own."""

import io
import json
import logging

import pytest

from bigotok.scoring import math_values


@pytest.fixture
def ask(monkeypatch, capsys):
    """Sends requests, each a pair of an answer and its golds, and returns the responses."""

    def responses_to(*requests):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(json.dumps(request) + "\n" for request in requests)))
        math_values.serve()
        greeting, *responses = map(json.loads, capsys.readouterr().out.splitlines())
        assert greeting == "ready"
        return responses

    yield responses_to
    logging.disable(logging.NOTSET)  # serving turned it off


@pytest.mark.parametrize(
    ("answer", "gold", "expected"),
    [
        ("0.5", r"\frac{1}{2}", True),
        ("sqrt(8)", r"2\sqrt{2}", True),
        ("3.14159", r"\pi", True),
        ("3.14", r"\pi", False),
        (r"\frac{1}{3}", "0.333333", True),
        ("0.0000001", "0.0000002", False),
        ("x > 2", r"(2, \infty)", True),
        ("2x > 4", r"(2, \infty)", False),
    ],
)
def test_values_are_equal_exactly_or_to_six_figures(ask, answer, gold, expected):
    ((is_equal, _),) = ask([answer, [gold]])
    assert is_equal == expected


def test_any_of_several_golds_will_do(ask):
    ((is_equal, _),) = ask(["2", ["1", "2"]])
    assert is_equal


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("0.5", r"\frac{1}{2}", True),
        ("x = 3", "3", True),
        ("(x+1)^2", "x^2+2x+1", True),
        (r"\{1, 2\}", r"\{2, 1\}", True),
        (r"\begin{pmatrix}0.5\\1\end{pmatrix}", r"\begin{pmatrix}\frac{1}{2}\\1\end{pmatrix}", True),
        ("0.0000001", "0.0000002", False),
        ("(1, 2)", "(2, 1)", False),
    ],
)
def test_two_answers_are_one_vote_if_their_values_are_equal(ask, first, second, expected):
    (_, first_vote), (_, second_vote) = ask([first, []], [second, []])
    assert (first_vote == second_vote) == expected


def test_a_word_has_no_value(ask):
    assert ask(["east", ["seat"]]) == [None]


def test_a_request_that_fails_does_not_end_the_service(ask):
    assert ask(["no golds"], ["2", ["2"]]) == [None, [True, "2"]]
