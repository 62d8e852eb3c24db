"""Chain of Draft (Xu et al., 2025), with no exemplars: each step is a note of a few words."""

from bigotok.calls.completion import Message
from bigotok.strategies.base import single_call
from bigotok.strategies.task import Task

_INSTRUCTION = (
    'Think step by step, but write each step as a note of at most five words. End with "The answer is" and the answer.'
)


def prompt(task: Task) -> list[Message]:
    return task.prompt(f"{task.question}\n\n{_INSTRUCTION}")


STRATEGY = single_call(
    "chain_of_draft",
    prompt,
    "zeroshot_cot",
    title="Chain of Draft",
    description="The question, then a chain α of notes.",
    formula="1 + alpha",
)
