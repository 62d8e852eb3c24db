"""transformers' own `generate`, for architectures that the shared-prefix engine cannot serve."""

from collections import deque
from typing import Any

import torch
import transformers
from torch import Tensor

from bigotok.backends.chat import Chat
from bigotok.backends.engine import Sequence
from bigotok.backends.torch.sampler import next_token


class PlainEngine:
    name = f"transformers {transformers.__version__}"
    window = 4

    def __init__(self, network: Any, chat: Chat) -> None:
        network.generation_config = transformers.GenerationConfig()  # not the model's own defaults
        self._network, self._chat = network, chat
        self._queue: deque[Sequence] = deque()

    def add(self, sequence: Sequence) -> None:
        self._queue.append(sequence)

    def step(self) -> list[Sequence]:
        if not self._queue:
            return []
        sequence = self._queue.popleft()

        def choose(ids: Tensor, logits: Tensor) -> Tensor:
            """Sample the next token with our sampler, and return logits that force it."""
            sequence.output.append(next_token(sequence, logits[0]))
            sequence.finish_reason = self._chat.finish_reason(sequence)
            forced = torch.full_like(logits, -torch.inf)
            forced[0, sequence.output[-1]] = 0
            return forced

        def finished(ids: Tensor, scores: Tensor, **_: Any) -> Tensor:
            return torch.tensor([sequence.finish_reason is not None], device=ids.device)

        ids = torch.tensor([sequence.prompt.ids], device=self._network.device)
        self._network.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=sequence.request.max_tokens,
            logits_processor=transformers.LogitsProcessorList([choose]),
            stopping_criteria=transformers.StoppingCriteriaList([finished]),
        )
        sequence.tokens_cached = 0
        return [sequence]
