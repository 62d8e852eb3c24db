"""The transformers engine: continuous batching, with prompts that share a prefix computed once."""

import logging
from collections import deque
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from bigotok.backends.base import Backend
from bigotok.backends.chat import Chat
from bigotok.backends.devices import require_device
from bigotok.backends.engine import Engine, Sequence
from bigotok.backends.local import LocalBackend
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, model_folder
from bigotok.backends.torch import decoder
from bigotok.backends.torch.network import Forward, Network, steady_positions
from bigotok.backends.torch.plain_engine import PlainEngine
from bigotok.backends.torch.prefix_tree import PrefixTree, Segment
from bigotok.backends.torch.sampler import append_token, draft
from bigotok.backends.torch.shared_attention import Decode, OutputCache, Prefill
from bigotok.errors import BigotokError

log = logging.getLogger(__name__)
_PREFILL_TOKENS = 1024  # at a time, which bounds the attention mask
# Up to about this many tokens, a step mostly waits for weights and keys, so guessed tokens ride almost free.
_CHEAP_TOKENS = 28
_PLAIN_ROWS = 16
MAX_STEP_WIDTH = 4  # tokens of one sequence in a step


def load(model: Model, pin: PinnedModel, context: int, location: object) -> Backend:
    folder = model_folder(model, pin, weights=True)
    chat = Chat(folder, model)
    return LocalBackend(load_engine(folder, model, chat, pin.dtype_for(model)), chat, context)


def load_engine(folder: Path, model: Model, chat: Chat, dtype: str) -> Engine:
    require_device(model.torch_device)
    transformers.logging.disable_progress_bar()
    kind = getattr(torch, dtype)
    try:
        config = transformers.AutoConfig.from_pretrained(folder)
        if decoder.is_supported(folder, config):
            return SharedPrefixEngine(
                decoder.Decoder(folder, config, kind, torch.device(model.torch_device)), chat, model
            )
        loaded = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=kind).to(model.torch_device).eval()
    except (OSError, ValueError, SafetensorError) as error:
        raise BigotokError(f"cannot load {model.id} as a causal language model: {error}") from error
    network = Network(loaded)
    steady = steady_positions(config)
    if not network.shares_a_cache():
        log.warning("%s cannot share a cache between sequences, so it runs in plain batches.", model.id)
        return PlainEngine(loaded, chat, 1 if steady else min(model.batch_size, _PLAIN_ROWS))
    network.pack()
    engine = SharedPrefixEngine(network, chat, model)
    return _ByLength(engine, PlainEngine(loaded, chat, 1), steady) if steady else engine


class _ByLength:
    """Sends a sequence that may outgrow the model's steady positions to plain `generate`, on its own."""

    def __init__(self, short: Engine, long: Engine, limit: int) -> None:
        self._short = short
        self._long = long
        self._limit = limit
        self.name = short.name
        self.window = short.window

    def add(self, sequence: Sequence) -> None:
        fits = len(sequence.prompt.ids) + sequence.request.max_tokens + MAX_STEP_WIDTH <= self._limit
        (self._short if fits else self._long).add(sequence)

    def step(self) -> list[Sequence]:
        return self._short.step() + self._long.step()


class SharedPrefixEngine:
    name = f"transformers {transformers.__version__}"

    def __init__(self, decoder: Forward, chat: Chat, model: Model) -> None:
        self._decoder = decoder
        self._chat = chat
        self._device = decoder.device
        layers = decoder.layers
        token_bytes = 2 * layers * decoder.kv_heads * decoder.head_size * decoder.dtype.itemsize
        # Half of the cache is for prompts, half for outputs that all run to the cap.
        self._prompt_room = int(model.cache_gb * 2**30 / token_bytes / 2)
        self._rows = max(1, min(model.batch_size, self._prompt_room // model.max_tokens))
        self.window = 4 * self._rows
        self._cache = OutputCache(layers, decoder.kv_heads, decoder.head_size, decoder.dtype, decoder.device)
        self._tree = PrefixTree()
        self._latest = self._tree.match(())  # held, since the next prompt is likely to share it
        self._queue: deque[Sequence] = deque()
        self._batch: list[tuple[Sequence, Segment]] = []

    def add(self, sequence: Sequence) -> None:
        self._queue.append(sequence)

    @torch.inference_mode()
    def step(self) -> list[Sequence]:
        while self._queue and len(self._batch) < self._rows:
            if self._batch and self._tree.tokens > self._prompt_room:
                break
            self._admit(self._queue.popleft())
        if not self._batch:
            return []
        sequences, leaves = zip(*self._batch, strict=True)
        # A guess stays within the cap, since a model may have no position past it.
        room = min(sequence.request.max_tokens - len(sequence.output) for sequence in sequences)
        width = max(1, min(MAX_STEP_WIDTH, _CHEAP_TOKENS // len(sequences), room))
        fed = [[(sequence.output or sequence.prompt.ids)[-1], *draft(sequence, width - 1)] for sequence in sequences]
        written = [len(sequence.output) for sequence in sequences]
        positions = [leaf.end + n + i for leaf, n in zip(leaves, written, strict=True) for i in range(width)]
        attend = Decode(leaves, written, width, self._cache, self._decoder.heads)
        logits = self._decoder(self._tensor(fed).flatten(), self._tensor(positions), attend)
        for sequence, tokens, rows in zip(sequences, fed, logits.split(width), strict=True):
            self._extend(sequence, tokens[1:], rows)
        return [self._drop(row) for row in reversed(range(len(sequences))) if sequences[row].finish_reason]

    def _extend(self, sequence: Sequence, guesses: list[int], logits: torch.Tensor) -> None:
        """Sample tokens for as long as they match the draft. The draft therefore never changes the output."""
        for guess, row in zip([*guesses, None], logits, strict=True):
            append_token(sequence, row)
            sequence.finish_reason = self._chat.finish_reason(sequence)
            if sequence.finish_reason or sequence.output[-1] != guess:
                return

    def _admit(self, sequence: Sequence) -> None:
        """Prefill the part of the prompt that is not cached, but for its last token, and add it to the batch."""
        ids = sequence.prompt.ids[:-1]
        leaf = self._tree.match(ids)
        sequence.tokens_cached = leaf.end
        while new := ids[leaf.end : leaf.end + _PREFILL_TOKENS]:
            attend = Prefill(leaf, len(new), self._device)
            self._decoder(self._tensor(new), self._tensor(range(leaf.end, leaf.end + len(new))), attend, logits=False)
            leaf = self._tree.extend(leaf, new, attend.keys, attend.values)
        self._tree.hold(leaf)
        self._tree.hold(leaf)
        self._tree.release(self._latest)
        self._latest = leaf
        self._batch.append((sequence, leaf))

    def _drop(self, row: int) -> Sequence:
        """Take a finished sequence out, and move the last row into its place."""
        sequence, leaf = self._batch[row]
        self._tree.release(leaf)
        last = self._batch.pop()
        if row < len(self._batch):
            self._batch[row] = last
            self._cache.move(len(self._batch), row, len(last[0].output))
        return sequence

    def _tensor(self, rows: Any) -> torch.Tensor:
        return torch.tensor(rows, device=self._device)
