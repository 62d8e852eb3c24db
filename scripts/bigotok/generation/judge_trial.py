"""Trying a judge on replies whose grades are known: a few golds given back, and other items' golds in their place."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bigotok.benchmarks.dataset import Item
from bigotok.calls.completion import CUT_OFF
from bigotok.calls.thinking import after_thinking
from bigotok.files.hashing import seed_from
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout
from bigotok.scoring import judge
from bigotok.scoring.extract import normalise
from bigotok.store import Reader

ITEMS = 4  # each is tried with a right reply and a wrong one
_RIGHT = "trial of a right reply: "
_WRONG = "trial of a wrong reply: "
_NO_ANSWER = "I do not know."  # the wrong reply where all items have one gold


class Trial(NamedTuple):
    """The grades that a judge gave to replies that are known to be right, and to replies that are known to be wrong."""

    right: list[float]  # the grades of the right replies; NaN where one could not be read
    wrong: list[float]

    @property
    def is_passed(self) -> bool:
        """Whether the judge got over half of each kind as it should."""
        accepts = not self.right or 2 * sum(grade > 0.5 for grade in self.right) > len(self.right)
        rejects = not self.wrong or 2 * sum(grade <= 0.5 for grade in self.wrong) > len(self.wrong)
        return accepts and rejects

    def describe(self) -> str:
        """Return the result in a sentence or two, with advice if the judge failed."""
        passed_right = sum(grade > 0.5 for grade in self.right)
        passed_wrong = sum(grade > 0.5 for grade in self.wrong)
        sentence = (
            f"In a trial the judge passed {passed_right} of {len(self.right)} right replies, and {passed_wrong} of "
            f"{len(self.wrong)} wrong ones."
        )
        if unreadable := sum(map(math.isnan, self.right + self.wrong)):
            sentence += f" It gave {unreadable} no grade."
        if not self.is_passed:
            sentence += " Its scores cannot be trusted: choose another judge, or change its `rubric`."
        return sentence


def trial_items(items: Sequence[Item]) -> list[Item]:
    """The judge's items for its trial. A benchmark with no golds has none."""
    usable = [item for item in items if item.gold and not item.flag]
    shuffled = sorted(usable, key=lambda item: seed_from(item.id))
    questions = {}
    for item in shuffled[:ITEMS]:
        wrong_answer = _wrong_answer(item, reversed(shuffled))
        for prefix, answer in ((_RIGHT, item.gold), (_WRONG, wrong_answer)):
            questions[prefix + item.id] = judge.quoted(item, judge.spelled_out(item, answer))
    return judge.as_items(questions)


def _wrong_answer(item: Item, others: Iterable[Item]) -> str:
    """The first of the other items' golds that is wrong for this one."""
    accepted = {normalise(gold, "freeform") for gold in item.golds}
    for other in others:
        if normalise(other.gold, "freeform") not in accepted:
            return other.gold
    return _NO_ANSWER


def stored_trial(rollouts: Iterable[Rollout], store: Reader) -> Trial | None:
    """Return the trial's result, from as many of its rollouts as the store has. None if it has none."""
    trial = Trial([], [])
    for rollout, transcript, _ in replay(rollouts, store):
        if transcript:
            last = transcript.calls[-1].completion
            text = after_thinking(last.text, last.opens_thinking) or ""
            grade = judge.read_grade(text, cut_off=last.finish_reason in (*CUT_OFF, "refused"))
            grades = trial.right if rollout.item.id.startswith(_RIGHT) else trial.wrong
            grades.append(grade)
    return trial if trial.right or trial.wrong else None
