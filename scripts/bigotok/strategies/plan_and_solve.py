"""Plan-and-Solve (Wang et al., 2023): one reply that makes a plan and then follows it."""

from bigotok.calls.completion import Message
from bigotok.strategies.base import single_call
from bigotok.strategies.task import Task

_INSTRUCTION = (
    'First work out what is asked and write a plan. Then follow the plan, step by step. End with "The answer is" and '
    "the answer."
)


def prompt(task: Task) -> list[Message]:
    return task.prompt(f"{task.question}\n\n{_INSTRUCTION}")


STRATEGY = single_call(
    "plan_and_solve",
    prompt,
    "zeroshot_cot",
    title="Plan-and-Solve",
    description="The question, then a plan ψ and a chain α that follows it.",
    formula="1 + psi + alpha",
)
