"""The forward pass of Llama and its kin, over a flat list of tokens and with attention left to the caller.

transformers' own classes give the same numbers. They take seconds to import, and a small model's
step is slower through their Python and their unfused projections.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from bigotok.backends.torch.packed_linear import Linear, packed_linear
from bigotok.backends.torch.shared_attention import Attend

# Those with plain causal attention, each tested against transformers' `generate`.
ARCHITECTURES = ("llama", "mistral", "qwen2", "qwen3")
_EMBEDDING = "model.embed_tokens"


def is_supported(folder: Path, config: Any) -> bool:
    return bool(
        config.model_type in ARCHITECTURES
        and config.hidden_act == "silu"
        and not getattr(config, "sliding_window", None)
        and config.rope_parameters.get("rope_type") not in ("dynamic", "longrope")
        and not getattr(config, "quantization_config", None)
        and f"{_EMBEDDING}.weight" in _weight_files(folder)
    )


def _weight_files(folder: Path) -> dict[str, Path]:
    if (single := folder / "model.safetensors").exists():
        with safe_open(single, "pt") as file:
            return dict.fromkeys(file.keys(), single)
    index = folder / "model.safetensors.index.json"
    names = json.loads(index.read_text())["weight_map"] if index.exists() else {}
    return {name: folder / file for name, file in names.items()}


class _Layer(NamedTuple):
    attention_norm: Tensor
    query_key_value: Linear
    head_norm: Tensor | None  # Qwen3's, a row for each query head and each key head
    output: Linear
    mlp_norm: Tensor
    gate_up: Linear
    down: Linear


class Decoder:
    def __init__(self, folder: Path, config: Any, dtype: torch.dtype, device: torch.device) -> None:
        self.dtype = dtype
        self.device = device
        self._files = _weight_files(folder)
        self._epsilon = torch.tensor(config.rms_norm_eps, device=device)
        self.heads = config.num_attention_heads
        self.kv_heads = config.num_key_value_heads
        self.head_size = getattr(config, "head_dim", None) or config.hidden_size // self.heads
        self._embedding = self._read(f"{_EMBEDDING}.weight").to(device)
        self._norm = self._scale("model.norm")
        tied = config.tie_word_embeddings and "lm_head.weight" not in self._files
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:  # packing uses one core
            head = threads.submit(self._linear, _EMBEDDING if tied else "lm_head")
            self._layers = list(threads.map(self._layer, range(config.num_hidden_layers)))
        self._logits, self.layers = head.result(), len(self._layers)
        frequencies, self._magnitude = _rotary(config, self.head_size)
        self._frequencies = frequencies.to(device)

    def __call__(self, ids: Tensor, positions: Tensor, attend: Attend, *, logits: bool = True) -> Tensor:
        angles = positions[:, None, None] * self._frequencies
        cos, sin = ((wave * self._magnitude).to(self.dtype) for wave in (angles.cos(), angles.sin()))
        cos = torch.cat([cos, cos], -1)
        sin = torch.cat([-sin, sin], -1)
        hidden = self._embedding[ids].to(self.dtype)
        for index, layer in enumerate(self._layers):
            heads = layer.query_key_value(self._normed(hidden, layer.attention_norm)).view(len(ids), -1, self.head_size)
            turned, values = heads.split([self.heads + self.kv_heads, self.kv_heads], 1)
            if layer.head_norm is not None:
                turned = self._normed(turned, layer.head_norm)
            turned = (turned * cos).addcmul_(turned.roll(self.head_size // 2, -1), sin)
            hidden += layer.output(attend(index, turned[:, : self.heads], turned[:, self.heads :], values))
            gate, up = layer.gate_up(self._normed(hidden, layer.mlp_norm)).chunk(2, -1)
            hidden += layer.down(functional.silu(gate).mul_(up))
        return self._logits(self._normed(hidden, self._norm)) if logits else hidden

    def _normed(self, hidden: Tensor, scale: Tensor) -> Tensor:
        """RMS norm, in fewer passes over `hidden` than torch's own takes on a CPU."""
        length = torch.linalg.vector_norm(hidden, dim=-1, keepdim=True, dtype=torch.float32)
        factor = torch.addcmul(self._epsilon, length, length, value=1 / hidden.shape[-1]).rsqrt_()
        return (hidden * factor).to(self.dtype).mul_(scale)

    def _layer(self, index: int) -> _Layer:
        layer = f"model.layers.{index}"
        attention = f"{layer}.self_attn"
        head_norm = None
        if f"{attention}.q_norm.weight" in self._files:
            query, key = (self._scale(f"{attention}.{name}_norm") for name in "qk")
            head_norm = torch.stack([query] * self.heads + [key] * self.kv_heads)
        return _Layer(
            self._scale(f"{layer}.input_layernorm"),
            self._linear(*(f"{attention}.{name}_proj" for name in "qkv")),
            head_norm,
            self._linear(f"{attention}.o_proj"),
            self._scale(f"{layer}.post_attention_layernorm"),
            self._linear(f"{layer}.mlp.gate_proj", f"{layer}.mlp.up_proj"),
            self._linear(f"{layer}.mlp.down_proj"),
        )

    def _linear(self, *names: str) -> Linear:
        """One linear layer that fuses the named projections of the same input."""
        weight = torch.cat([self._read(f"{name}.weight") for name in names])
        bias = torch.cat([self._read(f"{name}.bias") for name in names]) if f"{names[0]}.bias" in self._files else None
        return packed_linear(weight, bias, self.dtype, self.device)

    def _scale(self, name: str) -> Tensor:
        return self._read(f"{name}.weight").to(self.device, self.dtype)

    def _read(self, name: str) -> Tensor:
        if name not in self._files:
            raise ValueError(f"its weights lack {name}")
        with safe_open(self._files[name], "pt") as file:
            return file.get_tensor(name)


def _rotary(config: Any, head_size: int) -> tuple[Tensor, float]:
    """The rotary embedding's inverse frequencies, and its scaling factor."""
    if (kind := config.rope_parameters.get("rope_type", "default")) == "default":
        return 1.0 / config.rope_parameters["rope_theta"] ** (torch.arange(0, head_size, 2).float() / head_size), 1.0
    from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

    scaled: tuple[Tensor, float] = ROPE_INIT_FUNCTIONS[kind](config)
    return scaled
