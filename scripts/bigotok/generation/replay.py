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
    missing: list[Request]  # as far as they can be known, since a later call may depend on an earlier reply


class _NotStoredError(Exception):
    """Stops a strategy at a call that the store lacks."""


_Store = Reader | Mapping[str, Completion]


def replay(rollouts: Iterable[Rollout], store: _Store) -> Iterator[Replayed]:
    """Run each rollout on stored completions, and yield its transcript or the requests that the store lacks."""
    rollouts = list(rollouts)
    # On a thread, because Snakemake asks from inside an event loop of its own.
    with ThreadPoolExecutor(1) as thread:
        for start in range(0, len(rollouts), _BATCH):
            batch = rollouts[start : start + _BATCH]
            yield from thread.submit(asyncio.run, _replay_batch(batch, store)).result()


async def _replay_batch(rollouts: list[Rollout], store: _Store) -> list[Replayed]:
    return [await _replay_one(rollout, store) for rollout in rollouts]


async def _replay_one(rollout: Rollout, store: _Store) -> Replayed:
    missing: list[Request] = []

    async def from_store(requests: list[Request]) -> list[Completion]:
        completions = [completion for request in requests if (completion := store.get(request.key))]
        if len(completions) < len(requests):
            missing.extend(request for request in requests if not store.get(request.key))
            raise _NotStoredError
        return completions

    # A user's strategy may catch the error, or raise another in its place. So `missing` is what tells.
    try:
        transcript = await rollout.run(from_store)
    except Exception:
        if not missing:
            raise
        transcript = None
    return Replayed(rollout, None if missing else transcript, missing)
