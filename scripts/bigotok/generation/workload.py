"""Sizing a generation job before it queues: its calls, its context length and its placement."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from bigotok.backends.chat import Chat
from bigotok.backends.gpus import Gpu
from bigotok.backends.local import check_fit
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, model_folder
from bigotok.benchmarks.base import Benchmark
from bigotok.calls.completion import Completion, Request
from bigotok.calls.thinking import expected_trace
from bigotok.cluster.placement import Placement, place
from bigotok.cluster.requests import TYPICAL_OUTPUT, UNSTATED_PARAMETERS, Workload
from bigotok.cluster.size import Size, model_size
from bigotok.errors import BigotokError
from bigotok.generation.job import GenerationJob
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout
from bigotok.store import Reader
from bigotok.study.cell import Cell, uncovered

# For a model whose config does not say.
_UNSTATED_POSITIONS = 2**20
# The context is part of the key of vLLM's compile cache, so like jobs round it to the same value.
_CONTEXT_STEP = 2048
_PLACEHOLDER = "REPLY~"
MAX_STEPS = 2000
# Tokens in a question, and in an exemplar of each style: near the means of the paper's three benchmarks.
_QUESTION_TOKENS = 130
_EXEMPLAR_TOKENS = {"direct": 90, "zeroshot_cot": 0, "chains": 230}


def measure_workload(job: GenerationJob, gpus: Sequence[Gpu], allocated: int | None = None) -> Workload:
    """Count the missing calls, place the model, and refuse what does not fit. Loads the tokenizer only."""
    model = job.model
    limit = _context_limit(job.model, job.pin)
    if model.backend_info.remote:
        return Workload.model_validate(_count_missing(job))
    chat = _chat_of(job)
    lengths: dict[str, int] = {}
    longest: dict[str, tuple[int, Rollout]] = {}  # by cell
    pending = Counter[str]()
    items = set()
    for rollout, request in _missing(job):
        items.add((rollout.cell.id, rollout.item.id))
        length = lengths[request.key] = _checked_length(rollout, request, chat(), limit)
        pending[rollout.cell.id] += 1
        if length > longest.get(rollout.cell.id, (0,))[0]:
            longest[rollout.cell.id] = length, rollout
    if not lengths:
        return Workload(shards=model.shards)
    steps = {cell: _prompt_lengths(rollout, chat(), model.max_tokens) for cell, (_, rollout) in longest.items()}
    needed = min(
        limit, max(*lengths.values(), *(max(step) for own in steps.values() for step in own)) + model.max_tokens
    )
    fitted = model.backend_info.reserves_context and not model.context
    context = min(limit, needed + -needed % _CONTEXT_STEP) if fitted else limit
    size = model_size(model, job.pin, model.context or needed)
    later = sum(pending[cell] * sum(map(len, own[1:])) // len(own[0]) for cell, own in steps.items())
    counts = {"calls": len(lengths), "later_calls": later, "tokens_in": sum(lengths.values()), "context": context}
    counts["items"] = len(items)
    calls_of = {cell: pending[cell] * sum(map(len, own)) // len(own[0]) for cell, own in steps.items()}
    counts["tokens_thinking"] = sum(calls_of.get(cell.id, 0) * _trace(cell) for cell in job.cells)
    return _workload(model, size, place(job.cells[0].model, model, size, gpus, allocated), counts)


def count_workload(job: GenerationJob) -> Workload:
    """Count the missing calls of a job on the CPU. Loads no tokenizer, so the job must `check_prompts`."""
    model = job.model
    counts = _count_missing(job) | {"context": _context_limit(model, job.pin), "prompts_checked": False}
    return _workload(model, model_size(model, job.pin), Placement(), counts)


def check_prompts(job: GenerationJob, context: int) -> None:
    """Raise an error if the prompt of a missing call does not fit the context. Loads the tokenizer only."""
    chat = _chat_of(job)
    for rollout, request in _missing(job):
        _checked_length(rollout, request, chat(), context)


def rough_workload(
    model: Model, cells: Sequence[Cell], benchmarks: Mapping[str, Benchmark], placement: Placement
) -> Workload:
    """Estimate the workload with no data and no tokenizer, as a dry run must. Assumes that nothing is stored."""
    calls = tokens_in = tokens_thinking = 0
    for cell in uncovered(cells):
        variant = cell.variant
        strategy = cell.variant.definition
        own = round(
            benchmarks[cell.benchmark].expected_items() * strategy.expected_calls(variant.settings) * cell.repeats
        )
        calls += own
        tokens_in += own * (_QUESTION_TOKENS + variant.k * _EXEMPLAR_TOKENS[strategy.style])
        tokens_thinking += own * _trace(cell)
    counts = {"calls": max(1, calls), "tokens_in": tokens_in, "tokens_thinking": tokens_thinking}
    return _workload(model, model_size(model), placement, counts)


def _trace(cell: Cell) -> int:
    return expected_trace(cell.variant.think, cell.variant.effort, cell.decoding.max_tokens - TYPICAL_OUTPUT)


def _missing(job: GenerationJob) -> Iterator[tuple[Rollout, Request]]:
    """Yield each request that the store lacks, with its rollout."""
    if not job.cells:
        return
    store = Reader(job.location())
    missing = ((rollout, request) for rollout, _, requests in replay(job.rollouts(), store) for request in requests)
    if first := next(missing, None):  # a judge is tried only if it has something to grade
        yield first
        yield from missing
        for rollout, _, requests in replay(job.trial_rollouts(), store):
            yield from ((rollout, request) for request in requests)


def _chat_of(job: GenerationJob) -> Callable[[], Chat]:
    """A function that loads the job's tokenizer, when it is first called."""
    return cache(lambda: Chat(model_folder(job.model, job.pin, weights=False), job.model))


def _checked_length(rollout: Rollout, request: Request, chat: Chat, context: int) -> int:
    """The prompt's length in tokens. Raises an error that names the item if it does not fit."""
    try:
        length = len(chat.encode(request.messages, request.thinking, request.effort).ids)
        check_fit(length, request.max_tokens, context)
    except BigotokError as error:
        raise rollout.located(error) from error
    return length


def _count_missing(job: GenerationJob) -> dict[str, int]:
    """A workload's `calls` and `items`."""
    keys = set()
    items = set()
    for rollout, request in _missing(job):
        keys.add(request.key)
        items.add((rollout.cell.id, rollout.item.id))
    return {"calls": len(keys), "items": len(items)}


def _workload(model: Model, size: Size | None, placement: Placement, counts: dict[str, Any]) -> Workload:
    return Workload(
        **counts,
        max_tokens=model.max_tokens,
        shards=model.shards,
        on_cpu=model.on_cpu,
        parameters=size.parameters if size else UNSTATED_PARAMETERS,
        memory_gib=model.cache_gb + 2 * (size.weights_gib if size else 0),  # loading holds two copies
        placement=placement,
    )


def _prompt_lengths(rollout: Rollout, chat: Chat, cap: int) -> list[list[int]]:
    """The prompt lengths of each step of the strategy, if every reply that it quotes ran to `max_tokens`."""
    lengths = []

    def length(request: Request) -> int:
        quoted = sum(message["content"].count(_PLACEHOLDER) for message in request.messages)
        return len(chat.encode(request.messages, request.thinking, request.effort).ids) + quoted * cap

    async def source(requests: list[Request]) -> list[Completion]:
        lengths.append(list(map(length, requests)))
        if len(lengths) > MAX_STEPS:
            raise BigotokError("it waits for an answer that placeholders never give")
        return [Completion("", _PLACEHOLDER, "eos", 1, cap, None, tokens_reasoning=0, confidence=-1.0)] * len(requests)

    with suppress(BigotokError):  # a strategy of the user's own may need replies that make sense
        asyncio.run(rollout.run(source))
    return [step for step in lengths if step]


def _context_limit(model: Model, pin: PinnedModel) -> int:
    positions = pin.positions or _UNSTATED_POSITIONS
    if model.context and model.context > positions:
        raise BigotokError(f"`context` is {model.context}, and {model.id} allows {positions}. Lower it.")
    return model.context or min(positions, model.max_context or positions)
