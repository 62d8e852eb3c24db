"""`make benchmark-verdicts`: how often verdicts are wrong, and what a race saves, in seeded simulations."""

import numpy as np
import pandas as pd
from tabulate import tabulate

from bench.simulated import KINDS, as_items, near_the_margin, raced, random_study, simulate, truly_best
from bigotok import recommend
from bigotok.analysis.summary_files import PUBLISHED

STUDIES = 400
SEEDS = 40
_GOALS: list[dict[str, float]] = [
    {"worth": 50},
    {"worth": 200},
    {"worth": 1000},
    {"budget": 600},
    {"budget": 1500},
    {"target": 70},
    {},
]


def wrong_verdicts(items: int, kind: str) -> str:
    rng = np.random.default_rng(items)
    wrong = []
    for _ in range(STUDIES):
        accuracies, costs, goal = random_study(rng, kind)
        (verdict,) = recommend(as_items(*simulate(rng, accuracies, costs, items)), **goal)  # type: ignore[arg-type]
        wrong += [verdict.strategy != f"s{truly_best(accuracies, costs, **goal)}"] * verdict.decided
    return f"{np.mean(wrong):.1%} of {len(wrong)}"


def named(accuracies: list[float], items: int, strategy: str) -> float:
    """The share of studies in which this strategy is recommended outright."""
    rng = np.random.default_rng(0)
    verdicts = [recommend(as_items(*simulate(rng, accuracies, [100, 200], items)))[0] for _ in range(STUDIES)]
    return float(np.mean([verdict.decided and verdict.strategy == strategy for verdict in verdicts]))


def races(cells: pd.DataFrame, goal: dict[str, float]) -> tuple[str, str]:
    """The median saving over seeds and these cells of Table 6, and how often the race picks as the whole grid does."""
    rng = np.random.default_rng(0)
    savings = []
    agreed = []
    for _, own in list(cells.groupby(["model", "benchmark"])) * SEEDS:
        correct, costs = simulate(rng, own.accuracy, own.tokens_total, own.n_items.iloc[0])
        race = raced(correct, costs, **goal)
        names = list(own.strategy)
        spent = np.array([costs[n, : race.standings[str(n)].items].sum() for n in range(len(own))])
        five, ten = names.index("cot_sc5"), names.index("cot_sc10")  # whose first five chains are SC5's
        spent[five] = costs[five, race.standings[str(ten)].items : race.standings[str(five)].items].sum()
        savings.append((costs.sum() - costs[five].sum()) / spent.sum())
        best = truly_best(100 * correct.mean(1), costs.mean(1), **goal)
        agreed.append(race.winner is None if best is None else str(best) in race.left)
    return f"{np.median(savings):.1f}", f"{np.mean(agreed):.0%}"


def against_a_baseline(items: int, candidates: int) -> tuple[str, str]:
    """How often a pick is outside a margin of 3 when all candidates are, and how often an equal one is found."""
    rng = np.random.default_rng(0)

    def picks(outside: int, *, with_equal: bool) -> list[str | None]:
        tables = (as_items(*near_the_margin(rng, items, outside, 3, with_equal=with_equal)) for _ in range(STUDIES))
        return [recommend(table, as_good_as="s0", margin=3)[0].strategy for table in tables]

    fooled = np.mean([pick != "model/s0" for pick in picks(candidates, with_equal=False)])
    found = np.mean([pick == f"model/s{candidates}" for pick in picks(candidates - 1, with_equal=True)])
    return f"{fooled:.1%}", f"{found:.0%}"


def main() -> None:
    searches = [[size, count, *against_a_baseline(size, count)] for size in (100, 1000) for count in (1, 3, 30)]
    print(tabulate(searches, ["Items", "Candidates", "A pick outside the margin", "The equal one is found"]))
    rows = [[items, *(wrong_verdicts(items, kind) for kind in KINDS)] for items in (30, 200, 1000)]
    print(tabulate(rows, ["Wrong confident verdicts, by items", *KINDS]))
    print(f"85% is named over 88% at 30 items: {named([85, 88], 30, 's0'):.1%}")
    print(f"80% is named over 70% at 200 items: {named([70, 80], 200, 's1'):.1%}")
    table = pd.read_csv(PUBLISHED[0])
    one = table[table.model.str.contains("14B") & (table.benchmark == "mmlu")]
    results = [[str(goal), *races(table, goal), *races(one, goal)] for goal in _GOALS]
    print(tabulate(results, ["Goal", "Table 6: saving", "agreement", "Qwen 14B on MMLU: saving", "agreement"]))


if __name__ == "__main__":
    main()
