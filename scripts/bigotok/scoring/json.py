"""The `json` scorer: the share of the gold's fields that the reply's JSON has right. Further fields are ignored."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from bigotok.benchmarks.dataset import Item
from bigotok.scoring.base import NO_ANSWER, Score, Scorer
from bigotok.scoring.extract import extract_answer, normalise
from bigotok.scoring.extract.structured import fields


def score(item: Item, reply: str) -> Score:
    if (answer := extract_answer(reply, "json")) is None:
        return NO_ANSWER
    return Score(_share_right(field_results(item.golds, answer)), answer, normalise(answer, "json"))


def field_results(golds: Sequence[str], answer: str | None) -> dict[str, bool]:
    """Whether the answer has each field right, by its path, for the gold that it matches best.

    A lone tool call can match a gold that is a list of calls, one call, or only its arguments.
    """
    forms = [fields(form) for form in _forms(answer or "")]
    wanted = [fields(_with_plain_calls(gold)) for gold in golds]
    results = [{path: form.get(path) == value for path, value in gold.items()} for gold in wanted for form in forms]
    return max(results, key=_share_right, default={})


def _share_right(results: dict[str, bool]) -> float:
    return sum(results.values()) / len(results) if results else 0.0


def _forms(answer: str) -> list[str]:
    """The answer; and if it is one tool call, that call in a list, alone, and as its arguments."""
    calls = _tool_calls(answer)
    if len(calls) != 1:
        return [_with_plain_calls(answer)]
    return [answer, *map(json.dumps, (calls, calls[0], calls[0]["arguments"]))]


def _with_plain_calls(document: str) -> str:
    """The document, with any tool calls as a list of `name` and `arguments`."""
    calls = _tool_calls(document)
    return json.dumps(calls[0] if len(calls) == 1 else calls) if calls else document


def _tool_calls(document: str) -> list[dict[str, Any]]:
    """The calls in a document that holds nothing else, as a reply has them or in OpenAI's own form."""
    if '"arguments"' not in document:
        return []
    with suppress(ValueError, RecursionError, AttributeError):
        value = json.loads(document, strict=False)
        calls = [entry.get("function", entry) for entry in (value if isinstance(value, list) else [value])]
        if all(set(call) == {"name", "arguments"} for call in calls):
            return [call | {"arguments": _parsed(call["arguments"])} for call in calls]
    return []


def _parsed(arguments: Any) -> Any:
    """A call's arguments, which OpenAI's form has as a string of JSON."""
    with suppress(ValueError, TypeError):
        return json.loads(arguments)
    return arguments


SCORER = Scorer("json", score, partial_credit=True)
