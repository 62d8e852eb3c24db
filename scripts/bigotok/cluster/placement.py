"""How many GPUs a model gets, of which kind, and how it is spread over them."""

from collections.abc import Sequence
from typing import Literal

from bigotok.backends.gpus import Gpu
from bigotok.backends.model import Model
from bigotok.cluster.size import Size
from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen

_USABLE = 0.92  # vLLM's default share of a GPU
_WORKSPACE_GIB = 2.5  # on each GPU, for activations and CUDA graphs
# Data parallelism spares the GPUs their traffic, and is chosen unless one engine would have this many times its cache.
_TENSOR_GAIN = 2


class Placement(Frozen):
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
        return f"{self.gpus} x {self.gpu.name}" + (f", {self.parallel} parallel" if self.gpus > 1 else "")


def place(name: str, model: Model, size: Size | None, gpus: Sequence[Gpu], allocated: int | None = None) -> Placement:
    """Choose what the study leaves open: the first of `gpus` that holds the model, and as few as possible.

    `allocated` is a number of GPUs that a profile or the scheduler has fixed, and wins over the study's.
    """
    if not (model.gpus or model.gpu_type or not model.on_cpu or (allocated and model.device)):
        return Placement()
    fixed = allocated or model.gpus
    counts = [fixed] if fixed else [2] if model.parallel else [1, 2]
    ways: list[Literal["tensor", "data"]]
    ways = (
        [model.parallel] if model.parallel else ["data", "tensor"] if model.backend_info.tensor_parallel else ["data"]
    )
    options = [Placement(gpus=n, gpu=gpu, parallel=way) for gpu in gpus for n in counts for way in ways]
    if size is None:
        return options[0]
    if usable := [option for option in options if _fits(model, size, option) and not _splits_a_head(size, option)]:
        first = usable[0]
        tensor = first.model_copy(update={"parallel": "tensor"})
        has_a_choice = first.gpus > 1 and tensor in usable and model.torch_device != "cpu"
        if has_a_choice and _cache_gib(model, size, tensor) > _TENSOR_GAIN * _cache_gib(model, size, first):
            return tensor
        return first
    by_site = f" The profile or the scheduler gives it {allocated} GPU(s): change that, or correct BIGOTOK_GPUS."
    raise BigotokError(f"models.{name}: {_refusal(model, size, options)}{by_site if allocated else ''}")


def _cache_gib(model: Model, size: Size, option: Placement) -> float:
    """The memory that is left for keys and values, over all of the GPUs."""
    return option.gpus * (_offered(model, option) - _WORKSPACE_GIB) - option.engines * size.weights_gib


def _fits(model: Model, size: Size, option: Placement) -> bool:
    return model.torch_device == "cpu" or _needed(size, option) <= _offered(model, option)


def _ranks(option: Placement) -> int:
    return option.gpus // option.engines


def _needed(size: Size, option: Placement) -> float:
    return (size.weights_gib + size.cache_gib) / _ranks(option) + _WORKSPACE_GIB


def _offered(model: Model, option: Placement) -> float:
    assert option.gpu is not None
    share = model.engine_args.get("gpu_memory_utilization", _USABLE)
    offloaded = model.engine_args.get("cpu_offload_gb", 0)
    return option.gpu.gib * float(str(share)) + float(str(offloaded))


def _splits_a_head(size: Size, option: Placement) -> bool:
    return bool(size.heads and size.heads % _ranks(option))


def _refusal(model: Model, size: Size, options: list[Placement]) -> str:
    nearest = min(options, key=lambda option: _needed(size, option) - _offered(model, option))
    if _fits(model, size, nearest):
        return (
            f"{model.id} has {size.heads} attention heads, which {nearest.gpus} GPUs cannot share evenly. "
            "Change `gpus`, or set `parallel: data`."
        )
    shared = f" / {_ranks(nearest)} GPUs" if _ranks(nearest) > 1 else ""
    return (
        f"{model.id} does not fit on {nearest}. Each GPU needs ({size.weights_gib:.1f} GiB of weights for "
        f"{size.parameters / 1e9:.1f}B parameters + {size.cache_gib:.1f} GiB of cache for one full context){shared} + "
        f"{_WORKSPACE_GIB} GiB of workspace = {_needed(size, nearest):.1f} GiB, and offers "
        f"{_offered(model, nearest):.1f} GiB. Give it more `gpus` with `parallel: tensor`, or a larger `gpu_type`."
        + " Its weights would be float32, which `dtype: bfloat16` halves."
        * size.float32
    )
