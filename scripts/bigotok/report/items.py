"""The items that the page's browser holds, each with every cell's prompts, replies and votes."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bigotok.analysis.judgements import read_judgements
from bigotok.analysis.summary import rows_of
from bigotok.analysis.summary_row import SummaryRow
from bigotok.benchmarks.dataset import Dataset, Item
from bigotok.calls.completion import CUT_OFF
from bigotok.files import parquet, stamped
from bigotok.files.parquet import Row
from bigotok.files.paths import Paths
from bigotok.report.parts import packed
from bigotok.scoring.vote import winners

MAX_ITEMS = 1000
MAX_CALLS = 40  # of one cell in one repeat of an item
MAX_LABELS = 200  # of a benchmark whose confusions are counted
_TEXT_ENDS = 3000  # characters that are kept at each end of a longer text
_BYTES_PER_TOKEN = 1.6  # once packed, on the high side
_BYTES_PER_RESULT = 150
_CORRECTIONS = 4  # how often the guess of how many items fit is corrected, at most
_OUTCOME_COLUMNS = ["item_id", "gold", "answer", "correct", "calls_cut_off"]
_REPEAT_COLUMNS = ["ballots", "ballots_repeat", "ballots_weight", "correct_by_repeat"]
_CELL_COLUMNS = [*_OUTCOME_COLUMNS, *_REPEAT_COLUMNS, "subtask", "also_gold"]
_CALL_COLUMNS = ["item_id", "messages", "repeats_prompt", "text", "finish_reason", "votes", "repeat"]


class _Repeat(NamedTuple):
    """How one cell did in one repeat of an item."""

    answer: str | None
    correct: float | None
    ballots: list[str | None]


def packed_items(paths: Paths, cells: pd.DataFrame, room: int, dropped: Sequence[SummaryRow] = ()) -> str:
    """Pack the items of one benchmark's cells for the page. If they do not all fit in `room` bytes, take a sample.

    `dropped` are the cells that a race dropped, which are not in the summary.
    """
    browser = _Browser(paths, rows_of(cells), dropped)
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

    def __init__(self, paths: Paths, cells: Sequence[SummaryRow], dropped: Sequence[SummaryRow]) -> None:
        self._paths = paths
        self._cells = [*cells, *dropped]
        self._finalists = len(cells)
        self._outcomes = [self._read_outcomes(cell) for cell in self._cells]
        all_ids = chain.from_iterable(table.index.tolist() for table in self._outcomes)
        self.ids = list(dict.fromkeys(all_ids))
        prepared = paths.benchmark(cells[0].benchmark)
        self._items = {item.id: item for item in stamped.read(prepared, Dataset).items} if prepared.exists() else {}
        self._confusions = [self._read_confusions(*each) for each in zip(self._cells, self._outcomes, strict=True)]

    def content(self, count: int) -> dict[str, Any]:
        """Return the browser's data, with a sample of `count` items.

        Prompts share most of their paragraphs. So each paragraph is kept once in `texts`, and a prompt is a list of
        indexes into that.
        """
        chosen = self._sample(count)
        texts: dict[str, int] = {}
        by_cell = [self._results(*each, chosen, texts) for each in zip(self._cells, self._confusions, strict=True)]
        # An item counts once for each confusion, however many of its repeats have that.
        confusions = [chain.from_iterable(map(dict.fromkeys, by_item.values())) for by_item in self._confusions]
        return {
            "total": len(self.ids),
            "cells": [[cell.model, cell.strategy] for cell in self._cells],
            "is_agreement": bool(self._cells[0].answer_from),
            "finalists": self._finalists,
            "confusions": [Counter(filter(None, each)).most_common() for each in confusions],
            "items": [self._item(item_id, [results.get(item_id) for results in by_cell]) for item_id in chosen],
            "texts": list(texts),
        }

    def _read_outcomes(self, cell: SummaryRow) -> pd.DataFrame:
        table, _ = parquet.read(self._paths.cell(cell.id), _OUTCOME_COLUMNS)
        frame: pd.DataFrame = table.to_pandas()
        return frame.reindex(columns=_OUTCOME_COLUMNS).set_index("item_id")

    def _read_confusions(self, cell: SummaryRow, outcomes: pd.DataFrame) -> dict[str, list[str | None]]:
        """Return "gold → answer" for each wrong repeat of each item, and None for the other repeats.

        It is empty unless answers are labels or options.
        """
        items = self._items
        if not (any(item.options for item in items.values()) if items else _look_like_labels(outcomes.gold.dropna())):
            return {}
        # A letter is named by its text only if it stands for the same text in every item.
        shares_options = len({item.choices for item in items.values()}) == 1
        example = next(iter(items.values())) if shares_options else None

        def confusion(gold: str, repeat: _Repeat) -> str | None:
            if repeat.correct is None or repeat.correct == 1:
                return None
            return f"{_with_its_option(gold, example)} → {_with_its_option(repeat.answer, example) or 'no answer'}"

        wrong = outcomes.index[(outcomes.correct.astype(float) < 1) & outcomes.gold.notna()]
        ids = [item_id for item_id in wrong.tolist() if not items or (item_id in items and items[item_id].options)]
        rows = parquet.rows_of_items(self._paths.cell(cell.id), _OUTCOME_COLUMNS + _REPEAT_COLUMNS, ids)
        return {row["item_id"]: [confusion(row["gold"], repeat) for repeat in _repeats(row)] for row in rows}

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

    def _results(
        self, cell: SummaryRow, confusions: Mapping[str, list[str | None]], ids: list[str], texts: dict[str, int]
    ) -> dict[str, Row]:
        """Return one cell's result for each of these items, by id. Each repeat has its own outcome and calls."""
        calls = defaultdict(list)
        for call in parquet.rows_of_items(self._paths.calls(cell.id), _CALL_COLUMNS, ids, repetitive=["messages"]):
            calls[call["item_id"], call.get("repeat") or 0].append(call)
        judgements = read_judgements(self._paths, cell.id)
        results = {}
        for scored in parquet.rows_of_items(self._paths.cell(cell.id), _CELL_COLUMNS, ids):
            item_id = scored["item_id"]
            item = self._items.get(item_id)
            repeats = [_shown(each, calls[item_id, place], item, texts) for place, each in enumerate(_repeats(scored))]
            for repeat, confusion in zip(repeats, confusions.get(item_id, ()), strict=False):
                repeat["confusion"] = confusion
            if scored.get("calls_cut_off") and not any(repeat["cut"] for repeat in repeats):
                repeats[0]["cut"] = True  # imported results may have no calls
            if item_id in judgements:
                repeats[0]["judgement"] = _shortened(judgements[item_id])
            golds = [scored["gold"], *(scored.get("also_gold") or ())]
            gold = " or ".join(_with_its_option(gold, item) or "" for gold in golds)
            results[item_id] = {"subtask": scored["subtask"], "gold": gold, "repeats": repeats}
        return results


def _repeats(scored: Row) -> list[_Repeat]:
    """Return the repeats of a row of a cell's file. That has only the first one's answer, so the others' are votes."""
    ballots = scored.get("ballots") or []
    if not scored.get("ballots_repeat"):
        return [_Repeat(scored["answer"], None if scored["correct"] is None else float(scored["correct"]), ballots)]
    scores = scored["correct_by_repeat"]
    votes: list[list[str | None]] = [[] for _ in scores]
    weights: list[list[float]] = [[] for _ in scores]
    for repeat, ballot, weight in zip_longest(scored["ballots_repeat"], ballots, scored.get("ballots_weight") or ()):
        votes[repeat].append(ballot)
        weights[repeat] += [] if weight is None else [weight]
    winning = [vote[place] for vote, place in zip(votes, winners(votes, weights), strict=True)]
    answers = [scored["answer"] if vote == winning[0] else vote for vote in winning]
    return list(map(_Repeat, answers, scores, votes))


def _shown(repeat: _Repeat, calls: Sequence[Row], item: Item | None, texts: dict[str, int]) -> Row:
    """Return one repeat as the page shows it, with its calls."""
    answer = _with_its_option(repeat.answer, item)
    ballots = [_with_its_option(ballot, item) for ballot in repeat.ballots]
    is_vote = len(ballots) > 1
    answers_of_calls = iter(ballots if is_vote else [answer])
    call_entries = []
    for call in calls[:MAX_CALLS]:
        entry = {"prompt": _paragraphs(call, texts), "reply": _shortened(call["text"]), "end": call["finish_reason"]}
        if call.get("votes"):
            entry["answer"] = next(answers_of_calls, None)
        call_entries.append(entry)
    return {
        "answer": answer,
        "correct": repeat.correct,
        "cut": any(call["finish_reason"] in CUT_OFF for call in calls),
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
