"""Guessing a sequence's next tokens from its own text, for a step to check at little cost (prompt lookup)."""

from bigotok.backends.engine import Sequence

_CONTEXTS = (8, 4, 2, 1)  # how many of the latest tokens are looked for
_REACH = 2048  # tokens


def draft(sequence: Sequence, count: int) -> list[int]:
    """What followed the latest tokens when they last appeared. Always `count` tokens."""
    if not count:
        return []
    text = "".join(
        map(chr, [*sequence.prompt.ids[-_REACH:], *sequence.output[-_REACH:]])
    )  # a string, for its fast search
    for length in _CONTEXTS:
        if len(text) > length and (at := text.rfind(text[-length:], 0, -1)) >= 0:
            return list(map(ord, (text[at + length :][:count] * count)[:count]))
    return [0] * count
