"""Timing a local engine. The times are stored with its completions, so a price by the hour can be added later.

Each job times a few batches that only read. Writing is taken to fill the rest of its time, less its start-up.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from bigotok.backends.base import Backend
from bigotok.backends.loading import load_backend
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.calls.completion import Completion, Message, Request
from bigotok.errors import BigotokError
from bigotok.store import StoreLocation

# Reading is timed on ever larger batches of prompts that get one token each, until a batch takes long enough.
_CPU_BATCHES = (1, 4)
_GPU_BATCHES = (1, 4, 16, 64, 256)
_ENOUGH_SECONDS = 0.5
_MOST_CHARS = 1000  # of such a prompt


def load_metered(model: Model, pin: PinnedModel, context: int, location: StoreLocation) -> Backend:
    """Load the model, with a meter if it is a local one."""
    started = time.monotonic()
    backend = load_backend(model, pin, context, location)
    if model.backend_info.remote:
        return backend
    gpus = (model.gpus or 1) if model.parallel == "tensor" else 1
    return Metered(backend, 0 if model.on_cpu else gpus, time.monotonic() - started)


class Metered:
    """A back end whose completions say what they took. Each moment is shared equally among the calls in flight."""

    def __init__(self, backend: Backend, gpus: int, load_seconds: float) -> None:
        self.window = backend.window
        self._backend = backend
        self._gpus = gpus
        self._load_seconds = load_seconds  # which the first completion takes
        self._input_rate: asyncio.Task[float | None] | None = None
        self._in_flight = 0
        self._share = 0.0  # the seconds of a call that had always been in flight
        self._last_tick = 0.0

    async def complete(self, request: Request) -> Completion:
        self._input_rate = self._input_rate or asyncio.create_task(self._time_reading(request))
        input_per_second = await self._input_rate
        share_before = self._tick(1)
        try:
            completion = await self._backend.complete(request)
        finally:
            seconds = self._tick(-1) - share_before
        load_seconds = self._load_seconds
        self._load_seconds = 0.0
        return completion._replace(
            gpus=self._gpus, engine_seconds=seconds, load_seconds=load_seconds, input_per_second=input_per_second
        )

    def _tick(self, change: int) -> float:
        """Share out the time since the last tick, change the number of calls in flight, and return the share."""
        now = time.monotonic()
        if self._in_flight:
            self._share += (now - self._last_tick) / self._in_flight
        self._last_tick = now
        self._in_flight += change
        return self._share

    async def _time_reading(self, request: Request) -> float | None:
        """Return the most input tokens a second that the engine reads, of new prompts like this one."""
        text = "".join(message["content"] for message in request.messages)[:_MOST_CHARS]
        brief = replace(request, max_tokens=1, thinking=None)
        rates = []
        with suppress(BigotokError):  # the request itself will meet the same fault, and name its item
            for size in _GPU_BATCHES if self._gpus else _CPU_BATCHES:
                turns = [Message(role="user", content=f"{size + number} {text}") for number in range(size)]
                started = time.monotonic()
                calls = [self._backend.complete(replace(brief, messages=(turn,))) for turn in turns]
                completions = await asyncio.gather(*calls)
                seconds = time.monotonic() - started
                self._load_seconds += seconds
                rates.append(sum((each.tokens_in or 0) - (each.tokens_cached or 0) for each in completions) / seconds)
                if seconds > _ENOUGH_SECONDS and size > 1:  # the first call also warms the engine up
                    break
        return max(rates, default=None)
