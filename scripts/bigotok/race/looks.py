"""Taking a race's looks at the store. Its course depends on the store alone, so it resumes, and can be replayed.

Calls are collected, scored and charged by the code of an ordinary run.
"""

import logging
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Self

import numpy as np
import pyarrow as pa

from bigotok.analysis import outcomes
from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.outcomes import Outcomes
from bigotok.benchmarks.dataset import Item
from bigotok.benchmarks.sampling import stratified_sample
from bigotok.errors import BigotokError
from bigotok.files.events import NOTICE
from bigotok.generation.call_table import collect_calls
from bigotok.generation.job import GenerationJob, unfinished
from bigotok.generation.rollout import Rollout, make_rollouts
from bigotok.race.settings import RaceSettings
from bigotok.race.stopping import Course, Race
from bigotok.scoring.base import remembering
from bigotok.scoring.cell import score_cell, scorers_for
from bigotok.store import Reader
from bigotok.study.cell import Cell, uncovered

log = logging.getLogger(__name__)


class RaceJob(GenerationJob):
    """A generation job that looks at its results between rounds, and goes on only with the strategies that are left."""

    settings: RaceSettings
    chance: dict[str, float]  # what guessing scores, by benchmark

    @classmethod
    def of(cls, job: GenerationJob, settings: RaceSettings) -> Self:
        """The job as a race. This runs on the submit host, which has pandas."""
        from bigotok.analysis.chance import chance_on

        chance = {
            name: chance_on(dataset.items) if settings.scorers[name].check_golds else 0.0
            for name, dataset in job.datasets.items()
        }
        return cls(**dict(job), settings=settings, chance=chance)

    def rounds(self, store: Reader, part: int, parts: int) -> Iterator[list[Rollout]]:
        """Yield the rollouts that the next look of each benchmark's race lacks, until all races are over."""
        races = self._races()
        while running := [looks for looks in races if looks.race.next_look]:
            if missing := unfinished([rollout for looks in running for rollout in looks.next_rollouts()], store):
                yield missing
            for looks in running:
                looks.take(store)
                log.info("%s", looks.news(), extra=NOTICE)

    def remaining_work(self) -> Self:
        """The most that the job may yet generate: every item of the cells that are still running."""
        running = [looks for looks in self._replayed() if looks.race.next_look]
        return self.model_copy(update={"cells": [cell for looks in running for cell in looks.cells_left()]})

    def course(self) -> Course:
        """The course of the finished race, for a job of one benchmark."""
        (looks,) = self._replayed()
        if looks.race.next_look:
            raise BigotokError(
                f"the store lacks some of the calls of {self.cells[0].model}'s race. Run it again to generate them."
            )
        return looks.course()

    def _races(self) -> list["_Looks"]:
        return [_Looks(self, benchmark) for benchmark in dict.fromkeys(cell.benchmark for cell in self.cells)]

    def _replayed(self) -> list["_Looks"]:
        """Each benchmark's race, as far as the store allows."""
        store = Reader(self.location())
        races = self._races()
        for looks in races:
            while looks.race.next_look and not unfinished(looks.next_rollouts(), store):
                looks.take(store)
        return races


class _Looks:
    """One benchmark's race, with the results and tokens of its looks so far."""

    def __init__(self, job: RaceJob, benchmark: str) -> None:
        self._job = job
        self._benchmark = benchmark
        self._dataset = job.datasets[benchmark]
        self._cells = {cell.variant.name: cell for cell in job.cells if cell.benchmark == benchmark}
        self._scorer = job.settings.scorers[benchmark].load(self._dataset.items)
        self.race = Race(job.settings.goal, len(self._dataset.items), job.chance[benchmark], list(self._cells))
        self._scored: dict[str, list[pa.Table]] = {name: [] for name in self._cells}
        self._calls: dict[str, list[pa.Table]] = {name: [] for name in self._cells}  # only their counts
        self._tokens_by_key: dict[str, float] = {}
        self._tokens_charged = dict.fromkeys(self._cells, 0.0)
        self._unshared: dict[str, float] = {}  # the share of a cell's tokens that no earlier cell's calls cover

    def cells_left(self) -> list[Cell]:
        return [self._cells[name] for name in self.race.left]

    def next_rollouts(self) -> list[Rollout]:
        """The rollouts that the next look adds."""
        return self._rollouts(uncovered(self.cells_left()), self._next_items())

    def take(self, store: Reader) -> None:
        """Score the next look's items, which the store must hold, and drop what can be dropped."""
        items = self._next_items()
        settings = self._job.settings
        shared = cache(remembering)
        for cell in sorted(self.cells_left(), key=lambda cell: -cell.variant.p):
            batches = list(collect_calls(self._rollouts([cell], items), store))
            style = cell.variant.definition.style
            scorers = scorers_for(self._scorer, settings.tasks[self._benchmark], style, self._dataset.items)
            scored = score_cell(items, batches, {name: shared(each) for name, each in scorers.items()}, settings.method)
            self._scored[cell.variant.name].append(scored.select(outcomes.ITEM_COLUMNS))
            self._charge(cell.variant.name, pa.concat_tables(batches))
        self.race.look(self._outcomes())

    def news(self) -> str:
        race = self.race
        progress = f"{self._job.cells[0].model} on {self._benchmark}, {race.seen} of {race.items} items."
        dropped = [f"Dropped {name}: {race.drops[name].reason}." for name in race.finalists if name in race.drops]
        return " ".join([progress, *dropped, f"Left: {', '.join(race.left) or 'none'}."])

    def course(self) -> Course:
        tokens_per_item = sum(
            self._unshared[name] * self._tokens_charged[name] / self.race.standings[name].items for name in self._cells
        )
        spent = sum(self._tokens_by_key.values())
        return Course(race=self.race, tokens_spent=spent, tokens_of_grid=tokens_per_item * self.race.items)

    def _next_items(self) -> list[Item]:
        seed = self._job.cells[0].seed
        seen = {item.id for item in stratified_sample(self._dataset.items, self.race.seen, seed)}
        return [
            item for item in stratified_sample(self._dataset.items, self.race.next_look, seed) if item.id not in seen
        ]

    def _rollouts(self, cells: Sequence[Cell], items: Sequence[Item]) -> list[Rollout]:
        identity = self._job.pin.identity(self._job.model.decoding())
        return make_rollouts(cells, {self._benchmark: self._dataset.with_items(items)}, identity)

    def _charge(self, name: str, calls: pa.Table) -> None:
        """Keep the calls' counts, and add their tokens to the cell's and to the race's."""
        self._calls[name].append(calls.select(outcomes.CALL_COLUMNS))
        tokens = np.nan_to_num(RULES["total"].of_calls(outcomes.usage_in(calls, self._job.settings.method.measure)))
        spent_before = sum(self._tokens_by_key.values())
        self._tokens_by_key.update(zip(calls["key"].to_pylist(), tokens.tolist(), strict=True))
        self._tokens_charged[name] += tokens.sum()
        self._unshared.setdefault(name, (sum(self._tokens_by_key.values()) - spent_before) / (tokens.sum() or 1))

    def _outcomes(self) -> dict[str, Outcomes]:
        """The outcomes so far of the strategies that are left. An item that one was refused is left out for all."""
        measure, price = self._job.settings.method.measure, self._job.model.price
        with_refused = [
            Outcomes.of(pa.concat_tables(self._scored[name]), pa.concat_tables(self._calls[name]), measure, price)
            for name in self.race.left
        ]
        by_strategy = dict(zip(self.race.left, outcomes.scored_in_all(with_refused), strict=True))
        for name, scored in by_strategy.items():
            if len(scored.items) < min(2, self.race.next_look):
                raise BigotokError(
                    f"the server refuses nearly every item of {self._benchmark}. `bigotok run` says why."
                )
            if np.isnan(scored.costs[self.race.goal.rule]).any():
                raise BigotokError(
                    f"{self._cells[name].id}: its costs are not known. "
                    "Set the model's `tokenizer`, or `measure: chars4`."
                )
        return by_strategy
