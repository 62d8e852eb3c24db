"""Bounds from marks on disagreements alone. Golds stand in for the person."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bigotok.analysis.items import Rows
from bigotok.analysis.summary_row import SummaryRow
from bigotok.decision.disagreements import turn_of
from bigotok.decision.pair import ERROR, Pair
from support.needs import shared

IDS = np.arange(1000).astype(str)
IN_ORDER = np.argsort(list(map(turn_of, IDS)))


def rows(ids, correct, **review):
    columns = {f"review_{name}": values for name, values in review.items()}
    return Rows.of(SummaryRow("m", "b", "s"), pa.table({"item_id": ids, "correct": correct, **columns}))


def reviewed(scores, is_marked, grades=(0, 0)):
    cells = []
    for score, grade in zip(scores.astype(float), grades, strict=True):
        marks = np.where(is_marked, score, np.nan)
        cells.append(rows(IDS, score, answer=score.astype(str), mark=marks, prediction=grade + 0 * score))
    return Pair.of(*cells)


def first(count):
    return np.isin(np.arange(len(IDS)), IN_ORDER[:count])


def test_a_cell_that_nearly_always_agrees_needs_no_mark_and_its_differences_are_no_loss():
    pair = reviewed(np.array([np.arange(1000) >= 5, np.ones(1000)]), first(0))
    assert -1 < pair.lowest_gain(ERROR) < -0.5
    assert pair.gains.mean() == 0
    assert pair.swapped.lowest_gain(ERROR) < 0


def test_a_first_part_bounds_the_whole_and_a_good_judge_tightens_it():
    rng = np.random.default_rng(0)
    bounds = []
    for _ in range(100):
        scores = rng.random((2, 1000)) < [[0.7], [0.75]]
        good_judge = np.where(rng.random((2, 1000)) < 0.03, ~scores, scores)
        judges = [(0, 0), good_judge, (1, scores[1])]  # none, a good one, and one that passes all of the cell's
        bounds.append([reviewed(scores, first(200), grades).lowest_gain(ERROR) for grades in judges])
    assert (np.mean(np.array(bounds) > -5, axis=0) <= ERROR + 0.03).all()
    alone, with_good_judge, _ = np.mean(bounds, axis=0)
    assert -13 < alone < with_good_judge


def test_marks_on_only_the_wins_do_not_pass_for_a_sample():
    scores = np.random.default_rng(0).random((2, 1000)) < [[0.7], [0.8]]
    assert reviewed(scores, scores[0]).lowest_gain(ERROR) < -10


def test_the_disagreements_with_gpt_4_bound_each_rival_as_tightly_as_all_golds_do():
    frame = pd.read_csv(shared("recorded/renze/nine_models.csv")).fillna({"answer": "none"})
    production = frame[frame.model == "gpt-4"].set_index("item_id")
    for model in set(frame.model) - {"gpt-4"}:
        rival = frame[frame.model == model].set_index("item_id").loc[production.index]
        ids = production.index.to_numpy()
        labelled = [rows(ids, cell.correct.to_numpy(float)) for cell in (rival, production)]
        differs = rival.answer != production.answer
        marked = [
            rows(
                ids,
                (cell.answer == production.answer).to_numpy(float),
                answer=cell.answer.to_numpy(),
                mark=cell.correct.where(differs).to_numpy(),
            )
            for cell in (rival, production)
        ]
        assert Pair.of(*marked).lowest_gain(ERROR) == pytest.approx(Pair.of(*labelled).lowest_gain(ERROR), abs=0.5)
