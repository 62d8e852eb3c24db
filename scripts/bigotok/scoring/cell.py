"""Scoring a cell's calls into a row for each item."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import get_args

import pyarrow as pa

from bigotok.benchmarks.dataset import Item, Style
from bigotok.calls import thinking
from bigotok.files import parquet
from bigotok.files.parquet import Row
from bigotok.scoring.base import Scorer, majority
from bigotok.scoring.extract.markers import final_text
from bigotok.scoring.method import UNITS, Measure, Method, Scoring
from bigotok.scoring.paper import PaperScorer

CALL_COLUMNS = [
    "item_id", "votes", "text", "finish_reason", "opens_thinking", "shown_own_answer", "completion_id",
    "tokens_in", "tokens_out", "chars_in", "chars_out", "repeat", "elapsed",
]  # fmt: skip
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
        ("completion_ids", pa.list_(pa.string())),
        *((name, pa.string()) for name in ("model", "benchmark", "strategy", "protocol", "unit")),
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

    Where the paper's extractors cannot read a task's answers, its scorings are the benchmark's own.
    """
    readable = scorer.name == "exact" and all(item.kind in _PAPER_KINDS and not item.also_gold for item in items)
    if task not in _PAPER_TASKS and not readable:
        return dict.fromkeys(get_args(Scoring), scorer)
    flexible, strict = (Scorer("paper", PaperScorer(task, style, strict=strict)) for strict in (False, True))
    return {"standard": scorer, "paper_flexible": flexible, "paper_strict": strict}


def replies_by_item(items: Sequence[Item], calls: Iterable[Row]) -> Iterator[tuple[Item, list[Row], list[list[str]]]]:
    """Yield each item with its calls, and each repeat's replies that vote. `calls` must be in the order of `items`."""
    for item, (item_id, group) in zip(items, groupby(calls, itemgetter("item_id")), strict=True):
        assert item.id == item_id
        own = list(group)
        repeats = (
            [_whole(call) for call in repeat if call["votes"]] or [""]
            for _, repeat in groupby(own, itemgetter("repeat"))
        )
        yield item, own, list(repeats)


def _whole(call: Row) -> str:
    """The reply, with the marker that the chat template wrote before it."""
    return str(thinking.OPEN * call["opens_thinking"] + call["text"])


def with_opened_traces(calls: Callable[[], Iterable[Row]]) -> Iterable[Row]:
    """An endpoint's calls, with those that were cut off marked as thinking if its chat template begins a trace.

    That shows in any reply which ends a trace that it did not begin.
    """
    if not any(thinking.closes_unopened(call["text"]) for call in calls()):
        return calls()
    return (call | {"opens_thinking": True} if call["finish_reason"] == "length" else call for call in calls())


def score_cell(
    items: Sequence[Item], calls: Iterable[Row], scorers: Mapping[str, Scorer], method: Method
) -> Iterator[Row]:
    """Yield a row for each item. Its score and counts are means over its repeats, and its ballots the first's.

    An item of which the server refused a call has no score.
    """
    for item, own, repeats in replies_by_item(items, calls):
        scores = {
            s: [[s.score(item, reply) for reply in replies] for replies in repeats] for s in set(scorers.values())
        }
        winners = {name: list(map(majority, scores[scorer])) for name, scorer in scorers.items()}
        value = _credit if is_fractional(scorers["standard"], len(repeats)) else _is_right
        means = {name: value(sum(score.value for score in own) / len(own)) for name, own in winners.items()}
        ballots = scores[scorers[method.scoring]][0]
        row = _row(item, own, len(repeats), method)
        yield (
            row
            if row["refused"]
            else row
            | {
                "answer": winners[method.scoring][0].answer,
                "correct": means[method.scoring],
                **{f"correct_{name}": mean for name, mean in means.items()},
                "correct_by_repeat": [_credit(score.value) for score in winners[method.scoring]],
                "ballots": [score.vote for score in ballots],
                "ballots_correct": [value(score.value) for score in ballots],
            }
        )


def is_fractional(scorer: Scorer, repeats: int) -> bool:
    """Whether a cell's scores are floats, which are null where a judge gave none, and not booleans."""
    return scorer.partial_credit or repeats > 1


def _credit(value: float) -> float | None:
    return None if math.isnan(value) else value


def _is_right(value: float) -> bool:
    return value == 1


def write_cell(file: Path, rows: Iterable[Row], about: Row, *, fractional: bool = False) -> None:
    """`about` is the file's stamp: its `fingerprint`, `labels` and `method`."""
    named = {column: about["labels"][column] for column in ("model", "benchmark", "strategy")}
    parquet.write(
        file, (row | named for row in rows), with_partial_credit(SCHEMA) if fractional else SCHEMA, "cell", about
    )


def _row(item: Item, calls: Sequence[Row], repeats: int, method: Method) -> Row:
    flags = [item.flag, any(call["shown_own_answer"] for call in calls) and "the item is among its exemplars"]
    timed = all(call["elapsed"] is not None for call in calls)
    ends = [max(call["elapsed"] for call in own) for _, own in groupby(calls, itemgetter("repeat"))] if timed else []
    return {
        "item_id": item.id,
        "subtask": item.subtask,
        "gold": item.gold,
        "also_gold": item.also_gold,
        **{name: total and total / repeats for name, total in token_totals(calls, method.measure).items()},
        "calls": len(calls),
        "calls_cut_off": sum(call["finish_reason"] == "length" for call in calls),
        "calls_cut_off_thinking": sum(
            call["finish_reason"] == "length" and not final_text(_whole(call)) for call in calls
        ),
        "refused": next((call["text"] for call in calls if call["finish_reason"] == "refused"), None),
        "latency": sum(ends) / repeats if timed else None,
        "flag": "; ".join(flag for flag in flags if flag) or None,
        "options": item.options,
        "completion_ids": [call["completion_id"] for call in calls],
        "protocol": method.protocol,
        "unit": UNITS[method.measure],
    }


def token_totals(calls: Sequence[Row], measure: Measure) -> Row:
    tokens_in, tokens_out = (_total(calls, side, measure) for side in ("in", "out"))
    total = None if tokens_in is None or tokens_out is None else tokens_in + tokens_out
    return {"tokens_in": tokens_in, "tokens_out": tokens_out, "tokens_total": total}


def _total(calls: Sequence[Row], side: str, measure: Measure) -> float | None:
    """The calls' input or output tokens, summed. None if any count is unknown."""
    counts = [call[f"chars_{side}" if measure == "chars4" else f"tokens_{side}"] for call in calls]
    return None if None in counts else float(sum(counts)) / (4 if measure == "chars4" else 1)
