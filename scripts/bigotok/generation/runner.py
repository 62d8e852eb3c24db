"""Generating what the store lacks, for many cells at once."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from bigotok.backends.api.spending import cost_of
from bigotok.backends.base import Backend
from bigotok.calls.completion import Completion, Request
from bigotok.calls.prices import Price
from bigotok.errors import BigotokError, CallFailedError
from bigotok.generation.progress import Counts
from bigotok.generation.rollout import Rollout
from bigotok.store import Reader, Writer


class OptionalRound(list[Rollout]):
    """A round whose failed calls do not keep the next from running."""


def generate(rounds: Iterable[Sequence[Rollout]], runners: Mapping[str, "Runner"]) -> None:
    """Run each round's rollouts to their end, each with the runner of its model."""

    async def run_rounds() -> None:
        for rollouts in rounds:
            may_fail = isinstance(rollouts, OptionalRound)
            runs = []
            for model, runner in runners.items():
                share = [rollout for rollout in rollouts if rollout.cell.model == model]
                runs.append(runner.run(share, may_fail=may_fail))
            # Every model's run ends before any error is raised, so that calls in flight are stored.
            for error in await asyncio.gather(*runs, return_exceptions=True):
                if error:
                    raise error

    asyncio.run(run_rounds())


class Runner:
    """Runs one model's rollouts. A key is generated once, however many rollouts ask for it."""

    def __init__(self, backend: Backend, store: Reader, writer: Writer, progress: Counts, price: Price | None) -> None:
        self._backend = backend
        self._store = store
        self._writer = writer
        self._progress = progress
        self._price = price
        self._asked: dict[str, asyncio.Task[Completion]] = {}  # by key, the calls that are in flight or have failed
        self._failed: list[str] = []  # a message for each rollout that had a call fail
        self._error: Exception | None = None  # which stops the run

    async def run(self, rollouts: Sequence[Rollout], *, may_fail: bool) -> None:
        """Run the rollouts concurrently. After an error, calls in flight are still finished and stored."""
        self._progress.total += len(rollouts)
        queue = iter(rollouts)
        n_workers = min(self._backend.window, len(rollouts))
        await asyncio.gather(*(self._work(queue) for _ in range(n_workers)))
        await asyncio.gather(*self._asked.values(), return_exceptions=True)
        if self._error:
            raise self._error
        if may_fail:
            self._failed.clear()
        if self._failed:
            raise BigotokError(
                f"{len(self._failed)} of {len(rollouts)} items have a call that failed, and are not scored. All the "
                f"rest is stored, so running again asks only for those. The first: {self._failed[0]}"
            )

    async def _work(self, queue: Iterator[Rollout]) -> None:
        """Run rollouts from the shared queue, one after another, until it is empty or the run is stopping."""
        while not self._error and (rollout := next(queue, None)):
            try:
                await rollout.run(partial(self._complete_all, rollout.item.question))
            except CallFailedError as error:
                self._failed.append(str(error))
            except Exception as error:
                self._error = self._error or error
            else:
                self._progress.items += 1

    async def _complete_all(self, question: str, requests: list[Request]) -> list[Completion]:
        return await asyncio.gather(*(self._complete(question, request) for request in requests))

    async def _complete(self, question: str, request: Request) -> Completion:
        """Return the completion from a call that is in flight, from the store, or else from a new call."""
        call = self._asked.get(request.key)
        if call is None:
            if stored := self._store.get(request.key):
                return stored
            if self._error:
                raise BigotokError("the run is stopping.")
            call = asyncio.create_task(self._generate(question, request))
            self._asked[request.key] = call
        return await asyncio.shield(call)  # other rollouts may be waiting for it too

    async def _generate(self, question: str, request: Request) -> Completion:
        completion = await self._backend.complete(replace(request, question=question))
        self._store.hold(request.key, completion)
        del self._asked[request.key]
        self._writer.add(request, completion)
        self._progress.calls += 1
        self._progress.tokens += completion.tokens_out or 0
        self._progress.usd += cost_of(completion, self._price)
        self._forget_written()
        return completion

    def _forget_written(self) -> None:
        """Drop written completions from memory. They are read back from the store if they are needed again."""
        while self._writer.written:
            self._store.add_file(*self._writer.written.popleft())
