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
_FILLER = "the and " * TYPICAL_OUTPUT  # four characters a token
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
    margin: float = 0.0  # of `tokens_out`, at 95%
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    longest: int = 0  # prompt


class Estimator:
    """Estimates a model's cells in turn. A call that two cells share counts for the first."""

    def __init__(self, store: Reader, count: Callable[[Sequence[Message]], int] | None) -> None:
        """`count` gives a prompt's tokens. Without it they are estimated from characters."""
        self._store = store
        self._count = count
        self._placeholder: dict[str, Completion] = {}

    def cell(self, rollouts: Sequence[Rollout]) -> CellEstimate:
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
                await self._rollout(rollout, samples[number % len(samples)] if samples else [], estimate)

        asyncio.run(estimate_all())
        totals: list[int] = [sum(_length(reply) for reply in sample) for sample in samples]
        if len(totals) > 1 and any(totals):
            spread = statistics.stdev(totals) / statistics.mean(totals)
            estimate.margin = 2 * spread * math.sqrt(1 / len(totals) + 1 / max(1, len(pending))) * estimate.tokens_out
        return estimate

    async def _rollout(self, rollout: Rollout, sample: _Sample, estimate: CellEstimate) -> None:
        """Run one item on the replies of one finished item, so that early stopping happens about as often."""
        asked = answered = 0

        async def reply_to(request: Request) -> Completion:
            nonlocal asked, answered
            if (asked := asked + 1) > MAX_CALLS:
                raise BigotokError("the strategy does not end on placeholder replies. Add --pilot 10.")
            if stored := self._store.get(request.key):
                estimate.stored += 1
                return stored
            estimate.guessed_prompts |= answered > 0
            if not (reply := self._placeholder.get(request.key)):
                reply = self._placeholder[request.key] = _placeholder(request, sample, asked - 1)
                prompt = self._count(request.messages) if self._count else _by_characters(request, sample, asked - 1)
                estimate.calls += 1
                estimate.tokens_in += prompt
                estimate.tokens_out += _length(reply)
                estimate.longest = max(estimate.longest, prompt)
            await asyncio.sleep(0)  # calls that are made together are all asked before one is answered
            answered += 1
            return reply

        await rollout.run(lambda requests: asyncio.gather(*map(reply_to, requests)))


def _replies(transcript: Transcript) -> _Sample:
    return [call.completion for call in transcript.calls]


def _length(reply: Completion) -> int:
    return len(reply.text) // CHARS_PER_TOKEN if reply.tokens_out is None else reply.tokens_out


def _by_characters(request: Request, sample: _Sample, call: int) -> int:
    like = sample[call % len(sample)] if sample else None
    rate = like.tokens_in / like.chars_in if like and like.tokens_in and like.chars_in else 1 / CHARS_PER_TOKEN
    return round(rate * sum(len(message["content"]) for message in request.messages))


def _placeholder(request: Request, sample: _Sample, call: int) -> Completion:
    if not sample:
        length = min(request.max_tokens, TYPICAL_OUTPUT)
        trace = expected_trace(request.thinking, request.effort, request.max_tokens - length)
        text = _FILLER[: CHARS_PER_TOKEN * length]
        return Completion("", text, "eos", 0, length + trace, None, tokens_reasoning=trace, confidence=-1.0)
    reply = sample[call % len(sample)]
    return reply if _length(reply) <= request.max_tokens else reply._replace(tokens_out=request.max_tokens)
