"""Estimating a cell's calls and tokens, by running its strategy on stored replies and placeholders."""

import asyncio
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bigotok.calls.completion import Completion, Message, Request
from bigotok.calls.thinking import expected_trace
from bigotok.errors import BigotokError
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout, Transcript
from bigotok.scoring.method import CHARS_PER_TOKEN
from bigotok.store import Reader

TYPICAL_OUTPUT = 250  # tokens, with no pilot to go by: near the mean of the paper's cells
FILLER = "the and " * (TYPICAL_OUTPUT // 2)  # four characters a token
MAX_SAMPLE_ITEMS = 500
MAX_CALLS = 10_000
_Sample = list[Completion]  # a finished item's replies


@dataclass
class CellEstimate:
    """One cell's counts. The last four cover the calls still to be generated that no earlier cell makes."""

    items: int = 0
    samples: int = 0  # finished items from which the missing replies are estimated
    stored: int = 0  # calls
    guessed_prompts: bool = False  # some later calls depend on replies that do not exist yet
    margin: float = 0.0  # of error in `tokens_out`, at 95%
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    longest: int = 0  # the tokens of the longest prompt


class Estimator:
    """Estimates a model's cells in turn. A call that two cells share counts for the first."""

    def __init__(self, store: Reader, count: Callable[[Sequence[Message]], int] | None, filler: str = FILLER) -> None:
        """`count` gives a prompt's tokens, which are otherwise estimated from characters.

        `filler` stands for a reply where no finished item gives a sample.
        """
        self._filler = filler
        self._store = store
        self._count = count
        self._placeholders: dict[str, Completion] = {}  # by key, for the missing calls that have been counted

    def cell(self, rollouts: Sequence[Rollout]) -> CellEstimate:
        """Return the estimate for one cell's rollouts. Its finished items stand as samples of the unfinished ones."""
        estimate = CellEstimate(items=len(rollouts))
        samples = list[_Sample]()
        pending = []
        for rollout, transcript, _ in replay(rollouts, self._store):
            if transcript is None:
                pending.append(rollout)
                continue
            estimate.stored += len(transcript.calls)
            if len(samples) < MAX_SAMPLE_ITEMS:
                samples.append(_replies(transcript))
        estimate.samples = len(samples)

        async def estimate_all() -> None:
            for number, rollout in enumerate(pending):
                sample = samples[number % len(samples)] if samples else []
                await self._add_rollout(rollout, sample, estimate)

        asyncio.run(estimate_all())
        estimate.margin = _relative_margin(samples, len(pending)) * estimate.tokens_out
        return estimate

    async def _add_rollout(self, rollout: Rollout, sample: _Sample, estimate: CellEstimate) -> None:
        """Run one item on the replies of one finished item, so that early stopping happens about as often."""
        asked = 0
        answered = 0

        async def reply_to(request: Request) -> Completion:
            """Return the stored reply, or else a placeholder."""
            nonlocal asked, answered
            call = asked
            asked += 1
            if asked > MAX_CALLS:
                raise BigotokError("the strategy does not end on placeholder replies. Add --pilot 10.")
            if stored := self._store.get(request.key):
                estimate.stored += 1
                return stored
            estimate.guessed_prompts |= answered > 0
            if request.key not in self._placeholders:
                sample_reply = sample[call % len(sample)] if sample else None
                self._add_call(request, sample_reply, estimate)
            await asyncio.sleep(0)  # calls that are made together are all asked before one is answered
            answered += 1
            return self._placeholders[request.key]

        await rollout.run(lambda requests: asyncio.gather(*map(reply_to, requests)))

    def _add_call(self, request: Request, sample_reply: Completion | None, estimate: CellEstimate) -> None:
        """Count a missing call, and keep a placeholder for its reply."""
        reply = _placeholder(request, sample_reply, self._filler)
        self._placeholders[request.key] = reply
        tokens_in = self._count(request.messages) if self._count else _tokens_from_characters(request, sample_reply)
        estimate.calls += 1
        estimate.tokens_in += tokens_in
        estimate.tokens_out += _length(reply)
        estimate.longest = max(estimate.longest, tokens_in)


def _relative_margin(samples: Sequence[_Sample], n_pending: int) -> float:
    """Two standard errors of the pending items' output, as a fraction of it.

    This is a prediction interval, since both the sample and the pending items vary about the true mean.
    """
    totals: list[int] = [sum(_length(reply) for reply in sample) for sample in samples]
    if len(totals) < 2 or not any(totals):
        return 0.0
    coefficient_of_variation = statistics.stdev(totals) / statistics.mean(totals)
    return 2 * coefficient_of_variation * math.sqrt(1 / len(totals) + 1 / max(1, n_pending))


def _replies(transcript: Transcript) -> _Sample:
    return [call.completion for call in transcript.calls]


def _length(reply: Completion) -> int:
    return len(reply.text) // CHARS_PER_TOKEN if reply.tokens_out is None else reply.tokens_out


def _tokens_from_characters(request: Request, sample_reply: Completion | None) -> int:
    """Estimate the prompt's tokens, at the sample's tokens per character if that is known."""
    if sample_reply and sample_reply.tokens_in and sample_reply.chars_in:
        rate = sample_reply.tokens_in / sample_reply.chars_in
    else:
        rate = 1 / CHARS_PER_TOKEN
    return round(rate * sum(len(message["content"]) for message in request.messages))


def _placeholder(request: Request, sample_reply: Completion | None, filler: str) -> Completion:
    """A reply that stands for a missing one: the sample's, within the request's cap, or else typical filler."""
    if sample_reply:
        fits = _length(sample_reply) <= request.max_tokens
        return sample_reply if fits else sample_reply._replace(tokens_out=request.max_tokens)
    length = min(request.max_tokens, TYPICAL_OUTPUT)
    trace = expected_trace(request.thinking, request.effort, request.max_tokens - length)
    return Completion(
        id="",
        text=filler[-CHARS_PER_TOKEN * length :],
        finish_reason="eos",
        tokens_in=0,
        tokens_out=length + trace,
        chars_in=None,
        tokens_reasoning=trace,
        confidence=-1.0,
    )
