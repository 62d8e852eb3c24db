"""Running a model's cells with no model: stored replies where there are any, and stand-ins for the rest."""

import asyncio
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bigotok.calls.completion import Completion, Message, Request
from bigotok.errors import BigotokError
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Transcript, Unit
from bigotok.store import Reader

TYPICAL_OUTPUT = 250  # tokens, with no pilot to go by: near the mean of the paper's cells
_FILLER = "the and " * TYPICAL_OUTPUT  # four characters a token
_MOST_DONORS, _MOST_CALLS = 500, 10_000
_Donor = list[Completion]  # a finished item's replies


@dataclass
class Tally:
    """One cell. The last four are for the calls that must still be generated and that no earlier cell makes."""

    items: int = 0
    donors: int = 0  # finished items from which the missing replies are estimated
    stored: int = 0  # calls
    guessed_prompts: bool = False  # some later calls depend on replies that do not exist yet
    margin: float = 0.0  # of `tokens_out`, at 95%
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    longest: int = 0  # prompt


class Rehearsal:
    """Cells are rehearsed in turn, and a call that two of them make counts for the first."""

    def __init__(self, store: Reader, count: Callable[[Sequence[Message]], int] | None) -> None:
        """With no way to `count`, tokens are estimated from characters, at the stored calls' rate if there are any."""
        self._store, self._count = store, count
        self._stand_ins: dict[str, Completion] = {}

    def cell(self, units: Sequence[Unit]) -> Tally:
        tally, donors, pending = Tally(items=len(units)), list[_Donor](), []
        for unit, transcript, _ in replay(units, self._store):
            if transcript is None:
                pending.append(unit)
                continue
            tally.stored += len(transcript.calls)
            if len(donors) < _MOST_DONORS:
                donors.append(_replies(transcript))
        tally.donors = len(donors)

        async def rehearse() -> None:
            for number, unit in enumerate(pending):
                await self._unit(unit, donors[number % len(donors)] if donors else [], tally)

        asyncio.run(rehearse())
        totals: list[int] = [sum(_length(reply) for reply in donor) for donor in donors]
        if len(totals) > 1 and any(totals):
            spread = statistics.stdev(totals) / statistics.mean(totals)
            tally.margin = 2 * spread * math.sqrt(1 / len(totals) + 1 / max(1, len(pending))) * tally.tokens_out
        return tally

    async def _unit(self, unit: Unit, donor: _Donor, tally: Tally) -> None:
        """The item is given one donor's replies throughout, so a strategy that stops early does so as often."""
        asked = answered = 0

        async def reply_to(request: Request) -> Completion:
            nonlocal asked, answered
            if (asked := asked + 1) > _MOST_CALLS:
                raise BigotokError("the strategy does not end on stand-in replies. Add --pilot 10.")
            if stored := self._store.get(request.key):
                tally.stored += 1
                return stored
            tally.guessed_prompts |= answered > 0
            if not (reply := self._stand_ins.get(request.key)):
                reply = self._stand_ins[request.key] = _stand_in(request, donor, asked - 1)
                prompt = self._count(request.messages) if self._count else _by_characters(request, donor, asked - 1)
                tally.calls += 1
                tally.tokens_in += prompt
                tally.tokens_out += _length(reply)
                tally.longest = max(tally.longest, prompt)
            await asyncio.sleep(0)  # calls that are made together are all asked before one is answered
            answered += 1
            return reply

        await unit.run(lambda requests: asyncio.gather(*map(reply_to, requests)))


def _replies(transcript: Transcript) -> _Donor:
    return [call.completion for call in transcript.calls]


def _length(reply: Completion) -> int:
    return len(reply.text) // 4 if reply.tokens_out is None else reply.tokens_out


def _by_characters(request: Request, donor: _Donor, call: int) -> int:
    like = donor[call % len(donor)] if donor else None
    rate = like.tokens_in / like.chars_in if like and like.tokens_in and like.chars_in else 1 / 4
    return round(rate * sum(len(message["content"]) for message in request.messages))


def _stand_in(request: Request, donor: _Donor, call: int) -> Completion:
    if not donor:
        length = min(request.max_tokens, TYPICAL_OUTPUT)
        return Completion("", _FILLER[: 4 * length], "eos", None, length, None)
    reply = donor[call % len(donor)]
    return reply if _length(reply) <= request.max_tokens else replace(reply, tokens_out=request.max_tokens)
