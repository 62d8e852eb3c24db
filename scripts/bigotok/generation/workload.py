"""A generation job's job: all that it needs, checked before it queues."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from bigotok.backends.chat import Chat
from bigotok.backends.gpus import Gpu
from bigotok.backends.local import check_fit
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, model_folder
from bigotok.calls.completion import Completion, Request
from bigotok.cluster.placement import place
from bigotok.cluster.requests import UNSTATED_PARAMETERS, Workload
from bigotok.cluster.size import model_size
from bigotok.errors import BigotokError
from bigotok.generation.job import GenerationJob
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout
from bigotok.store import Reader

# For a model whose config does not say.
_UNSTATED_POSITIONS = 2**20
# The context is part of the key of vLLM's compile cache, so like jobs round it to the same value.
_CONTEXT_STEP = 2048
_A_REPLY, MAX_STEPS = "REPLY~", 2000


def measure_workload(job: GenerationJob, gpus: Sequence[Gpu], allocated: int | None = None) -> Workload:
    """Count the missing calls, place the model, and refuse what does not fit. Loads the tokenizer only."""
    model, limit = job.model, _context_limit(job.model, job.pin)
    missing = (
        (rollout, request)
        for rollout, _, requests in replay(job.rollouts(), Reader(job.location()))
        for request in requests
    )
    if model.base_url:
        return Workload(calls=len({request.key for _, request in missing}))
    chat: Chat | None = None
    lengths: dict[str, int] = {}
    longest: dict[str, tuple[int, Rollout]] = {}  # by cell
    pending = Counter[str]()
    for rollout, request in missing:
        chat = chat or Chat(model_folder(model, job.pin, weights=False), model)
        try:
            length = lengths[request.key] = len(chat.encode(request.messages, request.thinking).ids)
            check_fit(length, request.max_tokens, limit)
        except BigotokError as error:
            raise rollout.located(error) from error
        pending[rollout.cell.id] += 1
        if length > longest.get(rollout.cell.id, (0,))[0]:
            longest[rollout.cell.id] = length, rollout
    if not chat:
        return Workload(shards=model.shards)
    steps = {cell: _prompt_lengths(rollout, chat, model.max_tokens) for cell, (_, rollout) in longest.items()}
    # vLLM must find memory for its whole context, so it gets no more than is needed.
    needed = min(
        limit, max(*lengths.values(), *(max(step) for own in steps.values() for step in own)) + model.max_tokens
    )
    context = min(limit, needed + -needed % _CONTEXT_STEP) if model.backend == "vllm" and not model.context else limit
    size = model_size(model, job.pin, model.context or needed)
    return Workload(
        calls=len(lengths),
        later_calls=sum(pending[cell] * sum(map(len, own[1:])) // len(own[0]) for cell, own in steps.items()),
        tokens_in=sum(lengths.values()),
        max_tokens=model.max_tokens,
        context=context,
        shards=model.shards,
        on_cpu=not model.torch_device.startswith("cuda"),
        parameters=size.parameters if size else UNSTATED_PARAMETERS,
        memory_gib=model.cache_gb + 2 * (size.weights_gib if size else 0),  # loading holds two copies
        placement=place(job.cells[0].model, model, size, gpus, allocated),
    )


def _prompt_lengths(rollout: Rollout, chat: Chat, cap: int) -> list[list[int]]:
    """Of each step's calls, if every reply that the strategy quotes ran to the cap."""
    lengths = []

    def length(request: Request) -> int:
        quoted = sum(message["content"].count(_A_REPLY) for message in request.messages)
        return len(chat.encode(request.messages, request.thinking).ids) + quoted * cap

    async def source(requests: list[Request]) -> list[Completion]:
        lengths.append(list(map(length, requests)))
        if len(lengths) > MAX_STEPS:
            raise BigotokError("it waits for an answer that stand-ins never give")
        return [Completion("", _A_REPLY, "eos", None, None, None)] * len(requests)

    with suppress(BigotokError):  # a strategy of the user's own may need replies that make sense
        asyncio.run(rollout.run(source))
    return [step for step in lengths if step]


def _context_limit(model: Model, pin: PinnedModel) -> int:
    positions = pin.positions or _UNSTATED_POSITIONS
    if model.context and model.context > positions:
        raise BigotokError(f"`context` is {model.context}, and {model.id} allows {positions}. Lower it.")
    return model.context or min(positions, model.max_context or positions)
