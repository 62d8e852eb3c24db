"""Running strategies against the store alone, to learn what it holds and what it lacks."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from bigotok.calls.completion import Completion, Request
from bigotok.generation.rollout import Rollout, Transcript
from bigotok.store import Reader

_BATCH = 256  # rollouts replayed in one turn of the event loop


class Replayed(NamedTuple):
    rollout: Rollout
    transcript: Transcript | None  # None while a call is missing
    missing: list[Request]  # those that can be known: a later step depends on an earlier reply


class _NotStoredError(Exception):
    pass


def replay(rollouts: Iterable[Rollout], store: Reader | Mapping[str, Completion]) -> Iterator[Replayed]:
    async def one(rollout: Rollout) -> Replayed:
        missing: list[Request] = []

        async def stored(requests: list[Request]) -> list[Completion]:
            found = [completion for request in requests if (completion := store.get(request.key))]
            if len(found) < len(requests):
                missing.extend(request for request in requests if not store.get(request.key))
                raise _NotStoredError
            return found

        try:
            transcript = await rollout.run(stored)
        except Exception:
            if not missing:
                raise
            transcript = None
        return Replayed(rollout, None if missing else transcript, missing)

    async def several(batch: list[Rollout]) -> list[Replayed]:
        return [await one(rollout) for rollout in batch]

    rollouts = list(rollouts)
    # On a thread, because Snakemake asks from inside an event loop of its own.
    with ThreadPoolExecutor(1) as thread:
        for start in range(0, len(rollouts), _BATCH):
            yield from thread.submit(asyncio.run, several(rollouts[start : start + _BATCH])).result()
