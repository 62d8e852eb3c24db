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

# These architectures have plain causal attention. Each is tested against transformers' `generate`.
ARCHITECTURES = ("llama", "mistral", "qwen2", "qwen3")
_EMBEDDING = "model.embed_tokens"


def is_supported(folder: Path, config: Any) -> bool:
    """Whether `Decoder` can run this checkpoint. Any other is run by transformers' own classes."""
    return bool(
        config.model_type in ARCHITECTURES
        and config.hidden_act == "silu"
        and not getattr(config, "sliding_window", None)
        and config.rope_parameters.get("rope_type") not in ("dynamic", "longrope")
        and not getattr(config, "quantization_config", None)
        and f"{_EMBEDDING}.weight" in _weight_files(folder)
    )


def _weight_files(folder: Path) -> dict[str, Path]:
    """Return the safetensors file that holds each weight, by the weight's name."""
    single_file = folder / "model.safetensors"
    if single_file.exists():
        with safe_open(single_file, "pt") as file:
            return dict.fromkeys(file.keys(), single_file)
    index = folder / "model.safetensors.index.json"
    weight_map = json.loads(index.read_text())["weight_map"] if index.exists() else {}
    return {name: folder / file for name, file in weight_map.items()}


class _Layer(NamedTuple):
    attention_norm: Tensor
    query_key_value: Linear
    head_norm: Tensor | None  # Qwen3's, a row for each query head and each key head
    output: Linear
    mlp_norm: Tensor
    gate_up: Linear
    down: Linear


class Decoder:
    """A Llama-style model, read straight from its safetensors files. It implements `network.Forward`."""

    def __init__(self, folder: Path, config: Any, dtype: torch.dtype, device: torch.device) -> None:
        self.dtype = dtype
        self.device = device
        self._files = _weight_files(folder)
        self._epsilon = torch.tensor(config.rms_norm_eps, device=device)
        self.heads = config.num_attention_heads
        self.kv_heads = config.num_key_value_heads
        self.head_size = getattr(config, "head_dim", None) or config.hidden_size // self.heads
        self._embedding = self._read(f"{_EMBEDDING}.weight").to(device)
        self._norm = self._load_norm("model.norm")
        tied = config.tie_word_embeddings and "lm_head.weight" not in self._files
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:  # packing uses one core
            lm_head = threads.submit(self._load_linear, _EMBEDDING if tied else "lm_head")
            self._layers = list(threads.map(self._load_layer, range(config.num_hidden_layers)))
        self._lm_head = lm_head.result()
        self.layers = len(self._layers)
        frequencies, self._magnitude = _rotary(config, self.head_size)
        self._frequencies = frequencies.to(device)

    def __call__(self, ids: Tensor, positions: Tensor, attend: Attend, *, logits: bool = True) -> Tensor:
        # The rotary embedding turns each pair of dimensions (i, i + head_size / 2) by an angle for the position.
        angles = positions[:, None, None] * self._frequencies
        cos = (angles.cos() * self._magnitude).to(self.dtype)
        sin = (angles.sin() * self._magnitude).to(self.dtype)
        cos = torch.cat([cos, cos], -1)
        sin = torch.cat([-sin, sin], -1)

        hidden = self._embedding[ids].to(self.dtype)
        for index, layer in enumerate(self._layers):
            # Queries and keys stay in one tensor, so that one operation norms or rotates both.
            heads = layer.query_key_value(self._normed(hidden, layer.attention_norm)).view(len(ids), -1, self.head_size)
            query_key, value = heads.split([self.heads + self.kv_heads, self.kv_heads], 1)
            if layer.head_norm is not None:
                query_key = self._normed(query_key, layer.head_norm)
            query_key = (query_key * cos).addcmul_(query_key.roll(self.head_size // 2, -1), sin)
            query = query_key[:, : self.heads]
            key = query_key[:, self.heads :]
            hidden += layer.output(attend(index, query, key, value))

            gate, up = layer.gate_up(self._normed(hidden, layer.mlp_norm)).chunk(2, -1)
            hidden += layer.down(functional.silu(gate).mul_(up))
        return self._lm_head(self._normed(hidden, self._norm)) if logits else hidden

    def _normed(self, hidden: Tensor, scale: Tensor) -> Tensor:
        """RMS norm, in fewer passes over `hidden` than torch's own takes on a CPU."""
        length = torch.linalg.vector_norm(hidden, dim=-1, keepdim=True, dtype=torch.float32)
        factor = torch.addcmul(self._epsilon, length, length, value=1 / hidden.shape[-1]).rsqrt_()
        return (hidden * factor).to(self.dtype).mul_(scale)

    def _load_layer(self, index: int) -> _Layer:
        layer = f"model.layers.{index}"
        attention = f"{layer}.self_attn"
        head_norm = None
        if f"{attention}.q_norm.weight" in self._files:
            query_norm = self._load_norm(f"{attention}.q_norm")
            key_norm = self._load_norm(f"{attention}.k_norm")
            head_norm = torch.stack([query_norm] * self.heads + [key_norm] * self.kv_heads)
        return _Layer(
            attention_norm=self._load_norm(f"{layer}.input_layernorm"),
            query_key_value=self._load_linear(f"{attention}.q_proj", f"{attention}.k_proj", f"{attention}.v_proj"),
            head_norm=head_norm,
            output=self._load_linear(f"{attention}.o_proj"),
            mlp_norm=self._load_norm(f"{layer}.post_attention_layernorm"),
            gate_up=self._load_linear(f"{layer}.mlp.gate_proj", f"{layer}.mlp.up_proj"),
            down=self._load_linear(f"{layer}.mlp.down_proj"),
        )

    def _load_linear(self, *names: str) -> Linear:
        """Load the named projections, which all take the same input, as one fused linear layer."""
        weight = torch.cat([self._read(f"{name}.weight") for name in names])
        has_bias = f"{names[0]}.bias" in self._files
        bias = torch.cat([self._read(f"{name}.bias") for name in names]) if has_bias else None
        return packed_linear(weight, bias, self.dtype, self.device)

    def _load_norm(self, name: str) -> Tensor:
        return self._read(f"{name}.weight").to(self.device, self.dtype)

    def _read(self, name: str) -> Tensor:
        if name not in self._files:
            raise ValueError(f"its weights lack {name}")
        with safe_open(self._files[name], "pt") as file:
            return file.get_tensor(name)


def _rotary(config: Any, head_size: int) -> tuple[Tensor, float]:
    """Return the rotary embedding's inverse frequencies, and its scaling factor."""
    kind = config.rope_parameters.get("rope_type", "default")
    if kind == "default":
        exponents = torch.arange(0, head_size, 2).float() / head_size
        frequencies = 1.0 / config.rope_parameters["rope_theta"] ** exponents
        return frequencies, 1.0
    from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

    scaled: tuple[Tensor, float] = ROPE_INIT_FUNCTIONS[kind](config)
    return scaled
