"""An endpoint's spending cap."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bigotok.backends.model import Model
from bigotok.calls.completion import Completion, Request
from bigotok.calls.prices import Price
from bigotok.errors import BigotokError

_BYTES_PER_TOKEN = 3  # on the expensive side, for what has not been counted
_TEMPLATE_TOKENS = 50


def cost_of(completion: Completion, price: Price) -> float:
    if completion.tokens_in is None or completion.tokens_out is None:
        return float(price.cost(completion.chars_in or 0, len(completion.text.encode()))) / _BYTES_PER_TOKEN
    counts = (completion.tokens_cached or 0, completion.tokens_reasoning or 0)
    return float(price.cost(completion.tokens_in, completion.tokens_out, *counts))


class Spending:
    """Tracks spending. A call starts only if the cap holds when it and all in flight run to `max_tokens`."""

    def __init__(self, model: Model, spent: float) -> None:
        self._model, self._spent = model, spent
        self._under_way: list[float] = []
        self._changed = asyncio.Condition()

    def add(self, completion: Completion) -> None:
        if self._model.price:
            self._spent += cost_of(completion, self._model.price)

    @asynccontextmanager
    async def reserved(self, request: Request) -> AsyncIterator[None]:
        price, cap = self._model.price, self._model.max_spend
        if price is None or cap is None:
            yield
            return
        prompt = sum(len(m["content"].encode()) for m in request.messages) / _BYTES_PER_TOKEN + _TEMPLATE_TOKENS
        most = max(price.cost(prompt, request.max_tokens, 0, thought) for thought in (0, request.max_tokens))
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
