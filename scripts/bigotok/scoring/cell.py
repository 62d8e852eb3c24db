"""Scoring a cell's calls into a row for each item."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pyarrow as pa

from bigotok.benchmarks.dataset import Item, Style
from bigotok.calls import thinking
from bigotok.files import parquet
from bigotok.files.parquet import Row
from bigotok.scoring.base import Score, Scorer, majority
from bigotok.scoring.method import UNITS, Measure, Method
from bigotok.scoring.paper import PaperScorer

CALL_COLUMNS = [
    "item_id", "votes", "text", "finish_reason", "opens_thinking", "shown_own_answer", "completion_id",
    "tokens_in", "tokens_out", "chars_in", "chars_out",
]  # fmt: skip
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("item_id", "subtask", "gold", "answer")),
        ("correct", pa.bool_()),
        *((name, pa.float64()) for name in ("tokens_in", "tokens_out", "tokens_total")),
        *((name, pa.int32()) for name in ("calls", "calls_cut_off")),
        ("flag", pa.string()),
        *((f"correct_{scoring}", pa.bool_()) for scoring in ("standard", "paper_flexible", "paper_strict")),
        ("options", pa.int32()),
        ("ballots", pa.list_(pa.string())),
        ("ballots_correct", pa.list_(pa.bool_())),
        ("completion_ids", pa.list_(pa.string())),
        *((name, pa.string()) for name in ("model", "benchmark", "strategy", "protocol", "unit")),
    ]
)


def scorers_for(scorer: Scorer, task: str, style: Style) -> dict[str, Scorer]:
    """The scorer behind each value of the study's `scoring`. Every cell is scored by all of them."""
    flexible, strict = (PaperScorer(task, style, strict=strict) for strict in (False, True))
    return {"standard": scorer, "paper_flexible": flexible, "paper_strict": strict}


def score_cell(
    items: Sequence[Item], calls: Iterable[Row], scorers: Mapping[str, Scorer], method: Method
) -> Iterator[Row]:
    """Yield a row for each item. `calls` must be in the order of `items`."""
    for item, (item_id, group) in zip(items, groupby(calls, itemgetter("item_id")), strict=True):
        assert item.id == item_id
        own = list(group)
        replies = [thinking.OPEN * call["opens_thinking"] + call["text"] for call in own if call["votes"]] or [""]
        yield _row(item, own, {name: [score(item, r) for r in replies] for name, score in scorers.items()}, method)


def write_cell(file: Path, rows: Iterable[Row], labels: Row, method: Method, fingerprint: str) -> None:
    named = {column: labels[column] for column in ("model", "benchmark", "strategy")}
    about = {"fingerprint": fingerprint, "labels": labels, "method": method.model_dump()}
    parquet.write(file, (row | named for row in rows), SCHEMA, "cell", about)


def _row(item: Item, calls: Sequence[Row], scores: Mapping[str, list[Score]], method: Method) -> Row:
    winners = {scoring: majority(votes) for scoring, votes in scores.items()}
    flags = [item.flag, any(call["shown_own_answer"] for call in calls) and "the item is among its exemplars"]
    return {
        "item_id": item.id,
        "subtask": item.subtask,
        "gold": item.gold,
        "answer": winners[method.scoring].answer,
        "correct": winners[method.scoring].value == 1,
        **token_totals(calls, method.measure),
        "calls": len(calls),
        "calls_cut_off": sum(call["finish_reason"] == "length" for call in calls),
        "flag": "; ".join(flag for flag in flags if flag) or None,
        **{f"correct_{scoring}": winner.value == 1 for scoring, winner in winners.items()},
        "options": 2 if item.kind == "yesno" else len(item.choices or ()) or None,
        "ballots": [score.vote for score in scores[method.scoring]],
        "ballots_correct": [score.value == 1 for score in scores[method.scoring]],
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
