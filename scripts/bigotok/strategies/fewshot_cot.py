"""Few-shot chain of thought (Wei et al., 2022): k questions with worked chains, then the question."""

from bigotok.calls.completion import Message
from bigotok.strategies.base import single_call
from bigotok.strategies.task import Task


def prompt(task: Task, k: int) -> list[Message]:
    return task.messages("chains", k)


STRATEGY = single_call(
    "fewshot_cot",
    prompt,
    "chains",
    title="Few-shot CoT",
    description="k questions with chains α, then the question and its own chain.",
    formula="1 + alpha + k + k*alpha",
    settings={"k": None},
)
