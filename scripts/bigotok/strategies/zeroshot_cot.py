"""Zero-shot chain of thought (Kojima et al., 2022): the question, then a cue to think step by step."""

from bigotok.calls.completion import Message
from bigotok.strategies.base import single_call
from bigotok.strategies.task import Task


def prompt(task: Task) -> list[Message]:
    return task.messages("zeroshot_cot")


STRATEGY = single_call(
    "zeroshot_cot",
    prompt,
    "zeroshot_cot",
    title="Zero-shot CoT",
    description="The question and a cue to think step by step, which adds a chain α.",
    formula="1 + alpha",
)
