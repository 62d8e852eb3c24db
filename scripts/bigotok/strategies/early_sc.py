"""Early-stopping self-consistency (Li et al., 2024): draw chains a window at a time, until one is unanimous."""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task


async def run(task: Task, generate: Generate, k: int, p: int, temperature: float, window: int) -> list[Reply]:
    """Return the first whole window of chains that agree on an answer, or else all `p` chains."""
    messages = task.messages("chains", k)
    replies = []
    for start in range(0, p, window):
        samples = range(start, min(p, start + window))
        drawn = await generate.chains(messages, samples, temperature)
        answers = {task.answer(reply.text) for reply in drawn}
        unanimous = len(answers) == 1 and None not in answers
        if unanimous and len(drawn) == window:
            return drawn
        replies += drawn
    return replies


STRATEGY = Strategy(
    "early_sc",
    run,
    "chains",
    title="Early-stopping SC",
    description="Windows of few-shot CoT chains until one agrees; p is the number drawn.",
    formula="p*(1 + alpha + k + k*alpha)",
    settings={"k": None, "p": None, "temperature": 0.5, "window": 5},
    same_calls_as="cot_sc",
    reads_answers=True,
)
