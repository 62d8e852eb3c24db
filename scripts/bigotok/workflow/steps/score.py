"""Scoring a cell's calls into a row for each item, with a judge's grades where the benchmark has a judge."""

import logging
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset, Item
from bigotok.calls.completion import CUT_OFF
from bigotok.calls.prices import PRICED_PARTS
from bigotok.cluster.size import active_parameters
from bigotok.files import parquet, stamped
from bigotok.files.origin import Origin
from bigotok.files.parquet import Row
from bigotok.files.user_reads import files_read
from bigotok.generation import judging
from bigotok.generation.bare_lengths import BareLengths
from bigotok.scoring import judge, near_misses
from bigotok.scoring.base import Scorer, remembering
from bigotok.scoring.cell import CALL_COLUMNS, score_cell, scorers_for, write_cell
from bigotok.scoring.replies import whole_replies, with_opened_traces
from bigotok.scoring.self_check import doubts
from bigotok.study.cell import Cell
from bigotok.workflow.context import Context
from bigotok.workflow.prepared import kept, read_dataset, with_golds

log = logging.getLogger(__name__)
_LABEL_COLUMNS = ["dropped", "host", "served_model", "billed_usd", "tokens_in", "chars_in"]
_REPLY_COLUMNS = ["item_id", "votes", "text", "finish_reason", "opens_thinking"]


def score(context: Context) -> None:
    writer = kept(ScoreWriter, (context.model, context.benchmark), lambda: ScoreWriter(context))
    writer.write(context.cell, context.fingerprint)


class ScoreWriter:
    """Writes the scores of one model's cells on one benchmark. A worker keeps it for the next such cell."""

    def __init__(self, context: Context) -> None:
        study = context.study
        self._paths = context.paths
        self._model_name = context.model
        self._model = study.models[context.model]
        self._benchmark_name = context.benchmark
        self._benchmark = study.benchmarks[context.benchmark]
        self._choice = context.scorer
        self._method = study.method
        self._reference = study.reference_of(context.benchmark)  # whose answers stand in for the golds
        self._cached_scorer = cache(remembering)  # cells share replies, so they share each scorer's cache
        self._lengths = cache(self._measure_lengths)

    def write(self, cell: Cell, fingerprint: str | None) -> None:
        """Scores that lack some of a judge's grades get no fingerprint, so that the next run asks for those."""
        paths = self._paths
        items = self._dataset.items
        calls = parquet.RowGroups(paths.calls(cell.id), CALL_COLUMNS)
        stamp: Row = {"method": self._method.model_dump()}
        judges_labels = {}
        if self._choice.judge:
            judgements, judges_stamp = parquet.read(paths.judge_calls(cell.id))
            judges_labels = judges_stamp["labels"]
            grades = _grades_by_question(cell, judging.to_grade(cell.id, items, calls), judgements)
            scorer = judge.grading_nothing() if judges_labels["judge_fault"] else judge.from_grades(grades)
            stamp["judge"] = _judges_totals(self._choice.judge, judgements)
            if not judges_stamp["complete"]:
                fingerprint = None
        else:
            paths.judge_calls(cell.id).unlink(missing_ok=True)
            scorer = self._choice.load(items)

        uncached = scorers_for(scorer, self._benchmark.task, cell.variant.definition.style, items)
        scorers = {name: self._cached_scorer(uncached[name]) for name in uncached}
        scored = score_cell(items, calls, scorers, self._method, self._model.default_cap)

        labels = self._labels(cell, scored, scorers[self._method.scoring].name)
        stamp["labels"] = labels | judges_labels | self._scorer_labels(cell, scored, scorer, scorers)
        stamp |= Origin.of(fingerprint, paths, self._files_read(cell)).model_dump()
        write_cell(paths.cell(cell.id), scored, stamp)

    def _files_read(self, cell: Cell) -> list[Path]:
        """Return the files from which the cell's scores were made, with any that a user's scorer has opened."""
        files = [self._paths.calls(cell.id)]
        if self._choice.judge:
            files += [self._paths.model(self._choice.judge), self._paths.judge_calls(cell.id)]
        if self._reference:
            files.append(self._paths.calls(self._reference.id))
        return [*files, *files_read()] if self._choice.file else files

    @cached_property
    def _dataset(self) -> Dataset:
        prepared = read_dataset(self._paths, self._benchmark_name)
        dataset = with_golds(prepared, self._paths, self._reference)
        if self._reference:
            for doubt in doubts(dataset.items, self._choice.load(dataset.items)):
                log.warning("%s: %s.", self._benchmark_name, doubt)
        return dataset

    @cached_property
    def _pin(self) -> PinnedModel:
        return stamped.read(self._paths.model(self._model_name), PinnedModel)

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
            "k_by_length": dataset.weight(style, k, cell.variant.draws) or k,
            "max_k": min(len(layouts[style].exemplars) for layouts in dataset.layouts.values()),
            "active_parameters": active_parameters(self._model, self._pin),
            "scorer": scorer_name,
            "dropped": ", ".join(sorted(dropped)) or None,
            "hosts": _distinct_names(calls["host"]),
            "served_models": _distinct_names(calls["served_model"]),
            "default_cap": self._model.default_cap,
        }
        billed = pc.sum(calls["billed_usd"], skip_nulls=False).as_py()
        if billed is not None:
            labels["billed_usd"] = billed / len(scored) / cell.repeats
        return labels | lengths.labels(style, k, calls)

    def _scorer_labels(self, cell: Cell, scored: pa.Table, scorer: Scorer, cached_scorers: dict[str, Scorer]) -> Row:
        """The cell's columns in the summary that say how far its scores can be trusted, and what they mean."""
        labels: Row = {}
        is_read_leniently = self._method.scoring == "standard" or self._dataset.items[0].rules
        if is_read_leniently and not self._choice.judge:
            labels |= self._near_miss_labels(cell, scored, scorer, cached_scorers["standard"])
        if self._reference:
            labels["answer_from"] = self._reference.name
        labels["coverage"] = self._dataset.provenance.coverage
        if not self._choice.check_golds:
            labels["chance"] = 0.0
        return labels

    def _near_miss_labels(self, cell: Cell, scored: pa.Table, scorer: Scorer, cached_scorer: Scorer) -> Row:
        """Look for right answers that were scored wrong, in the first voting reply of a sample of the items."""
        if scorer.name not in near_misses.SCORERS or not self._benchmark.check_near_misses:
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

    def _measure_lengths(self, item_ids: frozenset[str]) -> tuple[Dataset, BareLengths]:
        """The benchmark with only these items, of which a race has fewer than all, and the lengths of its text."""
        dataset = self._dataset.with_item_ids(item_ids)
        return dataset, BareLengths(dataset, self._method.measure, self._model.decoding(), self._pin)


def _distinct_names(column: pa.ChunkedArray) -> str | None:
    return ", ".join(sorted(column.drop_null().unique().to_pylist())) or None


def _first_votes(calls: pa.Table, item_ids: pa.Array) -> pa.Table:
    """Return the first voting call of each of these items, in the order of the table."""
    voting = calls.filter(pc.and_(pc.is_in(calls["item_id"], item_ids), calls["votes"]))
    _, first_rows = np.unique(np.asarray(voting["item_id"]), return_index=True)
    return voting.take(np.sort(first_rows))


def _grades_by_question(cell: Cell, to_grade: list[Item], judgements: pa.Table) -> dict[str, float]:
    """Read the grade in the judge's last reply to each question that it was asked."""
    questions = {item.id.removeprefix(f"{cell.id}/"): item.question for item in to_grade}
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
