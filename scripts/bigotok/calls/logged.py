"""A logged request as text, for all that measures or shows a prompt. A server is sent the request itself."""

import json
from collections.abc import Mapping
from typing import Any, cast

from bigotok.calls.completion import Message, Role
from bigotok.files.hashing import digest

LIMIT_KEYS = ("max_tokens", "max_completion_tokens")
_SHOWN_KEYS = ("tools", "functions", "tool_choice", "response_format")  # which a model reads, as it does the turns
_SYSTEM_ROLES = ("system", "developer")


def as_turns(request: Mapping[str, Any]) -> list[Message]:
    """Return the request's messages with text for their content parts and tool calls."""
    return [Message(role=cast(Role, message["role"]), content=_text_of(message)) for message in request["messages"]]


def transcript(request: Mapping[str, Any]) -> str:
    """Return the whole request for a judge or a person to read."""
    parts = [f"[{name}]\n{_as_json(request[name])}" for name in _SHOWN_KEYS if request.get(name)]
    parts += [f"[{turn['role']}]\n{turn['content']}" for turn in as_turns(request)]
    return _well_formed("\n\n".join(parts))


def with_system(request: Mapping[str, Any], system: str | None) -> dict[str, Any]:
    """Return the request with this system prompt, if there is one, in place of the one that it begins with."""
    if system is None:
        return dict(request)
    messages = list(request["messages"])
    role = "system"
    while messages and messages[0]["role"] in _SYSTEM_ROLES:
        role = messages.pop(0)["role"]
    return {**request, "messages": [{"role": role, "content": system}, *messages]}


def _text_of(message: Mapping[str, Any]) -> str:
    content = message.get("content") or []
    texts = [_text_of_part(part) for part in (content if isinstance(content, list) else [content])]
    texts += [_as_json(message[name]) for name in ("tool_calls", "function_call") if message.get(name)]
    return _well_formed("\n".join(texts))


def _text_of_part(part: Any) -> str:
    """Return a part's text. An image or a file gets a short name that tells it from others."""
    if not isinstance(part, dict):
        return str(part)
    return str(part["text"]) if "text" in part else f"[{part.get('type')} {digest(part)[:12]}]"


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _well_formed(text: str) -> str:
    return text.encode(errors="replace").decode()
