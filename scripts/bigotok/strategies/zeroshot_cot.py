"""Zero-shot chain of thought (Kojima et al., 2022): the question, then a cue to think step by step."""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task


async def run(task: Task, generate: Generate) -> list[Reply]:
    return [await generate(task.messages("zeroshot_cot"))]


STRATEGY = Strategy(
    "zeroshot_cot",
    run,
    "zeroshot_cot",
    title="Zero-shot CoT",
    description="The question and a cue to think step by step, which adds a chain α.",
    formula="1 + alpha",
)
