"""A judge's calls. They are made, stored and resumed as those of a cell whose items are the replies to grade."""

import math
from collections.abc import Iterable, Sequence

import pyarrow as pa

from bigotok.backends.model import Decoding
from bigotok.benchmarks.dataset import NO_REFERENCE, Dataset, Item, Layout, Layouts
from bigotok.calls.stops import Stops
from bigotok.scoring import judge
from bigotok.scoring.replies import voting_replies, with_opened_traces
from bigotok.scoring.vote import winners
from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.custom import Source
from bigotok.strategies.task import Task, follow_up
from bigotok.study.cell import Cell
from bigotok.study.variant import Variant


async def _grade(task: Task, generate: Generate) -> list[Reply]:
    messages = task.messages("zeroshot_cot")
    reply = await generate(messages)
    if math.isnan(judge.read_grade(reply.text, cut_off=reply.cut_off)):
        reply = await generate(follow_up(messages, reply, judge.ASK_AGAIN))
    return [reply]


STRATEGY = Strategy("judge", _grade, "zeroshot_cot", title="Judge", description="Grades a reply.", formula="1")


def judge_cell(name: str, decoding: Decoding, benchmark: str) -> Cell:
    """The cell in which the judge of this name grades a benchmark's replies. It is greedy, so it needs no seed."""
    variant = Variant(name="judge", strategy="judge", settings={}, source=Source(entry_point=f"{__name__}:STRATEGY"))
    return Cell(
        model=name,
        benchmark=benchmark,
        variant=variant,
        decoding=decoding,
        stops=Stops(loops=True),
        keep_own_exemplar=False,
        seed=0,
    )


def to_grade(cell_id: str, items: Sequence[Item], batches: Iterable[pa.Table]) -> list[Item]:
    """Return an item for the judge from each reply in the cell's calls that needs a grade.

    Of a vote, only the winning reply is graded.
    """
    items_by_id = {item.id: item for item in items}
    scorer_without_grades = judge.from_grades({})  # which scores NaN where it would need one
    questions = {}
    for calls in with_opened_traces(batches):
        for item_id, repeats in voting_replies(calls).items():
            item = items_by_id[item_id]
            if item.flag == NO_REFERENCE:
                continue
            for repeat, (replies, weights, _) in enumerate(repeats):
                scores = [scorer_without_grades.score(item, reply) for reply in replies]
                (chosen,) = winners([[score.vote for score in scores]], [weights])
                if math.isnan(scores[chosen].value):
                    name = f"{cell_id}/{item_id} ({repeat})" if repeat else f"{cell_id}/{item_id}"
                    for ending, question in judge.questions_on(item, replies[chosen]).items():
                        questions[name + ending] = question
    return judge.as_items(questions)


def judge_dataset(dataset: Dataset, items: Sequence[Item], rubric: str | None) -> Dataset:
    """The benchmark that the judge is run on: the items of `to_grade`, under its system message."""
    return Dataset(items=tuple(items), layouts={"all": judge_layouts(rubric)}, provenance=dataset.provenance)


def judge_layouts(rubric: str | None) -> Layouts:
    return {"zeroshot_cot": Layout(template="{question}", system=judge.system_message(rubric))}
