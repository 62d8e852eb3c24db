"""The HTTP exchange with one endpoint: the credentials that it is sent, and their masking in what comes back."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import openai

from bigotok.backends.api.keys import OPENAI_VARIABLE, usual_variable
from bigotok.backends.api.server_error import OK, ServerError, holds_error
from bigotok.backends.model import Model
from bigotok.calls.secrets import credentials_in, is_opaque, revealed, secrets_behind

_SHORTEST_SECRET = 8  # characters; a shorter key is a dummy, such as EMPTY
_PLAIN_HEADERS = ("accept", "content-type", "user-agent")
# The HTTP library's errors that come before any of the request has left.
_NEVER_SENT = ("ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError", "LocalProtocolError")


class ErrorResponseError(Exception):
    """The server answered with an error, under any status."""

    def __init__(self, error: ServerError, retry_after: float = 0.0) -> None:
        self.error = error
        self.retry_after = retry_after  # seconds


class Connection:
    """Posts chat completions to one address, with the credentials that are meant for it and no others."""

    def __init__(self, model: Model) -> None:
        self._client = openai.AsyncOpenAI(
            base_url=model.base_url,
            api_key="unused",  # so that the client reads none from the environment
            timeout=model.timeout,
            max_retries=0,
            default_query={"api-version": model.api_version} if model.api_version else None,
            http_client=openai.DefaultAsyncHttpxClient(event_hooks={"request": [self._guard_redirect]}),
        )
        key = model.api_key(str(model.base_url))
        headers = revealed(model.headers)
        self._own_headers = _key_header(model, key) | {name.lower(): value for name, value in headers.items()}
        self._headers = self._withheld_headers(str(model.base_url)) | self._own_headers
        credentials = [key or "", *credentials_in([headers, revealed(model.extra_body)])]
        secrets = credentials + secrets_behind([model.headers, model.extra_body])
        self._masked_in_errors = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
        # A reply is kept for good, so whatever could be a model's own words is left in it.
        self._masked_in_replies = list(filter(is_opaque, credentials))

    async def post(self, body: Mapping[str, Any]) -> str:
        """Return the text of a successful response. Raises `ErrorResponseError` or `openai.APIConnectionError`."""
        try:
            text = await self._client.post(
                "/chat/completions", body=body, cast_to=str, options={"headers": self._headers}
            )
        except openai.APIStatusError as failure:
            error = ServerError.read(failure.status_code, self.masked_error(failure.response.text or failure.message))
            raise ErrorResponseError(error, _retry_after(failure.response.headers)) from None
        if holds_error(text):
            raise ErrorResponseError(ServerError.read(OK, self.masked_error(text)))
        for secret in self._masked_in_replies:
            text = text.replace(secret, "[key]")
        return text

    def masked_error(self, text: str) -> str:
        """Return an error's text with credentials masked, also where it quotes only their ends, as `sk-te****cdef`."""
        for secret in self._masked_in_errors:
            text = text.replace(secret, "[key]")
            starred_secret = rf"{re.escape(secret[:3])}[\w-]*\*{{3,}}[\w-]*"
            text = re.sub(starred_secret, "[key]", text)
        return text

    def _withheld_headers(self, url: str) -> dict[str, Any]:
        """Return an `Omit` for each header that the client would add from OpenAI's variables, such as OPENAI_ORG_ID."""
        names = ["Authorization"]
        if usual_variable(url) != OPENAI_VARIABLE:
            names += [name for name in self._client.default_headers if name.lower() not in _PLAIN_HEADERS]
        return dict.fromkeys(names, openai.Omit())

    async def _guard_redirect(self, request: Any) -> None:
        """Take the key and the study's headers off a request that has been redirected to another server."""
        home = self._client.base_url
        if (request.url.scheme, request.url.netloc) != (home.scheme, home.netloc):
            for name in self._own_headers:
                request.headers.pop(name, None)


def may_have_arrived(error: Exception) -> bool:
    """Whether the server may have got the request that ended in this error, and so may bill it."""
    return type(error.__cause__).__name__ not in _NEVER_SENT


def _key_header(model: Model, key: str | None) -> dict[str, str]:
    if not key:
        return {}
    return {"api-key": key} if model.api_version else {"authorization": f"Bearer {key}"}


def _retry_after(headers: Any) -> float:
    """Return the Retry-After header in seconds, whether it is a number or a date. 0 if there is none."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return float(parsedate_to_datetime(headers["retry-after"]).timestamp()) - time.time()
    return 0.0
