"""Scoring imported replies that their source did not score."""

from collections import defaultdict

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.benchmarks.custom.answers import interpret
from bigotok.benchmarks.dataset import Item, Kind
from bigotok.importers.imported import ImportedCell, ImportedItem
from bigotok.scoring import default_scorer, load_scorer, near_misses
from bigotok.scoring.base import Score, Scorer

MIN_LETTERED_SHARE = 0.9  # of a subtask's answers that are letters in brackets; a published key can have a few faults


def score_unscored(imported: ImportedCell, rules: AnswerRules | None = None) -> None:
    """Score each unscored item's last reply by its kind of answer. The kind of answer is guessed for each subtask."""
    subtasks = defaultdict[str, list[ImportedItem]](list)
    for result in imported.results:
        if result.correct is None:
            subtasks[result.subtask].append(result)
            imported.scored_by = "bigotok's standard extractor"
    for results in subtasks.values():
        lettered = [r for r in results if r.gold and len(r.gold) == 3 and r.gold[::2] == "()"]
        if len(lettered) < MIN_LETTERED_SHARE * len(results):
            _score(imported, results, rules, "yesno" if _two_words(results) else None)
        else:
            _score(imported, lettered, rules, None)
            _score(imported, [result for result in results if result.correct is None], rules, "freeform")
    scored = near_misses.sample([result for result in imported.results if result.item])
    replies = [(result.item, result.calls[-1].text or "") for result in scored if result.item]
    imported.labels |= near_misses.find(replies, Scorer("default", _by_kind)).labels()


def _by_kind(item: Item, reply: str) -> Score:
    return load_scorer(default_scorer(item.kind)).score(item, reply)


def _two_words(results: list[ImportedItem]) -> bool:
    golds = {str(result.gold).lower() for result in results}
    return len(golds) == 2 and len(results) > 3 and all(gold.isalpha() and len(gold) > 1 for gold in golds)


def _score(imported: ImportedCell, results: list[ImportedItem], rules: AnswerRules | None, kind: Kind | None) -> None:
    given = [(f"{imported.files[0]}, item {result.id}", str(result.gold)) for result in results]
    prompts = ["".join(turn["content"] for turn in (result.calls[0].messages or [])[-1:]) for result in results]
    for result, prompt, answer in zip(results, prompts, interpret(given, prompts, kind), strict=True):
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
        result.correct, result.answer, _ = _by_kind(result.item, result.calls[-1].text or "")
        result.options = result.options or len(answer.choices or ()) or None
