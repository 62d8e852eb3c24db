"""Checking, before any model loads, that a benchmark's scorer suits its gold answers."""

from collections.abc import Sequence

from bigotok.benchmarks.dataset import Item
from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen
from bigotok.scoring import SCORERS, ScorerChoice, load_scorer
from bigotok.scoring.base import Scorer

# The run stops if the golds that fail are more than both of these, or over half of all.
MAX_FAILURES = 3
MAX_FAILED_SHARE = 0.02
MAX_EXACT_WORDS = 6  # in a typical gold; a longer one is seldom said word for word
_MAX_LISTED = 10  # failing golds in a message
_MAX_RETRIED = 50  # failing golds on which another scorer is tried


class GoldCheck(Frozen):
    """The record that a benchmark's gold answers have passed the self-check with its scorer."""

    warnings: list[str]


def check_golds(name: str, items: Sequence[Item], choice: ScorerChoice) -> list[str]:
    """Run the self-check where it applies, and return its warnings. A judge is tried later, when it is first needed."""
    has_golds = any(item.gold for item in items)
    if not (has_golds or choice.file or choice.rubric):
        raise BigotokError(
            f"{name} has no answers to score against. Give it `scorer: {{file: check.py}}`, a judge with a `rubric`, "
            "or `answer_from`."
        )
    scorer = choice.load(items)
    if items[0].rules and items[0].rules.partial_credit and scorer.name != "json":
        raise BigotokError(f"{name}: `partial_credit` is for the `json` scorer. Remove it, or set `scorer: json`.")
    if not has_golds or not choice.check_golds or choice.judge:
        return []
    return self_check(name, items, scorer)


def self_check(name: str, items: Sequence[Item], scorer: Scorer) -> list[str]:
    """Score each gold as if it were a reply. Return warnings, or raise an error if more than a few score wrong."""
    failed = _failing([_without_pattern(item) for item in items if not item.flag], scorer)
    if not failed:
        return doubts(items, scorer)
    problem = _describe_failures(failed, len(items), scorer)
    few = max(MAX_FAILURES, MAX_FAILED_SHARE * len(items))
    if len(failed) > few or len(failed) > len(items) / 2:
        raise BigotokError(f"{name}: {problem}. {_cure(failed, scorer)}.")
    return [problem, *doubts(items, scorer)]


def _describe_failures(failed: Sequence[Item], item_count: int, scorer: Scorer) -> str:
    listed = [f"item {item.id}, {item.gold[:60]!r}" for item in failed[:_MAX_LISTED]]
    if len(failed) > _MAX_LISTED:
        listed.append("...")
    return (
        f"{len(failed)} of {item_count} gold answers score wrong under `{scorer.name}` when they are given back as "
        f"the reply: {'; '.join(listed)}"
    )


def _cure(failed: Sequence[Item], scorer: Scorer) -> str:
    """Say what to change in the study. If a built-in scorer passes the golds that failed, name it."""
    if scorer.name == "file":
        return (
            "Correct its function; or, if the golds are no replies, as unit tests are not, "
            "add `check_golds: false` beside `file`"
        )
    has_latex = any("\\" in item.gold for item in failed)
    preferred = ("math", "exact") if has_latex else ()
    for candidate in (*preferred, *SCORERS):
        if not _failing(failed[:_MAX_RETRIED], load_scorer(candidate)):
            return f"Set `scorer: {candidate}` on the benchmark"
    return "Choose another `scorer`, or `kind`"


def _without_pattern(item: Item) -> Item:
    """Return the item without its `answer_pattern`, which a bare gold would not match."""
    if not item.rules:
        return item
    rules = item.rules.model_copy(update={"answer_pattern": None})
    return item.model_copy(update={"rules": rules})


def _failing(items: Sequence[Item], scorer: Scorer) -> list[Item]:
    """Return the items with a gold that scores wrong both alone and after "The answer is"."""

    def passes(item: Item, gold: str) -> bool:
        return any(scorer.score(item, reply).value == 1 for reply in (gold, f"The answer is {gold}."))

    return [item for item in items if not all(passes(item, gold) for gold in item.golds)]


def doubts(items: Sequence[Item], scorer: Scorer) -> list[str]:
    """Return warnings for golds that `exact` needs word for word, where right answers would come in other words."""
    texts = [item.gold for item in items if item.kind in ("freeform", "math")]
    if scorer.name != "exact" or not texts:
        return []
    if items[0].kind == "math" or sum("\\" in text for text in texts) > MAX_FAILURES:
        return ["its answers are mathematics, which `exact` compares as text. Consider `scorer: math`"]
    if 2 * sum(map(_is_sentence, texts)) >= len(items):
        return ["its answers are sentences, and `exact` needs them word for word. Consider `scorer: f1`, or a judge"]
    return []


def _is_sentence(gold: str) -> bool:
    """Whether the gold has many words. A sequence of signs, or of words that a task has had sorted, is no sentence."""
    words = [word for word in gold.split() if any(map(str.isalnum, word))]
    return len(words) >= MAX_EXACT_WORDS and words != sorted(words)
