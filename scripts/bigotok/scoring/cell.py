"""From a cell's calls to its row per item."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pyarrow as pa

from bigotok.benchmarks.dataset import Item, Style
from bigotok.calls import thinking
from bigotok.files import parquet
from bigotok.files.parquet import Row
from bigotok.scoring import standard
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


def score_cell(items: Sequence[Item], calls: Iterable[Row], task: str, style: Style, method: Method) -> Iterator[Row]:
    """`calls` are in the order of `items`. `answer` and `correct` follow the study's scoring."""
    flexible, strict = (PaperScorer(task, style, strict=strict) for strict in (False, True))
    for item, (item_id, group) in zip(items, groupby(calls, itemgetter("item_id")), strict=True):
        assert item.id == item_id
        own = list(group)
        replies = [thinking.OPEN * call["opens_thinking"] + call["text"] for call in own if call["votes"]] or [""]
        ballots = {
            "standard": standard.ballots(item, replies),
            "paper_flexible": flexible.ballots(item, replies),
            "paper_strict": strict.ballots(item, replies),
        }
        yield _row(item, own, ballots, method)


def write_cell(file: Path, rows: Iterable[Row], labels: Row, method: Method, fingerprint: str | None = None) -> None:
    named = {column: labels[column] for column in ("model", "benchmark", "strategy")}
    about = {"fingerprint": fingerprint, "labels": labels, "method": method.model_dump()}
    parquet.write(file, (row | named for row in rows), SCHEMA, "cell", about)


def _row(item: Item, calls: Sequence[Row], ballots: Mapping[str, list[standard.Ballot]], method: Method) -> Row:
    marks = {scoring: standard.elect(cast) for scoring, cast in ballots.items()}
    flags = [item.flag, any(call["shown_own_answer"] for call in calls) and "the item is among its exemplars"]
    return {
        "item_id": item.id,
        "subtask": item.subtask,
        "gold": item.gold,
        **marks[method.scoring]._asdict(),
        **token_totals(calls, method.measure),
        "calls": len(calls),
        "calls_cut_off": sum(call["finish_reason"] == "length" for call in calls),
        "flag": "; ".join(flag for flag in flags if flag) or None,
        **{f"correct_{scoring}": mark.correct for scoring, mark in marks.items()},
        "options": 2 if item.kind == "yesno" else len(item.choices or ()) or None,
        "ballots": [ballot.counted_as for ballot in ballots[method.scoring]],
        "ballots_correct": [ballot.mark.correct for ballot in ballots[method.scoring]],
        "completion_ids": [call["completion_id"] for call in calls],
        "protocol": method.protocol,
        "unit": UNITS[method.measure],
    }


def token_totals(calls: Sequence[Row], measure: Measure) -> Row:
    tokens_in, tokens_out = (_total(calls, side, measure) for side in ("in", "out"))
    total = None if tokens_in is None or tokens_out is None else tokens_in + tokens_out
    return {"tokens_in": tokens_in, "tokens_out": tokens_out, "tokens_total": total}


def _total(calls: Sequence[Row], side: str, measure: Measure) -> float | None:
    """None when any call's count is unknown."""
    counts = [call[f"chars_{side}" if measure == "chars4" else f"tokens_{side}"] for call in calls]
    return None if None in counts else float(sum(counts)) / (4 if measure == "chars4" else 1)
