"""Prompt-lookup speculative decoding: draft tokens from a sequence's own text."""

from bigotok.backends.engine import Sequence

_CONTEXTS = (8, 4, 2, 1)  # how many of the latest tokens are looked for
MAX_REACH = 2048  # tokens


def draft(sequence: Sequence, count: int) -> list[int]:
    """Return `count` draft tokens: what followed the latest tokens when they last appeared."""
    if not count:
        return []
    text = "".join(
        map(chr, [*sequence.prompt.ids[-MAX_REACH:], *sequence.output[-MAX_REACH:]])
    )  # a string, for its fast search
    for length in _CONTEXTS:
        if len(text) > length and (at := text.rfind(text[-length:], 0, -1)) >= 0:
            return list(map(ord, (text[at + length :][:count] * count)[:count]))
    return [0] * count
