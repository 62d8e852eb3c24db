"""From a cell's calls to its row per item."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import pyarrow as pa

from bigotok import thinking
from bigotok.benchmarks.dataset import Item, Style
from bigotok.parquet import Row
from bigotok.protocols import UNITS, Measure, Method, Scoring
from bigotok.scoring import standard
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
        ("completion_ids", pa.list_(pa.string())),
        *((name, pa.string()) for name in ("model", "benchmark", "strategy", "protocol", "unit")),
    ]
)


def score_cell(items: Sequence[Item], calls: Iterable[Row], task: str, style: Style, method: Method) -> list[Row]:
    """`answer` and `correct` follow the study's scoring; the other scorings stand beside them."""
    scorers: dict[Scoring, Callable[[Item, Sequence[str]], standard.Mark]] = {
        "standard": standard.mark,
        "paper_flexible": PaperScorer(task, style, strict=False).mark,
        "paper_strict": PaperScorer(task, style, strict=True).mark,
    }
    by_item = defaultdict(list)
    for call in calls:
        by_item[call["item_id"]].append(call)
    rows = []
    for item in items:
        own = by_item[item.id]
        replies = [thinking.OPEN * call["opens_thinking"] + call["text"] for call in own if call["votes"]]
        marks = {scoring: mark(item, replies or [""]) for scoring, mark in scorers.items()}
        tokens_in, tokens_out = (_total(own, side, method.measure) for side in ("in", "out"))
        flags = [
            item.flag,
            any(call["shown_own_answer"] for call in own) and "the item is among its exemplars",
        ]
        rows.append(
            {
                "item_id": item.id,
                "subtask": item.subtask,
                "gold": item.gold,
                **marks[method.scoring]._asdict(),
                "tokens_in": tokens_in,
                "tokens_out": tokens_out,
                "tokens_total": None if tokens_in is None or tokens_out is None else tokens_in + tokens_out,
                "calls": len(own),
                "calls_cut_off": sum(call["finish_reason"] == "length" for call in own),
                "flag": "; ".join(flag for flag in flags if flag) or None,
                **{f"correct_{scoring}": mark.correct for scoring, mark in marks.items()},
                "completion_ids": [call["completion_id"] for call in own],
                "protocol": method.protocol,
                "unit": UNITS[method.measure],
            }
        )
    return rows


def _total(calls: Sequence[Row], side: str, measure: Measure) -> float | None:
    """None when any call's count is unknown."""
    counts = [call[f"chars_{side}" if measure == "chars4" else f"tokens_{side}"] for call in calls]
    return None if None in counts else float(sum(counts)) / (4 if measure == "chars4" else 1)
