"""One strategy's effect against another, on a model and benchmark or averaged over several."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bigotok.analysis.bounds import Z
from bigotok.analysis.contrasts import Means
from bigotok.analysis.fieller import Difference, MarginalTokenCost, unseen_change
from bigotok.analysis.summary import ALL_MODELS
from bigotok.decision.comparison import Comparison
from bigotok.decision.pair import Pair

ALL_BENCHMARKS = "all benchmarks"
Bounds = tuple[float, float]
_UNKNOWN = (math.nan, math.nan)
_ALPHA = 0.05


class Effect(NamedTuple):
    """My strategy against the base on some models and benchmarks, with 95% intervals. NaN is unknown."""

    model: str  # or ALL_MODELS
    benchmark: str  # or ALL_BENCHMARKS
    accuracy: float
    base_accuracy: float
    difference: float  # in points
    difference_bounds: Bounds
    token_ratio: float
    token_ratio_bounds: Bounds
    token_cost_ratio: float
    token_cost_ratio_bounds: Bounds
    marginal_token_cost: float  # NaN unless the strategy that takes more tokens is the more accurate
    marginal_token_cost_bounds: Bounds  # infinite if the difference may be zero


class Pooling:
    """Averages over models within a benchmark, and then over benchmarks.

    Bounds hold however the unknown items fall, so they are taken three times: as the results stand, with those items
    against my strategy, and with them in its favour.
    """

    def __init__(self, comparisons: Sequence[Comparison], is_paired: bool) -> None:
        self._comparisons = comparisons
        self._is_paired = is_paired
        self.pairs = [(cell.model, cell.benchmark) for each in comparisons for cell in each.cells[::2]]
        self._scenarios = [self._means(lambda pair: pair) if is_paired else self._means_of_summary()]
        if is_paired and any(rows.has_unknowns for each in comparisons for rows in each.paired):
            self._scenarios.append(self._means(lambda pair: pair.swapped.at_best.swapped))
            self._scenarios.append(self._means(lambda pair: pair.at_best))

    def effect(self, model: str, benchmark: str) -> Effect:
        weights = self._weights(model, benchmark)
        stands, *others = (self._effect(means, weights, model, benchmark) for means in self._scenarios)
        for other in others:
            widened = {
                name: _widest(getattr(stands, name), getattr(other, name))
                for name in Effect._fields
                if name.endswith("_bounds")
            }
            stands = stands._replace(**widened)  # type: ignore[arg-type]
        return stands

    def hopeful_difference(self) -> float:
        """Return the pooled difference's lower bound, if all that is unknown fell in my strategy's favour."""
        weights = self._weights(ALL_MODELS, ALL_BENCHMARKS)
        return self._effect(self._scenarios[-1], weights, ALL_MODELS, ALL_BENCHMARKS).difference_bounds[0]

    def disagree(self) -> bool:
        """Test each model and benchmark's difference against the pooled one, with Bonferroni's correction."""
        means = self._scenarios[0]
        pooled = self._weights(ALL_MODELS, ALL_BENCHMARKS)
        level = 1 - _ALPHA / (len(self.pairs) if len(self.pairs) > 2 else 1)
        for weights in np.eye(len(self.pairs)):
            gradient = np.kron(weights - pooled, [1, 0, -1, 0])
            gap = abs(gradient @ np.nan_to_num(means.values))
            if gap > means.half_width(gradient, level) + 1e-9:
                return True
        return False

    def _weights(self, model: str, benchmark: str) -> np.ndarray:
        models_on = Counter(own_benchmark for _, own_benchmark in self.pairs)
        weights = np.zeros(len(self.pairs))
        for place, (own_model, own_benchmark) in enumerate(self.pairs):
            if model in (own_model, ALL_MODELS) and benchmark in (own_benchmark, ALL_BENCHMARKS):
                weights[place] = 1 / models_on[own_benchmark]
        return np.asarray(weights / weights.sum())

    def _effect(self, means: Means, weights: np.ndarray, model: str, benchmark: str) -> Effect:
        is_included = weights > 0
        accuracy, tokens, base_accuracy, base_tokens = weights[is_included] @ means.values.reshape(-1, 4)[is_included]
        levels = np.array([accuracy, tokens, base_accuracy, base_tokens])
        change = self._change(means, weights, tokens - base_tokens, accuracy - base_accuracy)

        def ratio(*powers: int) -> tuple[float, Bounds]:
            """Return the product of the four means to these powers, with the delta method's interval on its log."""
            is_used = np.array(powers) != 0
            if not (levels[is_used] > 0).all():
                return math.nan, _UNKNOWN
            bases = np.where(is_used, levels, 1)
            value = float(np.prod(bases**powers))
            factor = math.exp(means.half_width(np.kron(weights, powers / bases)))
            is_measured = self._is_paired or powers[0]  # a summary table has no error for its tokens
            return value, (value / factor, value * factor) if is_measured else _UNKNOWN

        has_bounds = not math.isnan(change.gain_error)
        return Effect(
            model,
            benchmark,
            float(accuracy),
            float(base_accuracy),
            change.gain,
            change.gain_interval if has_bounds else _UNKNOWN,
            *ratio(0, 1, 0, -1),
            *ratio(-1, 1, 1, -1),
            *(_marginal(change.ratio) if has_bounds else (math.nan, _UNKNOWN)),
        )

    def _change(self, means: Means, weights: np.ndarray, tokens: float, points: float) -> Difference:
        """Return the change in tokens and points. As for one pair, few changed items make no narrow interval."""
        gradients = np.kron(weights, [[0, 1, 0, -1], [1, 0, -1, 0]])
        change = Difference(float(tokens), float(points), means.squared_half_widths(gradients) / Z**2, math.inf, 1e9)
        if not self._is_paired:
            return change
        squared_floors = []
        own_weights = iter(weights)
        for each in self._comparisons:
            pairs = zip(each.paired[::2], each.paired[1::2], own_weights, strict=False)
            weighted = [(weight, mine.score.value - base.score.value) for mine, base, weight in pairs if weight]
            if weighted:
                shares, by_model = zip(*weighted, strict=True)
                gains = each.paired[0].by_cluster(100 * np.average(by_model, axis=0, weights=shares))
                squared_floors.append((sum(shares) * unseen_change(gains) / len(gains)) ** 2)
        return replace(change, items=1, unseen_change=math.sqrt(sum(squared_floors)))

    def _means(self, scenario: Callable[[Pair], Pair]) -> Means:
        tables = []
        for each in self._comparisons:
            pairs = map(scenario, map(Pair, each.paired[::2], each.paired[1::2]))
            tables.append([rows for pair in pairs for rows in (pair.cell, pair.rival)])
        return Means.of_items(tables)

    def _means_of_summary(self) -> Means:
        """Without items, a strategy's errors on one benchmark are taken as fully correlated between its models."""
        values = []
        covariances = []
        for each in self._comparisons:
            values.append(np.column_stack([each.accuracy, each.means["total"]]).ravel())
            is_mine = np.arange(len(each.cells)) % 2 == 0
            of_accuracies = np.outer(each.standard_errors, each.standard_errors) * (is_mine[:, None] == is_mine)
            covariances.append(np.kron(of_accuracies, [[1, 0], [0, 0]]))
        return Means.of_summary(np.concatenate(values), covariances)


def _marginal(ratio: MarginalTokenCost) -> tuple[float, Bounds]:
    return (ratio.estimate, ratio.interval) if ratio.estimate > 0 else (math.nan, _UNKNOWN)


def _widest(first: Bounds, second: Bounds) -> Bounds:
    """Return the interval that holds both. It is unknown if either is."""
    return float(np.minimum(first[0], second[0])), float(np.maximum(first[1], second[1]))
