"""The transformers back end: a batch that is refilled as chains finish, over shared prefixes."""

import logging
from collections import deque
from pathlib import Path
from typing import Any

import torch
import transformers

from bigotok.backends.base import Chain, Engine
from bigotok.backends.chat import Chat
from bigotok.backends.devices import require_device
from bigotok.backends.packed_linear import pack_linear_layers
from bigotok.backends.plain_engine import PlainEngine
from bigotok.backends.prefix_tree import PrefixTree, Segment
from bigotok.backends.sampler import next_token
from bigotok.backends.shared_attention import IMPLEMENTATION, Decode, Prefill, Tails
from bigotok.errors import BigotokError
from bigotok.study.model import Model

log = logging.getLogger(__name__)
# Architectures with plain causal attention, each tested against `generate`.
SHARED_ARCHITECTURES = ("llama", "mistral", "qwen2", "qwen3")
_PREFILL_TOKENS = 1024  # at a time, which bounds the attention mask


def load_engine(folder: Path, model: Model, chat: Chat, dtype: str) -> Engine:
    require_device(model.torch_device)
    transformers.logging.disable_progress_bar()
    try:
        network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=getattr(torch, dtype))
    except (OSError, ValueError) as error:
        raise BigotokError(f"cannot load {model.id} as a causal language model: {error}") from error
    network.to(model.torch_device).eval()
    if obstacle := _obstacle(network.config):
        log.warning("%s uses %s, so it runs through plain `generate`, a chain at a time.", model.id, obstacle)
        return PlainEngine(network, chat)
    return SharedEngine(network, chat, model)


def _obstacle(config: Any) -> str | None:
    if config.model_type not in SHARED_ARCHITECTURES:
        return f"the {config.model_type} architecture"
    if getattr(config, "sliding_window", None):
        return "sliding-window attention"
    if config.rope_parameters.get("rope_type") in ("dynamic", "longrope"):
        return "positions that change with the sequence's length"
    return None


class SharedEngine:
    name = f"transformers {transformers.__version__}"

    def __init__(self, network: Any, chat: Chat, model: Model) -> None:
        network.set_attn_implementation(IMPLEMENTATION)
        pack_linear_layers(network)
        self._network, self._chat, self._device = network, chat, network.device
        config, weight = network.config, next(network.parameters())
        self._heads, layers = config.num_attention_heads, config.num_hidden_layers
        head_size = getattr(config, "head_dim", None) or config.hidden_size // self._heads
        token_bytes = 2 * layers * config.num_key_value_heads * head_size * weight.element_size()
        # Half of the cache is for prompts, half for outputs that all run to the cap.
        self._prompt_room = int(model.cache_gb * 2**30 / token_bytes / 2)
        self._rows = max(1, min(model.batch_size, self._prompt_room // model.max_tokens))
        self.window = 4 * self._rows
        self._tails = Tails(layers, config.num_key_value_heads, head_size, weight)
        self._tree = PrefixTree()
        self._latest = self._tree.match(())  # held, since the next prompt is likely to share it
        self._queue: deque[Chain] = deque()
        self._batch: list[tuple[Chain, Segment]] = []

    def add(self, chain: Chain) -> None:
        self._queue.append(chain)

    @torch.inference_mode()
    def step(self) -> list[Chain]:
        while self._queue and len(self._batch) < self._rows:
            if self._batch and self._tree.tokens > self._prompt_room:
                break
            self._admit(self._queue.popleft())
        if not self._batch:
            return []
        chains, leaves = zip(*self._batch, strict=True)
        attend = Decode(leaves, [len(chain.output) for chain in chains], self._tails, self._heads)
        logits = self._network(
            input_ids=self._tensor([[(chain.output or chain.prompt.ids)[-1]] for chain in chains]),
            position_ids=self._tensor([[leaf.end + len(chain.output)] for chain, leaf in self._batch]),
            use_cache=False,
            attend=attend,
        ).logits[:, -1]
        for chain, row in zip(chains, logits, strict=True):
            chain.output.append(next_token(chain, row))
            chain.finish_reason = self._chat.finish_reason(chain)
        return [self._drop(row) for row in reversed(range(len(chains))) if chains[row].finish_reason]

    def _admit(self, chain: Chain) -> None:
        """Compute what is new in the prompt. Its last token is left to the chain's first step."""
        ids = chain.prompt.ids[:-1]
        leaf = self._tree.match(ids)
        chain.tokens_cached = leaf.end
        while new := ids[leaf.end : leaf.end + _PREFILL_TOKENS]:
            attend = Prefill(leaf, len(new), self._device)
            self._network.base_model(
                input_ids=self._tensor([new]),
                position_ids=self._tensor([range(leaf.end, leaf.end + len(new))]),
                use_cache=False,
                attend=attend,
            )
            leaf = self._tree.extend(leaf, new, attend.keys, attend.values)
        self._tree.hold(leaf)
        self._tree.hold(leaf)
        self._tree.release(self._latest)
        self._latest = leaf
        self._batch.append((chain, leaf))

    def _drop(self, row: int) -> Chain:
        """Take a finished chain out, and move the last row into its place."""
        chain, leaf = self._batch[row]
        self._tree.release(leaf)
        last = self._batch.pop()
        if row < len(self._batch):
            self._batch[row] = last
            self._tails.move(len(self._batch), row, len(last[0].output))
        return chain

    def _tensor(self, rows: Any) -> torch.Tensor:
        return torch.tensor(rows, device=self._device)
