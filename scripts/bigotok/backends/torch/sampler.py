"""Choosing the next token, in vLLM's order: penalty, temperature, top-k, top-p."""

import torch
import transformers
from torch import Tensor

from bigotok.backends.engine import Sequence
from bigotok.files.hashing import seed_from


def append_token(sequence: Sequence, logits: Tensor) -> None:
    """Add the next token to the sequence. Its log-probability is the model's own, before any sampler, as vLLM's is."""
    token = next_token(sequence, logits)
    sequence.output.append(token)
    if sequence.request.logprobs:
        sequence.logprobs.append(float(logits.float().log_softmax(-1)[token]))


def next_token(sequence: Sequence, logits: Tensor) -> int:
    """Sample the next token. The random number hashes the seed and position, so batching cannot affect it."""
    request, scores = sequence.request, logits[None].float()
    if request.repetition_penalty != 1:
        seen = torch.tensor([[*sequence.prompt.ids, *sequence.output]], device=logits.device)
        scores = transformers.RepetitionPenaltyLogitsProcessor(request.repetition_penalty)(seen, scores)
    if request.temperature == 0:
        return int(scores.argmax())
    scores = scores / request.temperature
    if request.top_k:
        scores = transformers.TopKLogitsWarper(request.top_k)(None, scores)
    if request.top_p < 1:
        scores = transformers.TopPLogitsWarper(request.top_p)(None, scores)
    cumulative = scores[0].softmax(-1).cumsum(-1)
    uniform = (seed_from(request.seed, len(sequence.output)) + 1) / 2**63
    return int(torch.searchsorted(cumulative, cumulative[-1] * uniform))
