"""Few-shot chain of thought (Wei et al., 2022): k questions with worked chains, then the question."""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task


async def run(task: Task, generate: Generate, k: int) -> list[Reply]:
    return [await generate(task.messages("chains", k))]


STRATEGY = Strategy(
    "fewshot_cot",
    run,
    "chains",
    title="Few-shot CoT",
    description="k questions with chains α, then the question and its own chain.",
    formula="1 + alpha + k + k*alpha",
    settings={"k": None},
)
