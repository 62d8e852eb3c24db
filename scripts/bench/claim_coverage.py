"""How often the pooled claim's 95% intervals cover the truth: `python -m bench.claim_coverage [TRIALS]`.

Three models share each benchmark's items, and the benchmarks differ in size. An item has a difficulty, a length and an
affinity for my strategy, all of which its models share. A score is right if a normal variable is above zero, so the
true accuracies are known exactly.
"""

import sys
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.items import Bounded, Rows
from bigotok.analysis.summary import ALL_MODELS
from bigotok.analysis.summary_row import SummaryRow
from bigotok.decision.comparison import Comparison
from bigotok.decision.pooling import ALL_BENCHMARKS, Pooling


class Design(NamedTuple):
    sizes: tuple[int, ...] = (60, 200, 500)
    repeats: int = 1
    draws: int = 1  # of my strategy
    draw_spread: float = 0.0  # of a draw's effect on the normal variable, and a fifth of it on the log of the tokens
    is_wording: bool = False  # a draw has the same effect on every benchmark


DESIGNS = {
    "shared items": Design(),
    "small": Design(sizes=(25, 40, 80)),
    "repeats": Design(repeats=3),
    "draws that do not matter": Design(draws=3),
    "draws": Design(draws=3, draw_spread=0.15),
    "draws that matter most": Design(draws=3, draw_spread=0.5),
    "five draws and repeats": Design(repeats=2, draws=5, draw_spread=0.2),
    "wordings": Design(draws=3, draw_spread=0.15, is_wording=True),
}
_SKILLS = np.array([0.0, 0.5, 1.0])  # of the models
_GAINS = np.array([-0.6, -0.3, -0.5])  # of my strategy, on each benchmark
_TOKENS = np.array([[100, 400], [300, 700], [150, 900]])  # by benchmark: mine and the base's
_AFFINITY = 0.6  # standard deviations; those of an item's difficulty and of a run's luck are 1 and _LUCK
_LUCK = 0.7
_LENGTH = 0.4  # of the log of an item's tokens
_FIGURES = ("difference", "token_ratio", "token_cost_ratio", "marginal_token_cost")


def coverage(design: Design, trials: int, seed: int = 0) -> dict[str, float]:
    """Return the share of trials in which each figure's interval holds its true value."""
    rng = np.random.default_rng(seed)
    truth = _truth(design)
    blanks = [_blank_rows(benchmark, size) for benchmark, size in enumerate(design.sizes)]
    covered = dict.fromkeys(_FIGURES, 0)
    for _ in range(trials):
        draw_effects = rng.normal(0, design.draw_spread, (1 if design.is_wording else 3, design.draws))
        comparisons = [
            _comparison(rng, design, blank, benchmark, draw_effects[benchmark % len(draw_effects)])
            for benchmark, blank in enumerate(blanks)
        ]
        effect = Pooling(comparisons, is_paired=True).effect(ALL_MODELS, ALL_BENCHMARKS)
        for figure in _FIGURES:
            low, high = getattr(effect, f"{figure}_bounds")
            covered[figure] += low <= truth[figure] <= high
    return {figure: count / trials for figure, count in covered.items()}


def _truth(design: Design) -> dict[str, float]:
    cdf = np.vectorize(NormalDist().cdf)
    base_spread = np.hypot(1, _LUCK)
    spread = np.sqrt(base_spread**2 + _AFFINITY**2 + design.draw_spread**2)
    accuracy = 100 * cdf((_SKILLS + _GAINS[:, None]) / spread).mean()
    base_accuracy = 100 * cdf(_SKILLS / base_spread).mean()
    tokens, base_tokens = _TOKENS.mean(axis=0) * np.exp(_LENGTH**2)  # the item's length, and a run's
    tokens *= np.exp((design.draw_spread / 5) ** 2 / 2)
    ratio = tokens / base_tokens
    difference = accuracy - base_accuracy
    figures = (difference, ratio, ratio * base_accuracy / accuracy, (tokens - base_tokens) / difference)
    return dict(zip(_FIGURES, figures, strict=True))


def _blank_rows(benchmark: int, size: int) -> Rows:
    scored = pa.table({"item_id": [f"{item:04}" for item in range(size)], "correct": np.zeros(size)})
    return replace(Rows.of(SummaryRow("", str(benchmark), ""), scored), subtasks=np.zeros(size))


def _comparison(
    rng: np.random.Generator, design: Design, blank: Rows, benchmark: int, draw_effects: np.ndarray
) -> Comparison:
    difficulty, affinity, length = rng.normal(size=(3, len(blank), 1, 1))
    table = []
    for model, skill in enumerate(_SKILLS):
        for side, effects in enumerate((draw_effects[:, None], np.zeros((1, 1)))):
            luck, run_length = rng.normal(size=(2, len(blank), len(effects), design.repeats))
            advantage = 0 if side else _GAINS[benchmark] + _AFFINITY * affinity
            scores = (skill - difficulty + advantage + effects + _LUCK * luck > 0).mean(axis=2)
            tokens = _TOKENS[benchmark, side] * np.exp(_LENGTH * (length + run_length) + effects / 5).mean(axis=2)
            by_variation = np.stack([scores, tokens], axis=1)
            rows = replace(
                blank,
                cell=SummaryRow(str(model), str(benchmark), str(side)),
                score=Bounded.exactly(scores.mean(axis=1)),
                costs=dict.fromkeys(RULES, Bounded.exactly(tokens.mean(axis=1))),
                by_variation=by_variation if len(effects) > 1 else blank.by_variation,
            )
            table.append(rows)
    return Comparison(ALL_MODELS, [rows.cell for rows in table], table)


if __name__ == "__main__":
    for name, each in DESIGNS.items():
        shares = coverage(each, int(sys.argv[1]) if sys.argv[1:] else 2000, seed=1)
        print(f"{name:26}", *(f"{figure} {share:.1%}" for figure, share in shares.items()), sep="  ", flush=True)
