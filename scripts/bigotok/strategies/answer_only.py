"""Answer-only prompting (Suzgun et al., 2023), with no exemplars: the baseline that asks for no explanation."""

from bigotok.calls.completion import Message
from bigotok.strategies.base import single_call
from bigotok.strategies.task import Task

_INSTRUCTION = "Reply with the answer alone. Do not explain it."


def prompt(task: Task) -> list[Message]:
    return task.prompt(f"{task.question}\n\n{_INSTRUCTION}")


STRATEGY = single_call(
    "answer_only",
    prompt,
    "direct",
    title="Answer only",
    description="The question, and an instruction to give nothing but the answer.",
    formula="1",
)
