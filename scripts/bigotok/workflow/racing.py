"""Running one model's races against the store. Their course depends on the store alone, so they resume from it."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.cost_rules.base import COUNTS, Usage
from bigotok.benchmarks.dataset import Dataset, Item
from bigotok.benchmarks.sampling import stratified_sample
from bigotok.decision.goal import Goal
from bigotok.decision.race import Race, Results
from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen
from bigotok.files.parquet import Row
from bigotok.generation.call_table import collect_calls
from bigotok.generation.job import GenerationJob, unfinished
from bigotok.generation.rollout import Rollout, make_rollouts
from bigotok.scoring import ScorerChoice
from bigotok.scoring.cell import replies_by_item, score_cell, scorers_for, with_opened_traces
from bigotok.scoring.method import Method
from bigotok.store import Reader
from bigotok.study.cell import Cell, uncovered

log = logging.getLogger(__name__)


class RaceSettings(Frozen):
    """What a race needs beside its generation job. The dictionaries are by benchmark."""

    goal: Goal
    method: Method
    tasks: dict[str, str]
    scorers: dict[str, ScorerChoice]
    chance: dict[str, float | None] = {}  # noqa: RUF012


class Racing:
    """One benchmark's race, and what it has paid for."""

    def __init__(self, job: GenerationJob, settings: RaceSettings, benchmark: str) -> None:
        self._job, self._settings, self.benchmark = job, settings, benchmark
        self.cells = {cell.variant.name: cell for cell in job.cells if cell.benchmark == benchmark}
        self._whole = job.datasets[benchmark]
        self.race = Race(settings.goal, len(self._whole.items), settings.chance.get(benchmark) or 0.0, list(self.cells))
        self._scorer = settings.scorers[benchmark].load(self._whole.items)
        self._results: dict[str, dict[str, tuple[float, float]]] = {name: {} for name in self.cells}  # by item
        self._tokens: dict[str, float] = {}  # of each different call, by key
        self._charged = dict.fromkeys(self.cells, 0.0)  # tokens
        self._unshared: dict[str, float] = {}  # the share of a cell's tokens that no earlier cell's calls cover

    def dataset(self, items: int) -> Dataset:
        """The benchmark with the first of its items in their seeded order, or those of a look."""
        sample = stratified_sample(self._whole.items, items, next(iter(self.cells.values())).seed)
        return self._whole.model_copy(update={"items": tuple(sample)})

    def rollouts(self) -> list[Rollout]:
        """Those that the next look adds."""
        return self._rollouts(uncovered([self.cells[name] for name in self.race.left]), self._new_items())

    def look(self, store: Reader) -> None:
        """Score the new items, which the store must hold, and drop what can be dropped."""
        items, before = self._new_items(), self.race.left
        for name in sorted(before, key=lambda name: -self.cells[name].variant.p):
            self._score(self.cells[name], items, list(collect_calls(self._rollouts([self.cells[name]], items), store)))
        ids = [item.id for item in self.dataset(self.race.next_look).items]
        table = np.array([[self._results[name][item] for item in ids] for name in before])
        if (scored := ~np.isnan(table).any((0, 2))).sum() < min(2, len(ids)):  # a refused item is left out for all
            raise BigotokError(f"the server refuses nearly every item of {self.benchmark}. `bigotok run` says why.")
        self.race.look({name: Results(*own[scored].T) for name, own in zip(before, table, strict=True)})

    def news(self) -> str:
        race, model = self.race, self._job.cells[0].model
        dropped = "".join(
            f" Dropped {name}: {race.drops[name].reason}." for name in race.finalists if name in race.drops
        )
        left = ", ".join(race.left) or "none"
        return f"{model} on {self.benchmark}, {race.seen} of {race.items} items.{dropped} Left: {left}."

    @property
    def tokens_spent(self) -> float:
        return sum(self._tokens.values())

    @property
    def tokens_of_grid(self) -> float:
        """An estimate of what all items under all strategies would take, with shared calls counted once."""
        means = (self._unshared[name] * self._charged[name] / len(self._results[name]) for name in self.cells)
        return sum(means) * self.race.items

    def _new_items(self) -> list[Item]:
        return [
            item for item in self.dataset(self.race.next_look).items if item.id not in self._results[self.race.left[0]]
        ]

    def _rollouts(self, cells: Sequence[Cell], items: Sequence[Item]) -> list[Rollout]:
        datasets = {self.benchmark: self._whole.model_copy(update={"items": tuple(items)})}
        return make_rollouts(cells, datasets, self._job.pin.identity(self._job.model.decoding()))

    def _score(self, cell: Cell, items: Sequence[Item], calls: list[Row]) -> None:
        name, method, rule = cell.variant.name, self._settings.method, self._settings.goal.rule
        scorers = scorers_for(
            self._scorer, self._settings.tasks[self.benchmark], cell.variant.definition.style, self._whole.items
        )
        spent, charged = self.tokens_spent, 0.0
        for (item, own, _), row in zip(
            replies_by_item(items, calls),
            score_cell(items, with_opened_traces(lambda: calls), scorers, method),
            strict=True,
        ):
            usage = Usage(
                {count: np.array([call[count] for call in own], float) for count in COUNTS},
                method.measure,
                self._job.model.price,
            )
            if np.isnan(cost := RULES[rule].of_calls(usage).sum() / cell.repeats) and not row["refused"]:
                raise BigotokError(
                    f"{cell.id}: its costs are not known. Set the model's `tokenizer`, or `measure: chars4`."
                )
            self._results[name][item.id] = float(row.get("correct", np.nan)), float(cost)
            tokens = np.nan_to_num(RULES["total"].of_calls(usage))
            self._tokens.update(zip((call["key"] for call in own), tokens.tolist(), strict=True))
            charged += tokens.sum()
        self._charged[name] += charged
        self._unshared.setdefault(name, (self.tokens_spent - spent) / (charged or 1))


def races(job: GenerationJob) -> list[Racing]:
    settings = RaceSettings.model_validate(job.race)
    return [Racing(job, settings, benchmark) for benchmark in dict.fromkeys(cell.benchmark for cell in job.cells)]


def rounds(racings: Sequence[Racing], store: Reader, *, quiet: bool = False) -> Iterator[list[Rollout]]:
    """Run the races as far as the store allows, and yield the rollouts that must be generated before they go on."""
    while running := [racing for racing in racings if racing.race.next_look]:
        if missing := unfinished([rollout for racing in running for rollout in racing.rollouts()], store):
            yield missing
        for racing in running:
            racing.look(store)
            log.log(logging.DEBUG if quiet else logging.INFO, "%s", racing.news())
