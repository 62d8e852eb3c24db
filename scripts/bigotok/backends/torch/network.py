"""Any of transformers' own models as a forward pass over a flat list of tokens, with attention left to the caller.

Our attention plugs in as one of transformers' attention functions, with sliding windows, soft caps and sinks, so a new
architecture needs no code here.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import torch
import transformers
from torch import Tensor

from bigotok.backends.torch.packed_linear import packed_linear
from bigotok.backends.torch.prefix_tree import PrefixTree
from bigotok.backends.torch.shared_attention import Attend, Decode, OutputCache, Prefill, Style

_ATTENTION_NAME = "bigotok"  # under which our attention function is registered with transformers
_TRIAL_IDS = (5, 9, 3, 7, 4, 8)  # any tokens will do


class Forward(Protocol):
    """What the shared-prefix engine needs of a model."""

    dtype: torch.dtype
    device: torch.device
    layers: int
    heads: int
    kv_heads: int
    head_size: int

    def __call__(self, ids: Tensor, positions: Tensor, attend: Attend, *, logits: bool = True) -> Tensor:
        """Return each token's logits. With `logits=False`, only `attend`'s keys and values are of use."""


class Network:
    """A `Forward` made of a transformers model, by registering `attend` as the model's attention function."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.dtype = model.dtype
        self.device = model.device
        config = model.config.get_text_config()
        self.layers = config.num_hidden_layers
        # Architectures name these sizes differently, so they are read off the tensors in the first forward pass.
        self.heads = 0
        self.kv_heads = 0
        self.head_size = 0
        window = getattr(config, "sliding_window", None)
        default_kind = "sliding_attention" if window else "full_attention"
        self._layer_kinds = getattr(config, "layer_types", None) or [default_kind] * self.layers
        self._windows = [window if kind == "sliding_attention" else None for kind in self._layer_kinds]

    def __call__(self, ids: Tensor, positions: Tensor, attend: Attend, *, logits: bool = True) -> Tensor:
        layers = iter(range(self.layers))

        def attention(
            module: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, **options: Any
        ) -> tuple[Tensor, None]:
            """Stand in for transformers' attention, whose tensors are (batch of 1, heads, tokens, head size)."""
            layer = next(layers)
            head_size = query.shape[-1]
            self.heads = query.shape[1]
            self.kv_heads = key.shape[1]
            self.head_size = head_size
            # `attend` scales by 1 / sqrt(head size). A model's other scaling is folded into the query.
            scaling = options.get("scaling") or head_size**-0.5
            factor = scaling * head_size**0.5
            if factor != 1:
                query = query * factor
            style = Style(self._windows[layer], softcap=options.get("softcap"), sinks=options.get("s_aux"))
            output = attend(layer, query[0].transpose(0, 1), key[0].transpose(0, 1), value[0].transpose(0, 1), style)
            return output.view(1, len(ids), -1, head_size), None

        transformers.AttentionInterface.register(_ATTENTION_NAME, attention)
        if self.model.config._attn_implementation != _ATTENTION_NAME:
            self.model.set_attn_implementation(_ATTENTION_NAME)
        logits_to_keep = 0 if logits else 1  # 0 keeps all
        result = self.model(ids[None], position_ids=positions[None], use_cache=False, logits_to_keep=logits_to_keep)
        token_logits: Tensor = result.logits[0]
        return token_logits

    @torch.inference_mode()
    def shares_a_cache(self) -> bool:
        """Whether the model can run on our shared cache of keys and values.

        It can if its tokens affect each other only through attention. A short trial checks that, by comparing the
        logits from our attention with the model's own.
        """
        has_only_attention = set(self._layer_kinds) <= {"full_attention", "sliding_attention"}
        if not (self.model.is_backend_compatible() and has_only_attention):
            return False
        ids = torch.tensor([_TRIAL_IDS, _TRIAL_IDS[::-1]], device=self.device)
        self.model.set_attn_implementation("eager")
        expected = self.model(ids, use_cache=False).logits[:, -1].float()
        try:
            actual = self._last_logits(ids).float()
        except Exception:  # an architecture can differ in any way, such as in the sizes of its layers' heads
            return False
        return logits_agree(actual, expected, self.dtype)

    def _last_logits(self, ids: Tensor) -> Tensor:
        """Return the logits of each of two rows' last token, by prefilling the rest and decoding as the engine does."""
        tree = PrefixTree()
        leaves = []
        length = ids.shape[1] - 1
        for row in ids:
            root = tree.match(())
            prefill = Prefill(root, length, self.device)
            self(row[:-1], torch.arange(length, device=self.device), prefill, logits=False)
            leaves.append(tree.extend(root, tuple(row[:-1].tolist()), prefill.keys, prefill.values))
        cache = OutputCache(self.layers, self.kv_heads, self.head_size, self.dtype, self.device)
        last_ids = ids[:, -1]
        decode = Decode(leaves, output_lengths=[0, 0], width=1, cache=cache, heads=self.heads)
        return self(last_ids, torch.full_like(last_ids, length), decode)

    def pack(self) -> None:
        """Give each linear layer the quickest kernel at hand. That also halves the memory of a 16-bit checkpoint."""
        if self.device.type == "cpu" and self.dtype == torch.float32:
            layers = [module for module in self.model.modules() if type(module) is torch.nn.Linear]
            with ThreadPoolExecutor(torch.get_num_threads()) as threads:  # packing uses one core
                list(threads.map(self._pack_layer, layers))

    def _pack_layer(self, layer: Any) -> None:
        weight = _narrowed(layer.weight.detach())
        bias = None if layer.bias is None else layer.bias.detach()
        layer.forward = packed_linear(weight, bias, self.dtype, self.device)
        layer.weight = torch.nn.Parameter(layer.weight.new_empty(0), requires_grad=False)  # frees the original


def _narrowed(weight: Tensor) -> Tensor:
    """Return the weight in a 16-bit type that holds it exactly, as its checkpoint may have, or else as it is."""
    for dtype in (torch.bfloat16, torch.float16):
        narrow = weight.to(dtype)
        if torch.equal(narrow.to(weight.dtype), weight):
            return narrow
    return weight


def logits_agree(actual: Tensor, expected: Tensor, dtype: torch.dtype) -> bool:
    """Whether two results differ by no more than the rounding of a model that computes in `dtype`."""
    tolerance = 1e-4 if dtype.itemsize > 2 else 0.05
    return bool((actual - expected).norm() <= tolerance * expected.norm())


def rescaling_length(config: Any) -> int | None:
    """Return the length past which the model rescales its positions, so that cached keys no longer hold, or None."""
    config = config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    lengths = {
        "dynamic": getattr(config, "max_position_embeddings", None),
        "longrope": rope.get("original_max_position_embeddings"),
    }
    return lengths.get(rope.get("rope_type", ""))
