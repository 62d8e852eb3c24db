"""Telling a reasoning model's trace from its answer."""

OPEN, CLOSE = "<think>", "</think>"


def after_thinking(text: str, opened: bool = False) -> str | None:
    """The text that follows the trace, or None while the trace is open.

    `opened` says that the prompt ended inside a trace, as some chat templates have it.
    """
    _, closed, rest = text.rpartition(CLOSE)
    return None if OPEN in rest or (opened and not closed) else rest
