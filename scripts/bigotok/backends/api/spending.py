"""An endpoint's spending cap."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from bigotok.backends.model import Model
from bigotok.calls.completion import Completion, Request
from bigotok.calls.prices import Price
from bigotok.errors import BigotokError

_BYTES_PER_TOKEN = 3  # on the expensive side, for what has not been counted
_TEMPLATE_TOKENS = 50
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "n_predict")


def output_bound(body: Mapping[str, Any]) -> int | None:
    """The most output tokens that a request with these fields can be billed for; None if they set no limit."""
    limits = [body.get(name) for name in _LIMITS]
    if not (positive := [limit for limit in limits if isinstance(limit, int | float) and limit > 0]) or -1 in limits:
        return None
    return int(max(positive) * max(body.get("n") or 1, body.get("best_of") or 1))


def cost_of(completion: Completion, price: Price) -> float:
    if completion.tokens_in is None or completion.tokens_out is None:
        return float(price.cost(completion.chars_in or 0, len(completion.text.encode()))) / _BYTES_PER_TOKEN
    counts = (completion.tokens_cached or 0, completion.tokens_reasoning or 0)
    return float(price.cost(completion.tokens_in, completion.tokens_out, *counts))


class Spending:
    """Tracks spending. A call starts only if the cap holds when it and all in flight run to their limits."""

    def __init__(self, model: Model, spent: float) -> None:
        self._model, self._spent = model, spent
        self._longest = 0  # reply so far, which counts where a server overruns its limit
        self._under_way: list[float] = []
        self._changed = asyncio.Condition()

    def add(self, completion: Completion) -> None:
        self._longest = max(self._longest, completion.tokens_out or 0)
        if self._model.price:
            self._spent += cost_of(completion, self._model.price)

    @asynccontextmanager
    async def reserved(self, request: Request, body: Mapping[str, Any]) -> AsyncIterator[None]:
        price, cap = self._model.price, self._model.max_spend
        if price is None or cap is None:
            yield
            return
        if (bound := output_bound(body)) is None:
            raise BigotokError(
                f"requests to {self._model.id} set no limit on a reply, so `max_spend` cannot hold. Set one."
            )
        texts = [
            *(m["content"] for m in request.messages),
            *(json.dumps(body[name]) for name in ("tools", "response_format") if name in body),
        ]
        prompt, output = (
            sum(len(text.encode()) for text in texts) / _BYTES_PER_TOKEN + _TEMPLATE_TOKENS,
            max(bound, self._longest),
        )
        most = max(price.cost(prompt, output, 0, thought) for thought in (0, output))
        async with self._changed:
            await self._changed.wait_for(
                lambda: not self._under_way or self._spent + sum(self._under_way) + most <= cap
            )
            if self._spent + most > cap:
                raise BigotokError(
                    f"stopped at the spending cap: this store's calls to {self._model.id} have cost "
                    f"${self._spent:.4g}, and one more could pass `max_spend`, ${cap:g}. They are all kept. Raise "
                    "it and run again to resume."
                )
            self._under_way.append(most)
        try:
            yield
        finally:
            async with self._changed:
                self._under_way.remove(most)
                self._changed.notify_all()
