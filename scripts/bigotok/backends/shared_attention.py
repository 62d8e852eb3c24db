"""Attention over a prefix tree, plugged into transformers through its AttentionInterface.

A forward pass is given a `Prefill` or a `Decode` as its `attend` argument, and every layer calls that.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from bigotok.backends.prefix_tree import Segment

IMPLEMENTATION = "bigotok"
_GROWTH = 64  # tokens


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,
    *,
    scaling: float,
    attend: Any,
    **_: Any,
) -> tuple[Tensor, None]:
    return attend(module.layer_idx, query * scaling, key, value), None


AttentionInterface.register(IMPLEMENTATION, _attention)


class Prefill:
    """New prompt tokens of one chain, after a known prefix. Collects their keys and values."""

    def __init__(self, prefix: Segment, length: int, device: torch.device) -> None:
        self._path = prefix.path()
        self._mask = torch.ones(length, prefix.end + length, dtype=torch.bool, device=device).tril(prefix.end)
        self.keys: list[Tensor] = []
        self.values: list[Tensor] = []

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        self.keys.append(key[0].contiguous())
        self.values.append(value[0].contiguous())
        keys = torch.cat([*(segment.keys[layer] for segment in self._path), key[0]], dim=1)
        values = torch.cat([*(segment.values[layer] for segment in self._path), value[0]], dim=1)
        return torch.nn.functional.scaled_dot_product_attention(
            query, keys[None], values[None], self._mask, scale=1.0, enable_gqa=True
        ).transpose(1, 2)


class Tails:
    """Keys and values of what each chain has written, a row a chain. Sized to the batch as it is."""

    def __init__(self, layers: int, heads: int, head_size: int, like: Tensor) -> None:
        self.layers = [like.new_zeros(2, 0, heads, 0, head_size) for _ in range(layers)]

    def reserve(self, rows: int, length: int) -> None:
        _, held_rows, heads, held, head_size = self.layers[0].shape
        if rows <= held_rows and length <= held:
            return
        room = length + max(_GROWTH, length // 4)
        for i, old in enumerate(self.layers):
            self.layers[i] = old.new_zeros(2, rows + -rows % 8, heads, room, head_size)
            kept = (slice(None), slice(min(rows, held_rows)), slice(None), slice(min(length, held)))
            self.layers[i][kept] = old[kept]

    def move(self, source: int, target: int, length: int) -> None:
        for layer in self.layers:
            layer[:, target, :, :length] = layer[:, source, :, :length]


class Decode:
    """One new token for every chain.

    Sorted by their path in the tree, the chains that share a segment are neighbours, so each segment is
    read once, by one matrix product for all of them. Scores of all segments and of the chain's own tail
    meet in one buffer and take one softmax.
    """

    def __init__(self, leaves: Sequence[Segment], written: Sequence[int], tails: Tails, heads: int) -> None:
        like, rows, self._tail = tails.layers[0], len(leaves), max(written) + 1
        tails.reserve(rows, self._tail)
        self._tails, self._prompt = tails, max(leaf.end for leaf in leaves)
        paths = [leaf.path() for leaf in leaves]
        order = sorted(range(rows), key=lambda row: [segment.ids[0] for segment in paths[row]])
        self._order, self._written = (torch.tensor(x, device=like.device) for x in (order, written))
        self._rank, self._rows = self._order.argsort(), torch.arange(rows, device=like.device)
        self._unwritten = (torch.arange(self._tail, device=like.device) > self._written[:, None])[:, None, None]

        kv_heads, head_size = like.shape[2], like.shape[4]
        group = heads // kv_heads
        self._query, self._output = like.new_empty(2, kv_heads, rows, group, head_size)
        self._scores = like.new_full((kv_heads, rows, group, self._prompt + self._tail), -torch.inf)
        self._weights = torch.empty_like(self._scores)
        spans: dict[Segment, slice] = {}
        for rank, row in enumerate(order):
            for segment in paths[row]:
                spans[segment] = slice(spans[segment].start if segment in spans else rank, rank + 1)
        self._blocks = [
            (
                segment,
                self._query[:, span].flatten(1, 2),
                self._scores[:, span].flatten(1, 2)[..., segment.start : segment.end],
                self._weights[:, span].flatten(1, 2)[..., segment.start : segment.end],
                self._output[:, span].flatten(1, 2),
            )
            for segment, span in spans.items()
        ]

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        rows, kv_heads = key.shape[:2]
        keys, values = self._tails.layers[layer][:, :rows, :, : self._tail]
        keys[self._rows, :, self._written] = key[:, :, 0]
        values[self._rows, :, self._written] = value[:, :, 0]
        query = query.reshape(rows, kv_heads, -1, query.shape[-1])

        own = (query @ keys.mT).masked_fill_(self._unwritten, -torch.inf)
        self._scores[..., self._prompt :] = own[self._order].transpose(0, 1)
        self._query.copy_(query[self._order].transpose(0, 1))
        for segment, queries, scores, _, _ in self._blocks:
            scores.copy_(torch.bmm(queries, segment.keys[layer].mT))
        torch.softmax(self._scores, -1, out=self._weights)

        own = self._weights[..., self._prompt :].transpose(0, 1)[self._rank] @ values
        self._output.copy_(own[self._order].transpose(0, 1))
        for segment, _, _, weights, output in self._blocks:
            output.add_(torch.bmm(weights, segment.values[layer]))
        return self._output.transpose(0, 1)[self._rank].reshape(rows, 1, -1, query.shape[-1])
