"""How often studies with each hazard, and each pair of hazards, end in a confident wrong verdict or a wrong pass."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from bench.hazards import HAZARDS, study_with
from bench.questions import RACED_GOALS, Answer, Examiner

NO_HAZARD = "no hazard"
_RACES = 2  # of each study. They take most of the time, so the goals take turns
_STUDIES = {0: 100, 1: 15, 2: 3, 3: 1}  # of each set of so many hazards


def all_studies() -> list[tuple[str, ...]]:
    """Return the hazards of each study in the full simulation, which has every set of up to three."""
    return [
        hazards for size, count in _STUDIES.items() for hazards in combinations(HAZARDS, size) for _ in range(count)
    ]


def answers_of(studies: Iterable[Sequence[str]]) -> pd.DataFrame:
    """Simulate a study for each set of hazards. The result has a row for each question that each was asked."""
    rows = [row for seed, hazards in enumerate(studies) for row in _answers(seed, hazards)]
    return pd.DataFrame(rows, columns=["study", "hazards", "items", *Answer._fields])


def _answers(seed: int, hazards: Sequence[str]) -> Iterator[tuple[object, ...]]:
    study = study_with(hazards, np.random.default_rng(seed))
    examiner = Examiner(study)
    goals = [goal for goal in study.rng.permutation(RACED_GOALS) if goal in examiner.questions]
    races = map(examiner.race, goals[:_RACES])
    for answer in (*examiner.recommendations(), *examiner.checks(), *races):
        yield seed, hazards, len(study.sample), *answer


def wrong_shares(answers: pd.DataFrame, together: int, by: Sequence[str]) -> pd.Series:
    """Return the share of answers that are confident and wrong, for each set of so many hazards and each group.

    A study counts for every such set that it has: one with three hazards, for three pairs.
    """

    def names_of_sets(hazards: Sequence[str]) -> list[str]:
        return [" + ".join(names) for names in combinations(hazards, together)] if hazards else [NO_HAZARD]

    by_set = answers.assign(hazards=answers.hazards.map(names_of_sets)).explode("hazards")
    return by_set.groupby(["hazards", *by]).is_wrong.mean()
