"""Self-consistency (Wang et al., 2023): p sampled chains on the few-shot CoT prompt, then a vote."""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task


async def run(task: Task, generate: Generate, k: int, p: int, temperature: float) -> list[Reply]:
    return await generate.chains(task.messages("chains", k), range(p), temperature)


STRATEGY = Strategy(
    "cot_sc",
    run,
    "chains",
    title="CoT-SC",
    description="p separate samples of few-shot CoT, then a vote.",
    formula="p*(1 + alpha + k + k*alpha)",
    settings={"k": None, "p": None, "temperature": 0.5},
    nested_in_p=True,
)
