"""Plan-and-Solve (Wang et al., 2023): one reply that makes a plan and then follows it."""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task

_INSTRUCTION = (
    'First work out what is asked and write a plan. Then follow the plan, step by step. End with "The answer is" and '
    "the answer."
)


async def run(task: Task, generate: Generate) -> list[Reply]:
    return [await generate(task.prompt(f"{task.question}\n\n{_INSTRUCTION}"))]


STRATEGY = Strategy(
    "plan_and_solve",
    run,
    "zeroshot_cot",
    title="Plan-and-Solve",
    description="The question, then a plan ψ and a chain α that follows it.",
    formula="1 + psi + alpha",
)
