"""Scoring imported replies that their source did not score."""

import re
from collections import defaultdict

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.benchmarks.custom.golds import read_written_answers
from bigotok.benchmarks.custom.settings import ReadSettings
from bigotok.benchmarks.dataset import Item, Kind
from bigotok.errors import BigotokError
from bigotok.importers.imported import ImportedCell, ImportedItem
from bigotok.scoring import default_scorer, load_scorer, near_misses
from bigotok.scoring.base import Score, Scorer
from bigotok.scoring.item_scores import is_in_prose

MIN_LETTERED_SHARE = 0.9  # of a subtask's answers that are letters in brackets; a published key can have a few faults


def score_unscored(imported: ImportedCell, reading: ReadSettings, rules: AnswerRules | None) -> None:
    """Score each unscored item's last reply by its kind of answer, which is guessed for each subtask."""
    unscored_by_subtask = defaultdict[str, list[ImportedItem]](list)
    for result in imported.results:
        if result.correct is None:
            unscored_by_subtask[result.subtask].append(result)
            imported.scored_by = "bigotok's standard extractor"
    for results in unscored_by_subtask.values():
        for group, kind in [(results, reading.kind)] if reading.kind else _by_known_kind(results):
            _score(imported, group, reading.model_copy(update={"kind": kind}), rules)


def note_near_misses(imported: ImportedCell) -> None:
    """Look for right answers among the replies that `score_unscored` marked wrong."""
    sampled = near_misses.sample([result for result in imported.results if result.item])
    replies = [(result.item, result.calls[-1].text or "") for result in sampled if result.item]
    imported.labels |= near_misses.find(replies, Scorer("default", _score_by_kind)).labels()


def _by_known_kind(results: list[ImportedItem]) -> list[tuple[list[ImportedItem], Kind | None]]:
    """Set a published key's few faults apart from its letters, and tell golds that are two words, such as (in)valid."""
    faulty = [result for result in results if not _is_lettered(result)]
    if 0 < len(faulty) <= (1 - MIN_LETTERED_SHARE) * len(results):
        return [(list(filter(_is_lettered, results)), None), (faulty, "freeform")]
    golds = {"".join(result.golds).lower() for result in results}
    are_two_words = len(golds) == 2 and len(results) > 3 and all(gold.isalpha() and len(gold) > 1 for gold in golds)
    return [(results, "yesno" if are_two_words else None)]


def _is_lettered(result: ImportedItem) -> bool:
    return bool(re.fullmatch(r"\(.\)", "".join(result.golds)))


def _score_by_kind(item: Item, reply: str) -> Score:
    return load_scorer(default_scorer(item.kind)).score(item, reply)


def _score(
    imported: ImportedCell, results: list[ImportedItem], reading: ReadSettings, rules: AnswerRules | None
) -> None:
    """Score the results in place."""
    source = str(imported.files[0])
    if lacking := [result.id for result in results if not result.golds]:
        raise BigotokError(f"{source}: the item '{lacking[0]}' has no score and no gold. Give it one, or delete it.")
    written = [(f"{source}, item {result.id}", result.gold) for result in results]
    prompts = [_question_of(result) for result in results]
    answers = read_written_answers(source, written, prompts, reading, semicolons=imported.semicolons)
    for result, prompt, (answer, *others) in zip(results, prompts, answers, strict=True):
        if answer.listed and answer.kind == "choice":  # the model was never shown these letters
            answer = answer._replace(kind="freeform", gold=result.golds[0], choices=None)
        result.item = Item(
            id=result.id,
            subtask="",
            position=0,
            question=prompt,
            gold=answer.gold,
            also_gold=tuple(other.gold for other in others),
            kind=answer.kind if all(other.kind == answer.kind for other in others) else "freeform",
            choices=answer.choices,
            rules=rules,
        )
        reply = result.calls[-1].text or ""
        score = _score_by_kind(result.item, reply)
        result.correct, result.answer, _ = score
        result.in_prose = is_in_prose(result.item, reply, score)
        result.options = result.options or result.item.options


def _question_of(result: ImportedItem) -> str:
    """Return the last message of the item's first call, or "" if it was not logged."""
    messages = result.calls[0].messages
    return messages[-1]["content"] if messages else ""
