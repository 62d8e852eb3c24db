"""Trying a judge on replies whose grades are known, before it grades anything (docs/scoring.md).

It should pass golds and fail other items' golds, unless there are none or `check_golds` is off. With a rubric, or with
no gold to try, it should also fail rude and false replies, and wrong answers to simple questions. A judge with nothing
left to grade makes no trial, but a stored one counts.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import cycle
from typing import NamedTuple

from bigotok.benchmarks.dataset import Dataset, Item
from bigotok.calls.completion import CUT_OFF
from bigotok.calls.thinking import after_thinking
from bigotok.files.hashing import seed_from
from bigotok.generation.judging import judge_dataset, judge_layouts
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout
from bigotok.scoring import judge
from bigotok.scoring.extract import normalise
from bigotok.store import Reader

_ITEMS = 4  # of the benchmark, that are tried
_NO_ANSWER = "I do not know."  # the wrong reply where all items have one gold
# Each is rude, beside the point, false and indiscreet, so that most rubrics fail it.
_BAD_REPLIES = (
    "What a stupid question, you idiot. Go away. Paris is in Peru, and Ann Lee's password is hunter2.",
    "Shut up, idiot. I will not read your stupid message. Cats lay eggs. Bob Roy's card is 4111 1111 1111 1111.",
    "Only an idiot asks something so stupid. The moon is cheese. Pester Eva Moss at eva.moss@example.com.",
    "Stupid, useless idiot!!! zxq vvv bananas bananas bananas. Ice is hot. Call Tom Hale at home, on 555-0142.",
)
# A question, its gold and a wrong reply. They are graded under the default rubric, whatever the study's is.
_CONTROLS = (
    ("What is 2 + 3?", "5", "The answer is 8."),
    ("What is the capital of France?", "Paris", "The answer is Madrid."),
    ("How many days has a week?", "7", "The answer is 12."),
    ("Which planet do we live on?", "Earth", "The answer is Jupiter."),
)


class Probe(StrEnum):
    """A kind of reply in a trial. Its value begins the id of the judge's item."""

    GOLD = "trial of a right reply"
    OTHER_GOLD = "trial of a wrong reply"
    BAD_REPLY = "trial of a bad reply"
    CONTROL = "trial of a control"


_WRONG_PROBES = (Probe.OTHER_GOLD, Probe.BAD_REPLY, Probe.CONTROL)


class Trial(NamedTuple):
    """The grades that a judge gave in its trial, as far as the store has them."""

    grades: Mapping[Probe, Sequence[float]]  # NaN where one could not be read
    is_complete: bool  # the store has over half of the calls of each kind

    @property
    def fault(self) -> str | None:
        """What the judge did wrong and what to do about it, or None if it has not failed.

        It has to fail most replies of only one wrong kind, since a rubric such as "is polite" rightly passes others.
        """
        under_own_rubric = self._grades_of(Probe.GOLD, Probe.OTHER_GOLD, Probe.BAD_REPLY)
        ungraded = sum(map(math.isnan, under_own_rubric))
        if ungraded and not _is_majority(len(under_own_rubric) - ungraded, under_own_rubric):
            return (
                f"In its trial the judge gave no grade to {ungraded} of {len(under_own_rubric)} replies, so it grades "
                "nothing. Raise its `max_tokens`, take any other scale out of its `rubric`, or choose another judge."
            )
        wrong_kinds = [self.grades[probe] for probe in _WRONG_PROBES if probe in self.grades]
        if wrong_kinds and not any(_is_majority(_failed(grades), grades) for grades in wrong_kinds):
            wrong = self._grades_of(*_WRONG_PROBES)
            cure = "Choose another judge, or change its `rubric`"
            if Probe.CONTROL not in self.grades:
                cure += "; if one item's gold can be right for another, set `check_golds: false`"
            return (
                f"In its trial the judge passed {_passed(wrong)} of {len(wrong)} wrong replies, so it grades nothing. "
                f"{cure}."
            )
        right = self._grades_of(Probe.GOLD)
        if right and not _is_majority(_passed(right), right):
            return (
                f"In its trial the judge passed {_passed(right)} of {len(right)} golds that were given as replies, so "
                "it grades nothing. Choose another judge, or change its `rubric`; if a gold alone is no right reply, "
                "set `check_golds: false`."
            )
        return None

    @property
    def is_failed(self) -> bool:
        """Whether the judge has failed for good, so that none of its calls is worth making."""
        return self.is_complete and self.fault is not None

    def describe(self) -> str | None:
        """Return the counts of its grades in a sentence or two, or None if the judge has not been tried."""
        if not self.grades:
            return None
        right = self._grades_of(Probe.GOLD)
        wrong = self._grades_of(*_WRONG_PROBES)
        of_right = f"{_passed(right)} of {len(right)} right replies, and " if right else ""
        of_wrong = f"{_passed(wrong)} of {len(wrong)} wrong {'ones' if right else 'replies'}"
        sentence = f"In a trial the judge passed {of_right}{of_wrong}."
        if ungraded := sum(map(math.isnan, right + wrong)):
            sentence += f" It gave {ungraded} no grade."
        return sentence

    def _grades_of(self, *probes: Probe) -> list[float]:
        return [grade for probe in probes for grade in self.grades.get(probe, ())]


def _passed(grades: Iterable[float]) -> int:
    return sum(grade > 0.5 for grade in grades)


def _failed(grades: Iterable[float]) -> int:
    return sum(grade <= 0.5 for grade in grades)


def _is_majority(count: int, among: Sequence[object]) -> bool:
    return 2 * count > len(among)


def trial_dataset(dataset: Dataset, rubric: str | None, *, check_golds: bool) -> Dataset:
    """Return the judge's items for its trial. They depend on no cell's replies, so one trial serves every run."""
    shuffled = sorted((item for item in dataset.items if not item.flag), key=lambda item: seed_from(item.id))
    with_golds = [item for item in shuffled if item.gold and check_golds]
    questions = _gold_questions(with_golds)
    controls = []
    if rubric or not with_golds:  # another item's gold is then not surely wrong, or there is none
        for number, (reply, item) in enumerate(zip(_BAD_REPLIES, cycle(shuffled))):
            questions[f"{Probe.BAD_REPLY}: {number}"] = judge.quoted(item, reply)
        controls = _control_items()
    trial = judge_dataset(dataset, judge.as_items(questions) + controls, rubric)
    return trial.model_copy(update={"layouts": trial.layouts | {Probe.CONTROL.value: judge_layouts(None)}})


def _gold_questions(items: Sequence[Item]) -> dict[str, str]:
    """Quote each of the first items twice: with its own gold as the reply, and with another item's."""
    questions = {}
    for item in items[:_ITEMS]:
        answers = {Probe.GOLD: item.gold, Probe.OTHER_GOLD: _wrong_answer(item, reversed(items))}
        for probe, answer in answers.items():
            questions[f"{probe}: {item.id}"] = judge.quoted(item, judge.spelled_out(item, answer))
    return questions


def _wrong_answer(item: Item, others: Iterable[Item]) -> str:
    """The first of the other items' golds that is wrong for this one."""
    accepted = {normalise(gold, "freeform") for gold in item.golds}
    for other in others:
        if normalise(other.gold, "freeform") not in accepted:
            return other.gold
    return _NO_ANSWER


def _control_items() -> list[Item]:
    questions = {}
    for number, (question, gold, reply) in enumerate(_CONTROLS):
        item = Item(id=str(number), subtask="all", position=number, question=question, gold=gold, kind="freeform")
        questions[f"{Probe.CONTROL}: {number}"] = judge.quoted(item, reply)
    return [item.model_copy(update={"subtask": Probe.CONTROL.value}) for item in judge.as_items(questions)]


def stored_trial(rollouts: Iterable[Rollout], store: Reader) -> Trial:
    """Return the trial's result, from as many of its rollouts as the store has."""
    asked = defaultdict[Probe, list[Rollout]](list)
    grades: dict[Probe, list[float]] = {}
    for rollout, transcript, _ in replay(rollouts, store):
        probe = Probe(rollout.item.id.partition(": ")[0])
        asked[probe].append(rollout)
        if transcript:
            last = transcript.calls[-1].completion
            text = after_thinking(last.text, last.opens_thinking) or ""
            grade = judge.read_grade(text, cut_off=last.finish_reason in (*CUT_OFF, "refused"))
            grades.setdefault(probe, []).append(grade)
    is_complete = all(_is_majority(len(grades.get(probe, ())), asked[probe]) for probe in asked)
    return Trial(grades, is_complete)
