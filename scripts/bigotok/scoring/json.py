"""The `json` scorer: the reply's JSON must have all of the gold's fields right.

Further fields are ignored. A further entry of a list, such as one more tool call, is wrong.
"""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from bigotok.benchmarks.dataset import Item
from bigotok.scoring.base import NO_ANSWER, Score, Scorer
from bigotok.scoring.extract import extract_answer, normalise
from bigotok.scoring.extract.structured import fields


def score(item: Item, reply: str) -> Score:
    """Score the last JSON value in the reply, against the gold that it matches best."""
    answer = extract_answer(reply, "json")
    if answer is None:
        return NO_ANSWER
    share = _share_right(field_results(item.golds, answer))
    value = share if item.rules and item.rules.partial_credit else float(share == 1)
    return Score(value, answer, normalise(answer, "json"))


def field_results(golds: Sequence[str], answer: str | None) -> dict[str, bool]:
    """Return whether the answer has each field right, by the field's path, for the gold that it matches best.

    A lone tool call can match a gold that is a list of calls, one call, or only its arguments.
    """
    fields_of_forms = [fields(form) for form in _forms(answer or "")]
    results = []
    for gold in golds:
        gold_fields = fields(_with_plain_calls(gold))
        for answer_fields in fields_of_forms:
            is_right = {path: answer_fields.get(path) == value for path, value in gold_fields.items()}
            results.append(is_right | dict.fromkeys(_further_entries(gold_fields, answer_fields), False))
    return max(results, key=_share_right, default={})


def _further_entries(gold_paths: Iterable[str], answer_paths: Iterable[str]) -> list[str]:
    """Return the paths, such as `/lines/2`, of the entries by which the answer's lists are longer than the gold's."""
    gold_entries = _list_entries(gold_paths)
    gold_lists = {list_path for list_path, _ in gold_entries}
    further = sorted(_list_entries(answer_paths) - gold_entries)
    return [f"{list_path}/{index}" for list_path, index in further if list_path in gold_lists]


def _list_entries(paths: Iterable[str]) -> set[tuple[str, str]]:
    """Return each list's path and index that the paths go through."""
    return {(path[: index.start()], index[1]) for path in paths for index in re.finditer(r"/(\d+)(?=/|$)", path)}


def _share_right(results: dict[str, bool]) -> float:
    return sum(results.values()) / len(results) if results else 0.0


def _forms(answer: str) -> list[str]:
    """Return the forms in which the answer may match. One tool call is tried in a list, alone, and as arguments."""
    calls = _tool_calls(answer)
    if len(calls) != 1:
        return [_with_plain_calls(answer)]
    (call,) = calls
    return [answer, json.dumps([call]), json.dumps(call), json.dumps(call["arguments"])]


def _with_plain_calls(document: str) -> str:
    """Rewrite a document of tool calls so that each is a `name` and its `arguments`. One call stands in no list."""
    calls = _tool_calls(document)
    if not calls:
        return document
    return json.dumps(calls[0] if len(calls) == 1 else calls)


def _tool_calls(document: str) -> list[dict[str, Any]]:
    """Return the calls in a document that holds nothing else, as a reply has them or in OpenAI's form."""
    if '"arguments"' not in document:
        return []
    with suppress(ValueError, RecursionError, AttributeError):
        value = json.loads(document, strict=False)
        entries = value if isinstance(value, list) else [value]
        calls = [entry.get("function", entry) for entry in entries]
        if all(set(call) == {"name", "arguments"} for call in calls):
            return [call | {"arguments": _parsed_arguments(call["arguments"])} for call in calls]
    return []


def _parsed_arguments(arguments: Any) -> Any:
    """Parse a call's arguments if they are a string of JSON, as they are in OpenAI's form."""
    with suppress(ValueError, TypeError):
        return json.loads(arguments)
    return arguments


SCORER = Scorer("json", score, partial_credit=True)
