"""Scoring imported replies that their source did not score."""

from collections import defaultdict

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.benchmarks.custom.answers import parse_golds
from bigotok.benchmarks.dataset import Item, Kind
from bigotok.importers.imported import ImportedCell, ImportedItem
from bigotok.scoring import default_scorer, load_scorer, near_misses
from bigotok.scoring.base import Score, Scorer

MIN_LETTERED_SHARE = 0.9  # of a subtask's answers that are letters in brackets; a published key can have a few faults


def score_unscored(imported: ImportedCell, rules: AnswerRules | None = None) -> None:
    """Score each unscored item's last reply by its kind of answer, which is guessed for each subtask."""
    unscored_by_subtask = defaultdict[str, list[ImportedItem]](list)
    for result in imported.results:
        if result.correct is None:
            unscored_by_subtask[result.subtask].append(result)
            imported.scored_by = "bigotok's standard extractor"
    for results in unscored_by_subtask.values():
        _score_subtask(imported, results, rules)


def note_near_misses(imported: ImportedCell) -> None:
    """Look for right answers among the replies that `score_unscored` marked wrong."""
    sampled = near_misses.sample([result for result in imported.results if result.item])
    replies = [(result.item, result.calls[-1].text or "") for result in sampled if result.item]
    imported.labels |= near_misses.find(replies, Scorer("default", _score_by_kind)).labels()


def _score_subtask(imported: ImportedCell, results: list[ImportedItem], rules: AnswerRules | None) -> None:
    lettered = [result for result in results if _is_in_brackets(result.gold)]
    if len(lettered) < MIN_LETTERED_SHARE * len(results):
        kind: Kind | None = "yesno" if _golds_are_two_words(results) else None
        _score(imported, results, rules, kind)
        return
    _score(imported, lettered, rules, kind=None)
    faulty = [result for result in results if result.correct is None]
    _score(imported, faulty, rules, kind="freeform")


def _is_in_brackets(gold: str | None) -> bool:
    """Whether the gold is one character in brackets, such as (A)."""
    return gold is not None and len(gold) == 3 and gold[0] == "(" and gold[2] == ")"


def _score_by_kind(item: Item, reply: str) -> Score:
    return load_scorer(default_scorer(item.kind)).score(item, reply)


def _golds_are_two_words(results: list[ImportedItem]) -> bool:
    """Whether every gold is one of the same two words, such as valid and invalid."""
    golds = {str(result.gold).lower() for result in results}
    return len(golds) == 2 and len(results) > 3 and all(gold.isalpha() and len(gold) > 1 for gold in golds)


def _score(imported: ImportedCell, results: list[ImportedItem], rules: AnswerRules | None, kind: Kind | None) -> None:
    """Score the results in place. With no `kind`, it is guessed from their golds."""
    written = [(f"{imported.files[0]}, item {result.id}", str(result.gold)) for result in results]
    prompts = [_question_of(result) for result in results]
    answers = parse_golds(written, prompts, kind)
    for result, prompt, answer in zip(results, prompts, answers, strict=True):
        if answer.listed and answer.kind == "choice":  # the model was never shown these letters
            answer = answer._replace(kind="freeform", gold=str(result.gold), choices=None)
        result.item = Item(
            id=result.id,
            subtask="",
            position=0,
            question=prompt,
            gold=answer.gold,
            kind=answer.kind,
            choices=answer.choices,
            rules=rules,
        )
        result.correct, result.answer, _ = _score_by_kind(result.item, result.calls[-1].text or "")
        result.options = result.options or len(answer.choices or ()) or None


def _question_of(result: ImportedItem) -> str:
    """Return the last message of the item's first call, or "" if it was not logged."""
    messages = result.calls[0].messages
    return messages[-1]["content"] if messages else ""
