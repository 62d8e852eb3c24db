"""Attention over a prefix tree. A forward pass is given a `Prefill` or a `Decode`, and every layer calls that."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from bigotok.backends.torch.prefix_tree import Segment

_MIN_GROWTH = 64  # tokens by which the output cache grows, at the least
_ROW_MULTIPLE = 8  # it has rows in multiples of this


class Style(NamedTuple):
    """How a layer's attention differs from the plain causal kind."""

    window: int | None = None  # tokens that a query sees, with its own
    softcap: float | None = None  # the bound of a tanh on the scores
    sinks: Tensor | None = None  # a score for each head, which takes its share of the softmax and adds nothing


PLAIN = Style()


class Attend(Protocol):
    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, style: Style = PLAIN) -> Tensor:
        """Attend in one layer, from three tensors of (tokens, heads, head size) to (tokens, heads x head size)."""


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
        mask = self._mask  # True where a query sees a key
        is_plain_causal = not self._path
        if style.window and style.window < keys.shape[1]:
            mask = mask.triu(self._start - style.window + 1)
            is_plain_causal = False
        if style.softcap is None and style.sinks is None:
            attn_mask = None if is_plain_causal else mask
            output = torch.nn.functional.scaled_dot_product_attention(
                query[None], keys[None], values[None], attn_mask, is_causal=is_plain_causal, enable_gqa=True
            )[0]
        else:  # torch's kernel has neither soft caps nor sinks
            kv_heads = len(keys)
            grouped = query.unflatten(0, (kv_heads, -1))
            additive_mask = _additive_mask(~mask, query)
            output, log_sum = _attend_anywhere(grouped, keys[:, None], values[:, None], additive_mask, style.softcap)
            if style.sinks is not None:
                share_of_keys = (log_sum - style.sinks.view(kv_heads, -1, 1)).sigmoid()  # the sink takes the rest
                output = output * share_of_keys[..., None].to(output.dtype)
            output = output.flatten(0, 1)
        return output.transpose(0, 1).flatten(1)


class OutputCache:
    """The KV cache of generated tokens. Each layer's tensor is (keys and values, rows, KV heads, tokens, head size)."""

    def __init__(self, layers: int, heads: int, head_size: int, dtype: torch.dtype, device: torch.device) -> None:
        self.layers = [torch.zeros(2, 0, heads, 0, head_size, dtype=dtype, device=device) for _ in range(layers)]

    def reserve(self, rows: int, length: int) -> None:
        """Make room for `rows` sequences of `length` tokens, with some to spare, so that reallocating is rare."""
        _, old_rows, heads, old_length, head_size = self.layers[0].shape
        if rows <= old_rows and length <= old_length:
            return
        new_rows = rows + -rows % _ROW_MULTIPLE
        new_length = length + max(_MIN_GROWTH, length // 4)
        kept_rows = min(rows, old_rows)
        kept_length = min(length, old_length)
        for index, old in enumerate(self.layers):
            self.layers[index] = old.new_zeros(2, new_rows, heads, new_length, head_size)
            self.layers[index][:, :kept_rows, :, :kept_length] = old[:, :kept_rows, :, :kept_length]

    def move(self, source: int, target: int, length: int) -> None:
        """Copy the first `length` tokens of the row `source` to the row `target`."""
        for layer in self.layers:
            layer[:, target, :, :length] = layer[:, source, :, :length]


class _Block(NamedTuple):
    """One prompt segment, with views into `Decode`'s buffers for the sequences that share it."""

    segment: Segment
    ranks: slice  # those sequences' places in the sorted order
    queries: Tensor
    outputs: Tensor
    log_sums: Tensor


class Decode:
    """Attention for `width` new tokens of every sequence in the batch.

    A sequence attends to each segment of its prompt, and to its own output so far, which is called its tail. These
    parts are computed apart, and then weighted by their shares of the whole softmax.

    Sorted by their path in the tree, the sequences that share a segment are neighbours, so each segment is read once
    for all of them. A sequence's *row* is its place in the batch, and its *rank* is its place in that sorted order.
    """

    def __init__(
        self, leaves: Sequence[Segment], output_lengths: Sequence[int], width: int, cache: OutputCache, heads: int
    ) -> None:
        like = cache.layers[0]  # gives its dtype and device to the buffers
        _, _, kv_heads, _, head_size = like.shape
        device = like.device
        rows = len(leaves)
        self._tail_length = max(output_lengths) + width
        cache.reserve(rows, self._tail_length)
        self._cache = cache

        paths = [leaf.path() for leaf in leaves]
        order = sorted(range(rows), key=lambda row: [segment.ids[0] for segment in paths[row]])
        self._row_of_rank = torch.tensor(order, device=device)
        self._rank_of_row = self._row_of_rank.argsort()

        # The new tokens' keys and values go to these rows and slots of the cache.
        self._rows = torch.arange(rows, device=device)[:, None]
        self._slots = torch.tensor(output_lengths, device=device)[:, None] + torch.arange(width, device=device)
        # For each KV head, a row has a query for each new token and each query head that shares the KV head.
        query_slots = self._slots.repeat_interleave(heads // kv_heads, 1)
        self._tail_distances = query_slots[..., None] - torch.arange(self._tail_length, device=device)
        prompt_lengths = torch.tensor([leaf.end for leaf in leaves], device=device)
        self._positions = (query_slots + prompt_lengths[:, None])[self._row_of_rank]
        longest = max(leaf.end + length for leaf, length in zip(leaves, output_lengths, strict=True))
        self._last_position = longest + width - 1
        self._masks: dict[int | None, list[Tensor | None]] = {}  # by window

        # The buffers are in order of rank. They have a level for each segment of the longest path, and one for tails.
        levels = max(map(len, paths)) + 1
        shape = (levels, kv_heads, rows, query_slots.shape[1])
        self._queries = like.new_empty(*shape[1:], head_size)
        self._outputs = like.new_zeros(*shape, head_size)
        self._log_sums = torch.full(shape, -torch.inf, device=device)
        self._blocks = self._make_blocks([paths[row] for row in order])

    def _make_blocks(self, sorted_paths: list[list[Segment]]) -> list[_Block]:
        spans: dict[Segment, tuple[int, slice]] = {}  # each segment's level, and the ranks that share it
        for rank, path in enumerate(sorted_paths):
            for level, segment in enumerate(path):
                first_rank = spans[segment][1].start if segment in spans else rank
                spans[segment] = (level, slice(first_rank, rank + 1))
        blocks = []
        for segment, (level, ranks) in spans.items():
            buffers = (self._queries, self._outputs[level], self._log_sums[level])
            views = [buffer[None, :, ranks].flatten(2, 3) for buffer in buffers]
            blocks.append(_Block(segment, ranks, *views))
        return blocks

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, style: Style = PLAIN) -> Tensor:
        rows, width = self._slots.shape
        _, kv_heads, head_size = key.shape
        tail_keys, tail_values = self._cache.layers[layer][:, :rows, :, : self._tail_length]
        tail_keys[self._rows, :, self._slots] = key.unflatten(0, (rows, width))
        tail_values[self._rows, :, self._slots] = value.unflatten(0, (rows, width))
        # This makes it (rows, KV heads, queries, head size).
        query = query.reshape(rows, width, kv_heads, -1, head_size).transpose(1, 2).flatten(2, 3)
        tail_mask, *segment_masks = self._masks_for(style.window)

        # Each sequence attends to its own tail.
        output, log_sum = _attend(query, tail_keys, tail_values, tail_mask, style.softcap)
        self._outputs[-1] = output.index_select(0, self._row_of_rank).transpose(0, 1)
        self._log_sums[-1] = log_sum.index_select(0, self._row_of_rank).transpose(0, 1)

        # All the sequences that share a segment attend to it at once.
        self._queries.copy_(query.index_select(0, self._row_of_rank).transpose(0, 1))
        for (segment, _, queries, outputs, log_sums), mask in zip(self._blocks, segment_masks, strict=True):
            keys = segment.keys[layer][None]
            values = segment.values[layer][None]
            output, log_sum = _attend(queries, keys, values, mask, style.softcap)
            outputs.copy_(output)
            log_sums.copy_(log_sum)

        # The levels are merged by their shares of the softmax, and put back in order of row.
        shares = self._log_sums.softmax(0)
        if style.sinks is not None:
            sinks = style.sinks.view(kv_heads, 1, -1).repeat(1, 1, width)
            shares *= (self._log_sums.logsumexp(0) - sinks).sigmoid()
        merged = (self._outputs * shares[..., None]).sum(0).to(query.dtype)
        by_rank = merged.unflatten(2, (width, -1)).permute(1, 2, 0, 3, 4)
        return by_rank[self._rank_of_row].reshape(rows * width, -1)

    def _masks_for(self, window: int | None) -> list[Tensor | None]:
        """Return the tails' mask, and then each segment's. A segment that is wholly within the window has None."""
        if window in self._masks:
            return self._masks[window]
        reach = window or self._last_position + 1
        hidden_in_tail = (self._tail_distances < 0) | (self._tail_distances >= reach)
        masks: list[Tensor | None] = [_additive_mask(hidden_in_tail, self._queries)[:, None]]
        for block in self._blocks:
            if self._last_position - block.segment.start < reach:
                masks.append(None)
                continue
            key_positions = torch.arange(block.segment.start, block.segment.end, device=self._positions.device)
            distances = self._positions[block.ranks].reshape(-1, 1) - key_positions
            masks.append(_additive_mask(distances >= reach, self._queries)[None, None])
        self._masks[window] = masks
        return masks


def _additive_mask(hidden: Tensor, like: Tensor) -> Tensor:
    """Return a mask to add to scores, which is very low where `hidden` is true.

    It is finite, so that a segment which is wholly hidden gets a share of 0, and not NaN.
    """
    return like.new_zeros(hidden.shape).masked_fill_(hidden, torch.finfo(like.dtype).min / 2)


def _attend(
    query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, softcap: float | None
) -> tuple[Tensor, Tensor]:
    """Return attention's output, and the log of its softmax's denominator. Uses torch's CPU kernel where it can."""
    if query.is_cpu and softcap is None:
        both: tuple[Tensor, Tensor] = torch._scaled_dot_product_flash_attention_for_cpu(
            query, keys, values, attn_mask=mask
        )
        return both
    return _attend_anywhere(query, keys, values, mask, softcap)


def _attend_anywhere(
    query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, softcap: float | None
) -> tuple[Tensor, Tensor]:
    """Do as `_attend` does, in plain operations that run on any device."""
    scores = (query * query.shape[-1] ** -0.5 @ keys.mT).float()
    if softcap is not None:
        scores = softcap * (scores / softcap).tanh()
    if mask is not None:
        scores = scores + mask
    return scores.softmax(-1).to(values.dtype) @ values, scores.logsumexp(-1)
