"""From stored replies to a scored row for each item, and the scorers that a study can name."""

from importlib import import_module

from bigotok.scoring.base import Scorer

SCORERS = ("exact",)  # each is a module here that defines `score`


def load_scorer(name: str) -> Scorer:
    scorer: Scorer = import_module(f"{__name__}.{name}").score
    return scorer
