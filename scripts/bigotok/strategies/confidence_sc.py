"""Confidence-weighted self-consistency (after Taubenfeld et al., 2025, and Fu et al., 2025).

It samples p chains on the zero-shot CoT prompt. Each votes with the geometric mean of its tokens' probabilities.
"""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task


async def run(task: Task, generate: Generate, p: int, temperature: float) -> list[Reply]:
    return await generate.chains(task.messages("zeroshot_cot"), range(p), temperature, logprobs=True)


STRATEGY = Strategy(
    "confidence_sc",
    run,
    "zeroshot_cot",
    title="Confidence SC",
    description="p separate samples of zero-shot CoT, then a vote that is weighted by their confidence.",
    formula="p*(1 + alpha)",
    settings={"p": None, "temperature": 0.5},
    nested_in_p=True,
    weighs_votes=True,
)
