"""Self-consistency (Wang et al., 2023): p sampled chains on the few-shot CoT prompt, then a vote."""

import asyncio

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task


async def run(task: Task, generate: Generate, k: int, p: int, temperature: float) -> list[Reply]:
    messages = task.messages("chains", k)
    return await asyncio.gather(*(generate(messages, temperature=temperature, sample=i) for i in range(p)))


STRATEGY = Strategy(
    "cot_sc",
    run,
    "chains",
    title="CoT-SC",
    description="p separate samples of few-shot CoT, then a vote.",
    formula="p*(1 + alpha + k + k*alpha)",
    settings={"k": None, "p": None, "temperature": 0.5},
)
