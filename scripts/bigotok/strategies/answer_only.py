"""Answer-only prompting (Suzgun et al., 2023), with no exemplars: the baseline that asks for no explanation."""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task

_INSTRUCTION = "Reply with the answer alone. Do not explain it."


async def run(task: Task, generate: Generate) -> list[Reply]:
    return [await generate(task.prompt(f"{task.question}\n\n{_INSTRUCTION}"))]


STRATEGY = Strategy(
    "answer_only",
    run,
    "direct",
    title="Answer only",
    description="The question, and an instruction to give nothing but the answer.",
    formula="1",
)
