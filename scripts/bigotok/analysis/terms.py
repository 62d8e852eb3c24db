"""The words for a score. One that was taken against another cell's answers is agreement, and not accuracy."""

from typing import NamedTuple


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


def terms_for(is_agreement: object) -> Terms:
    """Return the words for agreement if the argument is true, such as the name of an `answer_from` cell."""
    return _AGREEMENT if is_agreement else ACCURACY
