"""A scorer of the user's own: the function `score(reply, gold)` in a Python file."""

import copy
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from bigotok.benchmarks.dataset import Item
from bigotok.errors import BigotokError
from bigotok.files.tabular.table import column_name
from bigotok.files.user_code import fault_in, run_code
from bigotok.files.user_reads import following_reads
from bigotok.scoring import exact
from bigotok.scoring.base import NO_ANSWER, Score, Scorer
from bigotok.scoring.extract.markers import final_text

_OF_THE_ITEM = ("question", "choices", "subtask", "row")  # given to a function that has such a parameter


class _Row(dict[str, Any]):
    """A row whose columns can be looked up as the table heads them."""

    def __missing__(self, heading: str) -> Any:
        if column_name(heading) not in self:
            raise KeyError(f"the row has no column '{heading}'; it has {', '.join(self)}")
        return self[column_name(heading)]


@cache
def from_file(file: str, code: str) -> Scorer:
    try:
        function = run_code(file, code).get("score")
    except (Exception, SystemExit) as error:
        raise fault_in(file, error) from error
    if not callable(function):
        raise BigotokError(f"{file} has no function `score`. Write `def score(reply, gold)`; see docs/scoring.md.")
    scorer = from_function(function, file)
    return scorer._replace(score=following_reads()(scorer.score))


def from_function(function: Callable[..., Any], file: str) -> Scorer:
    """The function returns a value from 0 to 1, or a pair of that and the answer. If it fails, the scoring stops."""
    parameters = list(inspect.signature(function).parameters.values())

    def score(item: Item, reply: str) -> Score:
        text = final_text(reply)
        if item.rules and item.rules.answer_pattern:
            text = item.rules.find(text) or ""
        if not text:
            return NO_ANSWER
        try:
            results = [_call(function, parameters, item, text, gold) for gold in item.golds]
            return max((_as_score(result, item, text) for result in results), key=lambda score: score.value)
        except (Exception, SystemExit) as error:
            raise BigotokError(
                f"{fault_in(file, error)} (item {item.id}). Make `score` return 0 for such a reply."
            ) from error

    return Scorer("file", score, partial_credit=True)


def _call(function: Callable[..., Any], parameters: list[inspect.Parameter], item: Item, text: str, gold: str) -> Any:
    """Call the function with the reply, the gold if it takes one, and what else its parameters name."""
    row = _Row(copy.deepcopy(item.row or {}))
    offered = {name: getattr(item, name) for name in _OF_THE_ITEM} | {"row": row}
    positional: list[str | None] = [text]
    named = {}
    for place, parameter in enumerate(parameters):
        name = parameter.name
        is_required = parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
        if parameter.kind is parameter.VAR_POSITIONAL:
            positional = [text, gold] if place < 2 else positional
        elif place > 0 and name in offered:
            named[name] = offered[name]
        elif place == 1 and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD and (gold or name not in row):
            positional.append(gold or None)
        elif place > 0 and name == "gold":
            named[name] = gold or None
        elif place > 0 and is_required:
            named[name] = row[name]
    return function(*positional, **named)


def _as_score(result: Any, item: Item, text: str) -> Score:
    value = result[0] if isinstance(result, tuple) else result
    if value is None or isinstance(value, str) or not 0 <= float(value) <= 1:
        raise ValueError(f"`score` returned {value!r}, and not true, false or a number from 0 to 1")
    if isinstance(result, tuple):
        answer = None if result[1] is None else str(result[1])
        return Score(float(value), answer, answer)
    return exact.any_answer(item, text)._replace(value=float(value))
