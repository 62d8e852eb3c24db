"""Choosing a sequence's next token, and guessing those that follow it."""

import torch
import transformers
from torch import Tensor

from bigotok.backends.engine import Sequence
from bigotok.files.hashing import seed_from

_MATCH_LENGTHS = (8, 4, 2, 1)  # how many of the latest tokens a draft looks for, longest first
MAX_REACH = 2048  # a draft searches this many of the last tokens, of both the prompt and the output


def append_token(sequence: Sequence, logits: Tensor) -> None:
    """Add the next token to the sequence. Its log-probability is the model's own, before any sampler, as vLLM's is."""
    token = next_token(sequence, logits)
    sequence.output.append(token)
    if sequence.request.logprobs:
        sequence.logprobs.append(float(logits.float().log_softmax(-1)[token]))


def next_token(sequence: Sequence, logits: Tensor) -> int:
    """Sample the next token, in vLLM's order: penalty, temperature, top-k, top-p.

    The random number is a hash of the seed and the position, so batching cannot affect it.
    """
    request = sequence.request
    scores = logits[None].float()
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


def draft(sequence: Sequence, count: int) -> list[int]:
    """Guess `count` tokens: what followed the latest ones when they last appeared (prompt-lookup decoding)."""
    if not count:
        return []
    recent_ids = [*sequence.prompt.ids[-MAX_REACH:], *sequence.output[-MAX_REACH:]]
    text = "".join(map(chr, recent_ids))  # a character for each token, since str searches fast
    for length in _MATCH_LENGTHS:
        if len(text) <= length:
            continue
        start = text.rfind(text[-length:], 0, -1)
        if start >= 0:
            following = text[start + length :][:count]
            guesses = (following * count)[:count]  # repeated, if the text ends before `count` tokens
            return list(map(ord, guesses))
    return [0] * count
