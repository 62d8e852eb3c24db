"""Adaptive-Consistency (Aggarwal et al., 2023): draw self-consistency's chains until the leader is clear."""

import math
from collections import Counter

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task


def lead_is_real(first: int, second: int) -> float:
    """Return the probability that the answer with `first` votes is likelier than the runner-up, with `second`.

    This is the Beta stopping rule of Aggarwal et al. (2023), which needs only the two highest counts. From a flat
    prior, the leader's share is Beta(first + 1, second + 1), whose mass above one half is this binomial sum.
    """
    trials = first + second + 1
    return float(sum(math.comb(trials, wins) for wins in range(first + 1)) / 2**trials)


def _chains_needed(votes: Counter[str], chains_left: int, confidence: float) -> int:
    """Return how many more chains must be drawn even if they all agree with the leader. They can be drawn together."""
    counts = [*sorted(votes.values(), reverse=True), 0, 0]
    first, second = counts[:2]
    for further_votes in range(chains_left):
        if lead_is_real(first + further_votes, second) >= confidence:
            return further_votes
    return chains_left


async def run(task: Task, generate: Generate, k: int, p: int, temperature: float, confidence: float) -> list[Reply]:
    """Draw up to `p` chains, and stop once the leading answer is the likeliest with probability `confidence`."""
    messages = task.messages("chains", k)
    votes = Counter[str]()
    replies: list[Reply] = []
    while needed := _chains_needed(votes, p - len(replies), confidence):
        samples = range(len(replies), len(replies) + needed)
        drawn = await generate.chains(messages, samples, temperature)
        answers = [task.answer(reply.text) for reply in drawn]
        votes.update(answer for answer in answers if answer is not None)
        replies += drawn
    return replies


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
