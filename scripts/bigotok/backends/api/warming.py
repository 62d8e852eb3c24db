"""Warming an endpoint's cache. Calls that are in flight together cannot read what each other writes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager

from bigotok.calls.caching import WARM_STEP, prompt_text
from bigotok.calls.completion import Message

_OPENING_CALLS = 16  # until a job has had this many replies, a cache that is spread over machines may still be filling


class Warming:
    """Keeps track of the prefixes that the server has answered, and so may have in its cache."""

    def __init__(self, *, waits: bool) -> None:
        """With `waits`, the first call with a prefix goes alone, and the others follow once it is answered."""
        self._waits = waits
        self._first_calls: dict[int, asyncio.Future[None]] = {}  # by a prefix's hash; done once that call has ended
        self._answered: set[int] = set()
        self._replies = 0

    @asynccontextmanager
    async def turn(self, messages: Sequence[Message]) -> AsyncIterator[Callable[[], int]]:
        """Hold a call's turn. Yields a function that gives the length of its prompt's warm prefix at that moment."""
        this_call: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        prefixes = dict(_prefixes(prompt_text(messages)))
        first_calls = {self._first_calls.setdefault(key, this_call) for key in prefixes.values()}
        try:
            if self._waits and (earlier_calls := first_calls - {this_call}):
                await asyncio.wait(earlier_calls)
            yield lambda: self._warm_length(prefixes)
            self._answered.update(prefixes.values())
            self._replies += 1
        finally:
            this_call.set_result(None)

    def _warm_length(self, prefixes: dict[int, int]) -> int:
        if self._replies < _OPENING_CALLS:
            return 0
        return max((length for length, key in prefixes.items() if key in self._answered), default=0)


def _prefixes(text: str) -> Iterator[tuple[int, int]]:
    """Yield the length and a hash of the text's prefixes, in steps, and lastly of the whole."""
    prefix_hash = 0
    for start in range(0, len(text), WARM_STEP):
        step = text[start : start + WARM_STEP]
        prefix_hash = hash((prefix_hash, step))
        yield start + len(step), prefix_hash
