"""A cell's table of calls, copied out of the store."""

import json
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa

from bigotok.calls.completion import Completion
from bigotok.errors import BigotokError
from bigotok.files.parquet import BATCH_ROWS
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout, Transcript
from bigotok.store import Reader
from bigotok.store.location import COMPLETION_FIELDS

_OF_THE_REQUEST = ("max_tokens", "temperature", "sample", "seed", "key")
_JSON = json.JSONEncoder(ensure_ascii=False, check_circular=False)
SCHEMA = pa.schema(
    [
        ("item_id", pa.string()),
        ("call", pa.int32()),
        ("votes", pa.bool_()),
        ("repeat", pa.int32()),
        ("repeats", pa.int32()),
        ("elapsed", pa.float64()),
        *(field for field in COMPLETION_FIELDS if field[0] != "id"),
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


def collect_calls(rollouts: Iterable[Rollout], store: Reader) -> Iterator[pa.Table]:
    """Yield a row for every call that the strategy makes, shared with another cell or not, in tables of whole items."""
    batch: list[tuple[Rollout, Transcript]] = []
    rows = 0
    for rollout, transcript, _ in replay(rollouts, store):
        if transcript is None:
            raise rollout.located(MissingCallError("the store lacks one of its calls. Run again to generate it."))
        batch.append((rollout, transcript))
        rows += len(transcript.calls)
        if rows >= BATCH_ROWS:
            yield _as_table(batch)
            batch = []
            rows = 0
    if batch:
        yield _as_table(batch)


def _as_table(batch: Sequence[tuple[Rollout, Transcript]]) -> pa.Table:
    calls = [call for _, transcript in batch for call in transcript.calls]
    requests, completions, votes, repeats, elapsed = zip(*calls, strict=True)
    columns: dict[str, Any] = dict(zip(Completion._fields, zip(*completions, strict=True), strict=True))
    columns |= {"completion_id": columns["id"], "chars_out": list(map(len, columns["text"]))}
    columns |= {name: list(map(attrgetter(name), requests)) for name in _OF_THE_REQUEST}
    columns |= {"votes": votes, "repeat": repeats, "elapsed": elapsed}
    columns |= _item_columns(batch)
    columns |= _prompt_columns(transcript for _, transcript in batch)
    return pa.table([pa.array(columns[field.name], field.type) for field in SCHEMA], schema=SCHEMA)


def _item_columns(batch: Sequence[tuple[Rollout, Transcript]]) -> dict[str, np.ndarray]:
    """The columns that are the same for all of an item's calls, and each call's number among them."""
    sizes = np.array([len(transcript.calls) for _, transcript in batch])
    starts = sizes.cumsum() - sizes
    return {
        "item_id": np.array([rollout.item.id for rollout, _ in batch], object).repeat(sizes),
        "repeats": np.array([rollout.cell.repeats for rollout, _ in batch]).repeat(sizes),
        "shown_own_answer": np.array([transcript.shown_own_answer for _, transcript in batch]).repeat(sizes),
        "call": np.arange(sizes.sum()) - starts.repeat(sizes),
    }


def _prompt_columns(transcripts: Iterable[Transcript]) -> dict[str, list[Any]]:
    """Each call's messages as JSON, and whether an earlier call of its item and repeat sent the same."""
    prompts = []
    repeated = []
    for transcript in transcripts:
        sent: set[tuple[int, bytes]] = set()
        messages = None
        for call in transcript.calls:
            if call.request.messages is not messages:  # the chains of one prompt share one tuple
                messages = call.request.messages
                prompt = _JSON.encode(messages).encode()
            prompts.append(prompt)
            repeated.append((call.repeat, prompt) in sent)
            sent.add((call.repeat, prompt))
    return {"messages": prompts, "repeats_prompt": repeated}
