"""What the item table holds of a cell whose replies a person may mark."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from bigotok.files.parquet import floats

REVIEW_COLUMNS = ["review_answer", "review_mark", "review_prediction"]
_FAILED = "failed"


class Reviews(NamedTuple):
    """An entry for each item."""

    answers: np.ndarray  # equal for replies that are both right or both wrong; None if the reply is not known
    marks: np.ndarray  # the person's, from 0 to 1; NaN where there is none
    predictions: np.ndarray  # a judge's, or 0. Only the difference between two cells counts

    @classmethod
    def of(cls, scored: pa.Table, has_failed: np.ndarray, is_cut_off: np.ndarray) -> "Reviews | None":
        """Read the columns, if the table has them. A reply that our default cap has cut off can have no mark."""
        if "review_answer" not in scored.column_names:
            return None
        answers = np.array(scored["review_answer"].to_pylist(), object)
        reviews = cls(answers, floats(scored, "review_mark"), np.nan_to_num(floats(scored, "review_prediction")))
        return reviews.unknown_where(is_cut_off).failed_where(has_failed)

    def take(self, places: np.ndarray) -> "Reviews":
        return Reviews(*(column[places] for column in self))

    def unknown_where(self, mask: np.ndarray) -> Self:
        answers = self.answers.copy()
        answers[mask] = None
        return self._replace(answers=answers, marks=np.where(mask, np.nan, self.marks))

    def failed_where(self, mask: np.ndarray) -> Self:
        return self._replace(answers=np.where(mask, _FAILED, self.answers), marks=np.where(mask, 0.0, self.marks))

    def replaced_where(self, mask: np.ndarray, other: "Reviews") -> "Reviews":
        return Reviews(*(np.where(mask, theirs, ours) for theirs, ours in zip(other, self, strict=True)))
