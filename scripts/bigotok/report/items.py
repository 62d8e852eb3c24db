"""The items that the page's browser holds, each with every strategy's prompts, replies and votes."""

import itertools
import json
from collections import Counter, defaultdict
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from bigotok.analysis.judgements import read_judgements
from bigotok.analysis.summary import rows_of
from bigotok.benchmarks.dataset import Dataset, Item
from bigotok.decision.comparison import Comparison
from bigotok.files import parquet, stamped
from bigotok.files.parquet import Row
from bigotok.files.paths import Paths

MAX_ITEMS, MAX_CALLS = 1000, 40
_TEXT_ENDS = 3000  # characters that are kept at each end of a longer text
_BYTES_PER_TOKEN, _BYTES_PER_RESULT = 1.6, 150  # once compressed, on the high side
_EACH_OUTCOME = 2  # items of each strategy's unparsed and cut-off ones that a sample holds
_CELL_COLUMNS = ["item_id", "subtask", "gold", "also_gold", "answer", "correct", "calls_cut_off", "ballots", "refused"]
_CALL_COLUMNS = ["item_id", "messages", "repeats_prompt", "text", "finish_reason", "votes", "repeat"]


def browsable_items(comparison: Comparison, room: int) -> dict[str, Any] | None:
    """All of the comparison's items, or a seeded sample of about `room` bytes once compressed.

    A prompt is a list of indexes into `texts`, its paragraphs, since prompts share most of those.
    """
    if comparison.across_models or not (paths := comparison.paths):
        return None
    cells = [row.id for row in rows_of(comparison.cells)]
    outcomes = [_outcomes(paths, cell) for cell in cells]
    ids = pd.Index([]).append([table.index for table in outcomes]).unique()
    size = (_BYTES_PER_TOKEN * comparison.cells.tokens_out.fillna(500) + _BYTES_PER_RESULT).sum()
    chosen = _sample(ids, outcomes, max(1, min(MAX_ITEMS, int(room / size))))
    prepared = paths.benchmark(comparison.evidence.benchmark)
    known = {item.id: item for item in stamped.read(prepared, Dataset).items} if prepared.exists() else {}
    texts: dict[str, int] = {}
    results = [_results(paths, cell, chosen, known, texts) for cell in cells]
    items = []
    for name in chosen:
        first = next(own[name] for own in results if name in own)
        about = {key: first[key] for key in ("subtask", "gold")} | {
            "question": _cut(known[name].question) if name in known else None
        }
        own = [
            {key: own[name][key] for key in own[name] if key not in about} if name in own else None for own in results
        ]
        items.append({"id": name, **about, "results": own})
    return {"total": len(ids), "texts": list(texts), "items": items}


def _outcomes(paths: Paths, cell: str) -> pd.DataFrame:
    columns = ["item_id", "answer", "calls_cut_off"]
    table: pd.DataFrame = parquet.read(paths.cell(cell), columns)[0].to_pandas().reindex(columns=columns)
    return table.set_index("item_id")


def _sample(ids: pd.Index, outcomes: list[pd.DataFrame], count: int) -> list[str]:
    """A random sample in the items' order. Up to half of it is taken from the unparsed and the cut off."""
    odd = [own.index[mask][:_EACH_OUTCOME] for own in outcomes for mask in (own.answer.isna(), own.calls_cut_off > 0)]
    first = list(dict.fromkeys(itertools.chain(*odd)))[: count // 2]
    chosen = set(list(dict.fromkeys([*first, *ids[np.random.default_rng(0).permutation(len(ids))]]))[:count])
    return [name for name in ids if name in chosen]


def _results(paths: Paths, cell: str, ids: list[str], known: dict[str, Item], texts: dict[str, int]) -> dict[str, Row]:
    calls, results = defaultdict(list), {}
    judgements = read_judgements(paths, cell)
    for call in parquet.rows_of_items(paths.calls(cell), _CALL_COLUMNS, ids, repetitive=["messages"]):
        if not call.get("repeat"):
            calls[call["item_id"]].append(call)
    for row in parquet.rows_of_items(paths.cell(cell), _CELL_COLUMNS, ids):
        item, own = known.get(row["item_id"]), calls[row["item_id"]]
        ballots = [_named(ballot, item) for ballot in row.get("ballots") or ()]
        answers = iter(ballots if len(ballots) > 1 else [_named(row["answer"], item)])
        results[row["item_id"]] = {
            "subtask": row["subtask"],
            "gold": " or ".join(_named(gold, item) or "" for gold in [row["gold"], *(row.get("also_gold") or ())]),
            "answer": _named(row["answer"], item),
            "correct": None if row["correct"] is None else float(row["correct"]),
            "cut": bool(row.get("calls_cut_off")),
            "tally": Counter(ballots).most_common() if len(ballots) > 1 else [],
            "count": len(own),
            "calls": [
                _call(call, texts) | ({"answer": next(answers, None)} if call.get("votes") else {})
                for call in own[:MAX_CALLS]
            ],
        }
        if row["item_id"] in judgements:
            results[row["item_id"]]["judgement"] = _cut(judgements[row["item_id"]])
    return results


def _call(call: Row, texts: dict[str, int]) -> Row:
    turns = [] if call["repeats_prompt"] else json.loads(call["messages"] or "[]")
    prompt = "\n\n".join(
        turn["content"] if len(turns) == 1 else f"[{turn['role']}]\n{turn['content']}" for turn in turns
    )
    paragraphs = [
        texts.setdefault(part, len(texts)) for part in (_cut(prompt, 4 * _TEXT_ENDS) or "").split("\n\n") if prompt
    ]
    return {"prompt": paragraphs, "reply": _cut(call["text"]), "end": call["finish_reason"]}


def _named(answer: str | None, item: Item | None) -> str | None:
    """The answer, and for an option's letter its text too."""
    options = dict(zip(ascii_uppercase, item.choices or (), strict=False)) if item and item.kind == "choice" else {}
    letter = (answer or "").strip("()")
    return _cut(f"({letter}) {options[letter]}" if letter in options else answer)


def _cut(text: str | None, ends: int = _TEXT_ENDS) -> str | None:
    if text is None or len(text) <= 2 * ends:
        return text
    return f"{text[:ends]}\n[{len(text) - 2 * ends} characters left out]\n{text[-ends:]}"
