"""Vanilla IO: the question alone."""

from bigotok.calls.completion import Message
from bigotok.strategies.base import single_call
from bigotok.strategies.task import Task


def prompt(task: Task) -> list[Message]:
    return task.messages("direct")


STRATEGY = single_call(
    "vanilla_io",
    prompt,
    "direct",
    title="Vanilla IO",
    description="The question alone; the model adds ψ of its own explanation.",
    formula="1 + psi",
    same_calls_as="vanilla_fewshot",
)
