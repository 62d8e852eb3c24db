"""Telling from a server's count of tokens that it dropped a part of the prompt, as Ollama does without an error."""

import re
import string

from bigotok.calls.completion import Request
from bigotok.errors import CallFailedError

_SIGNS = re.escape(string.punctuation)
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"  # the characters of Japanese and Chinese
# The pieces into which tokenizers split a text before they look anything up, so that each is a token or more.
_PIECE = re.compile(
    rf"""[{_SIGNS}]?[^\s\d{_SIGNS}{_UNSPACED}]+  # a word, with any one sign before it
      | \d{{1,3}} | [{_SIGNS}]+ | [{_UNSPACED}]{{1,3}}""",
    re.VERBOSE,
)
_LEAST_TOKENS_PER_PIECE = 0.85  # a margin for tokenizers that join a few pieces
_SHORTEST_CHECKED = 300  # tokens; a shorter prompt fits any context
_LEAST_CONTEXT = 50  # tokens; a lower count is that of a server which counts otherwise


def require_whole_prompt(request: Request, tokens_read: int | None) -> None:
    """Raise an error if the server read fewer tokens than the prompt can have."""
    if tokens_read is None or tokens_read < _LEAST_CONTEXT:
        return
    pieces = sum(len(_PIECE.findall(message["content"])) for message in request.messages)
    least_tokens = int(_LEAST_TOKENS_PER_PIECE * pieces)
    if least_tokens >= _SHORTEST_CHECKED and tokens_read < least_tokens:
        raise CallFailedError(
            f"the server cut the prompt: it read {tokens_read:,} tokens of at least {least_tokens:,}. Lengthen its "
            "context, as with OLLAMA_CONTEXT_LENGTH for Ollama. If it only miscounts, name its `provider` "
            "(docs/providers.md)."
        )
