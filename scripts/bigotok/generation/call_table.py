"""A cell's table of calls, copied out of the store."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

from bigotok.calls.completion import Completion, Message
from bigotok.calls.stops import Stops
from bigotok.errors import BigotokError
from bigotok.files.parquet import BATCH_ROWS
from bigotok.generation.one_round import Round, only_round
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout, Transcript
from bigotok.store import Reader
from bigotok.store.location import COMPLETION_FIELDS
from bigotok.study.cell import Cell

_REQUEST_COLUMNS = ("max_tokens", "temperature", "sample", "seed", "key")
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
        ("weight", pa.float64()),  # of its vote; null where all count alike
        ("asks_for_json", pa.bool_()),  # by the request's `response_format`
    ]
)


class MissingCallError(BigotokError):
    """The store lacks a call that a strategy makes."""


def collect_calls(rollouts: Sequence[Rollout], store: Reader) -> Iterator[pa.Table]:
    """Yield a row for every call of one cell's rollouts, shared with another cell or not, in tables of whole items."""
    for batch in _batches(rollouts):
        table = looked_up(batch, store)
        tables = replayed(batch, store) if table is None else [table]
        for calls in tables:
            yield _as_sent(calls, batch[0].cell.decoding.overrides())


def _batches(rollouts: Sequence[Rollout]) -> Iterator[Sequence[Rollout]]:
    if not rollouts:
        return
    cell = rollouts[0].cell
    items_at_once = math.ceil(BATCH_ROWS / (cell.variant.p * cell.repeats))
    for start in range(0, len(rollouts), items_at_once):
        yield rollouts[start : start + items_at_once]


def _as_sent(calls: pa.Table, overrides: Mapping[str, Any]) -> pa.Table:
    """The calls, with the values that were sent in place of the study's own."""
    for name in overrides.keys() & _REQUEST_COLUMNS:
        value = overrides[name] if isinstance(overrides[name], int | float) else None
        column = pa.repeat(value, len(calls)).cast(SCHEMA.field(name).type, safe=False)
        calls = calls.set_column(SCHEMA.get_field_index(name), name, column)
    return calls


def looked_up(rollouts: Sequence[Rollout], store: Reader) -> pa.Table | None:
    """Return the table that `replayed` gives, but much faster: by looking all keys up at once, with no replay.

    None unless each rollout has only one round, and the store has an answer to every call.
    """
    requests = _one_round_requests(rollouts)
    if requests is None:
        return None
    rounds, seeds, keys = requests
    stored = store.table(keys)
    if stored is None or "refused" in stored["finish_reason"].unique().to_pylist():
        return None
    return _table_of_rounds(rollouts, rounds, seeds, stored)


def has_all_calls(rollouts: Sequence[Rollout], store: Reader) -> bool:
    """Whether the store has every call of one cell's rollouts."""
    for batch in _batches(rollouts):
        requests = _one_round_requests(batch)
        if requests and store.table(requests.keys) is not None:
            continue
        if not all(transcript for _, transcript, _ in replay(batch, store)):
            return False
    return True


class _Requests(NamedTuple):
    rounds: list[Round]  # one for each rollout
    seeds: list[int | None]
    keys: list[str]


def _one_round_requests(rollouts: Sequence[Rollout]) -> _Requests | None:
    """Return what the rollouts ask, by item, then by repeat, then by chain. None unless each has only one round."""
    requests = _Requests([], [], [])
    for rollout in rollouts:
        asked = only_round(rollout)
        if asked is None:
            return None
        requests.rounds.append(asked)
        for repeat in range(rollout.cell.repeats):
            seeds, keys = rollout.requests.seeds_and_keys(
                rollout.item.id, asked.messages, asked.samples, asked.sampling, repeat
            )
            requests.seeds.extend(seeds)
            requests.keys.extend(keys)
    return requests


def _table_of_rounds(
    rollouts: Sequence[Rollout], rounds: Sequence[Round], seeds: Sequence[int | None], stored: pa.Table
) -> pa.Table:
    """The table of calls. `seeds` and `stored` have an entry for each call: by item, then by repeat, then by chain."""
    cell = rollouts[0].cell
    chains = np.array([len(asked.samples) for asked in rounds])
    calls_per_item = chains * cell.repeats
    item_of_call = np.arange(len(rounds)).repeat(calls_per_item)
    columns: dict[str, Any] = dict(zip(stored.column_names, stored.columns, strict=True))
    columns |= _item_columns(rollouts, calls_per_item, [asked.shown_own_answer for asked in rounds])
    repeat_of_call, chain_of_call = np.divmod(columns["call"], chains[item_of_call])
    texts = _texts_up_to_stop(stored, cell.stops)
    columns |= {
        "text": texts,
        "votes": np.ones(len(seeds), bool),
        "repeat": repeat_of_call,
        "elapsed": stored["latency"],
        "chars_out": pc.utf8_length(texts).cast(pa.int64()),
        "messages": pa.array([_as_json(asked.messages) for asked in rounds], pa.string()).take(item_of_call),
        "repeats_prompt": chain_of_call > 0,
        "max_tokens": np.full(len(seeds), cell.decoding.max_tokens),
        "temperature": np.array([asked.sampling.temperature for asked in rounds], float)[item_of_call],
        "sample": [sample for asked in rounds for _ in range(cell.repeats) for sample in asked.samples],
        "seed": seeds,
        "completion_id": stored["id"],
        "weight": _weights(cell, stored["confidence"]),
    }
    return pa.Table.from_pydict({name: columns[name] for name in SCHEMA.names}, SCHEMA)


def _texts_up_to_stop(stored: pa.Table, stops: Stops) -> pa.Array:
    """The replies, without what an endpoint wrote past a stop string."""
    is_stopped = pc.equal(stored["finish_reason"], "stop").combine_chunks()
    stopped = stored.filter(is_stopped)
    texts = map(stops.cut, stopped["text"].to_pylist(), stopped["opens_thinking"].to_pylist())
    return pc.replace_with_mask(stored["text"], is_stopped, pa.array(texts, pa.string()))


def replayed(rollouts: Iterable[Rollout], store: Reader) -> Iterator[pa.Table]:
    """Yield the calls that the strategy makes when it is run against the store."""
    batch: list[tuple[Rollout, Transcript]] = []
    rows = 0
    for rollout, transcript, _ in replay(rollouts, store):
        if transcript is None:
            raise rollout.located(MissingCallError("the store lacks one of its calls. Run again to generate it."))
        batch.append((rollout, transcript))
        rows += len(transcript.calls)
        if rows >= BATCH_ROWS:
            yield _table_of_transcripts(batch)
            batch = []
            rows = 0
    if batch:
        yield _table_of_transcripts(batch)


def _table_of_transcripts(batch: Sequence[tuple[Rollout, Transcript]]) -> pa.Table:
    calls = [call for _, transcript in batch for call in transcript.calls]
    requests, completions, votes, repeats, elapsed = zip(*calls, strict=True)
    completion_columns = zip(*completions, strict=True)
    columns: dict[str, Any] = dict(zip(Completion._fields, completion_columns, strict=True))
    columns |= {"completion_id": columns["id"], "chars_out": list(map(len, columns["text"]))}
    columns |= {name: list(map(attrgetter(name), requests)) for name in _REQUEST_COLUMNS}
    columns |= {"votes": votes, "repeat": repeats, "elapsed": elapsed}
    rollouts, transcripts = zip(*batch, strict=True)
    calls_per_item = np.array([len(transcript.calls) for transcript in transcripts])
    columns |= _item_columns(rollouts, calls_per_item, [transcript.shown_own_answer for transcript in transcripts])
    columns |= _prompt_columns(transcripts)
    columns["weight"] = _weights(rollouts[0].cell, pa.array(columns["confidence"], pa.float64()))
    return pa.Table.from_pydict({name: columns[name] for name in SCHEMA.names}, SCHEMA)


def _weights(cell: Cell, confidences: pa.Array) -> pa.Array:
    """Each vote's weight, if the strategy weighs them: the geometric mean of its tokens' probabilities."""
    if not cell.variant.definition.weighs_votes:
        return pa.nulls(len(confidences), pa.float64())
    return pc.exp(confidences).fill_null(0.0)


def _item_columns(
    rollouts: Sequence[Rollout], calls_per_item: np.ndarray, shown_own_answer: list[bool]
) -> dict[str, Any]:
    """The columns that are the same for all of an item's calls, and each call's number within its item."""
    starts = calls_per_item.cumsum() - calls_per_item
    return {
        "item_id": np.array([rollout.item.id for rollout in rollouts], object).repeat(calls_per_item),
        "repeats": np.full(calls_per_item.sum(), rollouts[0].cell.repeats),
        "asks_for_json": np.full(calls_per_item.sum(), _asks_for_json(rollouts[0].cell)),
        "shown_own_answer": np.array(shown_own_answer).repeat(calls_per_item),
        "call": np.arange(calls_per_item.sum()) - starts.repeat(calls_per_item),
    }


def _asks_for_json(cell: Cell) -> bool:
    response_format = json.loads(cell.variant.output_format or "{}").get("response_format", {})
    return str(response_format.get("type")).startswith("json")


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
                prompt = _as_json(messages)
            prompts.append(prompt)
            repeated.append((call.repeat, prompt) in sent)
            sent.add((call.repeat, prompt))
    return {"messages": prompts, "repeats_prompt": repeated}


def _as_json(messages: Sequence[Message]) -> bytes:
    """What `json.dumps` writes with ensure_ascii=False, in a third of the time."""
    turns = [b'{"role": %b, "content": %b}' % (to_json(turn["role"]), to_json(turn["content"])) for turn in messages]
    return b"[%b]" % b", ".join(turns)
