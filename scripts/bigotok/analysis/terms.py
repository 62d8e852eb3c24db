"""The words for a score. It is an accuracy only if each reply was right or wrong against a gold."""

from collections.abc import Collection
from typing import NamedTuple, Self

from bigotok.analysis.summary_row import SummaryRow


class Terms(NamedTuple):
    """The words that a sentence or a heading takes for a score. Each is named for what it is with golds."""

    accuracy: str = "accuracy"
    right: str = "right"  # as in "80% right"
    most_accurate: str = "most accurate"
    more_accurate: str = "more accurate"
    less_accurate: str = "less accurate"
    as_accurate: str = "as accurate"

    @property
    def heading(self) -> str:
        return f"{self.accuracy.capitalize()} (%)"

    def fill(self, template: str) -> str:
        """Put the words in place of `{accuracy}`, `{Accuracy}`, `{more_accurate}` and so on.

        The template is fixed text of our own. Names and replies are joined to it afterwards.
        """
        return template.format(Accuracy=self.accuracy.capitalize(), **self._asdict())


ACCURACY = Terms()
_AGREEMENT = Terms(
    "agreement", "agreement", "best-agreeing", "in closer agreement", "in less agreement", "in equal agreement"
)
_PARTIAL_CREDIT = Terms(
    "score", "score (partial credit)", "highest-scoring", "higher in score", "lower in score", "equal in score"
)


class ScoreKind(NamedTuple):
    """What some cells' scores are."""

    is_agreement: bool = False  # all were taken against another cell's answers
    has_partial_credit: bool = False  # some reply scored between 0 and 1

    @classmethod
    def of(cls, cells: Collection[SummaryRow]) -> Self:
        return cls(all(cell.answer_from for cell in cells), any(cell.partly_right > 0 for cell in cells))

    @property
    def terms(self) -> Terms:
        if self.is_agreement:
            return _AGREEMENT._replace(right="agreement (partial credit)") if self.has_partial_credit else _AGREEMENT
        return _PARTIAL_CREDIT if self.has_partial_credit else ACCURACY
