"""How many GPUs a model gets, of which kind, and how it is spread over them.

GPUs hold a model if its weights, the cache for one full context and a workspace on each fit in their usable memory.
"""

import math
from collections.abc import Sequence
from typing import Literal

from bigotok.backends.diagnosis import FLOAT16_CURE
from bigotok.backends.gpus import Gpu
from bigotok.backends.model import Model
from bigotok.cluster.size import Size
from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen

_USABLE_SHARE = 0.92  # of a GPU's memory; vLLM's default
_WORKSPACE_GIB = 2.5  # on each GPU, for activations and CUDA graphs
# One H100 was measured at 17,000 output tokens/s on an 8B model with short outputs and shared prompts.
H100_RATE = 17_000 * 8e9  # output tokens/s x parameters
_LOAD_SECONDS = 180  # vLLM was measured at 125 s, without reading weights
# The next three are estimates. A decoding step reads all of the weights, however few sequences it serves. By an H100's
# data sheet, that takes as long as the rest of the work for about this many sequences.
_BREAK_EVEN_BATCH = 100
_TYPICAL_SEQUENCE = 1000  # tokens
_TENSOR_OVERHEAD = 1.5  # the traffic between GPUs, which may have no NVLink


class Placement(Frozen):
    """The GPUs of one job. With `data` each runs its own copy of the model; with `tensor` they share one copy."""

    gpus: int = 0
    gpu: Gpu | None = None
    parallel: Literal["tensor", "data"] = "data"

    @property
    def engines(self) -> int:
        """The number of engine processes, each with its own copy of the model."""
        return max(1, self.gpus) if self.parallel == "data" else 1

    def __str__(self) -> str:
        if not self.gpu:
            return "no GPU"
        description = f"{self.gpus} x {self.gpu.name}"
        return f"{description}, {self.parallel} parallel" if self.gpus > 1 else description


def place(
    name: str,
    model: Model,
    size: Size | None,
    gpus: Sequence[Gpu],
    allocated: int | None = None,
    tokens: float = math.inf,
) -> Placement:
    """Choose what the study leaves open: the first of `gpus` that can run the model, in the fewest GPU hours.

    `allocated` is a number of GPUs that a profile or the scheduler has fixed, and wins over the study's.
    `tokens` is one job's work, as `effort` counts it. If it is not known, loading is taken to be a small part of it.
    """
    wants_gpus = model.gpus or model.gpu_type or not model.on_cpu or (allocated and model.device)
    if not wants_gpus:
        return Placement()
    options = _options(model, gpus, allocated)
    if size is None:
        return options[0]
    if size.dtype == "bfloat16" and model.backend == "vllm" and not model.on_cpu:
        options = [option for option in options if option.gpu and option.gpu.has_bfloat16]
        if not options:
            raise BigotokError(
                f"models.{name}: {model.id} is in bfloat16, which vLLM cannot run on {gpus[0].name}. Choose a newer "
                f"GPU, or {FLOAT16_CURE}."
            )
    usable = [option for option in options if _fits(model, size, option) and not _splits_a_head(size, option)]
    if not usable:
        message = f"models.{name}: {_refusal(model, size, options)}"
        if allocated:
            message += (
                f" The profile or the scheduler gives it {allocated} GPU(s): change that, or correct BIGOTOK_GPUS."
            )
        raise BigotokError(message)

    first = usable[0]
    if model.torch_device == "cpu":
        return first
    assert first.gpu is not None
    most_gpus = max(first.gpus, first.gpu.per_node)
    rivals = [option for option in usable if option.gpu == first.gpu and option.gpus <= most_gpus]
    return min(rivals, key=lambda option: _gpu_seconds_per_token(model, size, option, tokens))


def _gpu_seconds_per_token(model: Model, size: Size, option: Placement, tokens: float) -> float:
    """Estimate a placement's cost. Two GPUs that share the weights have room for a larger batch, and both must load."""
    assert option.gpu is not None
    room = _engine_cache_gib(model, size, option) / size.token_gib / min(size.context, _TYPICAL_SEQUENCE)
    batch = min(room, float(str(model.engine_args.get("max_num_seqs") or math.inf)))
    slowdown = 1 + _BREAK_EVEN_BATCH / batch
    if _gpus_per_engine(option) > 1:
        slowdown *= _TENSOR_OVERHEAD
    generating = slowdown * size.parameters / (H100_RATE * option.gpu.speed)
    loading = option.gpus * _LOAD_SECONDS / max(1, tokens)
    return generating + loading


def _options(model: Model, gpus: Sequence[Gpu], allocated: int | None) -> list[Placement]:
    """Return every placement that the model's settings allow, in order of preference."""
    fixed_count = allocated or model.gpus
    if fixed_count:
        counts = [fixed_count]
    elif model.parallel:
        counts = [2]
    else:
        counts = [1, 2]

    modes: list[Literal["tensor", "data"]]
    if model.parallel:
        modes = [model.parallel]
    elif model.backend_info.tensor_parallel:
        modes = ["data", "tensor"]
    else:
        modes = ["data"]
    return [Placement(gpus=count, gpu=gpu, parallel=mode) for gpu in gpus for count in counts for mode in modes]


def _engine_cache_gib(model: Model, size: Size, option: Placement) -> float:
    """Return the memory that one engine has left for keys and values."""
    return _gpus_per_engine(option) * (_offered_gib(model, option) - _WORKSPACE_GIB) - size.weights_gib


def _fits(model: Model, size: Size, option: Placement) -> bool:
    return model.torch_device == "cpu" or _needed_gib(size, option) <= _offered_gib(model, option)


def _gpus_per_engine(option: Placement) -> int:
    return option.gpus // option.engines


def _needed_gib(size: Size, option: Placement) -> float:
    """Return the memory that each GPU needs, for the weights and one sequence that fills the context."""
    return (size.weights_gib + size.cache_gib) / _gpus_per_engine(option) + _WORKSPACE_GIB


def _offered_gib(model: Model, option: Placement) -> float:
    """Return the memory that vLLM may use on each GPU, plus any that it may offload to the CPU."""
    assert option.gpu is not None
    share = model.engine_args.get("gpu_memory_utilization", _USABLE_SHARE)
    offloaded = model.engine_args.get("cpu_offload_gb", 0)
    return option.gpu.gib * float(str(share)) + float(str(offloaded))


def _splits_a_head(size: Size, option: Placement) -> bool:
    return bool(size.heads and size.heads % _gpus_per_engine(option))


def _refusal(model: Model, size: Size, options: list[Placement]) -> str:
    """Explain why none of the options is usable, by the one that comes nearest to fitting."""
    nearest = min(options, key=lambda option: _needed_gib(size, option) - _offered_gib(model, option))
    if _fits(model, size, nearest):
        return (
            f"{model.id} has {size.heads} attention heads, which {nearest.gpus} GPUs cannot share evenly. "
            "Change `gpus`, or set `parallel: data`."
        )
    shared = f" / {_gpus_per_engine(nearest)} GPUs" if _gpus_per_engine(nearest) > 1 else ""
    message = (
        f"{model.id} does not fit on {nearest}. Each GPU needs ({size.weights_gib:.1f} GiB of weights for "
        f"{size.parameters / 1e9:.1f}B parameters + {size.cache_gib:.1f} GiB of cache for one full context){shared} + "
        f"{_WORKSPACE_GIB} GiB of workspace = {_needed_gib(size, nearest):.1f} GiB, and offers "
        f"{_offered_gib(model, nearest):.1f} GiB. Give it more `gpus` with `parallel: tensor`, or a larger `gpu_type`."
    )
    if size.dtype == "float32":
        message += " Its weights would be float32, which `dtype: bfloat16` halves."
    return message
