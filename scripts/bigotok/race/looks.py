"""Running a race: at each look, the new items are scored from the store and hopeless entrants are dropped.

A race's course depends on the store alone, so it can be resumed and replayed. Calls are collected, scored and charged
by the same code as in an ordinary run.
"""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Self

import numpy as np
import pyarrow as pa

from bigotok.analysis.calls import CACHE_COLUMNS, CALL_COLUMNS, complete_prices, money_spent, rows_from, usage_in
from bigotok.analysis.chance import chance
from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.hosting import TIME_COLUMNS
from bigotok.analysis.items import ITEM_COLUMNS, Rows, without_untaken
from bigotok.analysis.summary_row import SummaryRow
from bigotok.benchmarks.clusters import clusters
from bigotok.benchmarks.dataset import Item
from bigotok.benchmarks.sampling import stratified_sample
from bigotok.cluster.size import active_parameters
from bigotok.errors import BigotokError
from bigotok.files.events import NOTICE
from bigotok.generation.call_table import collect_calls
from bigotok.generation.job import GenerationJob, unfinished
from bigotok.generation.rollout import Rollout, make_rollouts
from bigotok.race.settings import RaceSettings
from bigotok.race.stopping import Course, Race, entrant_name
from bigotok.scoring.base import remembering
from bigotok.scoring.cell import score_cell, scorers_for, with_clusters
from bigotok.scoring.reference import with_reference_answers
from bigotok.store import Reader
from bigotok.study.cell import Cell, uncovered

log = logging.getLogger(__name__)
_Stores = Mapping[str, Reader]  # by model


class RaceJob(GenerationJob):
    """A generation job that looks at its results between rounds, and goes on only with the entrants that are left."""

    settings: RaceSettings
    guests: Sequence[GenerationJob] = ()  # the other endpoints of a race across models, without their datasets

    @classmethod
    def of(cls, jobs: Sequence[GenerationJob], settings: RaceSettings) -> Self:
        """Join jobs that have the same datasets into one race."""
        host, *others = jobs
        guests = [job.model_copy(update={"datasets": {}}) for job in others]
        return cls(**dict(host), settings=settings, guests=guests)

    def members(self) -> dict[str, GenerationJob]:
        """Return the job of each model in the race, by the model's name."""
        return {job.cells[0].model: job for job in (self, *self.guests)}

    def rounds(self, stores: _Stores, part: int, parts: int) -> Iterator[list[Rollout]]:
        """Yield the rollouts that the next look of each benchmark's race lacks, until all races are over.

        The caller must have stored one round's calls before it asks for the next round.
        """
        runners = self._runners(stores)
        while running := [runner for runner in runners if runner.race.next_look]:
            missing = [rollout for runner in running for rollout in runner.missing_rollouts()]
            if missing:
                yield missing
            for runner in running:
                runner.take_look()
                log.info("%s", runner.progress_message(), extra=NOTICE)

    def remaining_work(self) -> list[GenerationJob]:
        """Return a job for each model with the most that it may yet generate: all items of its cells that are left."""
        running = [runner for runner in self._replayed() if runner.race.next_look]
        cells_left = [cell for runner in running for cell in runner.cells_left()]
        jobs = []
        for model, job in self.members().items():
            model_cells = [cell for cell in cells_left if cell.model == model]
            jobs.append(job.model_copy(update={"cells": model_cells, "datasets": self.datasets}))
        return jobs

    def course(self) -> Course:
        """Replay the finished race from the store, and return its course. The job must have one benchmark."""
        (runner,) = self._replayed()
        if runner.race.next_look:
            raise BigotokError(
                f"the store lacks some of the calls of {self.cells[0].model}'s race. Run it again to generate them."
            )
        return runner.course()

    def _runners(self, stores: _Stores) -> list["_RaceRunner"]:
        benchmarks = dict.fromkeys(cell.benchmark for job in self.members().values() for cell in job.cells)
        return [_RaceRunner(self, benchmark, stores) for benchmark in benchmarks]

    def _replayed(self) -> list["_RaceRunner"]:
        """Return each benchmark's race, taken as far as the calls in the store allow."""
        stores = {model: Reader(job.location()) for model, job in self.members().items()}
        runners = self._runners(stores)
        for runner in runners:
            while runner.race.next_look and not runner.missing_rollouts():
                runner.take_look()
        return runners


class _Bill:
    """What a race has cost under one rule, with a call that several entrants share counted once."""

    def __init__(self) -> None:
        self._by_key: dict[str, float] = {}  # each call's cost
        self._charged: dict[str, float] = {}  # by entrant, with its shared calls
        self._unshared: dict[str, float] = {}  # the share of an entrant's costs that no earlier one's calls cover

    @property
    def spent(self) -> float:
        return sum(self._by_key.values())

    def add(self, entrant: str, keys: Sequence[str], costs: np.ndarray) -> None:
        """Charge an entrant for these calls. Its first calls fix the share of its costs that counts as its own."""
        before = self.spent
        self._by_key.update(zip(keys, costs.tolist(), strict=True))
        self._charged[entrant] = self._charged.get(entrant, 0.0) + costs.sum()
        self._unshared.setdefault(entrant, (self.spent - before) / (costs.sum() or 1))

    def of_grid(self, race: Race) -> float:
        """Estimate what it would cost to run every entrant on every item."""
        costs_per_item = [
            self._unshared[entrant] * cost / race.standings[entrant].items for entrant, cost in self._charged.items()
        ]
        return sum(costs_per_item) * race.items


class _RaceRunner:
    """Takes the looks of one benchmark's race, and keeps their results and costs."""

    def __init__(self, job: RaceJob, benchmark: str, stores: _Stores) -> None:
        self._settings = job.settings
        self._members = job.members()
        self._stores = stores
        self._benchmark = benchmark
        self._dataset = job.datasets[benchmark]
        self._cluster_of = clusters(self._dataset.items)  # of all items, since a cluster may span several looks
        self._seed = job.cells[0].seed
        self._scorer = job.settings.scorers[benchmark].load(self._dataset.items)
        goal = job.settings.goal
        cells = [cell for member in self._members.values() for cell in member.cells if cell.benchmark == benchmark]
        self._cells = {entrant_name(goal, cell.model, cell.variant.name): cell for cell in cells}
        self.race = Race(goal, len(self._dataset.items), self._chance(), list(self._cells))
        self._scored: dict[str, list[pa.Table]] = {name: [] for name in self._cells}
        self._calls: dict[str, list[pa.Table]] = {name: [] for name in self._cells}  # without the replies
        self._tokens = _Bill()
        self._money = _Bill()

    def cells_left(self) -> list[Cell]:
        return [self._cells[name] for name in self.race.left]

    def missing_rollouts(self) -> list[Rollout]:
        """Return the rollouts that the next look adds and that the store lacks."""
        items = self._next_items()
        missing = []
        for model, store in self._stores.items():
            cells = uncovered([cell for cell in self.cells_left() if cell.model == model])
            if cells:
                missing += unfinished(self._rollouts(cells, items), store)
        return missing

    def take_look(self) -> None:
        """Score the next look's items, which the store must hold, and drop what can be dropped."""
        items = self._next_items()
        settings = self._settings
        if self._benchmark in settings.without_golds:
            baseline_calls = self._calls_of(str(settings.goal.as_good_as), items)
            items = with_reference_answers(items, baseline_calls)
        remembered = cache(remembering)  # entrants share chains, so each reply is scored once
        # A smaller vote's chains are among a larger one's, so the larger is charged first.
        largest_vote_first = sorted(self.race.left, key=lambda name: -self._cells[name].variant.p)
        for name in largest_vote_first:
            batches = self._calls_of(name, items)
            style = self._cells[name].variant.definition.style
            scorers = scorers_for(self._scorer, settings.tasks[self._benchmark], style, self._dataset.items)
            scorers = {scoring: remembered(scorer) for scoring, scorer in scorers.items()}
            default_cap = settings.default_caps.get(self._cells[name].model)
            scored = score_cell(items, batches, scorers, settings.method, default_cap)
            self._scored[name].append(
                scored.select([column for column in ITEM_COLUMNS if column in scored.schema.names])
            )
            self._charge(name, pa.concat_tables(batches))
        self.race.look(self._table())

    def progress_message(self) -> str:
        """Return a line on the look that has just been taken."""
        race = self.race
        models = ", ".join(dict.fromkeys(cell.model for cell in self._cells.values()))
        progress = f"{models} on {self._benchmark}, {race.seen} of {race.items} items."
        dropped = [f"Dropped {name}: {race.drops[name].reason}." for name in race.finalists if name in race.drops]
        return " ".join([progress, *dropped, f"Left: {', '.join(race.left) or 'none'}."])

    def course(self) -> Course:
        is_priced = not math.isnan(self._money.spent)
        return Course(
            race=self.race,
            tokens_spent=self._tokens.spent,
            tokens_of_grid=self._tokens.of_grid(self.race),
            usd_spent=self._money.spent if is_priced else None,
            usd_of_grid=self._money.of_grid(self.race) if is_priced else None,
        )

    def _next_items(self) -> list[Item]:
        items = self._dataset.items
        seen = {item.id for item in stratified_sample(items, self.race.seen, self._seed)}
        return [item for item in stratified_sample(items, self.race.next_look, self._seed) if item.id not in seen]

    def _rollouts(self, cells: Sequence[Cell], items: Sequence[Item]) -> list[Rollout]:
        """Make the rollouts of cells that all belong to one model."""
        identity = self._members[cells[0].model].identity()
        return make_rollouts(cells, {self._benchmark: self._dataset.with_items(items)}, identity)

    def _calls_of(self, name: str, items: Sequence[Item]) -> list[pa.Table]:
        cell = self._cells[name]
        return list(collect_calls(self._rollouts([cell], items), self._stores[cell.model]))

    def _charge(self, name: str, calls: pa.Table) -> None:
        """Keep the calls' counts, and add their tokens and money to the race's."""
        kept = {*CALL_COLUMNS, *CACHE_COLUMNS, *TIME_COLUMNS}
        self._calls[name].append(calls.select([column for column in calls.column_names if column in kept]))
        if self._cells[name].variant.log == "reply":  # production paid for it
            return
        usage = usage_in(calls, self._settings.method.measure, self._summary_row(name))
        keys = calls["key"].to_pylist()
        self._tokens.add(name, keys, np.nan_to_num(RULES["total"].of_calls(usage)))
        self._money.add(name, keys, money_spent(usage, calls))

    def _chance(self) -> float:
        """Return what guessing scores on all of the benchmark's items."""
        if not self._settings.scorers[self._benchmark].check_golds:
            return 0.0
        items = self._dataset.items
        options = np.array([item.options for item in items], float)
        return chance([item.gold for item in items], options, [item.subtask for item in items])

    def _summary_row(self, name: str) -> SummaryRow:
        """Return what the entrant's costs and scores depend on, beyond its calls."""
        cell = self._cells[name]
        job = self._members[cell.model]
        row = SummaryRow(cell.model, cell.benchmark, cell.variant.name)
        row.price = job.model.price
        row.active_parameters = active_parameters(job.model, job.pin) or math.nan
        row.default_cap = self._settings.default_caps.get(cell.model) or math.nan
        row.chance = math.nan if self._settings.scorers[self._benchmark].check_golds else 0.0
        return row

    def _table(self) -> dict[str, Rows]:
        """Return the item table so far, of the entrants that are left."""
        rule = self.race.goal.rule
        cells = {name: self._summary_row(name) for name in self._cells}
        for model in {cell.model for cell in cells.values() if cell.price}:
            names = [name for name, cell in cells.items() if cell.model == model]
            complete_prices([cells[name] for name in names], [pa.concat_tables(self._calls[name]) for name in names])
        table = []
        for name in self.race.left:
            scored = with_clusters(pa.concat_tables(self._scored[name]), self._cluster_of)
            calls = pa.concat_tables(self._calls[name])
            rows = rows_from(cells[name], scored, calls, self._settings.method.measure)
            if math.isnan(rows.cost(rule)):
                has_whole_price = rows.cell.price and not rows.cell.price.lacks_throughput
                cure = RULES["total" if rule == "money" and has_whole_price else rule].cure
                raise BigotokError(f"{rows.cell.id}: its costs are not known. {cure}.")
            table.append(rows)
        if all(rows.failures.astype(bool).all() for rows in table):
            raise BigotokError(f"no item of {self._benchmark} gets a score. `bigotok run` says why.")
        return dict(zip(self.race.left, without_untaken(table), strict=True))
