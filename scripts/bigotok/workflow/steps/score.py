"""Scoring cells' calls into a row for each item, with a judge's grades where the benchmark has a judge."""

import logging
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset, Item
from bigotok.calls.completion import CUT_OFF
from bigotok.calls.prices import PRICED_PARTS
from bigotok.calls.secrets import hidden_in_model
from bigotok.cluster.size import active_parameters
from bigotok.files import parquet, stamped
from bigotok.files.frozen import Frozen
from bigotok.files.origin import Order, Origin, write_listing
from bigotok.files.parquet import Row
from bigotok.files.paths import Paths
from bigotok.files.user_reads import files_read
from bigotok.generation import call_table, judge_trial, judging
from bigotok.generation.bare_lengths import BareLengths
from bigotok.generation.replay import replay
from bigotok.generation.rollout import make_rollouts
from bigotok.scoring import ScorerChoice, judge, near_misses
from bigotok.scoring.base import Scorer, remembering
from bigotok.scoring.cell import CALL_COLUMNS, score_cell, scorers_for, write_cell
from bigotok.scoring.method import Method
from bigotok.scoring.replies import whole_replies, with_opened_traces
from bigotok.scoring.self_check import doubts
from bigotok.store import Reader, StoreLocation
from bigotok.study.cell import Cell
from bigotok.workflow.prepared import with_golds
from bigotok.workflow.receipts import require_success

log = logging.getLogger(__name__)
_LABEL_COLUMNS = ["dropped", "host", "served_model", "billed_usd", "tokens_in", "chars_in"]
_REPLY_COLUMNS = ["item_id", "votes", "text", "finish_reason", "opens_thinking"]


class Scoring(Frozen):
    """How a model's replies to a benchmark are scored."""

    model: Model
    default_cap: int | None  # the model's `max_tokens`, if the study did not choose it
    task: str
    scorer: ScorerChoice
    check_near_misses: bool
    method: Method
    judge_cell: Cell | None
    reference: Cell | None  # whose answers stand in for the golds


def score(
    listing: Path,
    *receipts: Path,
    paths: Paths,
    store: str,
    scoring: Scoring,
    cells: list[Cell],
    orders: dict[str, Order],
) -> None:
    """Bring the scores of one model's cells on one benchmark up to date."""
    require_success(receipts)
    writer = ScoreWriter(paths, store, scoring, cells[0])
    for cell in cells:
        writer.update(cell, orders[cell.id])
    write_listing(listing, paths, [paths.cell(cell.id) for cell in cells])


class _Grades(NamedTuple):
    """A judge's grades of one cell."""

    scorer: Scorer  # which looks a reply's grade up
    totals: Row  # of the judge's calls
    complete: bool  # no call is left to make


class ScoreWriter:
    """Writes the scores of cells that have the same model and benchmark as the cell `first`."""

    def __init__(self, paths: Paths, store: str, scoring: Scoring, first: Cell) -> None:
        self._paths = paths
        self._store = store
        self._scoring = scoring
        self._first = first
        self._cached_scorer = cache(remembering)  # cells share replies, so they share each scorer's cache
        self._lengths = cache(self._measure_lengths)

    def update(self, cell: Cell, order: Order) -> None:
        """Write the cell's scores if they are due.

        Scores that lack some of a judge's grades get no fingerprint, so that the next run asks for those.
        """
        paths = self._paths
        scoring = self._scoring
        if not order.is_due(paths.cell(cell.id), paths):
            return
        items = self._dataset.items
        calls = parquet.RowGroups(paths.calls(cell.id), CALL_COLUMNS)
        fingerprint: str | None = order.fingerprint
        stamp: Row = {"method": scoring.method.model_dump()}
        if scoring.judge_cell:
            grades = self._grade(cell, calls, scoring.judge_cell)
            scorer = grades.scorer
            stamp["judge"] = grades.totals
            if not grades.complete:
                fingerprint = None
        else:
            paths.judge_calls(cell.id).unlink(missing_ok=True)
            scorer = scoring.scorer.load(items)

        uncached = scorers_for(scorer, scoring.task, cell.variant.definition.style, items)
        scorers = {name: self._cached_scorer(uncached[name]) for name in uncached}
        scored = score_cell(items, calls, scorers, scoring.method, scoring.default_cap)

        labels = self._labels(cell, scored, scorers[scoring.method.scoring].name)
        stamp["labels"] = labels | self._scorer_labels(cell, scored, scorer, scorers)
        stamp |= Origin.of(fingerprint, paths, self._files_read(cell)).model_dump()
        write_cell(paths.cell(cell.id), scored, stamp)

    def _files_read(self, cell: Cell) -> list[Path]:
        """Return the files from which the cell's scores were made, with any that a user's scorer has opened."""
        files = [self._paths.calls(cell.id)]
        if self._scoring.judge_cell:
            files.append(self._paths.model(self._scoring.judge_cell.model))
        if self._scoring.reference:
            files.append(self._paths.calls(self._scoring.reference.id))
        return [*files, *files_read()]

    @cached_property
    def _dataset(self) -> Dataset:
        prepared = stamped.read(self._paths.benchmark(self._first.benchmark), Dataset)
        dataset = with_golds(prepared, self._paths, self._scoring.reference)
        if self._scoring.reference:
            for doubt in doubts(dataset.items, self._scoring.scorer.load(dataset.items)):
                log.warning("%s: %s.", self._first.benchmark, doubt)
        return dataset

    @cached_property
    def _pin(self) -> PinnedModel:
        return stamped.read(self._paths.model(self._first.model), PinnedModel)

    def _labels(self, cell: Cell, scored: pa.Table, scorer_name: str) -> Row:
        """The cell's columns in the summary that do not come from its scores."""
        style = cell.variant.definition.style
        k = cell.variant.k
        dataset, lengths = self._lengths(frozenset(scored["item_id"].to_pylist()))
        calls, _ = parquet.read(self._paths.calls(cell.id), _LABEL_COLUMNS)
        dropped_lists = calls["dropped"].drop_null().unique().to_pylist()
        dropped = {name for names in dropped_lists for name in names.split(",")}
        labels = {
            **cell.labels(),
            # k stands as it is for a strategy whose style does not say which exemplars it shows.
            "k_by_length": dataset.weight(style, k) or k,
            "max_k": min(len(layouts[style].exemplars) for layouts in dataset.layouts.values()),
            "active_parameters": active_parameters(self._scoring.model, self._pin),
            "scorer": scorer_name,
            "dropped": ", ".join(sorted(dropped)) or None,
            "hosts": _distinct_names(calls["host"]),
            "served_models": _distinct_names(calls["served_model"]),
            "default_cap": self._scoring.default_cap,
        }
        billed = pc.sum(calls["billed_usd"], skip_nulls=False).as_py()
        if billed is not None:
            labels["billed_usd"] = billed / len(scored) / cell.repeats
        return labels | lengths.labels(style, k, calls)

    def _scorer_labels(self, cell: Cell, scored: pa.Table, scorer: Scorer, cached_scorers: dict[str, Scorer]) -> Row:
        """The cell's columns in the summary that say how far its scores can be trusted, and what they mean."""
        scoring = self._scoring
        labels: Row = {}
        if scoring.judge_cell:
            labels |= {"judge_trial": self._trial.describe(), "judge_fault": self._trial.fault}
        elif scoring.method.scoring == "standard" or self._dataset.items[0].rules:
            labels |= self._near_miss_labels(cell, scored, scorer, cached_scorers["standard"])
        if scoring.reference:
            labels["answer_from"] = scoring.reference.name
        if not scoring.scorer.check_golds:
            labels["chance"] = 0.0
        return labels

    def _near_miss_labels(self, cell: Cell, scored: pa.Table, scorer: Scorer, cached_scorer: Scorer) -> Row:
        """Look for right answers that were scored wrong, in the first voting reply of a sample of the items."""
        if scorer.name not in near_misses.SCORERS or not self._scoring.check_near_misses:
            return {}
        items_by_id = {item.id: item for item in self._dataset.items}
        answered_ids = scored.filter(scored["refused"].is_null())["item_id"].to_pylist()
        sampled_ids = pa.array(near_misses.sample(answered_ids), pa.string())
        replies: list[tuple[Item, str]] = []
        for calls in with_opened_traces(parquet.RowGroups(self._paths.calls(cell.id), _REPLY_COLUMNS)):
            first_votes = _first_votes(calls, sampled_ids)
            items = [items_by_id[item_id] for item_id in first_votes["item_id"].to_pylist()]
            replies += zip(items, whole_replies(first_votes), strict=True)
        return near_misses.find(replies, scorer, cached_scorer).labels()

    @cached_property
    def _trial(self) -> judge_trial.Trial:
        """How the judge did on replies that are known to be right or wrong."""
        judge_cell = self._scoring.judge_cell
        assert judge_cell is not None
        choice = self._scoring.scorer
        identity, store = self._judges_store
        dataset = judge_trial.trial_dataset(self._dataset, choice.rubric, check_golds=choice.check_golds)
        return judge_trial.stored_trial(make_rollouts([judge_cell], {judge_cell.benchmark: dataset}, identity), store)

    def _measure_lengths(self, item_ids: frozenset[str]) -> tuple[Dataset, BareLengths]:
        """The benchmark with only these items, of which a race has fewer than all, and the lengths of its text."""
        dataset = self._dataset.with_item_ids(item_ids)
        return dataset, BareLengths(dataset, self._scoring.method.measure, self._first.decoding, self._pin)

    @cached_property
    def _judges_store(self) -> tuple[Row, Reader]:
        """The judge's identity, and its completions."""
        judge_cell = self._scoring.judge_cell
        assert judge_cell is not None
        identity = stamped.read(self._paths.model(judge_cell.model), PinnedModel).identity(judge_cell.decoding)
        return identity, Reader(StoreLocation(self._store, identity))

    def _grade(self, cell: Cell, calls: parquet.RowGroups, judge_cell: Cell) -> _Grades:
        """Read the judge's grades of the cell from the store, and write the table of its calls."""
        identity, store = self._judges_store
        to_grade = judging.to_grade(cell.id, self._dataset.items, calls)
        dataset = judging.judge_dataset(self._dataset, to_grade, self._scoring.scorer.rubric)
        rollouts = make_rollouts([judge_cell], {cell.benchmark: dataset}, identity)
        finished = [rollout for rollout, transcript, _ in replay(rollouts, store) if transcript]
        judgements = pa.concat_tables([call_table.SCHEMA.empty_table(), *call_table.collect_calls(finished, store)])

        grades = _grades_by_question(to_grade, judgements)

        # The judge's items have the ids CELL/ITEM. The cell's table has them without the cell.
        item_ids = pc.utf8_slice_codeunits(judgements["item_id"], len(f"{cell.id}/"))
        table = judgements.set_column(0, "item_id", item_ids)
        stamp = {"model": hidden_in_model(identity)}
        parquet.write(self._paths.judge_calls(cell.id), table, call_table.SCHEMA, "calls", stamp)

        totals = _judges_totals(judge_cell.model, table)
        scorer = judge.grading_nothing() if self._trial.fault else judge.from_grades(grades)
        return _Grades(scorer, totals, complete=self._trial.is_failed or len(finished) == len(rollouts))


def _distinct_names(column: pa.ChunkedArray) -> str | None:
    return ", ".join(sorted(column.drop_null().unique().to_pylist())) or None


def _first_votes(calls: pa.Table, item_ids: pa.Array) -> pa.Table:
    """Return the first voting call of each of these items, in the order of the table."""
    voting = calls.filter(pc.and_(pc.is_in(calls["item_id"], item_ids), calls["votes"]))
    _, first_rows = np.unique(np.asarray(voting["item_id"]), return_index=True)
    return voting.take(np.sort(first_rows))


def _grades_by_question(to_grade: Iterable[Item], judgements: pa.Table) -> dict[str, float]:
    """Read the grade in the judge's last reply to each question that it was asked."""
    questions = {item.id: item.question for item in to_grade}
    last_calls = judgements.filter(judgements["votes"])
    endings = last_calls.select(["item_id", "finish_reason"]).to_pylist()
    grades = {}
    for call, reply in zip(endings, whole_replies(last_calls), strict=True):
        question = questions[call["item_id"]]
        grades[question] = judge.read_grade(reply, cut_off=call["finish_reason"] in CUT_OFF)
    return grades


def _judges_totals(model: str, calls: pa.Table) -> Row:
    """Add up the judge's calls and tokens. A total of input or output is unknown if any call's count is."""
    totals: Row = {"model": model, "calls": len(calls)}
    for column in ("tokens_in", "tokens_out"):
        totals[column] = pc.sum(calls[column], skip_nulls=False, min_count=0).as_py()
    for column in PRICED_PARTS:
        totals[column] = pc.sum(calls[column], min_count=0).as_py()
    return totals
