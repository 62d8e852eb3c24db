"""A budget of thinking as a variable of Big-O_tok, in simulation."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from bigotok.analysis.summary import Summary
from bigotok.analysis.summary_files import read_tables
from bigotok.big_o.prediction import predictions
from bigotok.big_o.validation import validate_strategies

BUDGETS = (256, 512, 1024, 2048)
ITEMS = 30
STUDIES = 10
# The median tokens for which each simulated model would think, if it had no budget.
USES_ITS_BUDGET = 20_000
STOPS_SHORT = (100, 500, 1200)


def simulated_sweep(folder, rng, wanted_thinking, votes):
    """The cells of a sweep over budgets, and over p if `votes`, and each cell's tokens by item."""
    question = rng.lognormal(4.3, 0.4, ITEMS)
    wanted = wanted_thinking * rng.lognormal(0, 0.4, (ITEMS, 1))
    rows = []
    tables = {}
    for budget in BUDGETS:
        thinking = np.minimum(budget, wanted * rng.lognormal(0, 0.3, (ITEMS, 8)))
        replies = thinking + rng.lognormal(4, 0.5, (ITEMS, 8))
        for p in (1, 2, 4, 8) if votes else (1,):
            name = f"zeroshot_cot{p if votes else ''}_think{budget}"
            table = pd.DataFrame({"tokens_in": p * question, "tokens_out": replies[:, :p].sum(axis=1)})
            tables[f"m/b/{name}"] = table.assign(tokens_total=table.sum(axis=1))
            rows.append({"strategy": name, "calls": p, **table.mean()})
    summary = pd.DataFrame(rows).assign(model="m", benchmark="b", accuracy=50, n_items=ITEMS)
    summary.to_csv(folder / "t.csv", index=False)
    return read_tables([folder / "t.csv"]), tables


def count_verdicts(folder, wanted_thinking, votes, formula=None):
    """Count how many of the simulated studies get each Big-O_tok and verdict."""
    rng = np.random.default_rng(0)
    counts = Counter()
    for _ in range(STUDIES):
        frame, tables = simulated_sweep(folder, rng, wanted_thinking, votes)
        cells = Summary(frame.assign(formula=formula) if formula else frame).cells
        (row,) = validate_strategies(cells, tables).itertuples()
        counts[row.big_o, row.verdict] += 1
    return counts


@pytest.mark.parametrize(("votes", "big_o"), [(False, "O(think)"), (True, "O(p*think)")])
def test_both_formulas_pass_for_a_model_that_uses_its_budget(tmp_path, votes, big_o):
    assert count_verdicts(tmp_path, USES_ITS_BUDGET, votes) == {(big_o, "pass"): STUDIES}


@pytest.mark.parametrize("votes", [False, True])
@pytest.mark.parametrize("wanted_thinking", STOPS_SHORT)
def test_neither_formula_fails_for_a_model_that_stops_short(tmp_path, wanted_thinking, votes):
    assert {verdict for _, verdict in count_verdicts(tmp_path, wanted_thinking, votes)} <= {"pass", "untested"}


def test_a_constant_formula_fails_for_a_model_that_uses_its_budget(tmp_path):
    assert count_verdicts(tmp_path, USES_ITS_BUDGET, False, "1 + alpha") == {("O(1)", "fail"): STUDIES}


def test_large_budgets_and_votes_are_predicted_from_small_ones(tmp_path):
    frame, _ = simulated_sweep(tmp_path, np.random.default_rng(0), USES_ITS_BUDGET, votes=True)
    held_out = predictions(Summary(frame).cells).query("role != 'fit'")
    assert len(held_out) == 12
    assert held_out.error.abs().max() < 5
