"""Concise chain of thought (Renze and Guven, 2024): step by step, and briefly."""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task

_INSTRUCTION = 'Think step by step, and be brief. End with "The answer is" and the answer.'


async def run(task: Task, generate: Generate) -> list[Reply]:
    return [await generate(task.prompt(f"{task.question}\n\n{_INSTRUCTION}"))]


STRATEGY = Strategy(
    "concise_cot",
    run,
    "zeroshot_cot",
    title="Concise CoT",
    description="The question, then a chain α that is asked to be short.",
    formula="1 + alpha",
)
