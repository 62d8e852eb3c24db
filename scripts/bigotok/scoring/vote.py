"""The majority vote of self-consistency (Wang et al., 2023). Scoring, cascades and the curves over p all use it."""

from collections.abc import Sequence

import numpy as np

ABSTAINS = 0  # in place of the number of an answer, for a reply that has none


def leaders(answers: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return the reply that leads each vote after each further reply, so that the last column has the winners.

    All arrays are by (vote, reply), and equal answers have equal numbers. The leader is the first reply whose answer
    has the most votes, or the most weight. A tie goes to the answer that came first. If all abstain, the first leads.
    """
    votes, replies = answers.shape
    rows = np.arange(votes)
    weights = np.ones(answers.shape) if weights is None else weights
    tallies = np.full(answers.shape, -1.0)  # an answer's is kept at the place of its first reply
    leading = np.zeros(answers.shape, int)
    for reply in range(replies):
        so_far = slice(reply + 1)
        first = (answers[:, so_far] == answers[:, [reply]]).argmax(axis=1)
        tally = tallies[rows, first].clip(0) + weights[:, reply]
        tallies[rows, first] = np.where(answers[:, reply] == ABSTAINS, -1, tally)
        leading[:, reply] = tallies[:, so_far].argmax(axis=1)
    return leading


def number_of(answer: str | None) -> int:
    """Return the number that stands for this answer in a vote."""
    return ABSTAINS if answer is None else hash(answer) or 1


def winners(votes: Sequence[Sequence[str | None]], weights: Sequence[Sequence[float]]) -> list[int]:
    """Return the winning reply of each vote. A vote's `weights` are empty if its replies count alike."""
    most_replies = max(map(len, votes), default=1)
    if most_replies == 1:
        return [0] * len(votes)
    answers = np.full((len(votes), most_replies), ABSTAINS)
    reply_weights = np.ones(answers.shape)
    for row, (vote, vote_weights) in enumerate(zip(votes, weights, strict=True)):
        answers[row, : len(vote)] = list(map(number_of, vote))
        if vote_weights:
            reply_weights[row, : len(vote)] = vote_weights
    return leaders(answers, reply_weights)[:, -1].tolist()  # type: ignore[no-any-return]
