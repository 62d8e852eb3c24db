"""Scoring a cell's calls into a row for each item. Replies are read one by one, and all else is done on columns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bigotok.benchmarks.dataset import NO_REFERENCE, Item, Style
from bigotok.files import parquet
from bigotok.scoring.base import NO_ANSWER, Score, Scorer, majority
from bigotok.scoring.extract.markers import final_text
from bigotok.scoring.method import UNITS, Measure, Method, Scoring, measured_tokens
from bigotok.scoring.paper import PaperScorer
from bigotok.scoring.replies import Voters, voting_replies, whole_replies, with_opened_traces

_COUNTS = ("tokens_in", "tokens_out", "chars_in", "chars_out")
CALL_COLUMNS = [
    "item_id", "call", "votes", "text", "finish_reason", "opens_thinking", "shown_own_answer", "completion_id",
    "repeat", "repeats", "elapsed", "weight", *_COUNTS,
]  # fmt: skip
_CELL_NAME = ("model", "benchmark", "strategy")
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("item_id", "subtask", "gold", "answer")),
        ("also_gold", pa.list_(pa.string())),
        ("correct", pa.bool_()),
        *((name, pa.float64()) for name in ("tokens_in", "tokens_out", "tokens_total")),
        *((name, pa.int32()) for name in ("calls", "calls_cut_off")),
        ("calls_cut_off_thinking", pa.int32()),
        ("refused", pa.string()),
        ("latency", pa.float64()),
        ("correct_by_repeat", pa.list_(pa.float64())),
        ("flag", pa.string()),
        *((f"correct_{scoring}", pa.bool_()) for scoring in ("standard", "paper_flexible", "paper_strict")),
        ("options", pa.int32()),
        ("ballots", pa.list_(pa.string())),
        ("ballots_correct", pa.list_(pa.bool_())),
        ("ballots_weight", pa.list_(pa.float64())),
        ("completion_ids", pa.list_(pa.string())),
        *((name, pa.string()) for name in (*_CELL_NAME, "protocol", "unit")),
    ]
)


_PAPER_TASKS = ("gsm8k", "bbh", "mmlu", "arithmetic", "whereabouts")
_PAPER_KINDS = ("number", "choice", "yesno", "freeform")


def with_partial_credit(schema: pa.Schema) -> pa.Schema:
    """The schema with scores as floats."""
    floats = {name: pa.float64() for name in schema.names if schema.field(name).type == pa.bool_()}
    floats["ballots_correct"] = pa.list_(pa.float64())
    return pa.schema([field.with_type(floats.get(field.name, field.type)) for field in schema])


def scorers_for(scorer: Scorer, task: str, style: Style, items: Sequence[Item]) -> dict[str, Scorer]:
    """The scorer behind each value of the study's `scoring`. Every cell is scored by all of them.

    Where the paper's extractors cannot read a task's answers, or the study has rules for them, its
    scorings are the benchmark's own.
    """
    readable = scorer.name == "exact" and all(item.kind in _PAPER_KINDS and not item.also_gold for item in items)
    if items[0].rules or (task not in _PAPER_TASKS and not readable):
        return dict.fromkeys(get_args(Scoring), scorer)
    flexible, strict = (Scorer("paper", PaperScorer(task, style, strict=strict)) for strict in (False, True))
    return {"standard": scorer, "paper_flexible": flexible, "paper_strict": strict}


def score_cell(
    items: Sequence[Item], batches: Iterable[pa.Table], scorers: Mapping[str, Scorer], method: Method
) -> pa.Table:
    """A row for each item that has calls. Its score and counts are means over its repeats, and its ballots the first's.

    An item of which the server refused a call has no score. `batches` is gone through more than once.
    """
    by_id = {item.id: item for item in items}
    return pa.concat_tables(_score_batch(by_id, calls, scorers, method) for calls in with_opened_traces(batches))


def write_cell(file: Path, scored: pa.Table, about: Mapping[str, Any]) -> None:
    """Write the scored items under their cell's name. `about` is the file's stamp, with its `labels` and `method`."""
    for column in _CELL_NAME:
        names = pa.repeat(about["labels"][column], len(scored))
        scored = scored.set_column(scored.schema.get_field_index(column), column, names)
    parquet.write(file, scored, scored.schema, "cell", about)


def token_totals(calls: pa.Table, owners: np.ndarray, items: int, measure: Measure) -> dict[str, np.ndarray]:
    """Each item's tokens over all of its calls; NaN if a count is unknown. `owners` numbers each call's item."""
    counts = {name: parquet.floats(calls, name) for name in _COUNTS}
    tokens_in = np.bincount(owners, measured_tokens(counts, "in", measure), items)
    tokens_out = np.bincount(owners, measured_tokens(counts, "out", measure), items)
    return {"tokens_in": tokens_in, "tokens_out": tokens_out, "tokens_total": tokens_in + tokens_out}


def _score_batch(by_id: Mapping[str, Item], calls: pa.Table, scorers: Mapping[str, Scorer], method: Method) -> pa.Table:
    replies = voting_replies(calls)
    items = [by_id[item_id] for item_id in replies]
    fractional = scorers["standard"].partial_credit or calls["repeats"][0].as_py() > 1
    schema = with_partial_credit(SCHEMA) if fractional else SCHEMA

    columns = _item_columns(items) | _call_columns(calls, items, method.measure)
    columns |= dict.fromkeys(_CELL_NAME, [None] * len(items))
    columns |= {"protocol": [method.protocol] * len(items), "unit": [UNITS[method.measure]] * len(items)}
    scores = _score_columns(items, list(replies.values()), scorers, method, fractional)
    for row, refusal in enumerate(columns["refused"]):
        if refusal or items[row].flag == NO_REFERENCE:
            for column in scores.values():
                column[row] = None
    columns |= scores
    return pa.table([pa.array(columns[field.name], field.type) for field in schema], schema=schema)


def _item_columns(items: Sequence[Item]) -> dict[str, Any]:
    columns = {name: [getattr(item, name) for item in items] for name in ("subtask", "gold", "also_gold", "options")}
    return columns | {"item_id": [item.id for item in items]}


def _call_columns(calls: pa.Table, items: Sequence[Item], measure: Measure) -> dict[str, Any]:
    """What each item's calls add up to: counts, time, a refusal and flags."""
    is_first = np.asarray(calls["call"]) == 0
    starts = np.flatnonzero(is_first)
    owners = is_first.cumsum() - 1
    repeats = calls["repeats"][0].as_py()

    means = {name: total / repeats for name, total in token_totals(calls, owners, len(items), measure).items()}
    repeat_starts = np.flatnonzero(is_first | (np.diff(np.asarray(calls["repeat"]), prepend=0) > 0))
    repeat_seconds = np.maximum.reduceat(parquet.floats(calls, "elapsed"), repeat_starts)
    means["latency"] = np.bincount(owners[repeat_starts], repeat_seconds) / repeats

    cut_off = np.flatnonzero(pc.equal(calls["finish_reason"], "length"))
    still_thinking = np.array([not final_text(reply) for reply in whole_replies(calls.take(cut_off))], bool)
    refusals: list[str | None] = [None] * len(items)
    for row in np.flatnonzero(pc.equal(calls["finish_reason"], "refused"))[::-1]:  # an item's first one stands
        refusals[owners[row]] = calls["text"][row].as_py()
    shown_own_answer = np.logical_or.reduceat(np.asarray(calls["shown_own_answer"]), starts)

    return {name: pa.array(values, mask=np.isnan(values)) for name, values in means.items()} | {
        "calls": np.bincount(owners),
        "calls_cut_off": np.bincount(owners[cut_off], minlength=len(items)),
        "calls_cut_off_thinking": np.bincount(owners[cut_off[still_thinking]], minlength=len(items)),
        "refused": refusals,
        "flag": list(map(_flag, items, shown_own_answer.tolist())),
        "completion_ids": pa.ListArray.from_arrays([*starts, len(calls)], calls["completion_id"].combine_chunks()),
    }


def _flag(item: Item, shown_own_answer: bool) -> str | None:
    if not shown_own_answer:
        return item.flag or None
    return "; ".join(filter(None, [item.flag, "the item is among its exemplars"]))


def _score_columns(
    items: Sequence[Item],
    replies: Sequence[list[Voters]],
    scorers: Mapping[str, Scorer],
    method: Method,
    fractional: bool,
) -> dict[str, list[Any]]:
    """Each item's answer, its ballots, and its score under each scoring."""
    as_stored = _credit if fractional else _is_right
    ballots = {scorer: _score_replies(scorer, items, replies) for scorer in set(scorers.values())}
    columns: dict[str, list[Any]] = {"ballots_weight": [repeats[0].weights or None for repeats in replies]}
    for scoring, scorer in scorers.items():
        winners = [
            [majority(scores, voters.weights) for scores, voters in zip(scored, repeats, strict=True)]
            for scored, repeats in zip(ballots[scorer], replies, strict=True)
        ]
        values = [[winner.value for winner in repeats] for repeats in winners]
        columns[f"correct_{scoring}"] = [as_stored(sum(repeats) / len(repeats)) for repeats in values]
        if scoring == method.scoring:
            columns["correct"] = columns[f"correct_{scoring}"]
            columns["correct_by_repeat"] = [list(map(_credit, repeats)) for repeats in values]
            columns["answer"] = [repeats[0].answer for repeats in winners]
            columns["ballots"] = [[score.vote for score in repeats[0]] for repeats in ballots[scorer]]
            columns["ballots_correct"] = [
                [as_stored(score.value) for score in repeats[0]] for repeats in ballots[scorer]
            ]
    return columns


def _score_replies(scorer: Scorer, items: Sequence[Item], replies: Sequence[list[Voters]]) -> list[list[list[Score]]]:
    """The score of each reply, by item and repeat."""
    return [
        [
            [NO_ANSWER if item.flag == NO_REFERENCE else scorer.score(item, reply) for reply in voters.replies]
            for voters in repeats
        ]
        for item, repeats in zip(items, replies, strict=True)
    ]


def _credit(value: float) -> float | None:
    return None if math.isnan(value) else value


def _is_right(value: float) -> bool:
    return value == 1
