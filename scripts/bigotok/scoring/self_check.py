"""Checking, before any model loads, that a benchmark's scorer suits its gold answers."""

import statistics
from collections.abc import Sequence

from bigotok.benchmarks.dataset import Item
from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen
from bigotok.scoring import SCORERS, ScorerChoice, load_scorer
from bigotok.scoring.base import Scorer

MAX_FAILURES, MAX_FAILED_SHARE = 3, 0.02  # more than both, or over half of the items, stops the run
MAX_EXACT_WORDS = 6  # in a typical gold; a longer one is seldom said word for word
_SHOWN = 10
_TRIED = 50


class GoldCheck(Frozen):
    """The record that a benchmark's gold answers have passed the self-check with its scorer."""

    warnings: list[str]


def check_golds(name: str, items: Sequence[Item], choice: ScorerChoice) -> list[str]:
    """The warnings of the self-check, where it applies. A judge is tried later, when it is first needed."""
    has_golds = any(item.gold for item in items)
    if not (has_golds or choice.file or choice.rubric):
        raise BigotokError(
            f"{name} has no answers to score against. Give it `scorer: {{file: check.py}}`, or a judge with a `rubric`."
        )
    scorer = choice.load(items)
    return self_check(name, items, scorer) if has_golds and choice.check_golds and not choice.judge else []


def self_check(name: str, items: Sequence[Item], scorer: Scorer) -> list[str]:
    """Give each gold back as a reply. Returns warnings, and raises an error if more than a few score wrong."""
    failed = _failing([_without_pattern(item) for item in items if not item.flag], scorer)
    listing = "; ".join(f"item {item.id}, {item.gold[:60]!r}" for item in failed[:_SHOWN])
    problem = (
        f"{len(failed)} of {len(items)} gold answers score wrong under `{scorer.name}` when they are given back as "
        f"the reply: {listing}{'; ...' * (len(failed) > _SHOWN)}"
    )
    if len(failed) > min(max(MAX_FAILURES, MAX_FAILED_SHARE * len(items)), len(items) / 2):
        if scorer.name == "file":
            raise BigotokError(
                f"{name}: {problem}. Correct its function; or, if the golds are no replies, as unit tests are not, "
                "add `check_golds: false` beside `file`."
            )
        order = ("math", "exact") if any("\\" in item.gold for item in failed) else ()
        better = next((each for each in (*order, *SCORERS) if not _failing(failed[:_TRIED], load_scorer(each))), None)
        cure = f"Set `scorer: {better}` on the benchmark" if better else "Choose another `scorer`, or `kind`"
        raise BigotokError(f"{name}: {problem}. {cure}.")
    return [problem] * bool(failed) + doubts(items, scorer)


def _without_pattern(item: Item) -> Item:
    """The item without its `answer_pattern`, which a bare gold would not match."""
    rules = item.rules and item.rules.model_copy(update={"answer_pattern": None})
    return item.model_copy(update={"rules": rules}) if rules else item


def _failing(items: Sequence[Item], scorer: Scorer) -> list[Item]:
    def passes(item: Item, gold: str) -> bool:
        return any(scorer.score(item, reply).value == 1 for reply in (gold, f"The answer is {gold}."))

    return [item for item in items if not all(passes(item, gold) for gold in item.golds)]


def doubts(items: Sequence[Item], scorer: Scorer) -> list[str]:
    """Warnings for golds that pass word for word, where right answers would come in other words."""
    texts = [item.gold for item in items if item.kind in ("freeform", "math")]
    if scorer.name != "exact" or not texts:
        return []
    if items[0].kind == "math" or sum("\\" in text for text in texts) > MAX_FAILURES:
        return ["its answers are mathematics, which `exact` compares as text. Consider `scorer: math`"]
    if statistics.median(len(text.split()) for text in texts) >= MAX_EXACT_WORDS:
        return ["its answers are sentences, and `exact` needs them word for word. Consider `scorer: f1`, or a judge"]
    return []
