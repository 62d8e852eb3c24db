"""A prompt as a server's cache sees it: one text, whose beginning can be reused."""

from collections.abc import Iterable

from bigotok.calls.completion import Message

WARM_STEP = 256  # characters; a completion's `chars_warm` is rounded down to a multiple of this, or is the whole prompt


def prompt_text(messages: Iterable[Message]) -> str:
    """Join the messages, each after a mark of its role."""
    return "".join(f"\0{message['role'][:1]}{message['content']}" for message in messages)
