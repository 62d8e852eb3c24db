"""Cache breakpoints. From GPT-5.6 on, OpenAI reuses a prefix only if a breakpoint marks its end."""

import re
from typing import Any

from bigotok.backends.api.providers import provider_of
from bigotok.backends.model import Model
from bigotok.calls.completion import Request
from bigotok.files.hashing import digest

_FIRST_VERSION = (5, 6)
_SHORTEST_PREFIX = 1024  # characters; a shorter prefix cannot have the 1,024 tokens that the cache takes
_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def takes_breakpoints(model: Model) -> bool:
    version = re.match(r"gpt-(\d)(?:\.(\d+))?(?:-|$)", model.id)
    if not version or not provider_of(model.provider, str(model.base_url)).has_breakpoints:
        return False
    return (int(version[1]), int(version[2] or 0)) >= _FIRST_VERSION


def with_breakpoint(request: Request) -> dict[str, Any]:
    """Return the fields that send the request's messages with a breakpoint after the part that other items share."""
    messages: list[Any] = list(request.messages)
    place, end = _end_of_shared_part(request)
    shared_texts = [message["content"] for message in messages[:place]] + [messages[place]["content"][:end]]
    if sum(map(len, shared_texts)) < _SHORTEST_PREFIX or not end:
        return {"messages": messages}
    parts = [{"type": "text", "text": shared_texts[-1], **_BREAKPOINT}]
    if rest := messages[place]["content"][end:]:
        parts.append({"type": "text", "text": rest})
    messages[place] = {"role": messages[place]["role"], "content": parts}
    return {"messages": messages, "prompt_cache_key": digest(shared_texts)[:32]}


def _end_of_shared_part(request: Request) -> tuple[int, int]:
    """Return a message's index and a place in it: the last line's end before the question, or an earlier message's.

    If no message holds the question, the last is taken to begin with it. An assistant's turn takes no breakpoint.
    """
    texts = [message["content"] for message in request.messages]
    question = request.question or ""
    asking = next((place for place, text in enumerate(texts) if question and question in text), None)
    if asking is None:
        asking = len(texts) - 1
    elif line_start := texts[asking].rfind("\n", 0, texts[asking].rfind(question)) + 1:
        return asking, line_start
    earlier = [place for place in range(asking) if request.messages[place]["role"] != "assistant"]
    return (earlier[-1], len(texts[earlier[-1]])) if earlier else (0, 0)
