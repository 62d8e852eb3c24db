"""A sample of the items on which strategies disagree, small enough to go into the page."""

import itertools
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from bigotok.analysis.summary import Summary, rows_of
from bigotok.decision.comparison import Comparison
from bigotok.files import parquet
from bigotok.files.paths import Paths

MAX_ITEMS, MAX_STRATEGIES, MAX_CALLS = 150, 16, 24
_TEXT_ENDS = 3000  # characters that are kept at each end of a longer text
MIN_ITEM_BYTES = 400  # bytes for each strategy, compressed; fewer items are read when room is short


def disagreements(comparison: Comparison, room: int) -> dict[str, Any] | None:
    """Items that one strategy got right and another wrong, in about `room` bytes once compressed."""
    if (
        comparison.across_models
        or comparison.evidence.correct is None
        or not (comparison.paths and comparison.outcomes)
    ):
        return None
    cells = (
        comparison.cells if len(comparison.cells) <= MAX_STRATEGIES else Summary(comparison.cells).main[:MAX_STRATEGIES]
    )
    correct = comparison.evidence.correct[[comparison.evidence.names.index(name) for name in cells.strategy]]
    if len(cells) < 2:
        return None
    wanted = min(MAX_ITEMS, room // (MIN_ITEM_BYTES * len(cells)))
    ids = list(comparison.outcomes[0].items[list(itertools.islice(_sample(correct), wanted))])
    results = [_results(comparison.paths, row.id, ids) for row in rows_of(cells)]
    items = []
    for item in ids:
        entry = {"id": item, "gold": results[0][item]["gold"], "results": [own[item] for own in results]}
        if (size := len(zlib.compress(json.dumps(entry).encode()))) <= room:
            room -= size
            items.append(entry)
    wins = [[int((first > second).sum()) for second in correct] for first in correct]
    return {"names": list(cells.strategy), "wins": wins, "items": items}


def _sample(correct: np.ndarray) -> Iterator[int]:
    """Items in a seeded order that takes turns among the pairs of strategies, so that each pair has some."""
    order, seen = np.random.default_rng(0).permutation(correct.shape[1]), set()
    queues = [order[(first > second)[order]][:MAX_ITEMS] for first, second in itertools.permutations(correct, 2)]
    for item in itertools.chain.from_iterable(itertools.zip_longest(*queues)):
        if item is not None and item not in seen:
            seen.add(item)
            yield int(item)


def _results(paths: Paths, cell: str, ids: list[str]) -> dict[str, dict[str, Any]]:
    calls = defaultdict(list)
    for call in parquet.rows(
        paths.calls(cell), ["item_id", "messages", "repeats_prompt", "text", "finish_reason"], ids
    ):
        turns = [] if call["repeats_prompt"] else json.loads(call["messages"] or "[]")
        prompt = "\n\n".join(
            turn["content"] if len(turns) == 1 else f"[{turn['role']}]\n{turn['content']}" for turn in turns
        )
        calls[call["item_id"]].append(
            {"prompt": _cut(prompt), "reply": _cut(call["text"]), "end": call["finish_reason"]}
        )
    return {
        row["item_id"]: {
            "gold": _cut(row["gold"]),
            "answer": _cut(row["answer"]),
            "correct": float(row["correct"]),
            "count": len(calls[row["item_id"]]),
            "calls": calls[row["item_id"]][:MAX_CALLS],
        }
        for row in parquet.rows(paths.cell(cell), ["item_id", "gold", "answer", "correct"], ids)
    }


def _cut(text: str | None) -> str | None:
    if text is None or len(text) <= 2 * _TEXT_ENDS:
        return text
    return f"{text[:_TEXT_ENDS]}\n[{len(text) - 2 * _TEXT_ENDS} characters left out]\n{text[-_TEXT_ENDS:]}"
