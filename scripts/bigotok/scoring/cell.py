"""Scoring a cell's calls into a row for each item. Replies are read one by one, and all else is done on columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bigotok.benchmarks.clusters import clusters
from bigotok.benchmarks.dataset import NO_REFERENCE, Item, Style
from bigotok.errors import BigotokError
from bigotok.files import parquet
from bigotok.scoring.base import Scorer
from bigotok.scoring.extract.markers import final_text
from bigotok.scoring.item_scores import score_columns
from bigotok.scoring.method import UNITS, Measure, Method, Scoring, measured_tokens
from bigotok.scoring.paper import PaperScorer
from bigotok.scoring.replies import voting_replies, whole_replies, with_opened_traces
from bigotok.scoring.review_columns import REVIEW_FIELDS

_COUNTS = ("tokens_in", "tokens_out", "chars_in", "chars_out")
CALL_COLUMNS = [
    "item_id", "call", "votes", "text", "finish_reason", "opens_thinking", "shown_own_answer", "completion_id",
    "repeat", "repeats", "elapsed", "weight", "max_tokens", "asks_for_json", *_COUNTS,
]  # fmt: skip
_CELL_NAME = ("model", "benchmark", "strategy")
# A row for each item. A *ballot* is one reply's vote, such as that of one chain in self-consistency.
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
        ("ballots_repeat", pa.list_(pa.int32())),
        ("correct_low", pa.float64()),
        ("correct_high", pa.float64()),
        ("in_prose", pa.float64()),
        ("cluster", pa.string()),
        ("completion_ids", pa.list_(pa.string())),
        *((name, pa.string()) for name in (*_CELL_NAME, "protocol", "unit")),
    ]
)

_FEWEST_VOTES = 10  # from which it can be told whether replies agree
_LEAST_AGREEMENT = 0.1  # the share of votes in which any two replies must agree
_PAPER_TASKS = ("gsm8k", "bbh", "mmlu", "arithmetic", "whereabouts")
_PAPER_KINDS = ("number", "choice", "yesno", "freeform")


def _schema_with_partial_credit() -> pa.Schema:
    """Return `SCHEMA` with its scores as floats, and not as true or false."""
    float_types = {field.name: pa.float64() for field in SCHEMA if field.type == pa.bool_()}
    float_types["ballots_correct"] = pa.list_(pa.float64())
    return pa.schema([field.with_type(float_types.get(field.name, field.type)) for field in SCHEMA])


def scorers_for(scorer: Scorer, task: str, style: Style, items: Sequence[Item]) -> dict[str, Scorer]:
    """Return the scorer behind each value of the study's `scoring`. Every cell is scored by all of them.

    The benchmark's `scorer` stands in for the paper's two where those cannot read the task's answers, or where the
    study has rules for the answers.
    """
    has_plain_answers = all(item.kind in _PAPER_KINDS and not item.also_gold for item in items)
    paper_can_read = task in _PAPER_TASKS or (scorer.name == "exact" and has_plain_answers)
    if items[0].rules or not paper_can_read:
        return dict.fromkeys(get_args(Scoring), scorer)
    return {
        "standard": scorer,
        "paper_flexible": Scorer("paper", PaperScorer(task, style, strict=False)),
        "paper_strict": Scorer("paper", PaperScorer(task, style, strict=True)),
    }


def score_cell(
    items: Sequence[Item],
    batches: Iterable[pa.Table],
    scorers: Mapping[str, Scorer],
    method: Method,
    default_cap: int | None = None,
) -> pa.Table:
    """Score a cell's calls into a table with a row for each item that has any.

    An item's score and counts are means over its repeats. A repeat in which the server refused a call is wrong,
    and an item that has no other repeat has no score.
    `default_cap` is the model's `max_tokens`, if the study did not choose it. `batches` is iterated more than once.
    """
    items_by_id = {item.id: item for item in items}
    scored = pa.concat_tables(
        _score_batch(items_by_id, calls, scorers, method, default_cap) for calls in with_opened_traces(batches)
    )
    if scorers[method.scoring].name == "file" and items[0].kind in ("freeform", "json"):
        _require_agreement(scored)
    return with_clusters(scored, clusters(items))


def with_clusters(scored: pa.Table, cluster_of: Mapping[str, str]) -> pa.Table:
    """Return the scored items with each one's cluster, which `cluster_of` has by the item's id."""
    names = pa.array([cluster_of[item_id] for item_id in scored["item_id"].to_pylist()], pa.string())
    return scored.set_column(scored.schema.get_field_index("cluster"), "cluster", names)


def _require_agreement(scored: pa.Table) -> None:
    """Refuse votes among replies that hardly ever agree, as whole programs or essays do. The first would always win."""
    agrees = []
    for row in scored.select(["ballots", "ballots_repeat", "ballots_weight"]).to_pylist():
        first_repeat = (row["ballots"] or [])[: row["ballots_repeat"].count(0) if row["ballots_repeat"] else None]
        votes = [vote for vote in first_repeat if vote is not None]
        if len(votes) > 1 and not row["ballots_weight"]:
            agrees.append(len(set(votes)) < len(votes))
    if len(agrees) >= _FEWEST_VOTES and sum(agrees) < _LEAST_AGREEMENT * len(agrees):
        raise BigotokError(
            f"replies agree in only {sum(agrees)} of {len(agrees)} votes, so a vote is only its first reply. Have your "
            "function `score` return the answer to vote on beside its value, as in `return passed, output`; or "
            "remove the strategies that vote."
        )


def write_cell(file: Path, scored: pa.Table, stamp: Mapping[str, Any]) -> None:
    """Write the scored items, with their cell's name filled in from the `labels` of the file's stamp."""
    for column in _CELL_NAME:
        names = pa.repeat(stamp["labels"][column], len(scored))
        scored = scored.set_column(scored.schema.get_field_index(column), column, names)
    parquet.write(file, scored, scored.schema, "cell", stamp)


def token_totals(calls: pa.Table, item_of_call: np.ndarray, item_count: int, measure: Measure) -> dict[str, np.ndarray]:
    """Sum each item's tokens over its calls; NaN if a count is unknown. `item_of_call` has each call's item's index."""
    counts = {name: parquet.floats(calls, name) for name in _COUNTS}
    tokens_in = np.bincount(item_of_call, weights=measured_tokens(counts, "in", measure), minlength=item_count)
    tokens_out = np.bincount(item_of_call, weights=measured_tokens(counts, "out", measure), minlength=item_count)
    return {"tokens_in": tokens_in, "tokens_out": tokens_out, "tokens_total": tokens_in + tokens_out}


def _score_batch(
    items_by_id: Mapping[str, Item],
    calls: pa.Table,
    scorers: Mapping[str, Scorer],
    method: Method,
    default_cap: int | None,
) -> pa.Table:
    voters_by_id = voting_replies(calls)
    items = [items_by_id[item_id] for item_id in voters_by_id]
    fractional = scorers["standard"].partial_credit or calls["repeats"][0].as_py() > 1
    schema = _schema_with_partial_credit() if fractional else SCHEMA
    if items[0].marks is not None:
        schema = pa.schema([*schema, *REVIEW_FIELDS])

    columns = _item_columns(items) | _call_columns(calls, items, method.measure)
    columns |= dict.fromkeys([*_CELL_NAME, "cluster"], [None] * len(items))  # which are filled in later
    columns["protocol"] = [method.protocol] * len(items)
    columns["unit"] = [UNITS[method.measure]] * len(items)
    capped = _capped_calls(calls, default_cap)
    scores = score_columns(items, list(voters_by_id.values()), scorers, method.scoring, capped, fractional=fractional)
    for row, refusal in enumerate(columns["refused"]):
        if refusal or items[row].flag == NO_REFERENCE:
            for column in scores.values():
                column[row] = None
    columns |= scores
    return pa.table([pa.array(columns[field.name], field.type) for field in schema], schema=schema)


def _capped_calls(calls: pa.Table, default_cap: int | None) -> Counter[tuple[str, int]]:
    """Count the calls that were cut off at the default cap, by item and repeat."""
    if default_cap is None:
        return Counter()
    capped = calls.filter(
        pc.and_(pc.equal(calls["finish_reason"], "length"), pc.equal(calls["max_tokens"], default_cap))
    )
    return Counter(zip(capped["item_id"].to_pylist(), capped["repeat"].to_pylist(), strict=True))


def _item_columns(items: Sequence[Item]) -> dict[str, Any]:
    return {
        "item_id": [item.id for item in items],
        "subtask": [item.subtask for item in items],
        "gold": [item.gold for item in items],
        "also_gold": [item.also_gold for item in items],
        "options": [item.options for item in items],
    }


def _call_columns(calls: pa.Table, items: Sequence[Item], measure: Measure) -> dict[str, Any]:
    """Add up each item's calls, which are consecutive rows, into its counts, time, refusal and flag."""
    starts_item = np.asarray(calls["call"]) == 0
    item_starts = np.flatnonzero(starts_item)
    item_of_call = starts_item.cumsum() - 1

    totals = token_totals(calls, item_of_call, len(items), measure)
    repeats = calls["repeats"][0].as_py()
    means = {name: total / repeats for name, total in totals.items()}
    is_refused = np.asarray(pc.equal(calls["finish_reason"], "refused"))
    means["latency"] = _mean_seconds(calls, starts_item, item_of_call, is_refused)
    mean_columns = {name: pa.array(values, mask=np.isnan(values)) for name, values in means.items()}

    cut_off = np.flatnonzero(pc.equal(calls["finish_reason"], "length"))
    still_thinking = np.array([not final_text(reply) for reply in whole_replies(calls.take(cut_off))], bool)
    shown_own_answer = np.logical_or.reduceat(np.asarray(calls["shown_own_answer"]), item_starts)

    return mean_columns | {
        "calls": np.bincount(item_of_call),
        "calls_cut_off": np.bincount(item_of_call[cut_off], minlength=len(items)),
        "calls_cut_off_thinking": np.bincount(item_of_call[cut_off[still_thinking]], minlength=len(items)),
        "refused": _first_refusals(calls, item_of_call, is_refused, len(items)),
        "flag": list(map(_flag, items, shown_own_answer.tolist())),
        "completion_ids": pa.ListArray.from_arrays([*item_starts, len(calls)], calls["completion_id"].combine_chunks()),
    }


def _mean_seconds(
    calls: pa.Table, starts_item: np.ndarray, item_of_call: np.ndarray, is_refused: np.ndarray
) -> np.ndarray:
    """Return each item's mean time over the repeats that had no refusal. A repeat takes until its last call ends."""
    starts_next_repeat = np.diff(np.asarray(calls["repeat"]), prepend=0) > 0
    repeat_starts = np.flatnonzero(starts_item | starts_next_repeat)
    repeat_seconds = np.maximum.reduceat(parquet.floats(calls, "elapsed"), repeat_starts)
    is_taken = ~np.logical_or.reduceat(is_refused, repeat_starts)
    item_of_repeat = item_of_call[repeat_starts]
    seconds = np.bincount(item_of_repeat, weights=np.where(is_taken, repeat_seconds, 0))
    taken_repeats = np.bincount(item_of_repeat, weights=is_taken)
    return np.asarray(seconds / np.where(taken_repeats > 0, taken_repeats, np.nan))


def _first_refusals(
    calls: pa.Table, item_of_call: np.ndarray, is_refused: np.ndarray, item_count: int
) -> list[str | None]:
    """Return the server's first reason for each item of which it refused every repeat, and None for the others."""
    refusals: list[str | None] = [None] * item_count
    has_votes = np.bincount(item_of_call, weights=np.asarray(calls["votes"])) > 0
    refused_rows = np.flatnonzero(is_refused & ~has_votes[item_of_call])
    for row in refused_rows[::-1]:  # backwards, so that an item's first is written last
        refusals[item_of_call[row]] = calls["text"][row].as_py()
    return refusals


def _flag(item: Item, shown_own_answer: bool) -> str | None:
    if not shown_own_answer:
        return item.flag or None
    return "; ".join(filter(None, [item.flag, "the item is among its exemplars"]))
