"""How often a judge agreed with the person who reviewed some of the same replies."""

from typing import NamedTuple

import numpy as np

from bigotok.analysis.items import ItemTable, on_shared_items


class JudgeCheck(NamedTuple):
    agreed: int
    checked: int

    def describe(self, benchmark: str) -> str:
        if not self.checked:
            return f"Nobody has checked the judge of {benchmark} against a person's `reviews`."
        return f"The judge of {benchmark} agreed with the person on {self.agreed:,} of {self.checked:,} replies."


def check_judge(table: ItemTable) -> JudgeCheck:
    """Compare the marks with the judge's grades; or, of a log, with which it prefers of a reply and production's."""
    logged = next((rows for rows in table if rows.cell.is_logged), None)
    agreements = {}  # by item and answer, since cells that share a reply share its mark
    for rows in table:
        rows, production = on_shared_items([rows, logged or rows])
        if not (rows.reviews and production.reviews):
            continue
        answers, marks, grades = rows.reviews
        is_graded = ~(rows.is_ungraded | rows.failures.astype(bool))
        if logged:
            marks = marks - production.reviews.marks
            is_graded &= answers != production.reviews.answers
        for place in np.flatnonzero(is_graded & ~np.isnan(marks)):
            agreements[rows.ids[place], answers[place]] = abs(grades[place] - marks[place]) < 0.5
    return JudgeCheck(int(sum(agreements.values())), len(agreements))
