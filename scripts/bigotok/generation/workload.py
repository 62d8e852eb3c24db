"""Sizing a generation job before it queues: its calls, its context length and its placement."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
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
from bigotok.cluster.placement import place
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
_PLACEHOLDER = "REPLY~"  # stands for a reply, and can be counted in the later prompts that quote it
MAX_STEPS = 2000
# Tokens in a question, and in an exemplar of each style: near the means of the paper's three benchmarks.
_QUESTION_TOKENS = 130
_EXEMPLAR_TOKENS = {"direct": 90, "zeroshot_cot": 0, "chains": 230}


@dataclass
class _MissingPrompts:
    """The prompts of the calls that the store lacks, with their lengths in tokens."""

    lengths: dict[str, int] = field(default_factory=dict)  # by key
    items: set[tuple[str, str]] = field(default_factory=set)  # as the ids of a cell and an item
    calls: Counter[str] = field(default_factory=Counter)  # by cell
    longest: dict[str, tuple[int, Rollout]] = field(default_factory=dict)  # by cell, its length and its rollout


def measure_workload(job: GenerationJob, gpus: Sequence[Gpu], allocated: int | None = None) -> Workload:
    """Count the missing calls, place the model, and refuse what does not fit. Loads the tokenizer only."""
    model = job.model
    limit = _context_limit(model, job.pin)
    if model.backend_info.remote:
        return Workload.model_validate(_count_missing(job))
    chat = _chat_of(job)
    missing = _measure_missing(job, chat, limit)
    if not missing.lengths:
        return Workload(shards=model.shards)

    # Only the next step of a strategy is known. Its later ones are estimated from each cell's longest prompt.
    longest_prompt = max(missing.lengths.values())
    later_calls = 0
    calls_by_cell = {}
    for cell_id, (_, rollout) in missing.longest.items():
        steps = _prompt_lengths(rollout, chat(), model.max_tokens)
        longest_prompt = max([longest_prompt, *map(max, steps)])
        first_step_calls = len(steps[0])
        later_step_calls = sum(map(len, steps[1:]))
        cell_later_calls = missing.calls[cell_id] * later_step_calls // first_step_calls
        later_calls += cell_later_calls
        calls_by_cell[cell_id] = missing.calls[cell_id] + cell_later_calls

    needed_context = min(limit, longest_prompt + model.max_tokens)
    counts = {
        "calls": len(missing.lengths),
        "items": len(missing.items),
        "later_calls": later_calls,
        "tokens_in": sum(missing.lengths.values()),
        "tokens_thinking": sum(calls_by_cell.get(cell.id, 0) * _thinking_tokens(cell) for cell in job.cells),
        "context": _engine_context(model, needed_context, limit),
    }
    size = model_size(model, job.pin, model.context or needed_context)
    workload = _workload(model, size, counts)
    placement = place(job.cells[0].model, model, size, gpus, allocated, workload.shard_effort)
    return workload.model_copy(update={"placement": placement})


def _measure_missing(job: GenerationJob, chat: Callable[[], Chat], context: int) -> _MissingPrompts:
    missing = _MissingPrompts()
    for rollout, request in _missing(job):
        cell_id = rollout.cell.id
        length = _checked_length(rollout, request, chat(), context)
        missing.lengths[request.key] = length
        missing.items.add((cell_id, rollout.item.id))
        missing.calls[cell_id] += 1
        longest_so_far, _ = missing.longest.get(cell_id, (0, None))
        if length > longest_so_far:
            missing.longest[cell_id] = length, rollout
    return missing


def _engine_context(model: Model, needed: int, limit: int) -> int:
    """The context to start the engine with. One that reserves memory for it gets little more than is needed."""
    if not model.backend_info.reserves_context or model.context:
        return limit
    rounded_up = math.ceil(needed / _CONTEXT_STEP) * _CONTEXT_STEP
    return min(limit, rounded_up)


def count_workload(job: GenerationJob) -> Workload:
    """Count the missing calls of a job on the CPU. Loads no tokenizer, so the job must `check_prompts`."""
    model = job.model
    counts = _count_missing(job) | {"context": _context_limit(model, job.pin), "prompts_checked": False}
    return _workload(model, model_size(model, job.pin), counts)


def check_prompts(job: GenerationJob, context: int) -> None:
    """Raise an error if the prompt of a missing call does not fit the context. Loads the tokenizer only."""
    chat = _chat_of(job)
    for rollout, request in _missing(job):
        _checked_length(rollout, request, chat(), context)


def rough_workload(model: Model, cells: Sequence[Cell], benchmarks: Mapping[str, Benchmark]) -> Workload:
    """Estimate the workload with no data and no tokenizer, as a dry run must. Assumes that nothing is stored.

    The result has no placement yet.
    """
    calls = 0
    tokens_in = 0
    tokens_thinking = 0
    for cell in uncovered(cells):
        variant = cell.variant
        strategy = variant.definition
        items = benchmarks[cell.benchmark].expected_items()
        cell_calls = round(items * strategy.expected_calls(variant.settings) * cell.repeats)
        calls += cell_calls
        tokens_in += cell_calls * (_QUESTION_TOKENS + variant.k * _EXEMPLAR_TOKENS[strategy.style])
        tokens_thinking += cell_calls * _thinking_tokens(cell)
    counts = {"calls": max(1, calls), "tokens_in": tokens_in, "tokens_thinking": tokens_thinking}
    return _workload(model, model_size(model), counts)


def _thinking_tokens(cell: Cell) -> int:
    """The tokens that one of the cell's calls is expected to think for."""
    return expected_trace(cell.variant.think, cell.variant.effort, cell.decoding.max_tokens - TYPICAL_OUTPUT)


def _missing(job: GenerationJob) -> Iterator[tuple[Rollout, Request]]:
    """Yield each request that the store lacks, with its rollout."""
    if not job.cells:
        return
    store = Reader(job.location())
    if job.has_failed_trial(store):
        return
    missing = _missing_from(store, job.rollouts())
    if first := next(missing, None):  # a judge is tried only if it has something to grade
        yield first
        yield from missing
        yield from _missing_from(store, job.trial_rollouts())


def _missing_from(store: Reader, rollouts: Sequence[Rollout]) -> Iterator[tuple[Rollout, Request]]:
    for rollout, _, requests in replay(rollouts, store):
        for request in requests:
            yield rollout, request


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


def _workload(model: Model, size: Size | None, counts: dict[str, Any]) -> Workload:
    return Workload(
        **counts,
        max_tokens=model.max_tokens,
        shards=model.shards,
        on_cpu=model.on_cpu,
        parameters=size.parameters if size else UNSTATED_PARAMETERS,
        memory_gib=model.cache_gb + 2 * (size.weights_gib if size else 0),  # loading holds two copies
    )


def _prompt_lengths(rollout: Rollout, chat: Chat, cap: int) -> list[list[int]]:
    """The prompt lengths of each step of the strategy, if every reply that it quotes ran to `max_tokens`."""
    lengths = []

    def length(request: Request) -> int:
        quoted = sum(message["content"].count(_PLACEHOLDER) for message in request.messages)
        return len(chat.encode(request.messages, request.thinking, request.effort).ids) + quoted * cap

    async def source(requests: list[Request]) -> list[Completion]:
        """Note the lengths of one step's prompts, and answer each with a placeholder."""
        lengths.append(list(map(length, requests)))
        if len(lengths) > MAX_STEPS:
            raise BigotokError("it waits for an answer that placeholders never give")
        placeholder = Completion(
            id="",
            text=_PLACEHOLDER,
            finish_reason="eos",
            tokens_in=1,
            tokens_out=cap,
            chars_in=None,
            tokens_reasoning=0,
            confidence=-1.0,
        )
        return [placeholder] * len(requests)

    with suppress(BigotokError):  # a strategy of the user's own may need replies that make sense
        asyncio.run(rollout.run(source))
    return [step for step in lengths if step]


def _context_limit(model: Model, pin: PinnedModel) -> int:
    """The most tokens that a prompt and its reply may have together."""
    positions = pin.positions or _UNSTATED_POSITIONS
    if model.context and model.context > positions:
        raise BigotokError(f"`context` is {model.context}, and {model.id} allows {positions}. Lower it.")
    return model.context or min(positions, model.max_context or positions)
