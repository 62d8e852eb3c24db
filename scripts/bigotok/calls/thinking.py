"""Telling a reasoning model's trace from its answer, in every family's markers."""

import re

OPEN, CLOSE = "<think>", "</think>"
_OPENS = re.compile(
    r"""<(?:\w+:)?(?:think|thinking|thought)> | ◁think▷ | \[THINK\] | <\|(?:begin_of_thought|START_THINKING)\|>
      | <\|channel\|?>(?:analysis|thought) | \A\s*analysis(?=[A-Z\d]) | \A\s*Here\ is\ my\ thought\ process:""",
    re.VERBOSE,
)
_CLOSES = re.compile(
    r"""</(?:\w+:)?(?:think|thinking|thought)> | ◁/think▷ | \[/THINK\] | <\|(?:end_of_thought|END_THINKING)\|>
      | <\|channel\|>final(?:<\|message\|>)? | <channel\|> | assistantfinal | \[BEGIN\ FINAL\ RESPONSE\]
      | Here\ is\ my\ response:""",
    re.VERBOSE,
)


def _may_hold_marker(text: str) -> bool:
    """Whether the text has a piece that every marker has. Plain search is many times quicker than the patterns."""
    has_sign = "<" in text or "◁" in text or "]" in text
    return has_sign or "analysis" in text or "assistantfinal" in text or "Here is my " in text


def after_thinking(text: str, opened: bool = False) -> str | None:
    """The text that follows the trace, or None while the trace is open.

    `opened` says that the prompt ended inside a trace, as some chat templates have it.
    """
    if not _may_hold_marker(text):
        return None if opened else text
    end = trace_end(text)
    return None if _OPENS.search(text, end) or (opened and not end) else text[end:]


def trace_end(text: str) -> int:
    """The index just after the last closing marker, or 0."""
    return max((match.end() for match in _CLOSES.finditer(text)), default=0)


def closings(text: str) -> int:
    return len(_CLOSES.findall(text))


def closes_unopened(text: str) -> bool:
    """Whether the text ends a trace that it did not begin, which shows that the chat template began it."""
    return _may_hold_marker(text) and bool(_CLOSES.search(text)) and not _OPENS.search(text)


def ends_open(prompt: str) -> bool:
    """Whether a prompt's last words begin a trace."""
    ending = prompt.rstrip()[-40:]
    return any(match.end() == len(ending) for match in _OPENS.finditer(ending))


def is_marker(token: str) -> bool:
    """Whether a special token is part of a marker, and so must be kept in a reply's text."""
    return bool(
        _OPENS.fullmatch(token) or _CLOSES.fullmatch(token) or token in ("<|channel|>", "<|channel>", "<|message|>")
    )
