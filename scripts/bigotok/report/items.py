"""The items that the page's browser holds, each with every cell's prompts, replies and votes."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from bigotok.analysis.judgements import read_judgements
from bigotok.analysis.summary import rows_of
from bigotok.analysis.summary_row import SummaryRow
from bigotok.benchmarks.dataset import Dataset, Item
from bigotok.files import parquet, stamped
from bigotok.files.parquet import Row
from bigotok.files.paths import Paths
from bigotok.report.parts import packed

MAX_ITEMS = 1000
MAX_CALLS = 40  # of one cell on one item
MAX_LABELS = 200  # of a benchmark whose confusions are counted
_TEXT_ENDS = 3000  # characters that are kept at each end of a longer text
_BYTES_PER_TOKEN = 1.6  # once packed, on the high side
_BYTES_PER_RESULT = 150
_CORRECTIONS = 4  # how often the guess of how many items fit is corrected, at most
_OUTCOME_COLUMNS = ["item_id", "gold", "answer", "correct", "calls_cut_off"]
_CELL_COLUMNS = [*_OUTCOME_COLUMNS, "subtask", "also_gold", "ballots", "ballots_repeat"]
_CALL_COLUMNS = ["item_id", "messages", "repeats_prompt", "text", "finish_reason", "votes", "repeat"]


def packed_items(paths: Paths, cells: pd.DataFrame, room: int) -> str:
    """Pack the items of one benchmark's cells for the page. If they do not all fit in `room` bytes, take a sample."""
    browser = _Browser(paths, rows_of(cells))
    most = min(MAX_ITEMS, len(browser.ids))
    guessed_item_size = (_BYTES_PER_TOKEN * cells.tokens_out.fillna(500) + _BYTES_PER_RESULT).sum()
    count = min(most, max(1, int(room / guessed_item_size)))
    content = packed(browser.content(count))
    # The guess can be far off, since some text compresses far better than other text.
    for _ in range(_CORRECTIONS):
        fitting = min(most, max(1, int(0.9 * count * room / len(content))))
        could_hold_far_more = fitting >= min(most, 2 * count)
        if len(content) <= room and not could_hold_far_more:
            break
        if fitting != count:
            count = fitting
            content = packed(browser.content(count))
    return content


class _Browser:
    """Reads what the browser shows of one benchmark."""

    def __init__(self, paths: Paths, cells: Sequence[SummaryRow]) -> None:
        self._paths = paths
        self._cells = cells
        self._outcomes = [self._read_outcomes(cell) for cell in cells]
        all_ids = chain.from_iterable(table.index.tolist() for table in self._outcomes)
        self.ids = list(dict.fromkeys(all_ids))
        prepared = paths.benchmark(cells[0].benchmark)
        self._items = {item.id: item for item in stamped.read(prepared, Dataset).items} if prepared.exists() else {}

    def content(self, count: int) -> dict[str, Any]:
        """Return the browser's data, with a sample of `count` items.

        Prompts share most of their paragraphs. So each paragraph is kept once in `texts`, and a prompt is a list of
        indexes into that.
        """
        chosen = self._sample(count)
        texts: dict[str, int] = {}
        by_cell = [self._results(cell, chosen, texts) for cell in self._cells]
        return {
            "total": len(self.ids),
            "cells": [[cell.model, cell.strategy] for cell in self._cells],
            "is_agreement": bool(self._cells[0].answer_from),
            "confusions": [_confusions(table, self._items) for table in self._outcomes],
            "items": [self._item(item_id, [results.get(item_id) for results in by_cell]) for item_id in chosen],
            "texts": list(texts),
        }

    def _read_outcomes(self, cell: SummaryRow) -> pd.DataFrame:
        table, _ = parquet.read(self._paths.cell(cell.id), _OUTCOME_COLUMNS)
        frame: pd.DataFrame = table.to_pandas()
        return frame.reindex(columns=_OUTCOME_COLUMNS).set_index("item_id")

    def _sample(self, count: int) -> list[str]:
        """Choose `count` items, and return their ids in the benchmark's order.

        Unparsed and cut-off items are chosen first, from each cell in turn. The rest are random.
        """
        faulty_ids = []
        for table in self._outcomes:
            faulty_ids.append(table.index[table.answer.isna()].tolist())
            faulty_ids.append(table.index[table.calls_cut_off > 0].tolist())
        faulty_in_turn = filter(None, chain.from_iterable(zip_longest(*faulty_ids)))
        shuffled = (self.ids[index] for index in np.random.default_rng(0).permutation(len(self.ids)))
        by_priority = list(dict.fromkeys(chain(faulty_in_turn, shuffled)))
        chosen = set(by_priority[:count])
        return [item_id for item_id in self.ids if item_id in chosen]

    def _item(self, item_id: str, results: list[Row | None]) -> Row:
        """Return the item with each cell's result. The subtask and the gold move from the results up to the item."""
        item = self._items.get(item_id)
        shared: Row = {}
        for result in filter(None, results):
            shared = {key: result.pop(key) for key in ("subtask", "gold")}
        return {"id": item_id, "question": item and _shortened(item.question), **shared, "results": results}

    def _results(self, cell: SummaryRow, ids: list[str], texts: dict[str, int]) -> dict[str, Row]:
        """Return one cell's result for each of these items, by id. Of several repeats, the first one's calls count."""
        calls = defaultdict(list)
        for call in parquet.rows_of_items(self._paths.calls(cell.id), _CALL_COLUMNS, ids, repetitive=["messages"]):
            if not call.get("repeat"):
                calls[call["item_id"]].append(call)
        judgements = read_judgements(self._paths, cell.id)
        results = {}
        for scored in parquet.rows_of_items(self._paths.cell(cell.id), _CELL_COLUMNS, ids):
            item_id = scored["item_id"]
            results[item_id] = _result(scored, calls[item_id], self._items.get(item_id), texts)
            if item_id in judgements:
                results[item_id]["judgement"] = _shortened(judgements[item_id])
        return results


def _result(scored: Row, calls: Sequence[Row], item: Item | None, texts: dict[str, int]) -> Row:
    """Return one cell's answer to one item, with its calls."""
    answer = _with_its_option(scored["answer"], item)
    golds = [scored["gold"], *(scored.get("also_gold") or ())]
    all_ballots = zip_longest(scored.get("ballots") or (), scored.get("ballots_repeat") or ())
    ballots = [_with_its_option(ballot, item) for ballot, repeat in all_ballots if not repeat]
    is_vote = len(ballots) > 1
    answers_of_calls = iter(ballots if is_vote else [answer])
    call_entries = []
    for call in calls[:MAX_CALLS]:
        entry = {"prompt": _paragraphs(call, texts), "reply": _shortened(call["text"]), "end": call["finish_reason"]}
        if call.get("votes"):
            entry["answer"] = next(answers_of_calls, None)
        call_entries.append(entry)
    return {
        "subtask": scored["subtask"],
        "gold": " or ".join(_with_its_option(gold, item) or "" for gold in golds),
        "answer": answer,
        "correct": None if scored["correct"] is None else float(scored["correct"]),
        "cut": bool(scored.get("calls_cut_off")),
        "tally": Counter(ballots).most_common() if is_vote else [],
        "count": len(calls),
        "calls": call_entries,
    }


def _paragraphs(call: Row, texts: dict[str, int]) -> list[int]:
    """Return the call's prompt as indexes into `texts`, which gains any new paragraph. Empty if it was sent before."""
    turns = [] if call["repeats_prompt"] else json.loads(call["messages"] or "[]")
    if not turns:
        return []
    if len(turns) == 1:
        prompt = turns[0]["content"]
    else:
        prompt = "\n\n".join(f"[{turn['role']}]\n{turn['content']}" for turn in turns)
    shortened = _shortened(prompt, 4 * _TEXT_ENDS) or ""
    return [texts.setdefault(paragraph, len(texts)) for paragraph in shortened.split("\n\n")]


def _confusions(outcomes: pd.DataFrame, items: Mapping[str, Item]) -> list[tuple[str, str | None, int]] | None:
    """Count how often each gold got each wrong answer, over all items. None unless answers are labels or options."""
    if items:
        with_options = [item.id for item in items.values() if item.options]
        if not with_options:
            return None
        outcomes = outcomes[outcomes.index.isin(with_options)]
    elif not _look_like_labels(outcomes.gold.dropna()):
        return None

    # A letter is named by its text only if it stands for the same text in every item.
    shares_options = len({item.choices for item in items.values()}) == 1
    example = next(iter(items.values())) if shares_options else None
    wrong = outcomes[(outcomes.correct.astype(float) < 1) & outcomes.gold.notna()]
    pairs = Counter(zip(wrong.gold.tolist(), wrong.answer.fillna("").tolist(), strict=True))
    return [
        (_with_its_option(gold, example) or "", _with_its_option(answer or None, example), count)
        for (gold, answer), count in pairs.most_common()
    ]


def _look_like_labels(golds: pd.Series) -> bool:
    """Return whether the golds are a few values that repeat. Imported results have no items to say so."""
    return 0 < golds.nunique() <= min(MAX_LABELS, len(golds) / 2)


def _with_its_option(answer: str | None, item: Item | None) -> str | None:
    """Return the answer for display. An option's letter gets its text, as in "(B) Paris"."""
    if item and item.kind == "choice":
        options = dict(zip(ascii_uppercase, item.choices or (), strict=False))
        letter = (answer or "").strip("()")
        if letter in options:
            answer = f"({letter}) {options[letter]}"
    return _shortened(answer)


def _shortened(text: str | None, ends: int = _TEXT_ENDS) -> str | None:
    if text is None or len(text) <= 2 * ends:
        return text
    return f"{text[:ends]}\n[{len(text) - 2 * ends} characters left out]\n{text[-ends:]}"
