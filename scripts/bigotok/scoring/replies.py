"""The replies that vote on each item, from a cell's table of calls.

A table of calls comes in batches of whole items, so that a cell's text need not be in memory at once.
"""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bigotok.calls import thinking
from bigotok.files import parquet
from bigotok.scoring.extract.markers import final_text


class Voters(NamedTuple):
    """The replies that vote in one run of an item."""

    replies: list[str]
    weights: list[float]  # empty if all count alike
    is_refused: bool = False  # the server refused one of its calls, so its replies are empty and it is wrong


def with_opened_traces(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Yield the batches, with replies that were cut off marked as thinking if the chat template opens a trace.

    An endpoint's template cannot be seen. But if it writes `<think>` into the prompt, some reply will close a trace
    that it never opened. `batches` is iterated more than once.
    """
    template_opens: bool | None = None  # found out only once a reply was cut off
    for calls in batches:
        cut_off = pc.equal(calls["finish_reason"], "length")
        if template_opens is None and pc.any(cut_off).as_py():
            texts = (text for batch in batches for text in batch["text"].to_pylist())
            template_opens = any(map(thinking.closes_unopened, texts))
        if template_opens:
            column_index = calls.schema.get_field_index("opens_thinking")
            calls = calls.set_column(column_index, "opens_thinking", pc.or_(calls["opens_thinking"], cut_off))
        yield calls


def whole_replies(calls: pa.Table) -> list[str]:
    """Return each call's reply, with any opening marker of thinking that the chat template wrote before it."""
    texts: list[str] = calls["text"].to_pylist()
    for row in np.flatnonzero(calls["opens_thinking"]):
        texts[row] = thinking.OPEN + texts[row]
    return texts


def json_in(text: str) -> str:
    """Return what a program would load: the tool calls, which an endpoint returns apart from the text, or else all."""
    last_paragraph = text.rpartition("\n\n")[2]
    has_tool_calls = last_paragraph.startswith('[{"name": ') and '"arguments": ' in last_paragraph
    return last_paragraph if has_tool_calls else text


def parses_as_it_stands(reply: str) -> bool:
    """Whether a program could load the reply as JSON, with no prose or code fence to take off first."""
    try:
        json.loads(json_in(final_text(reply)))
    except (ValueError, RecursionError):
        return False
    return True


def voting_replies(calls: pa.Table) -> dict[str, list[Voters]]:
    """Return each item's voters in each repeat, by its id. Only a refusal leaves a repeat with no call that votes.

    A reply that is not the JSON which its request asked for has failed, and counts as empty too.
    """
    replies = whole_replies(calls)
    for row in np.flatnonzero(parquet.floats(calls, "asks_for_json") == 1):
        if not parses_as_it_stands(replies[row]):
            replies[row] = ""
    by_item: dict[str, list[Voters]] = {}
    columns = (calls[name].to_pylist() for name in ("item_id", "repeat", "votes", "weight"))
    for item_id, repeat, votes, weight, reply in zip(*columns, replies, strict=True):
        repeats = by_item.setdefault(item_id, [])
        if repeat == len(repeats):
            repeats.append(Voters([], []))
        if votes:
            repeats[repeat].replies.append(reply)
            if weight is not None:
                repeats[repeat].weights.append(weight)
    for repeats in by_item.values():
        if not all(voters.replies for voters in repeats):
            refused = _refused_like(max(repeats, key=lambda voters: len(voters.replies)))
            repeats[:] = [voters if voters.replies else refused for voters in repeats]
    return by_item


def _refused_like(fullest: Voters) -> Voters:
    """Return the voters of a refused repeat: as many as the item's fullest repeat has, which a curve over p needs."""
    return Voters([""] * max(1, len(fullest.replies)), [0.0] * len(fullest.weights), is_refused=True)
