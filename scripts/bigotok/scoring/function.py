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

_ITEM_FIELDS = ("question", "choices", "subtask", "row")  # given to a function that has such a parameter


class _Row(dict[str, Any]):
    """A row whose columns can be looked up as the table heads them."""

    def __missing__(self, heading: str) -> Any:
        if column_name(heading) not in self:
            raise KeyError(f"the row has no column '{heading}'; it has {', '.join(self)}")
        return self[column_name(heading)]


@cache
def from_file(file: str, code: str) -> Scorer:
    """Run the text of the user's file, and make a scorer of its `score`. The files that it reads are recorded."""
    try:
        function = run_code(file, code).get("score")
    except (Exception, SystemExit) as error:
        raise fault_in(file, error) from error
    if not callable(function):
        raise BigotokError(f"{file} has no function `score`. Write `def score(reply, gold)`; see docs/scoring.md.")
    scorer = from_function(function, file)
    return scorer._replace(score=following_reads()(scorer.score))


def from_function(function: Callable[..., Any], file: str) -> Scorer:
    """Make a scorer of the user's function, which `file` names in errors.

    The function returns a value from 0 to 1, or a pair of that and the answer. If it fails, the scoring stops.
    """
    parameters = list(inspect.signature(function).parameters.values())

    def score(item: Item, reply: str) -> Score:
        """Call the function once for each gold, and keep the best score."""
        text = final_text(reply)
        if item.rules and item.rules.answer_pattern:
            text = item.rules.find(text) or ""
        if not text:
            return NO_ANSWER
        try:
            results = [_call(function, parameters, item, text, gold) for gold in item.golds]
            scores = [_as_score(result, item, text) for result in results]
            return max(scores, key=lambda score: score.value)
        except (Exception, SystemExit) as error:
            raise BigotokError(
                f"{fault_in(file, error)} (item {item.id}). Make `score` return 0 for such a reply."
            ) from error

    return Scorer("file", score, partial_credit=True)


def _call(function: Callable[..., Any], parameters: list[inspect.Parameter], item: Item, text: str, gold: str) -> Any:
    """Call the function with the reply, the gold if it takes one, and the item's fields and columns that it names."""
    row = _Row(copy.deepcopy(item.row or {}))
    item_fields = {name: getattr(item, name) for name in _ITEM_FIELDS} | {"row": row}
    positional: list[str | None] = [text]
    named = {}
    for position, parameter in enumerate(parameters):
        if parameter.kind is parameter.VAR_POSITIONAL:
            if position < 2:
                positional = [text, gold]
            continue
        if position == 0:  # the reply
            continue
        name = parameter.name
        is_second_positional = position == 1 and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        is_required = parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
        if name in item_fields:
            named[name] = item_fields[name]
        elif is_second_positional and (gold or name not in row):  # with no gold, it may name a column
            positional.append(gold or None)
        elif name == "gold":
            named[name] = gold or None
        elif is_required:
            named[name] = row[name]
    return function(*positional, **named)


def _as_score(result: Any, item: Item, text: str) -> Score:
    """Check what the user's function returned. If it gave no answer with its value, extract one."""
    value = result[0] if isinstance(result, tuple) else result
    if value is None or isinstance(value, str) or not 0 <= float(value) <= 1:
        raise ValueError(f"`score` returned {value!r}, and not true, false or a number from 0 to 1")
    if isinstance(result, tuple):
        answer = None if result[1] is None else str(result[1])
        return Score(float(value), answer, answer)
    return exact.ungraded(item, text)._replace(value=float(value))
