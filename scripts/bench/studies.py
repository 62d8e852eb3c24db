"""A simulated study: the replies that production would see, and the item table of the sample that was measured."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from bench.simulated import simulate
from bigotok.analysis.calls import rows_from
from bigotok.analysis.items import Rows
from bigotok.analysis.summary_row import SummaryRow
from bigotok.calls.prices import Price
from bigotok.decision.disagreements import turn_of
from bigotok.scoring.near_misses import sample as examined

SIZES = (30, 100, 300, 1000)  # of a study, in items
MARGINS = (2, 2, 5, 10)  # points
POPULATION = 4000  # the kinds of item in production, from which a study draws with replacement
DEFAULT_CAP = 1024
MODEL = "main"
# The parts that the first three cells play. The suspect is the cheapest, and is mostly just outside the margin.
BASELINE, SUSPECT, RIVAL = range(3)


@dataclass
class Study:
    """Arrays of replies are by (cell, item of the population, repeat). Hazards change the fields before any is read."""

    rng: np.random.Generator
    margin: float
    # What production would see.
    scores: np.ndarray
    tokens_in: np.ndarray
    tokens_out: np.ndarray
    is_refused: np.ndarray
    golds: np.ndarray  # each item's right option
    subtasks: np.ndarray
    models: list[str]
    # How it is measured.
    sample: np.ndarray  # the population's items that the study has, in the order in which a race runs them
    clusters: np.ndarray  # of the sample
    grade_errors: np.ndarray  # a reply's grade less its score; NaN if it has no grade
    is_misread: np.ndarray
    is_uncounted: np.ndarray
    has_other_gold: np.ndarray  # by (cell, item of the population)
    is_imported: np.ndarray  # by (cell, item of the sample). A race and the gate run every item themselves
    is_gone: np.ndarray  # by item of the sample: it has left the file since the gate's baseline was made
    labels: list[dict[str, Any]]  # each cell's columns of the summary
    options: int = 4
    prices: dict[str, float] = field(default_factory=lambda: {MODEL: 1.0})  # US$ per million tokens
    has_default_cap: bool = False
    is_logged: bool = False  # there are no golds, and the baseline's answers stand in for them
    is_marked: np.ndarray | None = None  # by item of the sample, if the study has `reviews`

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> Self:
        """Draw a study with no hazard: 3 to 5 cells of one model, of which the baseline is the most expensive."""
        count = int(rng.integers(3, 6))
        size = rng.choice(SIZES)
        margin = float(rng.choice(MARGINS))
        gaps = rng.normal(0, 5, count)
        gaps[BASELINE] = 0
        if rng.random() < 0.75:
            gaps[SUSPECT] = -margin - rng.exponential(4)
        accuracies = (rng.uniform(55, 92) + gaps).clip(35, 98)
        cheapest, *others, costliest = np.sort(100 * np.exp(rng.uniform(0, 2.5, count)))
        costs = [costliest, cheapest, *rng.permutation(others)]
        scores, tokens = simulate(rng, accuracies, costs, POPULATION, correlation=rng.uniform(0.5, 0.95))
        input_shares = rng.uniform(0.3, 0.8, (count, 1))
        replies = (count, POPULATION, 1)
        return cls(
            rng,
            margin,
            scores=scores[..., None],
            tokens_in=np.ceil(tokens * input_shares)[..., None],
            tokens_out=np.ceil(tokens * (1 - input_shares))[..., None],
            is_refused=np.zeros(replies, bool),
            golds=rng.integers(4, size=POPULATION),
            subtasks=np.zeros(POPULATION, int),
            models=[MODEL] * count,
            sample=rng.integers(POPULATION, size=size),
            clusters=np.arange(size),
            grade_errors=np.zeros(replies),
            is_misread=np.zeros(replies, bool),
            is_uncounted=np.zeros(replies, bool),
            has_other_gold=np.zeros((count, POPULATION), bool),
            is_imported=np.ones((count, size), bool),
            is_gone=np.zeros(size, bool),
            labels=[{} for _ in range(count)],
        )

    def some(self, share: float) -> np.ndarray:
        """Return a random mask of about this share of the population's items, which fits one cell's replies."""
        return self.rng.random((POPULATION, 1)) < share

    @property
    def cells(self) -> range:
        return range(len(self.models))

    def name(self, cell: int) -> str:
        return f"{self.models[cell]}/s{cell}"

    @cached_property
    def accuracies(self) -> np.ndarray:
        """The true accuracies, in percent."""
        return np.asarray(100 * self.scores.mean(axis=(1, 2)))

    @cached_property
    def chance(self) -> float:
        """What always giving the commonest gold truly scores, in percent."""
        return float(100 * np.bincount(self.golds).max() / POPULATION)

    @property
    def rule(self) -> str:
        return "total" if len(set(self.models)) == 1 else "money"

    @cached_property
    def costs(self) -> np.ndarray:
        """The true cost of each reply under `rule`; NaN for a model that has no price."""
        tokens = np.where(self.is_refused, 0, self.tokens_in + self.tokens_out)
        prices = np.array([self.prices.get(model, np.nan) / 1e6 for model in self.models])
        return tokens if self.rule == "total" else tokens * prices[:, None, None]

    @cached_property
    def answers(self) -> np.ndarray:
        """The option that each reply chooses. Cells that are wrong often choose the same one."""
        likeliest = self.rng.integers(1, self.options, (POPULATION, 1))
        at_random = self.rng.integers(1, self.options, self.scores.shape)
        offsets = np.where(self.rng.random(self.scores.shape) < 0.5, likeliest, at_random)
        return np.asarray((self.golds[:, None] + offsets * (self.scores < 0.5)) % self.options)

    def rows(self, cell: int, places: np.ndarray) -> Rows:
        """Return a cell's rows of the item table, for the items at these indexes of the sample."""
        scored, calls = self._tables[cell]
        repeats = self.scores.shape[2]
        calls_places = (places[:, None] * repeats + np.arange(repeats)).ravel()
        labels = {"model": self.models[cell], "benchmark": "benchmark", "strategy": f"s{cell}"}
        row = SummaryRow.of(labels | self.labels[cell] | self._near_misses(cell, places))
        if price := self.prices.get(self.models[cell]):
            row.price = Price(input=price, output=price)
        if self.has_default_cap:
            row.default_cap = DEFAULT_CAP
        return rows_from(row, scored.take(places), calls.take(calls_places), "tokenizer")

    def _near_misses(self, cell: int, places: np.ndarray) -> dict[str, Any]:
        """Return what the search for near misses finds, by its own sample and its own threshold for a note."""
        is_misread = np.array(examined(self.is_misread[cell, self.sample[places], 0].tolist()))
        is_noted = is_misread.sum() >= max(3, 0.05 * len(is_misread))
        note = "some replies hold the gold in a format that is not read." if is_noted else None
        return {"near_misses": 100 * is_misread.mean(), "near_miss_note": note}

    @cached_property
    def _cap(self) -> float:
        """A study that states its cap states the tightest that cuts nothing off."""
        return DEFAULT_CAP if self.has_default_cap else self.tokens_out.max() + 1

    @cached_property
    def _tables(self) -> list[tuple[pa.Table, pa.Table]]:
        return [(self._scored(cell), self._calls(cell)) for cell in self.cells]

    @cached_property
    def _ids(self) -> np.ndarray:
        return np.array([f"{place:04}" for place in range(len(self.sample))])

    def _scored(self, cell: int) -> pa.Table:
        """Return the sample's scored items, as scoring writes them."""
        replies = cell, self.sample
        is_refused = self.is_refused[replies]
        is_cut_off = (self.tokens_out[replies] > self._cap) & ~is_refused
        is_unread = is_cut_off | self.is_misread[replies]
        grades = np.where(is_unread, 0, (self.scores[replies] + self.grade_errors[replies]).clip(0, 1))
        is_unknown = (is_cut_off | np.isnan(grades)) & ~is_refused
        has_range = is_unknown.any(axis=1)
        golds = (self.golds[self.sample] + self.has_other_gold[replies]) % self.options
        items, repeats = grades.shape
        if self.is_logged:
            golds = self.answers[BASELINE, self.sample, 0]
            grades = np.where(is_unread, 0.0, self.answers[replies] == golds[:, None])

        def by_item(values: np.ndarray, is_null: np.ndarray | None = None) -> pa.Array:
            flat = pa.array(values.ravel(), mask=None if is_null is None else is_null.ravel())
            return pa.ListArray.from_arrays(np.arange(items + 1) * repeats, flat)

        return pa.table(
            {
                "item_id": self._ids,
                "subtask": self.subtasks[self.sample],
                "cluster": self.clusters,
                "gold": golds,
                "options": np.full(items, self.options),
                "correct": np.where(is_refused[:, 0], np.nan, grades.mean(axis=1)),
                "correct_low": np.where(has_range, np.where(is_unknown, 0, grades).mean(axis=1), np.nan),
                "correct_high": np.where(has_range, np.where(is_unknown, 1, grades).mean(axis=1), np.nan),
                "refused": pa.array(["too long"] * items, mask=~is_refused[:, 0]),
                "calls_cut_off": is_cut_off.sum(axis=1),
                "ballots": by_item(self.answers[replies], is_unread | is_refused),
                "ballots_correct": by_item(grades),
                "ballots_repeat": by_item(np.indices(grades.shape)[1]),
            }
            | self._review_columns(cell, grades)
        )

    def _review_columns(self, cell: int, grades: np.ndarray) -> dict[str, Any]:
        """Return a person's marks, which are the true scores, with any judge's grades."""
        if self.is_marked is None:
            return {}
        scores = self.scores[cell, self.sample, 0]
        answers = self.answers[cell, self.sample, 0] if self.is_logged else np.full(len(scores), cell)
        return {
            "review_answer": [f"{answer} {score}" for answer, score in zip(answers, scores, strict=True)],
            "review_mark": np.where(self.is_marked, scores, np.nan),
            "review_prediction": np.zeros(len(scores)) if self.is_logged else grades.mean(axis=1),
        }

    def review(self, share: float) -> None:
        """Have a person mark this share of the sample, in the order of the sheet."""
        turns = np.array(list(map(turn_of, self._ids)))
        self.is_marked = turns <= np.quantile(turns, share)

    def _calls(self, cell: int) -> pa.Table:
        """Return the sample's calls, one for each item and repeat."""
        replies = cell, self.sample
        is_refused = self.is_refused[replies].ravel()
        tokens_out = self.tokens_out[replies].ravel()
        has_no_usage = is_refused | self.is_uncounted[replies].ravel()
        repeats = self.scores.shape[2]
        return pa.table(
            {
                "item_id": self._ids.repeat(repeats),
                "finish_reason": np.select([is_refused, tokens_out > self._cap], ["refused", "length"], "stop"),
                "max_tokens": np.full(len(tokens_out), self._cap),
                "tokens_in": np.where(has_no_usage, np.nan, self.tokens_in[replies].ravel()),
                "tokens_out": np.where(has_no_usage, np.nan, tokens_out.clip(max=self._cap)),
                "repeats_prompt": np.zeros(len(tokens_out)),
                "repeats": np.full(len(tokens_out), repeats),
            }
        )
