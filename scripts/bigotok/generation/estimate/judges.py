"""What a benchmark's judge will be asked: the replies that are stored, and stand-ins for those that are not."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import pyarrow as pa

from bigotok.benchmarks.dataset import Dataset, Item
from bigotok.generation import judge_trial, judging
from bigotok.generation.call_table import collect_calls
from bigotok.generation.estimate.cells import FILLER
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout
from bigotok.scoring import judge
from bigotok.scoring.reference import with_reference_answers
from bigotok.store import Reader
from bigotok.study.study import Study

# A judge's placeholder ends in a grade, or it would be asked a second time.
GRADED_FILLER = f"{FILLER}\nGRADE: correct"


class StoredCell(NamedTuple):
    """A cell's rollouts, and the store that has its model's replies."""

    rollouts: Sequence[Rollout]
    store: Reader

    def finished(self) -> list[Rollout]:
        return [rollout for rollout, transcript, _ in replay(self.rollouts, self.store) if transcript]

    def calls(self, rollouts: Sequence[Rollout]) -> list[pa.Table]:
        return list(collect_calls(rollouts, self.store))


class Judging(NamedTuple):
    """The items that a benchmark's judge is run on."""

    replies: Dataset
    trial: Dataset
    has_stand_ins: bool


def judging_of(study: Study, benchmark: str, dataset: Dataset, cells: Mapping[str, StoredCell]) -> Judging:
    """Return the judge's items for a benchmark. `cells` are by their ids."""
    with_golds = dataset.items
    if reference := study.reference_of(benchmark):
        finished = cells[reference.id].finished()
        answered = [rollout.item for rollout in finished]
        with_golds = tuple(with_reference_answers(answered, cells[reference.id].calls(finished)))

    stored: list[Item] = []
    stand_ins: list[Item] = []
    has_gold = {item.id for item in with_golds}
    for cell_id, cell in cells.items():
        if study.cells[cell_id].benchmark != benchmark:
            continue
        ready = [rollout for rollout in cell.finished() if rollout.item.id in has_gold]
        questions = judging.to_grade(cell_id, with_golds, cell.calls(ready))
        stored += questions
        stand_ins += _stand_ins(cell.rollouts, ready, questions)

    scorer = study.scorers[benchmark]
    replies = judging.judge_dataset(dataset, stored + stand_ins, scorer.rubric)
    # Where the reference cell has yet to answer, the item's id stands in for its gold.
    awaiting_gold = [item.model_copy(update={"gold": item.id}) for item in dataset.items if item.id not in has_gold]
    tried = dataset.with_items([*with_golds, *awaiting_gold])
    trial = judge_trial.trial_dataset(tried, scorer.rubric, check_golds=scorer.check_golds)
    return Judging(replies, trial, has_stand_ins=bool(stand_ins))


def _stand_ins(rollouts: Sequence[Rollout], ready: Sequence[Rollout], questions: Sequence[Item]) -> list[Item]:
    """Return an item for the judge in place of each reply that is yet to be written.

    They are copies of `questions`, which are those about the cell's `ready` rollouts, or else they quote filler.
    """
    cell = rollouts[0].cell
    count = (len(rollouts) - len(ready)) * cell.repeats
    samples = [item.question for item in questions] or [judge.quoted(rollout.item, FILLER) for rollout in rollouts]
    names = (f"{cell.id} {number}" for number in range(count))
    # Its name makes each one a call of its own.
    return judge.as_items({name: f"{text} {name}" for name, text in zip(names, cycle(samples))})
