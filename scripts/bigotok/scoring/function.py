"""A scorer of the user's own: the function `score(reply, gold)` in a Python file."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from bigotok.benchmarks.dataset import Item
from bigotok.errors import BigotokError
from bigotok.files.user_code import fault_in, run_code
from bigotok.files.user_reads import following_reads
from bigotok.scoring import exact
from bigotok.scoring.base import NO_ANSWER, Score, Scorer
from bigotok.scoring.extract.markers import final_text

_OPTIONAL = ("question", "choices", "subtask")  # of the item, given to a function that has such a parameter


@cache
def from_file(file: str, code: str) -> Scorer:
    try:
        function = run_code(file, code).get("score")
    except Exception as error:
        raise fault_in(file, error) from error
    if not callable(function):
        raise BigotokError(f"{file} has no function `score`. Write `def score(reply, gold)`; see docs/scoring.md.")
    scorer = from_function(function, file)
    return scorer._replace(score=following_reads()(scorer.score))


def from_function(function: Callable[..., Any], file: str) -> Scorer:
    """The function returns a value from 0 to 1, or a pair of that and the answer. If it fails, the scoring stops."""
    wanted = [name for name in _OPTIONAL if name in inspect.signature(function).parameters]

    def score(item: Item, reply: str) -> Score:
        if not (text := final_text(reply)):
            return NO_ANSWER
        try:
            results = [function(text, gold, **{name: getattr(item, name) for name in wanted}) for gold in item.golds]
            return max((_as_score(result, item, text) for result in results), key=lambda score: score.value)
        except Exception as error:
            raise BigotokError(
                f"{fault_in(file, error)} (item {item.id}). Make `score` return 0 for such a reply."
            ) from error

    return Scorer("file", score, partial_credit=True)


def _as_score(result: Any, item: Item, text: str) -> Score:
    value = result[0] if isinstance(result, tuple) else result
    if value is None or isinstance(value, str) or not 0 <= float(value) <= 1:
        raise ValueError(f"`score` returned {value!r}, and not true, false or a number from 0 to 1")
    if isinstance(result, tuple):
        answer = None if result[1] is None else str(result[1])
        return Score(float(value), answer, answer)
    return exact.any_answer(item, text)._replace(value=float(value))
