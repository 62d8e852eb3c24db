"""An endpoint's spending cap."""

import asyncio
import json
import math
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from bigotok.backends.api.breakpoints import takes_breakpoints
from bigotok.backends.model import Model
from bigotok.calls.completion import Completion, Request
from bigotok.calls.prices import FLEX_SHARE, PRICED_PARTS, Price
from bigotok.errors import BigotokError

_BYTES_PER_TOKEN = 3  # for text whose tokens have not been counted; low, so that a cost is overestimated
_TEMPLATE_TOKENS = 50  # allowed for what a chat template adds to the messages
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "n_predict")


def output_bound(body: Mapping[str, Any]) -> int | None:
    """Return the most output tokens that a request with these fields can be billed for, or None if it has no limit."""
    limits = [body.get(name) for name in _LIMIT_FIELDS]
    positive_limits = [limit for limit in limits if isinstance(limit, int | float) and limit > 0]
    if not positive_limits or -1 in limits:  # -1 lifts the limit on some servers
        return None
    replies = max(body.get("n") or 1, body.get("best_of") or 1)
    return int(max(positive_limits) * replies)


def cost_of(completion: Completion, price: Price | None) -> float:
    """Return the US$ that a call counts against a cap: its cost at the price, or the server's bill if that is more.

    A machine that is rented by the hour charges nothing for a call.
    """
    at_price = _cost_at_price(completion, price) if price and not price.per_hour else 0.0
    return max(at_price, completion.billed_usd or 0.0)


def _cost_at_price(completion: Completion, price: Price) -> float:
    tokens_in = completion.tokens_in
    if tokens_in is None:
        tokens_in = math.ceil((completion.chars_in or 0) / _BYTES_PER_TOKEN)
    tokens_out = completion.tokens_out
    if completion.finish_reason == "lost":  # it may have been billed up to its limit
        limit = output_bound(json.loads(completion.parameters or "{}"))
        return _dearest_cost(price, tokens_in, limit or 0, may_write=price.cache_write is not None)
    if tokens_out is None:
        tokens_out = math.ceil(len(completion.text.encode()) / _BYTES_PER_TOKEN)
    parts = [getattr(completion, name) or 0 for name in PRICED_PARTS]
    share = FLEX_SHARE if completion.service_tier == "flex" else 1
    return share * float(price.cost(tokens_in, tokens_out, *parts))


def _dearest_cost(price: Price, tokens_in: float, tokens_out: float, *, may_write: bool) -> float:
    """Reasoning and cache writes have their own prices, so the dearest case has either none or all of each."""
    costs = [
        price.cost(tokens_in, tokens_out, reasoning=reasoning, cache_write=cache_write)
        for reasoning in (0, tokens_out)
        for cache_write in (0, tokens_in * may_write)
    ]
    return float(max(costs))


class Spending:
    """Tracks spending. A call starts only if the cap holds when it and all in flight run to their limits."""

    def __init__(self, model: Model, paid_before: Iterable[Completion]) -> None:
        self._model = model
        self._spent = 0.0
        self._markup = 1.0  # the most by which the server's bill has been above the price
        self._longest_reply = 0  # in tokens; it replaces the limit if a server overruns that
        self._may_write = bool(model.price and model.price.cache_write is not None) or takes_breakpoints(model)
        self._reservations: list[float] = []  # the most that each call in flight can cost
        self._changed = asyncio.Condition()
        for completion in paid_before:
            self._charge(completion)

    def add(self, completion: Completion) -> None:
        self._longest_reply = max(self._longest_reply, completion.tokens_out or 0)
        self._charge(completion)

    @asynccontextmanager
    async def reserved(self, request: Request, body: Mapping[str, Any]) -> AsyncIterator[None]:
        """Reserve the most that the request can cost, for as long as it is in flight.

        Waits while other calls' reservations leave no room for it. Raises an error if it could pass the cap alone.
        """
        price = self._model.price
        cap = self._model.max_spend
        if price is None or cap is None:
            yield
            return

        def can_be_decided() -> bool:
            if not self._reservations:
                return True
            return self._spent + sum(self._reservations) + self._most_cost(request, body, price) <= cap

        async with self._changed:
            await self._changed.wait_for(can_be_decided)
            reserved = self._most_cost(request, body, price)
            if self._spent + reserved > cap:
                raise BigotokError(
                    f"stopped at the spending cap: this store's calls to {self._model.id} have cost "
                    f"${self._spent:.4g}, and one more could pass `max_spend`, ${cap:g}. They are all kept. Raise "
                    "it and run again to resume."
                )
            self._reservations.append(reserved)
        try:
            yield
        finally:
            async with self._changed:
                self._reservations.remove(reserved)
                self._changed.notify_all()

    def _charge(self, completion: Completion) -> None:
        price = self._model.price
        self._spent += cost_of(completion, price)
        self._may_write |= bool(completion.tokens_cache_write)
        if price and completion.billed_usd:
            expected = _cost_at_price(completion, price)
            if expected:
                self._markup = max(self._markup, completion.billed_usd / expected)

    def _most_cost(self, request: Request, body: Mapping[str, Any], price: Price) -> float:
        """Return what the request costs if its reply runs to the limit, and each token has its highest price."""
        bound = output_bound(body)
        if bound is None:
            raise BigotokError(
                f"requests to {self._model.id} set no limit on a reply, so `max_spend` cannot hold. Set one."
            )
        texts = [message["content"] for message in request.messages]
        texts += [json.dumps(body[name]) for name in ("tools", "response_format") if name in body]
        tokens_in = sum(len(text.encode()) for text in texts) / _BYTES_PER_TOKEN + _TEMPLATE_TOKENS
        tokens_out = max(bound, self._longest_reply)
        return self._markup * _dearest_cost(price, tokens_in, tokens_out, may_write=self._may_write)
