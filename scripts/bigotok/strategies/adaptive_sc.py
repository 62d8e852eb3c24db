"""Adaptive-Consistency (Aggarwal et al., 2023): draw self-consistency's chains until the leader is clear."""

import math
from collections import Counter

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task


def lead_is_real(first: int, second: int) -> float:
    """The Beta stopping rule: the probability that the commonest answer beats the runner-up, from a flat prior."""
    trials = first + second + 1
    return float(sum(math.comb(trials, wins) for wins in range(first + 1)) / 2**trials)


async def run(task: Task, generate: Generate, k: int, p: int, temperature: float, confidence: float) -> list[Reply]:
    messages = task.messages("chains", k)
    votes = Counter[str]()
    replies: list[Reply] = []
    while True:
        first, second, *_ = [*sorted(votes.values(), reverse=True), 0, 0]
        # Chains that will be drawn even if they all agree with the leader can be drawn together.
        left = p - len(replies)
        needed = next((n for n in range(left) if lead_is_real(first + n, second) >= confidence), left)
        if not needed:
            return replies
        drawn = await generate.chains(messages, range(len(replies), len(replies) + needed), temperature)
        votes.update(answer for reply in drawn if (answer := task.answer(reply.text)) is not None)
        replies += drawn


STRATEGY = Strategy(
    "adaptive_sc",
    run,
    "chains",
    title="Adaptive SC",
    description="Few-shot CoT chains until the vote is clear; p is the number drawn.",
    formula="p*(1 + alpha + k + k*alpha)",
    settings={"k": None, "p": None, "temperature": 0.5, "confidence": 0.95},
    same_calls_as="cot_sc",
    reads_answers=True,
)
