"""`make benchmark-verdicts`: how often verdicts are wrong, and what a race saves, in seeded simulations."""

import numpy as np
import pandas as pd
from tabulate import tabulate

from bench.hazard_rates import all_studies, answers_of, wrong_shares
from bench.questions import PICK_AT_THE_GATE
from bench.simulated import KINDS, as_items, near_the_margin, raced, random_study, simulate, truly_best
from bigotok import recommend
from bigotok.analysis.summary_files import PUBLISHED
from bigotok.race.stopping import Race

STUDIES = 400
SEEDS = 20
_CAPS = {"Llama": 16384, "Qwen": 8192}  # the paper's, on each reply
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
    """Return the share of confident verdicts that are wrong, and their number, over random studies with such a goal."""
    rng = np.random.default_rng(items)
    wrong = []
    for _ in range(STUDIES):
        accuracies, costs, goal = random_study(rng, kind)
        table = as_items(*simulate(rng, accuracies, costs, items))
        (verdict,) = recommend(table, **goal)  # type: ignore[arg-type]
        if verdict.decided:
            wrong.append(verdict.strategy != f"s{truly_best(accuracies, costs, **goal)}")
    return f"{np.mean(wrong):.1%} of {len(wrong)}"


def share_recommended(accuracies: list[float], items: int, strategy: str) -> float:
    """Return the share of studies in which this strategy is recommended outright."""
    rng = np.random.default_rng(0)
    tables = (as_items(*simulate(rng, accuracies, [100, 200], items)) for _ in range(STUDIES))
    verdicts = [recommend(table)[0] for table in tables]
    return float(np.mean([verdict.decided and verdict.strategy == strategy for verdict in verdicts]))


def races(cells: pd.DataFrame, goal: dict[str, float]) -> tuple[str, str]:
    """Simulate races on these cells of Table 6.

    Returns their median saving in tokens, and how often a race keeps the strategy that the whole grid would pick.
    """
    rng = np.random.default_rng(0)
    comparisons = [comparison for _, comparison in cells.groupby(["model", "benchmark"])]
    savings = []
    agreed = []
    for comparison in comparisons * SEEDS:
        correct, costs = simulate(rng, comparison.accuracy, comparison.tokens_total, comparison.n_items.iloc[0])
        cap = _CAPS["Llama" if "Llama" in comparison.model.iloc[0] else "Qwen"]
        race = raced(correct, costs, cap, **goal)
        savings.append(_saving(race, costs, list(comparison.strategy)))
        best = truly_best(100 * correct.mean(1), costs.mean(1), **goal)
        agreed.append(race.winner is None if best is None else str(best) in race.left)
    return f"{np.median(savings):.1f}", f"{np.mean(agreed):.0%}"


def _saving(race: Race, costs: np.ndarray, names: list[str]) -> float:
    """Return the tokens of the whole grid, divided by those of the race."""
    items_run = [race.standings[str(number)].items for number in range(len(names))]
    spent = np.array([costs[number, :items].sum() for number, items in enumerate(items_run)])
    # cot_sc5's chains are cot_sc10's first five, so it costs something only on items that cot_sc10 did not run.
    sc5 = names.index("cot_sc5")
    sc10 = names.index("cot_sc10")
    spent[sc5] = costs[sc5, items_run[sc10] : items_run[sc5]].sum()
    whole_grid = costs.sum() - costs[sc5].sum()
    return float(whole_grid / spent.sum())


def against_a_baseline(items: int, candidates: int) -> tuple[str, str]:
    """Simulate the search for a cheaper strategy that is within 3 points of a baseline.

    Returns how often a candidate is picked when all are outside that margin, and how often an equal one is found.
    """
    rng = np.random.default_rng(0)

    def picks(outside: int, *, with_equal: bool) -> list[str | None]:
        tables = (as_items(*near_the_margin(rng, items, outside, 3, with_equal=with_equal)) for _ in range(STUDIES))
        return [recommend(table, as_good_as="s0", margin=3)[0].strategy for table in tables]

    fooled = np.mean([pick != "model/s0" for pick in picks(candidates, with_equal=False)])
    equal_found = np.mean([pick == f"model/s{candidates}" for pick in picks(candidates - 1, with_equal=True)])
    return f"{fooled:.1%}", f"{equal_found:.0%}"


def winner_dropped(races: int, **goal: float) -> float:
    """Return the share of races that drop the true winner for a rival which only seems cheaper.

    Both are 80% right. The winner takes 200 tokens. The rival takes 30, but 8000 on 4% of the items.
    """
    rng = np.random.default_rng(0)
    dropped = []
    for _ in range(races):
        correct, costs = simulate(rng, [80, 80], [200, 30], 1000)
        costs[1] = np.where(rng.random(1000) < 0.04, 8000, 30)
        dropped.append("0" in raced(correct, costs, cap=8000, **goal).drops)
    return float(np.mean(dropped))


def print_hazard_rates(answers: pd.DataFrame) -> None:
    """Print each hazard's share of wrong answers, the worst for any goal or pair, and whether picks pass the gate."""
    is_pick = answers.command == PICK_AT_THE_GATE
    picks = answers[is_pick]
    answers = answers[~is_pick]
    print(f"Wrong and confident, in percent of {answers.study.nunique()} studies:")
    print((100 * wrong_shares(answers, 1, ["command"])).unstack().round(1).to_string())
    for together, by in ((1, ["command", "question"]), (2, ["command"])):
        print((100 * wrong_shares(answers, together, by)).nlargest(5).round(1).to_string())
    print(f"The gate passes {(~picks.is_wrong).sum()} of {len(picks)} picks against a baseline.")


def print_plain_rates() -> None:
    """Print the results of the simulations of one command each."""
    searches = [[size, count, *against_a_baseline(size, count)] for size in (100, 1000) for count in (1, 3, 30)]
    print(tabulate(searches, ["Items", "Candidates", "A pick outside the margin", "The equal one is found"]))
    rows = [[items, *(wrong_verdicts(items, kind) for kind in KINDS)] for items in (30, 200, 1000)]
    print(tabulate(rows, ["Wrong confident verdicts, by items", *KINDS]))
    print(f"85% is named over 88% at 30 items: {share_recommended([85, 88], 30, 's0'):.1%}")
    print(f"80% is named over 70% at 200 items: {share_recommended([70, 80], 200, 's1'):.1%}")
    table6 = pd.read_csv(PUBLISHED[0])
    qwen_on_mmlu = table6[table6.model.str.contains("14B") & (table6.benchmark == "mmlu")]
    results = [[str(goal), *races(table6, goal), *races(qwen_on_mmlu, goal)] for goal in _GOALS]
    print(tabulate(results, ["Goal", "Table 6: saving", "agreement", "Qwen 14B on MMLU: saving", "agreement"]))
    for goal in ({"target": 60}, {"worth": 10}):
        print(f"With heavy tails and {goal}, the true winner is dropped: {winner_dropped(200, **goal):.1%}")


def main() -> None:
    print_plain_rates()
    print_hazard_rates(answers_of(all_studies()))


if __name__ == "__main__":
    main()
