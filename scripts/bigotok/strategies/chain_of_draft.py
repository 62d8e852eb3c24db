"""Chain of Draft (Xu et al., 2025), with no exemplars: each step is a note of a few words."""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task

_INSTRUCTION = (
    'Think step by step, but write each step as a note of at most five words. End with "The answer is" and the answer.'
)


async def run(task: Task, generate: Generate) -> list[Reply]:
    return [await generate(task.prompt(f"{task.question}\n\n{_INSTRUCTION}"))]


STRATEGY = Strategy(
    "chain_of_draft",
    run,
    "zeroshot_cot",
    title="Chain of Draft",
    description="The question, then a chain α of notes.",
    formula="1 + alpha",
)
