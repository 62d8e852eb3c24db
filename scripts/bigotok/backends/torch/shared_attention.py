"""Attention over a prefix tree. A forward pass is given a `Prefill` or a `Decode`, and every layer calls that."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from bigotok.backends.torch.prefix_tree import Segment

_GROWTH = 64  # tokens


class Style(NamedTuple):
    """How a layer's attention differs from the plain causal kind."""

    window: int | None = None  # tokens that a query sees, with its own
    softcap: float | None = None  # the bound of a tanh on the scores
    sinks: Tensor | None = None  # a score for each head, which takes its share of the softmax and adds nothing


PLAIN = Style()


class Attend(Protocol):
    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, style: Style = PLAIN) -> Tensor:
        """From three tensors of (tokens, heads, head size) to one of (tokens, heads x head size)."""


class Prefill:
    """Attention for one sequence's new prompt tokens after a cached prefix. It collects their keys and values."""

    def __init__(self, prefix: Segment, length: int, device: torch.device) -> None:
        self._path = prefix.path()
        self._start = prefix.end
        self._mask = torch.ones(length, prefix.end + length, dtype=torch.bool, device=device).tril(prefix.end)
        self.keys: list[Tensor] = []
        self.values: list[Tensor] = []

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, style: Style = PLAIN) -> Tensor:
        self.keys.append(key.transpose(0, 1).contiguous())
        self.values.append(value.transpose(0, 1).contiguous())
        keys = torch.cat([*(segment.keys[layer] for segment in self._path), self.keys[-1]], dim=1)
        values = torch.cat([*(segment.values[layer] for segment in self._path), self.values[-1]], dim=1)
        query = query.transpose(0, 1)
        windowed = style.window and style.window < keys.shape[1]
        mask = self._mask.triu(self._start - style.window + 1) if style.window and windowed else self._mask
        if style.softcap is None and style.sinks is None:
            causal = not (self._path or windowed)
            output = torch.nn.functional.scaled_dot_product_attention(
                query[None], keys[None], values[None], None if causal else mask, is_causal=causal, enable_gqa=True
            )[0]
        else:
            grouped = query.unflatten(0, (len(keys), -1))
            output, log_sum = _attend_anywhere(
                grouped, keys[:, None], values[:, None], _additive(~mask, query), style.softcap
            )
            if style.sinks is not None:
                output = output * (log_sum - style.sinks.view(len(keys), -1, 1)).sigmoid()[..., None].to(output.dtype)
            output = output.flatten(0, 1)
        return output.transpose(0, 1).flatten(1)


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
        like = tails.layers[0]
        rows = len(leaves)
        self._tail = max(written) + width
        tails.reserve(rows, self._tail)
        self._cache = tails
        kv_heads = like.shape[2]
        head_size = like.shape[4]
        device = like.device
        paths = [leaf.path() for leaf in leaves]
        order = sorted(range(rows), key=lambda row: [segment.ids[0] for segment in paths[row]])
        self._order = torch.tensor(order, device=device)
        self._rank = self._order.argsort()
        self._rows = torch.arange(rows, device=device)[:, None]
        self._places = torch.tensor(written, device=device)[:, None] + torch.arange(width, device=device)
        # A row's queries are its tokens' in turn, each with the heads that share a key.
        places = self._places.repeat_interleave(heads // kv_heads, 1)
        self._behind = places[..., None] - torch.arange(self._tail, device=device)
        self._positions = (places + torch.tensor([leaf.end for leaf in leaves], device=device)[:, None])[self._order]
        self._last = max(leaf.end + count for leaf, count in zip(leaves, written, strict=True)) + width - 1
        self._masks: dict[int | None, list[Tensor | None]] = {}

        # A level for each segment of the longest path, and a last one for the tails.
        shape = (max(map(len, paths)) + 1, kv_heads, rows, places.shape[1])
        self._queries = like.new_empty(*shape[1:], head_size)
        self._outputs = like.new_zeros(*shape, head_size)
        self._log_sums = torch.full(shape, -torch.inf, device=device)
        spans: dict[Segment, tuple[int, slice]] = {}
        for rank, row in enumerate(order):
            for level, segment in enumerate(paths[row]):
                spans[segment] = level, slice(spans[segment][1].start if segment in spans else rank, rank + 1)
        self._blocks = [
            (segment, span, [part[None, :, span].flatten(2, 3) for part in parts])
            for segment, (level, span) in spans.items()
            for parts in [(self._queries, self._outputs[level], self._log_sums[level])]
        ]

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, style: Style = PLAIN) -> Tensor:
        (rows, width) = self._places.shape
        (_, kv_heads, head_size) = key.shape
        keys, values = self._cache.layers[layer][:, :rows, :, : self._tail]
        keys[self._rows, :, self._places] = key.unflatten(0, (rows, width))
        values[self._rows, :, self._places] = value.unflatten(0, (rows, width))
        query = query.reshape(rows, width, kv_heads, -1, head_size).transpose(1, 2).flatten(2, 3)

        tail_mask, *masks = self._masks_for(style.window)
        for whole, own in zip(
            (self._outputs, self._log_sums), _attend(query, keys, values, tail_mask, style.softcap), strict=True
        ):
            whole[-1] = own.index_select(0, self._order).transpose(0, 1)
        self._queries.copy_(query.index_select(0, self._order).transpose(0, 1))
        for (segment, _, (queries, outputs, log_sums)), mask in zip(self._blocks, masks, strict=True):
            output, log_sum = _attend(
                queries, segment.keys[layer][None], segment.values[layer][None], mask, style.softcap
            )
            outputs.copy_(output)
            log_sums.copy_(log_sum)
        shares = self._log_sums.softmax(0)
        if style.sinks is not None:
            shares *= (self._log_sums.logsumexp(0) - style.sinks.view(kv_heads, 1, -1).repeat(1, 1, width)).sigmoid()
        merged = (self._outputs * shares[..., None]).sum(0).to(query.dtype)
        return merged.unflatten(2, (width, -1)).permute(1, 2, 0, 3, 4)[self._rank].reshape(rows * width, -1)

    def _masks_for(self, window: int | None) -> list[Tensor | None]:
        """The mask for the tails, and then one for each segment, or None where all of it is within the window."""
        if window not in self._masks:
            reach = window or self._last + 1
            masks: list[Tensor | None] = [
                _additive((self._behind < 0) | (self._behind >= reach), self._queries)[:, None]
            ]
            for segment, span, _ in self._blocks:
                if self._last - segment.start < reach:
                    masks.append(None)
                    continue
                places = torch.arange(segment.start, segment.end, device=self._positions.device)
                masks.append(
                    _additive(self._positions[span].reshape(-1, 1) - places >= reach, self._queries)[None, None]
                )
            self._masks[window] = masks
        return self._masks[window]


def _additive(hidden: Tensor, like: Tensor) -> Tensor:
    """A mask to add to scores. It is finite, so that a segment which is hidden whole gets a share of 0, and not NaN."""
    return like.new_zeros(hidden.shape).masked_fill_(hidden, torch.finfo(like.dtype).min / 2)


def _attend(
    query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, softcap: float | None
) -> tuple[Tensor, Tensor]:
    """Attention's output, and the log of its softmax's denominator."""
    if query.is_cpu and softcap is None:
        both: tuple[Tensor, Tensor] = torch._scaled_dot_product_flash_attention_for_cpu(
            query, keys, values, attn_mask=mask
        )
        return both
    return _attend_anywhere(query, keys, values, mask, softcap)


def _attend_anywhere(
    query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, softcap: float | None
) -> tuple[Tensor, Tensor]:
    scores = (query * query.shape[-1] ** -0.5 @ keys.mT).float()
    scores = scores if softcap is None else softcap * (scores / softcap).tanh()
    scores = scores if mask is None else scores + mask
    return scores.softmax(-1).to(values.dtype) @ values, scores.logsumexp(-1)
