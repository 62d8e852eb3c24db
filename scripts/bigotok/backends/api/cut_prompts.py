"""Telling from a server's count of tokens that it dropped a part of the prompt, as Ollama does without an error."""

import re

from bigotok.calls.completion import Request
from bigotok.errors import CallFailedError

_UNSPACED = "\\u3040-\\u30ff\\u4e00-\\u9fff"  # Japanese and Chinese, in which three characters count as a word
_WORD = re.compile(rf"[{_UNSPACED}]{{1,3}}|[^\s{_UNSPACED}]+")
_LEAST_TOKENS_PER_WORD = 0.9  # a tokenizer gives each word a token or more, so this leaves a margin
_FEWEST_WORDS = 300  # a shorter prompt fits any context
_FEWEST_TOKENS = 50  # a lower count is no context's length, but that of a server which counts otherwise


def require_whole_prompt(request: Request, tokens_read: int | None) -> None:
    """Raise an error if the server read fewer tokens than the prompt can have."""
    if tokens_read is None or tokens_read < _FEWEST_TOKENS:
        return
    words = sum(len(_WORD.findall(message["content"])) for message in request.messages)
    if words >= _FEWEST_WORDS and tokens_read < _LEAST_TOKENS_PER_WORD * words:
        raise CallFailedError(
            f"the server cut the prompt: it read {tokens_read:,} tokens of {words:,} words. Lengthen its context, as "
            "with OLLAMA_CONTEXT_LENGTH for Ollama. If it only miscounts, name its `provider` (docs/providers.md)."
        )
