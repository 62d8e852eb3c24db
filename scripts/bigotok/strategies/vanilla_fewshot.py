"""Few-shot prompting (Brown et al., 2020): k questions with bare answers, then the question."""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task


async def run(task: Task, generate: Generate, k: int) -> list[Reply]:
    return [await generate(task.messages("direct", k))]


STRATEGY = Strategy(
    "vanilla_fewshot",
    run,
    "direct",
    title="Vanilla few-shot",
    description="k questions with bare answers, then the question.",
    formula="1 + k",
    settings={"k": None},
)
