"""Scoring turns stored replies into a scored row for each item. This module has the scorers that a study can name."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module

from bigotok.benchmarks.dataset import Item
from bigotok.files.frozen import Frozen
from bigotok.scoring.base import Scorer

SCORERS = ("exact", "math", "f1", "json")  # each is a module here that defines `SCORER`


@cache
def load_scorer(name: str) -> Scorer:
    """Load a built-in scorer, which then applies an item's `answer_pattern` before it reads a reply."""
    from bigotok.scoring.extract import narrowed  # slow to import, and reading a study has no use for it

    scorer: Scorer = import_module(f"{__name__}.{name}").SCORER
    return scorer._replace(score=lambda item, reply: scorer.score(item, narrowed(item, reply)))


def default_scorer(kind: str) -> str:
    """Name the scorer for a kind of answer. The kinds `math` and `json` have scorers of the same name."""
    return kind if kind in SCORERS else "exact"


class ScorerChoice(Frozen):
    """A benchmark's `scorer` in a study: a name, a file with its text, a judge, or none of them for the default."""

    name: str | None = None
    file: str | None = None
    code: str | None = None
    reads_sha256: str | None = None  # of the files that the study says the function reads
    judge: str | None = None  # the model's name among the study's `judges`
    rubric: str | None = None
    check_golds: bool = True  # false for golds that are not model answers, such as unit tests

    def load(self, items: Sequence[Item]) -> Scorer:
        """Load the scorer for these items. A judge's scorer has no grades yet."""
        from bigotok.scoring import function, judge  # slow to import, and reading a study needs neither

        if self.judge:
            return judge.from_grades({})
        if self.file:
            return function.from_file(self.file, self.code or "")
        return load_scorer(self.name or ("same" if items[0].logged else default_scorer(items[0].kind)))
