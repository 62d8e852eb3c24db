"""Few-shot prompting (Brown et al., 2020): k questions with bare answers, then the question."""

from bigotok.calls.completion import Message
from bigotok.strategies.base import single_call
from bigotok.strategies.task import Task


def prompt(task: Task, k: int) -> list[Message]:
    return task.messages("direct", k)


STRATEGY = single_call(
    "vanilla_fewshot",
    prompt,
    "direct",
    title="Vanilla few-shot",
    description="k questions with bare answers, then the question.",
    formula="1 + k",
    settings={"k": None},
)
