"""How many GPUs a model gets, of which kind, and how it is spread over them."""

from collections.abc import Sequence
from typing import Literal

from bigotok.cluster.cards import Card
from bigotok.cluster.size import Size
from bigotok.errors import BigotokError
from bigotok.frozen import Frozen
from bigotok.study.model import Model

_USABLE = 0.92  # vLLM's default share of a card
_WORKSPACE_GIB = 2.5  # on each card, for activations and CUDA graphs


class Placement(Frozen):
    gpus: int = 0
    card: Card | None = None
    parallel: Literal["tensor", "data"] = "data"

    @property
    def engines(self) -> int:
        """Independent processes, each with its own copy of the model."""
        return max(1, self.gpus) if self.parallel == "data" else 1

    def __str__(self) -> str:
        if not self.card:
            return "no GPU"
        return f"{self.gpus} x {self.card.name}" + (f", {self.parallel} parallel" if self.gpus > 1 else "")


def place(name: str, model: Model, size: Size | None, cards: Sequence[Card]) -> Placement:
    """What the study says; for the rest, the fewest of the first card that holds the model."""
    if not (model.gpus or model.gpu_type or model.torch_device.startswith("cuda")):
        return Placement()
    # A card that was measured on this machine is the only one there is, whatever the study prefers.
    named = [card for card in cards if card.name == model.gpu_type]
    if model.gpu_type and not named and any(card.gres for card in cards):
        raise BigotokError(
            f"models.{name}: gpu_type is {model.gpu_type}, and BIGOTOK_GPUS lists only "
            f"{', '.join(card.name for card in cards)}. Change one of the two."
        )
    counts = [model.gpus] if model.gpus else [2] if model.parallel else [1, 2]
    ways: list[Literal["tensor", "data"]]
    ways = [model.parallel] if model.parallel else ["data", "tensor"] if model.backend == "vllm" else ["data"]
    options = [Placement(gpus=n, card=card, parallel=way) for card in named or cards for n in counts for way in ways]
    if size is None or model.torch_device == "cpu":
        return options[0]
    for option in options:
        if _needed(size, option) <= _offered(model, option) and not _splits_a_head(size, option):
            return option
    raise BigotokError(f"models.{name}: {_refusal(model, size, options)}")


def _ranks(option: Placement) -> int:
    return option.gpus // option.engines


def _needed(size: Size, option: Placement) -> float:
    return (size.weights_gib + size.cache_gib) / _ranks(option) + _WORKSPACE_GIB


def _offered(model: Model, option: Placement) -> float:
    assert option.card is not None
    share, offloaded = (
        model.engine_args.get("gpu_memory_utilization", _USABLE),
        model.engine_args.get("cpu_offload_gb", 0),
    )
    return option.card.gib * float(str(share)) + float(str(offloaded))


def _splits_a_head(size: Size, option: Placement) -> bool:
    return bool(size.heads and size.heads % _ranks(option))


def _refusal(model: Model, size: Size, options: list[Placement]) -> str:
    nearest = min(options, key=lambda option: _needed(size, option) - _offered(model, option))
    if _needed(size, nearest) <= _offered(model, nearest):
        return (
            f"{model.id} has {size.heads} attention heads, which {nearest.gpus} GPUs cannot share evenly. "
            "Change `gpus`, or set `parallel: data`."
        )
    shared = f" / {_ranks(nearest)} cards" if _ranks(nearest) > 1 else ""
    return (
        f"{model.id} does not fit on {nearest}. Each card needs ({size.weights_gib:.1f} GiB of weights for "
        f"{size.parameters / 1e9:.1f}B parameters + {size.cache_gib:.1f} GiB of cache for one full context){shared} + "
        f"{_WORKSPACE_GIB} GiB of workspace = {_needed(size, nearest):.1f} GiB, and offers "
        f"{_offered(model, nearest):.1f} GiB. Give it more `gpus` with `parallel: tensor`, or a larger `gpu_type`."
        + " Its weights would be float32, which `dtype: bfloat16` halves."
        * size.float32
    )
