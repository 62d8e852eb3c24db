"""An endpoint's spending cap."""

import asyncio
import json
import math
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from bigotok.backends.model import Model
from bigotok.calls.completion import Completion, Request
from bigotok.calls.prices import PRICED_PARTS, Price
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


def cost_of(completion: Completion, price: Price | None) -> float:
    """What a call counts against a cap, in US$: its cost at the price, or what the server billed if that is more."""
    return max(_at_price(completion, price) if price else 0.0, completion.billed_usd or 0.0)


def _at_price(completion: Completion, price: Price) -> float:
    tokens_in = completion.tokens_in
    if tokens_in is None:
        tokens_in = math.ceil((completion.chars_in or 0) / _BYTES_PER_TOKEN)
    tokens_out = completion.tokens_out
    if tokens_out is None:
        tokens_out = math.ceil(len(completion.text.encode()) / _BYTES_PER_TOKEN)
    parts = [getattr(completion, name) or 0 for name in PRICED_PARTS]
    return float(price.cost(tokens_in, tokens_out, *parts))


class Spending:
    """Tracks spending. A call starts only if the cap holds when it and all in flight run to their limits."""

    def __init__(self, model: Model, paid_before: Iterable[Completion]) -> None:
        self._model = model
        self._spent = 0.0
        self._markup = 1.0  # the most by which the server's bill has been above the price
        self._longest = 0  # reply so far, which counts where a server overruns its limit
        self._under_way: list[float] = []
        self._changed = asyncio.Condition()
        for completion in paid_before:
            self._charge(completion)

    def add(self, completion: Completion) -> None:
        self._longest = max(self._longest, completion.tokens_out or 0)
        self._charge(completion)

    @asynccontextmanager
    async def reserved(self, request: Request, body: Mapping[str, Any]) -> AsyncIterator[None]:
        price = self._model.price
        cap = self._model.max_spend
        if price is None or cap is None:
            yield
            return

        def most() -> float:
            return self._most_cost(request, body, price)

        async with self._changed:
            await self._changed.wait_for(
                lambda: not self._under_way or self._spent + sum(self._under_way) + most() <= cap
            )
            reserved = most()
            if self._spent + reserved > cap:
                raise BigotokError(
                    f"stopped at the spending cap: this store's calls to {self._model.id} have cost "
                    f"${self._spent:.4g}, and one more could pass `max_spend`, ${cap:g}. They are all kept. Raise "
                    "it and run again to resume."
                )
            self._under_way.append(reserved)
        try:
            yield
        finally:
            async with self._changed:
                self._under_way.remove(reserved)
                self._changed.notify_all()

    def _charge(self, completion: Completion) -> None:
        price = self._model.price
        self._spent += cost_of(completion, price)
        if price and completion.billed_usd and (expected := _at_price(completion, price)):
            self._markup = max(self._markup, completion.billed_usd / expected)

    def _most_cost(self, request: Request, body: Mapping[str, Any], price: Price) -> float:
        """What the request costs if its reply runs to the limit, and each token has its highest price."""
        if (bound := output_bound(body)) is None:
            raise BigotokError(
                f"requests to {self._model.id} set no limit on a reply, so `max_spend` cannot hold. Set one."
            )
        texts = [message["content"] for message in request.messages]
        texts += [json.dumps(body[name]) for name in ("tools", "response_format") if name in body]
        prompt = sum(len(text.encode()) for text in texts) / _BYTES_PER_TOKEN + _TEMPLATE_TOKENS
        output = max(bound, self._longest)
        costs = [price.cost(prompt, output, 0, thought, written) for thought in (0, output) for written in (0, prompt)]
        return self._markup * float(max(costs))
