"""A cell's table of calls, copied out of the store."""

import json
from collections.abc import Iterable, Iterator

import pyarrow as pa

from bigotok.calls.completion import Completion
from bigotok.errors import BigotokError
from bigotok.files.parquet import Row
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout
from bigotok.store import Reader
from bigotok.store.location import COMPLETION_FIELDS

_COPIED = [name for name, _ in COMPLETION_FIELDS if name != "id"]
SCHEMA = pa.schema(
    [
        ("item_id", pa.string()),
        ("call", pa.int32()),
        ("votes", pa.bool_()),
        ("repeat", pa.int32()),
        ("repeats", pa.int32()),
        ("elapsed", pa.float64()),
        *(field for field in COMPLETION_FIELDS if field[0] in _COPIED),
        ("chars_out", pa.int64()),
        ("messages", pa.string()),
        ("repeats_prompt", pa.bool_()),
        ("shown_own_answer", pa.bool_()),
        ("max_tokens", pa.int64()),
        ("temperature", pa.float64()),
        ("sample", pa.int32()),
        ("seed", pa.int64()),
        ("key", pa.string()),
        ("completion_id", pa.string()),
    ]
)


class MissingCallError(BigotokError):
    """The store lacks a call that a strategy makes."""


def collect_calls(rollouts: Iterable[Rollout], store: Reader) -> Iterator[Row]:
    """A row for every call that the strategy makes, shared with another cell or not."""
    for rollout, transcript, _ in replay(rollouts, store):
        if transcript is None:
            raise rollout.located(MissingCallError("the store lacks one of its calls. Run again to generate it."))
        sent: set[tuple[int, str]] = set()
        messages, text = None, ""
        for number, (request, completion, votes, repeat, elapsed) in enumerate(transcript.calls):
            if request.messages != messages:  # chains of one prompt share one string
                messages, text = request.messages, json.dumps(request.messages, ensure_ascii=False)
            yield {
                "item_id": rollout.item.id,
                "call": number,
                "votes": votes,
                "repeat": repeat,
                "repeats": rollout.cell.repeats,
                "elapsed": elapsed,
                **completion_columns(completion),
                "messages": text,
                "repeats_prompt": (repeat, text) in sent,
                "shown_own_answer": transcript.shown_own_answer,
                "max_tokens": request.max_tokens,
                "temperature": request.temperature,
                "sample": request.sample,
                "seed": request.seed,
                "key": request.key,
            }
            sent.add((repeat, text))


def completion_columns(completion: Completion) -> Row:
    row = {name: getattr(completion, name) for name in _COPIED}
    row["chars_out"], row["completion_id"] = len(completion.text), completion.id
    return row
