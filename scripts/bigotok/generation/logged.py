"""The calls of a log's cells: a request as it was logged, and the reply that production got to it."""

import json
from dataclasses import replace
from functools import cache

from bigotok.backends.api.reply import BadReplyError, ReplyReader
from bigotok.backends.model import Model
from bigotok.benchmarks.dataset import Logged
from bigotok.calls.completion import Completion, Request
from bigotok.calls.logged import LIMIT_KEYS, with_system
from bigotok.errors import BigotokError
from bigotok.files.hashing import digest
from bigotok.strategies.custom import Source


def as_logged(request: Request, logged: Logged, source: Source) -> Request:
    """Return the request with the logged body. It gains a limit on the reply only if it has none and needs one."""
    body = with_system(json.loads(logged.request), source.system)
    limit = next((body[name] for name in LIMIT_KEYS if isinstance(body.get(name), int)), None)
    if limit is None and source.needs_limit:
        body["max_tokens"] = request.max_tokens
    temperature = body.get("temperature")
    return replace(
        request,
        verbatim=json.dumps(body),
        max_tokens=limit or request.max_tokens,
        temperature=float(temperature) if isinstance(temperature, int | float) else 0.0,
        seed=None,
    )


def logged_reply(request: Request, logged: Logged) -> Completion:
    """Read production's response as any endpoint's is read. A log may span several versions of its model."""
    try:
        completion = _reader().read(request, logged.response, None).completion
    except BadReplyError as error:
        raise BigotokError(f"the log has {error}. Remove that line.") from error
    return completion._replace(id=digest(logged)[:32], served_model=None)


@cache
def _reader() -> ReplyReader:
    return ReplyReader(Model(id="log", backend="log"), "log")
