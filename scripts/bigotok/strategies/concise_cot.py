"""Concise chain of thought (Renze and Guven, 2024): step by step, and briefly."""

from bigotok.calls.completion import Message
from bigotok.strategies.base import single_call
from bigotok.strategies.task import Task

_INSTRUCTION = 'Think step by step, and be brief. End with "The answer is" and the answer.'


def prompt(task: Task) -> list[Message]:
    return task.prompt(f"{task.question}\n\n{_INSTRUCTION}")


STRATEGY = single_call(
    "concise_cot",
    prompt,
    "zeroshot_cot",
    title="Concise CoT",
    description="The question, then a chain α that is asked to be short.",
    formula="1 + alpha",
)
