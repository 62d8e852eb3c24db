"""transformers' own `generate`, for architectures that the shared-prefix engine cannot serve."""

from collections import deque
from typing import Any

import torch
import transformers
from torch import Tensor

from bigotok.backends.base import Chain
from bigotok.backends.chat import Chat
from bigotok.backends.torch.sampler import next_token


class PlainEngine:
    name = f"transformers {transformers.__version__}"
    window = 4

    def __init__(self, network: Any, chat: Chat) -> None:
        network.generation_config = transformers.GenerationConfig()  # not the model's own defaults
        self._network, self._chat = network, chat
        self._queue: deque[Chain] = deque()

    def add(self, chain: Chain) -> None:
        self._queue.append(chain)

    def step(self) -> list[Chain]:
        if not self._queue:
            return []
        chain = self._queue.popleft()

        def choose(ids: Tensor, logits: Tensor) -> Tensor:
            """Our sampler picks, and leaves greedy decoding no other token."""
            chain.output.append(next_token(chain, logits[0]))
            chain.finish_reason = self._chat.finish_reason(chain)
            forced = torch.full_like(logits, -torch.inf)
            forced[0, chain.output[-1]] = 0
            return forced

        def finished(ids: Tensor, scores: Tensor, **_: Any) -> Tensor:
            return torch.tensor([chain.finish_reason is not None], device=ids.device)

        ids = torch.tensor([chain.prompt.ids], device=self._network.device)
        self._network.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=chain.request.max_tokens,
            logits_processor=transformers.LogitsProcessorList([choose]),
            stopping_criteria=transformers.StoppingCriteriaList([finished]),
        )
        chain.tokens_cached = 0
        return [chain]
