"""Attention over a prefix tree. A forward pass is given a `Prefill` or a `Decode`, and every layer calls that."""

from collections.abc import Sequence

import torch
from torch import Tensor

from bigotok.backends.torch.prefix_tree import Segment

_GROWTH = 64  # tokens


class Prefill:
    """Attention for one sequence's new prompt tokens after a cached prefix. It collects their keys and values."""

    def __init__(self, prefix: Segment, length: int, device: torch.device) -> None:
        self._path = prefix.path()
        self._mask = torch.ones(length, prefix.end + length, dtype=torch.bool, device=device).tril(prefix.end)
        self.keys: list[Tensor] = []
        self.values: list[Tensor] = []

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        self.keys.append(key.transpose(0, 1).contiguous())
        self.values.append(value.transpose(0, 1).contiguous())
        keys = torch.cat([*(segment.keys[layer] for segment in self._path), self.keys[-1]], dim=1)
        values = torch.cat([*(segment.values[layer] for segment in self._path), self.values[-1]], dim=1)
        mask = self._mask if self._path else None
        output = torch.nn.functional.scaled_dot_product_attention(
            query.transpose(0, 1)[None], keys[None], values[None], mask, is_causal=mask is None, enable_gqa=True
        )
        return output[0].transpose(0, 1).flatten(1)


class OutputCache:
    """The KV cache of generated tokens, with a row for each sequence in the batch."""

    def __init__(self, layers: int, heads: int, head_size: int, dtype: torch.dtype, device: torch.device) -> None:
        self.layers = [torch.zeros(2, 0, heads, 0, head_size, dtype=dtype, device=device) for _ in range(layers)]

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
    """Attention for `width` new tokens of every sequence in the batch.

    Sorted by their path in the tree, the sequences that share a segment are neighbours, so each segment is read
    once for all of them. A sequence's results from its segments and from its own tail are then weighted by their
    shares of its softmax.
    """

    def __init__(
        self, leaves: Sequence[Segment], written: Sequence[int], width: int, tails: OutputCache, heads: int
    ) -> None:
        like, rows, self._tail = tails.layers[0], len(leaves), max(written) + width
        tails.reserve(rows, self._tail)
        self._cache, kv_heads, head_size, device = tails, like.shape[2], like.shape[4], like.device
        paths = [leaf.path() for leaf in leaves]
        order = sorted(range(rows), key=lambda row: [segment.ids[0] for segment in paths[row]])
        self._order = torch.tensor(order, device=device)
        self._rank, self._rows = self._order.argsort(), torch.arange(rows, device=device)[:, None]
        self._places = torch.tensor(written, device=device)[:, None] + torch.arange(width, device=device)
        later = (
            torch.arange(self._tail, device=device) > self._places.repeat_interleave(heads // kv_heads, 1)[..., None]
        )
        self._mask = like.new_zeros(later.shape).masked_fill_(later, -torch.inf)[:, None]

        # A level for each segment of the longest path, and a last one for the tails.
        shape = (max(map(len, paths)) + 1, kv_heads, rows, later.shape[1])
        self._queries, self._outputs = like.new_empty(*shape[1:], head_size), like.new_zeros(*shape, head_size)
        self._log_sums = torch.full(shape, -torch.inf, device=device)
        spans: dict[Segment, tuple[int, slice]] = {}
        for rank, row in enumerate(order):
            for level, segment in enumerate(paths[row]):
                spans[segment] = level, slice(spans[segment][1].start if segment in spans else rank, rank + 1)
        self._blocks = [
            (segment, [part[None, :, span].flatten(2, 3) for part in parts])
            for segment, (level, span) in spans.items()
            for parts in [(self._queries, self._outputs[level], self._log_sums[level])]
        ]

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        (rows, width), (_, kv_heads, head_size) = self._places.shape, key.shape
        keys, values = self._cache.layers[layer][:, :rows, :, : self._tail]
        keys[self._rows, :, self._places] = key.unflatten(0, (rows, width))
        values[self._rows, :, self._places] = value.unflatten(0, (rows, width))
        query = query.view(rows, width, kv_heads, -1, head_size).transpose(1, 2).flatten(2, 3)

        for whole, own in zip((self._outputs, self._log_sums), _attend(query, keys, values, self._mask), strict=True):
            whole[-1] = own.index_select(0, self._order).transpose(0, 1)
        self._queries.copy_(query.index_select(0, self._order).transpose(0, 1))
        for segment, (queries, outputs, log_sums) in self._blocks:
            output, log_sum = _attend(queries, segment.keys[layer][None], segment.values[layer][None])
            outputs.copy_(output)
            log_sums.copy_(log_sum)
        merged = (self._outputs * self._log_sums.softmax(0)[..., None]).sum(0).to(query.dtype)
        return merged.unflatten(2, (width, -1)).permute(1, 2, 0, 3, 4)[self._rank].reshape(rows * width, -1)


def _attend(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Attention's output, and the log of its softmax's denominator."""
    if query.is_cpu:
        both: tuple[Tensor, Tensor] = torch._scaled_dot_product_flash_attention_for_cpu(
            query, keys, values, attn_mask=mask
        )
        return both
    return _attend_anywhere(query, keys, values, mask)


def _attend_anywhere(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
    scores = (query * query.shape[-1] ** -0.5 @ keys.mT).float()
    scores = scores if mask is None else scores + mask
    return scores.softmax(-1).to(values.dtype) @ values, scores.logsumexp(-1)
