"""A rollout: one strategy run on one item, with every call that it makes recorded."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

from bigotok.benchmarks.dataset import Dataset, Item, Layouts
from bigotok.calls.completion import CUT_OFF, Completion, Message, Request
from bigotok.calls.thinking import after_thinking, trace_of
from bigotok.errors import BigotokError
from bigotok.generation.request_factory import RequestFactory
from bigotok.strategies.base import CallOptions, Reply
from bigotok.strategies.task import Task
from bigotok.study.cell import Cell

Source = Callable[[list[Request]], Awaitable[list[Completion]]]


class Call(NamedTuple):
    request: Request
    completion: Completion
    votes: bool
    repeat: int
    elapsed: float | None  # seconds from the item's start to this call's end, had nothing waited in a queue


class Transcript(NamedTuple):
    calls: list[Call]
    shown_own_answer: bool


@dataclass(frozen=True, slots=True)
class Rollout:
    cell: Cell
    requests: RequestFactory
    item: Item
    layouts: Layouts

    async def run(self, source: Source) -> Transcript:
        if self.cell.repeats == 1:
            return await self._once(source, 0)
        runs = await asyncio.gather(*(self._once(source, n) for n in range(self.cell.repeats)), return_exceptions=True)
        calls = []
        for run in runs:
            if isinstance(run, BaseException):
                raise run
            calls += run.calls
            shown_own_answer = run.shown_own_answer
        return Transcript(calls, shown_own_answer)

    async def _once(self, source: Source, repeat: int) -> Transcript:
        task = Task(self.item, self.layouts, self.cell.keep_own_exemplar)
        variant = self.cell.variant
        recorder = _Recorder(self, source, repeat)
        try:
            replies = await variant.definition.run(task, recorder, **variant.settings)
        except _RefusedError:
            replies = []
        except BigotokError as error:
            raise self.located(error) from error
        except Exception as error:
            if variant.source and error is not recorder.fault:
                raise self.located(variant.source.fault(error)) from error
            raise
        replies = [replies] if isinstance(replies, Reply) else replies
        refused = any(completion.finish_reason == "refused" for completion in recorder.completions.values())
        replies = [] if refused else replies
        if not (
            isinstance(replies, list | tuple) and (replies or refused) and all(isinstance(r, Reply) for r in replies)
        ):
            raise self.located(
                BigotokError(f"{variant.strategy} must return the replies that vote, as `generate` gave them.")
            )
        voters = {reply.call for reply in replies}
        calls = [
            Call(recorder.requests[i], completion, i in voters, repeat, recorder.elapsed.get(i))
            for i, completion in sorted(recorder.completions.items())
        ]
        return Transcript(calls, task.shown_own_answer)

    def located(self, error: BigotokError) -> BigotokError:
        return type(error)(f"{self.cell.id}, item {self.item.id}: {error}")


class _RefusedError(Exception):
    """The server will not answer one of the item's calls, so the strategy cannot go on."""


class _Recorder:
    """The `generate` that a strategy is handed. It records each request and completion."""

    def __init__(self, rollout: Rollout, source: Source, repeat: int) -> None:
        self._rollout = rollout
        self._source = source
        self._repeat = repeat
        self.elapsed: dict[int, float] = {}  # a call starts when those that had returned before it was made had ended
        self.requests: list[Request] = []
        self.completions: dict[int, Completion] = {}
        self.fault: Exception | None = None  # the source's, and so not the strategy's own

    async def __call__(
        self, messages: Sequence[Message], *, temperature: float = 0.0, sample: int = 0, **options: Unpack[CallOptions]
    ) -> Reply:
        return (await self.chains(messages, (sample,), temperature, **options))[0]

    async def chains(
        self, messages: Sequence[Message], samples: Iterable[int], temperature: float, **options: Unpack[CallOptions]
    ) -> list[Reply]:
        rollout = self._rollout
        if rollout.cell.variant.is_users_function:
            messages = _checked(messages)
        sampling = rollout.requests.sampling(temperature, **options)
        requests = rollout.requests(rollout.item.id, messages, samples, sampling, self._repeat)
        first = len(self.requests)
        self.requests += requests
        start = max(self.elapsed.values(), default=0.0)
        try:
            completions = dict(enumerate(await self._source(requests), first))
        except Exception as error:
            self.fault = error
            raise
        self.completions |= completions
        if any(completion.finish_reason == "refused" for completion in completions.values()):
            raise _RefusedError
        if timed := {call: start + c.latency for call, c in completions.items() if c.latency is not None}:
            await asyncio.sleep(0)  # so that calls which are made together start together, also when they are stored
            self.elapsed |= timed
        return [_as_reply(completion, call) for call, completion in completions.items()]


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
    groups: dict[tuple[str, str, int], list[tuple[Cell, RequestFactory]]] = {}
    for cell in cells:
        style = cell.variant.definition.style
        groups.setdefault((cell.benchmark, style, cell.variant.k), []).append((cell, RequestFactory(cell, identity)))
    return [
        Rollout(cell, requests, item, datasets[benchmark].layouts[item.subtask])
        for (benchmark, _, _), group in sorted(groups.items(), key=lambda entry: _brevity(*entry[0][1:]))
        for item in datasets[benchmark].items
        for cell, requests in group
    ]


def _brevity(style: str, k: int) -> int:
    """A rank of how short replies are likely to be: zero-shot 0, after worked chains 1, after bare answers 2."""
    return 0 if not k else 1 if style == "chains" else 2
