"""transformers' own `generate` on batches, for models that cannot share a cache, such as state-space ones."""

from collections import abc, deque
from functools import cached_property
from typing import Any

import torch
import transformers
from torch import Tensor

from bigotok.backends.chat import Chat
from bigotok.backends.engine import Sequence
from bigotok.backends.torch.network import logits_agree
from bigotok.backends.torch.sampler import append_token


class PlainEngine:
    """An engine that runs one fixed batch at a time through `generate`, with our sampler and our stopping rules."""

    name = f"transformers {transformers.__version__}"

    def __init__(self, network: Any, chat: Chat, rows: int) -> None:
        network.generation_config = transformers.GenerationConfig(pad_token_id=0)  # not the model's own defaults
        self._network = network
        self._chat = chat
        self._rows = rows
        self.window = 4 * rows
        self._queue: deque[Sequence] = deque()

    def add(self, sequence: Sequence) -> None:
        self._queue.append(sequence)

    @torch.inference_mode()
    def step(self) -> list[Sequence]:
        """Generate the next batch to its end, and return it."""
        if not self._queue:
            return []
        self._network.set_attn_implementation("sdpa" if self._network._supports_sdpa else "eager")
        batch = self._take_batch()

        def choose(ids: Tensor, logits: Tensor) -> Tensor:
            """Sample each next token with our sampler, and return logits that force it."""
            forced = torch.full_like(logits, -torch.inf)
            for row, sequence in enumerate(batch):
                if not sequence.finish_reason:
                    append_token(sequence, logits[row])
                    sequence.finish_reason = self._chat.finish_reason(sequence)
                    sequence.tokens_cached = 0
                forced[row, sequence.output[-1]] = 0
            return forced

        def finished(ids: Tensor, scores: Tensor, **_: Any) -> Tensor:
            return torch.tensor([sequence.finish_reason is not None for sequence in batch], device=ids.device)

        self._network.generate(
            **self._padded([sequence.prompt.ids for sequence in batch]),
            max_new_tokens=max(sequence.request.max_tokens for sequence in batch),
            logits_processor=transformers.LogitsProcessorList([choose]),
            stopping_criteria=transformers.StoppingCriteriaList([finished]),
        )
        return batch

    def _take_batch(self) -> list[Sequence]:
        """Remove from the queue the oldest sequence, and as many as can run beside it."""
        length = len(self._queue[0].prompt.ids)
        compatible = [sequence for sequence in self._queue if len(sequence.prompt.ids) == length or self._can_pad]
        batch = compatible[: self._rows]
        self._queue = deque(sequence for sequence in self._queue if sequence not in batch)
        return batch

    @cached_property
    def _can_pad(self) -> bool:
        """Whether padding on the left changes no logit. If it does, a batch has prompts of one length."""
        short = (5, 9, 3)
        settings = {"max_new_tokens": 2, "output_logits": True, "return_dict_in_generate": True}

        def logits_of_first(prompts: list[tuple[int, ...]]) -> Tensor:
            result = self._network.generate(**self._padded(prompts), **settings)
            logits: Tensor = result.logits[-1][0].float()
            return logits

        alone = logits_of_first([short])
        padded = logits_of_first([short, short * 3])
        return logits_agree(padded, alone, self._network.dtype)

    def _padded(self, prompts: abc.Sequence[tuple[int, ...]]) -> dict[str, Tensor]:
        width = max(map(len, prompts))
        device = self._network.device
        ids = torch.tensor([(0,) * (width - len(prompt)) + prompt for prompt in prompts], device=device)
        mask = torch.tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts], device=device)
        return {"input_ids": ids, "attention_mask": mask}
