"""A rollout: one strategy run on one item, with every call that it makes recorded."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

from bigotok.benchmarks.dataset import Dataset, Item, Layouts
from bigotok.calls.completion import CUT_OFF, Completion, Message, Request
from bigotok.calls.thinking import after_thinking, trace_of
from bigotok.errors import BigotokError
from bigotok.generation.logged import as_logged, logged_reply
from bigotok.generation.request_factory import RequestFactory
from bigotok.strategies.base import CallOptions, Reply
from bigotok.strategies.task import Task
from bigotok.study.cell import Cell

Source = Callable[[list[Request]], Awaitable[list[Completion]]]  # of completions: a back end, the store or placeholders


class Call(NamedTuple):
    """A request that a strategy made, and its completion."""

    request: Request
    completion: Completion
    votes: bool  # the strategy returned its reply, to be scored
    repeat: int
    elapsed: float | None  # seconds from the item's start to this call's end, had nothing waited in a queue


class Transcript(NamedTuple):
    calls: list[Call]
    shown_own_answer: bool  # the item was among its own exemplars


@dataclass(frozen=True, slots=True)
class Rollout:
    """One cell's strategy on one item, ready to be run against any source of completions."""

    cell: Cell
    requests: RequestFactory
    item: Item
    layouts: Layouts

    async def run(self, source: Source) -> Transcript:
        """Run the strategy once for each of the cell's repeats, and return all of the calls that it made."""
        if self.cell.repeats == 1:
            return await self._run_once(source, 0)
        repeats = [self._run_once(source, repeat) for repeat in range(self.cell.repeats)]
        runs = await asyncio.gather(*repeats, return_exceptions=True)
        calls = []
        shown_own_answer = False
        for run in runs:
            if isinstance(run, BaseException):
                raise run
            calls += run.calls
            shown_own_answer |= run.shown_own_answer
        return Transcript(calls, shown_own_answer)

    def task(self, repeat: int = 0) -> Task:
        """Return the item as the strategy sees it in this repeat."""
        variations = self.cell.variant.variations
        draw, wording = variations[repeat % len(variations)]
        return Task(self.item, self.layouts, self.cell.keep_own_exemplar, draw, wording)

    async def _run_once(self, source: Source, repeat: int) -> Transcript:
        task = self.task(repeat)
        variant = self.cell.variant
        recorder = _Recorder(self, source, repeat)
        try:
            replies = await variant.definition.run(task, recorder, **variant.settings)
        except _RefusedError:
            replies = []
        except BigotokError as error:
            raise self.located(error) from error
        except Exception as error:
            if variant.source and error is not recorder.source_error:
                raise self.located(variant.source.fault(error)) from error
            raise
        is_refused = any(completion.finish_reason == "refused" for completion in recorder.completions.values())
        voters = set() if is_refused else self._voting_calls(replies)
        calls = [
            Call(recorder.requests[number], completion, number in voters, repeat, recorder.elapsed.get(number))
            for number, completion in sorted(recorder.completions.items())
        ]
        return Transcript(calls, task.shown_own_answer)

    def _voting_calls(self, returned: object) -> set[int]:
        """The numbers of the calls whose replies the strategy returned. It may return one reply, or a list of them."""
        replies = [returned] if isinstance(returned, Reply) else returned
        if isinstance(replies, list | tuple) and replies and all(isinstance(reply, Reply) for reply in replies):
            return {reply.call for reply in replies}
        strategy = self.cell.variant.strategy
        raise self.located(BigotokError(f"{strategy} must return the replies that vote, as `generate` gave them."))

    def located(self, error: BigotokError) -> BigotokError:
        """Return the error with this rollout's cell and item before its message."""
        return type(error)(f"{self.cell.id}, item {self.item.id}: {error}")


class _RefusedError(Exception):
    """The server will not answer one of the item's calls, so the strategy cannot go on."""


class _Recorder:
    """The `generate` that a strategy is handed. It records each request and completion."""

    def __init__(self, rollout: Rollout, source: Source, repeat: int) -> None:
        self._rollout = rollout
        self._source = source
        self._repeat = repeat
        # These three are indexed by a call's number.
        self.requests: list[Request] = []
        self.completions: dict[int, Completion] = {}
        self.elapsed: dict[int, float] = {}
        self.source_error: Exception | None = None  # for which the strategy is not to blame

    async def __call__(
        self, messages: Sequence[Message], *, temperature: float = 0.0, sample: int = 0, **options: Unpack[CallOptions]
    ) -> Reply:
        return (await self.chains(messages, (sample,), temperature, **options))[0]

    async def chains(
        self, messages: Sequence[Message], samples: Iterable[int], temperature: float, **options: Unpack[CallOptions]
    ) -> list[Reply]:
        """Send the messages once for each sample number, and return the replies."""
        rollout = self._rollout
        if rollout.cell.variant.is_users_function:
            messages = _checked(messages)
        sampling = rollout.requests.sampling(temperature, **options)
        requests = rollout.requests(rollout.item.id, messages, samples, sampling, self._repeat)
        source = rollout.cell.variant.source
        logged = rollout.item.logged
        if source and logged:
            requests = [as_logged(request, logged, source) for request in requests]
        first_number = len(self.requests)
        self.requests += requests
        start = max(self.elapsed.values(), default=0.0)  # these calls are timed from the end of all that have returned
        try:
            if logged and rollout.cell.variant.log == "reply":
                received = [logged_reply(request, logged) for request in requests]
            else:
                received = await self._source(requests)
        except Exception as error:
            self.source_error = error
            raise
        completions = dict(enumerate(map(_up_to_stop, requests, received), first_number))
        self.completions |= completions
        if any(completion.finish_reason == "refused" for completion in completions.values()):
            raise _RefusedError
        ends = {
            call: start + completion.latency
            for call, completion in completions.items()
            if completion.latency is not None
        }
        if ends:
            await asyncio.sleep(0)  # so that calls which are made together start together, also when they are stored
            self.elapsed |= ends
        return [_as_reply(completion, call) for call, completion in completions.items()]


def _up_to_stop(request: Request, completion: Completion) -> Completion:
    """Return the completion without what an endpoint wrote past a stop string, which only the store keeps."""
    if completion.finish_reason != "stop":
        return completion
    return completion._replace(text=request.stops.cut(completion.text, completion.opens_thinking))


def _as_reply(completion: Completion, call: int) -> Reply:
    return Reply(
        text=after_thinking(completion.text, completion.opens_thinking) or "",
        call=call,
        cut_off=completion.finish_reason in CUT_OFF,
        confidence=completion.confidence,
        trace=trace_of(completion.text, completion.opens_thinking),
        tokens_in=completion.tokens_in,
        tokens_out=completion.tokens_out,
        tokens_reasoning=completion.tokens_reasoning,
    )


def _checked(messages: Any) -> list[Message]:
    """Validate a custom strategy's messages, and return a copy that it cannot change later."""
    if not (isinstance(messages, list | tuple) and messages and all(map(_is_message, messages))):
        raise TypeError('`generate` takes a list of {"role": ..., "content": TEXT}, as `task.prompt(text)` makes')
    return [Message(role=turn["role"], content=turn["content"]) for turn in messages]


def _is_message(turn: Any) -> bool:
    is_turn = isinstance(turn, dict) and set(turn) == {"role", "content"} and isinstance(turn["content"], str)
    return is_turn and turn["role"] in ("system", "user", "assistant")


def make_rollouts(cells: Iterable[Cell], datasets: Mapping[str, Dataset], identity: dict[str, Any]) -> list[Rollout]:
    """A rollout for each cell and item, ordered for prefix caching: by exemplars, then by question.

    Replies that are likely to be long come first, so that short ones fill the engine while they run.
    """
    groups: dict[_Exemplars, list[tuple[Cell, RequestFactory]]] = {}
    for cell in cells:
        exemplars = _Exemplars(cell.benchmark, cell.variant.definition.style, cell.variant.k)
        groups.setdefault(exemplars, []).append((cell, RequestFactory(cell, identity)))

    rollouts = []
    for exemplars in sorted(groups, key=_brevity):
        dataset = datasets[exemplars.benchmark]
        group = groups[exemplars]
        for item in dataset.items:
            for cell, requests in group:
                rollouts.append(Rollout(cell, requests, item, dataset.layouts[item.subtask]))
    return rollouts


class _Exemplars(NamedTuple):
    """What decides the exemplars with which a cell's prompts begin."""

    benchmark: str
    style: str
    k: int


def _brevity(exemplars: _Exemplars) -> int:
    """A rank of how short replies are likely to be: zero-shot 0, after worked chains 1, after bare answers 2."""
    if exemplars.k == 0:
        return 0
    return 1 if exemplars.style == "chains" else 2
