"""Vanilla IO: the question alone."""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task


async def run(task: Task, generate: Generate) -> list[Reply]:
    return [await generate(task.messages("direct"))]


STRATEGY = Strategy(
    "vanilla_io",
    run,
    "direct",
    title="Vanilla IO",
    description="The question alone; the model adds ψ of its own explanation.",
    formula="1 + psi",
    same_calls_as="vanilla_fewshot",
)
