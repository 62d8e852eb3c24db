"""Any of transformers' own models as a forward pass over a flat list of tokens, with attention left to the caller."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import torch
import transformers
from torch import Tensor

from bigotok.backends.torch.packed_linear import packed_linear
from bigotok.backends.torch.prefix_tree import PrefixTree
from bigotok.backends.torch.shared_attention import Attend, Decode, OutputCache, Prefill, Style

_NAME = "bigotok"  # among transformers' attention functions
_TRIAL = (5, 9, 3, 7, 4, 8)  # tokens


class Forward(Protocol):
    """What the shared-prefix engine needs of a model."""

    dtype: torch.dtype
    device: torch.device
    layers: int
    heads: int
    kv_heads: int
    head_size: int

    def __call__(self, ids: Tensor, positions: Tensor, attend: Attend, *, logits: bool = True) -> Tensor:
        """Each token's logits. Without `logits`, what is returned is of no use."""


class Network:
    def __init__(self, model: Any) -> None:
        self.model = model
        self.dtype = model.dtype
        self.device = model.device
        config = model.config.get_text_config()
        self.layers = config.num_hidden_layers
        self.heads = 0
        self.kv_heads = 0
        self.head_size = 0
        window = getattr(config, "sliding_window", None)
        self._kinds = (
            getattr(config, "layer_types", None) or ["sliding_attention" if window else "full_attention"] * self.layers
        )
        self._windows = [window if kind == "sliding_attention" else None for kind in self._kinds]

    def __call__(self, ids: Tensor, positions: Tensor, attend: Attend, *, logits: bool = True) -> Tensor:
        layers = iter(range(self.layers))

        def attention(
            module: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, **given: Any
        ) -> tuple[Tensor, None]:
            layer = next(layers)
            size = query.shape[-1]
            self.heads = query.shape[1]
            self.kv_heads = key.shape[1]
            self.head_size = size
            if (factor := (given.get("scaling") or size**-0.5) * size**0.5) != 1:
                query = query * factor
            style = Style(self._windows[layer], given.get("softcap"), given.get("s_aux"))
            output = attend(layer, query[0].transpose(0, 1), key[0].transpose(0, 1), value[0].transpose(0, 1), style)
            return output.view(1, len(ids), -1, size), None

        transformers.AttentionInterface.register(_NAME, attention)
        if self.model.config._attn_implementation != _NAME:
            self.model.set_attn_implementation(_NAME)
        result: Tensor = self.model(
            ids[None], position_ids=positions[None], use_cache=False, logits_to_keep=0 if logits else 1
        ).logits[0]
        return result

    @torch.inference_mode()
    def shares_a_cache(self) -> bool:
        """Whether all that passes between tokens is in attention's keys and values, as a short trial shows."""
        if not (self.model.is_backend_compatible() and set(self._kinds) <= {"full_attention", "sliding_attention"}):
            return False
        ids = torch.tensor([_TRIAL, _TRIAL[::-1]], device=self.device)
        self.model.set_attn_implementation("eager")
        expected = self.model(ids, use_cache=False).logits[:, -1].float()
        try:
            found = self._last_logits(ids).float()
        except Exception:  # an architecture can differ in any way, such as in the sizes of its layers' heads
            return False
        return bool((found - expected).norm() <= (1e-4 if self.dtype.itemsize > 2 else 0.05) * expected.norm())

    def _last_logits(self, ids: Tensor) -> Tensor:
        tree = PrefixTree()
        leaves = []
        length = ids.shape[1] - 1
        for row in ids:
            prefill = Prefill(root := tree.match(()), length, self.device)
            self(row[:-1], torch.arange(length, device=self.device), prefill, logits=False)
            leaves.append(tree.extend(root, tuple(row[:-1].tolist()), prefill.keys, prefill.values))
        cache = OutputCache(self.layers, self.kv_heads, self.head_size, self.dtype, self.device)
        return self(ids[:, -1], torch.full_like(ids[:, -1], length), Decode(leaves, [0, 0], 1, cache, self.heads))

    def pack(self) -> None:
        """Give each linear layer the quickest kernel at hand. A 16-bit checkpoint's then take half the memory."""

        def pack(layer: Any) -> None:
            weight = layer.weight.detach()
            narrow = (weight.to(kind) for kind in (torch.bfloat16, torch.float16))
            weight = next((own for own in narrow if torch.equal(own.to(weight.dtype), weight)), weight)
            layer.forward = packed_linear(
                weight, None if layer.bias is None else layer.bias.detach(), self.dtype, self.device
            )
            layer.weight = torch.nn.Parameter(layer.weight.new_empty(0), requires_grad=False)

        if self.device.type == "cpu" and self.dtype == torch.float32:
            with ThreadPoolExecutor(torch.get_num_threads()) as threads:  # packing uses one core
                list(threads.map(pack, [layer for layer in self.model.modules() if type(layer) is torch.nn.Linear]))


def steady_positions(config: Any) -> int | None:
    """The length past which the model rescales its positions, so that cached keys no longer hold; or None."""
    config = config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    lengths = {
        "dynamic": getattr(config, "max_position_embeddings", None),
        "longrope": rope.get("original_max_position_embeddings"),
    }
    return lengths.get(rope.get("rope_type", ""))
