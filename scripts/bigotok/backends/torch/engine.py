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
from bigotok.backends.torch.network import Forward, Network, rescaling_length
from bigotok.backends.torch.plain_engine import PlainEngine
from bigotok.backends.torch.prefix_tree import PrefixTree, Segment
from bigotok.backends.torch.sampler import append_token, draft
from bigotok.backends.torch.shared_attention import Decode, OutputCache, Prefill
from bigotok.errors import BigotokError

log = logging.getLogger(__name__)
_PREFILL_TOKENS = 1024  # a prompt is prefilled in chunks of this size, which bounds the attention mask
# Up to about this many tokens, a step mostly waits for weights and keys, so guessed tokens ride almost free.
_CHEAP_TOKENS = 28
_PLAIN_ROWS = 16  # the largest batch for a model that cannot share a cache
MAX_STEP_WIDTH = 4  # the most tokens of one sequence in a step: its latest, and guesses at the next ones


def load(model: Model, pin: PinnedModel, context: int, location: object) -> Backend:
    """Fetch the model's files if need be, and load them. Only an endpoint has a use for `location`."""
    folder = model_folder(model, pin, weights=True)
    chat = Chat(folder, model)
    engine = load_engine(folder, model, chat, pin.dtype_for(model))
    return LocalBackend(engine, chat, context)


def load_engine(folder: Path, model: Model, chat: Chat, dtype: str) -> Engine:
    """Load the weights into the fastest engine that can run them.

    First choice is our own `Decoder`, and second transformers' model with our attention; both share prefixes.
    The last resort is transformers' `generate`.
    """
    require_device(model.torch_device)
    transformers.logging.disable_progress_bar()
    torch_dtype = getattr(torch, dtype)
    try:
        config = transformers.AutoConfig.from_pretrained(folder)
        if decoder.is_supported(folder, config):
            forward = decoder.Decoder(folder, config, torch_dtype, torch.device(model.torch_device))
            return SharedPrefixEngine(forward, chat, model)
        causal_lm = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch_dtype)
        causal_lm = causal_lm.to(model.torch_device).eval()
    except (OSError, ValueError, SafetensorError) as error:
        raise BigotokError(f"cannot load {model.id} as a causal language model: {error}") from error

    network = Network(causal_lm)
    rescales_after = rescaling_length(config)
    if not network.shares_a_cache():
        log.warning("%s cannot share a cache between sequences, so it runs in plain batches.", model.id)
        # In a batch, one long sequence would rescale the positions of all.
        rows = 1 if rescales_after else min(model.batch_size, _PLAIN_ROWS)
        return PlainEngine(causal_lm, chat, rows)
    network.pack()
    engine = SharedPrefixEngine(network, chat, model)
    if rescales_after:
        return _ByLength(engine, PlainEngine(causal_lm, chat, rows=1), rescales_after)
    return engine


class _ByLength:
    """An engine that sends a sequence to `long` if it may grow past `limit` tokens, and to `short` otherwise."""

    def __init__(self, short: Engine, long: Engine, limit: int) -> None:
        self._short = short
        self._long = long
        self._limit = limit
        self.name = short.name
        self.window = short.window

    def add(self, sequence: Sequence) -> None:
        longest = len(sequence.prompt.ids) + sequence.request.max_tokens + MAX_STEP_WIDTH
        engine = self._short if longest <= self._limit else self._long
        engine.add(sequence)

    def step(self) -> list[Sequence]:
        return self._short.step() + self._long.step()


class SharedPrefixEngine:
    """An engine with continuous batching, in which a waiting sequence takes the row of one that has finished.

    Prompts' keys and values are in a `PrefixTree`, so a shared prefix is computed once. Those of outputs are in an
    `OutputCache`, with a row for each sequence.
    """

    name = f"transformers {transformers.__version__}"

    def __init__(self, decoder: Forward, chat: Chat, model: Model) -> None:
        self._decoder = decoder
        self._chat = chat
        self._device = decoder.device
        layers = decoder.layers
        token_bytes = 2 * layers * decoder.kv_heads * decoder.head_size * decoder.dtype.itemsize
        # Half of the cache is for prompts, half for outputs that all run to the cap.
        self._prompt_room = int(model.cache_gb * 2**30 / token_bytes / 2)  # tokens
        self._max_rows = max(1, min(model.batch_size, self._prompt_room // model.max_tokens))
        self.window = 4 * self._max_rows
        self._cache = OutputCache(layers, decoder.kv_heads, decoder.head_size, decoder.dtype, decoder.device)
        self._tree = PrefixTree()
        self._latest_prompt = self._tree.match(())  # held, since the next prompt is likely to share it
        self._queue: deque[Sequence] = deque()
        self._batch: list[tuple[Sequence, Segment]] = []  # each sequence, with the leaf at which its prompt ends

    def add(self, sequence: Sequence) -> None:
        self._queue.append(sequence)

    @torch.inference_mode()
    def step(self) -> list[Sequence]:
        """Fill the batch, run one forward pass, and return the sequences that finished.

        Each sequence is fed its latest token. In a small batch it is also fed guesses at the next ones, and gains a
        further token for each guess that is right.
        """
        self._fill_batch()
        if not self._batch:
            return []
        sequences, leaves = zip(*self._batch, strict=True)
        # A guess stays within the cap, since a model may have no position past it.
        room = min(sequence.request.max_tokens - len(sequence.output) for sequence in sequences)
        width = max(1, min(MAX_STEP_WIDTH, _CHEAP_TOKENS // len(sequences), room))
        output_lengths = [len(sequence.output) for sequence in sequences]
        inputs = []
        positions: list[int] = []
        for sequence, leaf in self._batch:
            latest_token = (sequence.output or sequence.prompt.ids)[-1]
            inputs.append([latest_token, *draft(sequence, width - 1)])
            start = leaf.end + len(sequence.output)
            positions += range(start, start + width)

        attend = Decode(leaves, output_lengths, width, self._cache, self._decoder.heads)
        logits = self._decoder(self._tensor(inputs).flatten(), self._tensor(positions), attend)
        for sequence, tokens, sequence_logits in zip(sequences, inputs, logits.split(width), strict=True):
            self._extend(sequence, tokens[1:], sequence_logits)
        # From the last row up, since dropping a row moves the last one into its place.
        return [self._drop(row) for row in reversed(range(len(sequences))) if sequences[row].finish_reason]

    def _fill_batch(self) -> None:
        """Admit waiting sequences while there is a free row, and room for their prompts. An empty batch takes any."""
        while self._queue and len(self._batch) < self._max_rows:
            if self._batch and self._tree.tokens > self._prompt_room:
                break
            self._admit(self._queue.popleft())

    def _extend(self, sequence: Sequence, guesses: list[int], logits: torch.Tensor) -> None:
        """Sample tokens for as long as they match the draft. The draft therefore never changes the output."""
        for guess, row in zip([*guesses, None], logits, strict=True):
            append_token(sequence, row)
            sequence.finish_reason = self._chat.finish_reason(sequence)
            if sequence.finish_reason or sequence.output[-1] != guess:
                return

    def _admit(self, sequence: Sequence) -> None:
        """Prefill the part of the prompt that is not cached, and add the sequence to the batch.

        The prompt's last token is left for `step`, which needs its logits.
        """
        ids = sequence.prompt.ids[:-1]
        leaf = self._tree.match(ids)
        sequence.tokens_cached = leaf.end
        while chunk := ids[leaf.end : leaf.end + _PREFILL_TOKENS]:
            attend = Prefill(leaf, len(chunk), self._device)
            positions = range(leaf.end, leaf.end + len(chunk))
            self._decoder(self._tensor(chunk), self._tensor(positions), attend, logits=False)
            leaf = self._tree.extend(leaf, chunk, attend.keys, attend.values)
        self._tree.hold(leaf)  # for the sequence, until it is dropped
        self._tree.hold(leaf)  # as the latest prompt, until the next is admitted
        self._tree.release(self._latest_prompt)
        self._latest_prompt = leaf
        self._batch.append((sequence, leaf))

    def _drop(self, row: int) -> Sequence:
        """Take a finished sequence out, and move the last row into its place."""
        sequence, leaf = self._batch[row]
        self._tree.release(leaf)
        last_sequence, last_leaf = self._batch.pop()
        last_row = len(self._batch)
        if row < last_row:
            self._batch[row] = (last_sequence, last_leaf)
            self._cache.move(last_row, row, len(last_sequence.output))
        return sequence

    def _tensor(self, rows: Any) -> torch.Tensor:
        return torch.tensor(rows, device=self._device)
