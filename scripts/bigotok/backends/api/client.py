"""Any server that speaks OpenAI's chat completions, through the official client."""

import asyncio
import logging
import random
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, cast

import openai

from bigotok.backends.api.parameters import Body, Parameters
from bigotok.backends.api.reply import BadReplyError, ReplyReader
from bigotok.backends.api.spending import Spending
from bigotok.backends.base import Backend
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.calls.completion import Completion, Request
from bigotok.calls.secrets import known_secrets, revealed
from bigotok.errors import BigotokError, CallFailedError

log = logging.getLogger(__name__)
FIRST_WAIT, MAX_WAIT = 0.5, 60.0  # seconds, before Retry-After
MAX_RETRY_AFTER = 900.0  # a longer Retry-After stops the job, which can be resumed
_FAILURES_IN_A_ROW = 3  # times the concurrency, after which the server is taken to be down
_TRANSIENT = (408, 409, 425, 429)
_CURES = {
    401: "Check the key in {key}",
    403: "Check the key in {key}, and that it may use this model",
    404: "Check the model's `id`, and `base_url`, which mostly ends in /v1",
}


def load(model: Model, pin: PinnedModel, context: int, spent: float) -> Backend:
    return Endpoint(model, spent)


class Endpoint:
    """A back end that sends each call as its own HTTP request, with retries. It never uses `n`."""

    def __init__(self, model: Model, spent: float) -> None:
        self._model, self._key, self.window = model, model.api_key(str(model.base_url)), 2 * model.concurrency
        self._client = openai.AsyncOpenAI(
            base_url=model.base_url,
            api_key=self._key or "none",
            timeout=model.timeout,
            max_retries=0,
            default_query={"api-version": model.api_version} if model.api_version else None,
        )
        azure = {"api-key": self._key, "Authorization": openai.Omit()} if model.api_version else {}
        self._headers = azure | revealed(model.headers)
        self._secrets = [secret for secret in (self._key or "", *known_secrets()) if len(secret) >= 8]
        self._slots, self._spending = asyncio.Semaphore(model.concurrency), Spending(model, spent)
        self._reader = ReplyReader(model, f"openai {openai.__version__}")
        self._parameters = Parameters(model)
        self._quiet_until, self._failures = 0.0, 0
        self._reached = False  # a server that was never there is not waited for, as one that restarts is
        self._stopped: BigotokError | None = None

    async def complete(self, request: Request) -> Completion:
        async with self._slots:
            if self._stopped:
                raise self._stopped
            try:
                completion = await self._with_retries(request)
            except CallFailedError as error:
                self._failures += 1
                if self._failures < _FAILURES_IN_A_ROW * self._model.concurrency:
                    raise
                self._stopped = BigotokError(f"{self._failures} calls in a row failed. The last: {error}")
                raise self._stopped from None
            except BigotokError as error:
                self._stopped = error
                raise
        self._failures, self._reached = 0, True
        return completion

    async def _with_retries(self, request: Request) -> Completion:
        attempt = 0
        while True:
            while (pause := self._quiet_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            body = self._parameters.body(request)
            try:
                return await self._send(request, body, last=attempt == self._model.retries)
            except openai.APIStatusError as error:
                said = " ".join(self._redacted(error.response.text or error.message).split())
                if error.status_code in (400, 403, 413, 422, 500) and (refusal := self._reader.refusal(said)):
                    return refusal
                if error.status_code in (400, 422) and self._parameters.learn(request, body, said):
                    continue
                problem = self._transient(error, f"error {error.status_code}: {said[:400]}")
            except openai.APIConnectionError as error:
                if attempt == 2 and not self._reached and type(error.__cause__).__name__ == "ConnectError":
                    raise BigotokError(
                        f"cannot connect to {self._model.base_url} ({error.__cause__}). Check `base_url`, and that "
                        "the server is running."
                    ) from None
                timed_out = isinstance(error, openai.APITimeoutError)
                problem = f"no reply within `timeout`, {self._model.timeout:g} s" if timed_out else "no connection"
            except BadReplyError as error:
                problem = self._redacted(str(error))
            if attempt == self._model.retries:
                raise CallFailedError(f"{self._model.base_url} failed {attempt + 1} times, lastly with {problem}.")
            if attempt == 2:
                log.info("A call has failed three times, lastly with %s. Trying on.", problem)
            await asyncio.sleep(min(MAX_WAIT, FIRST_WAIT * 2**attempt) * random.uniform(0.5, 1))
            attempt += 1

    async def _send(self, request: Request, body: Body, *, last: bool) -> Completion:
        async with self._spending.reserved(request, body.fields):
            started = time.monotonic()
            sent = {"model": self._model.id, "messages": request.messages, **body.fields}
            text = await self._client.post(
                "/chat/completions", body=sent, cast_to=str, options={"headers": self._headers}
            )
            known = {"latency": time.monotonic() - started, "dropped": ",".join(body.dropped) or None}
            completion = self._reader.read(request, self._redacted(text))._replace(**cast(Any, known))
            self._spending.add(completion)
        return self._reader.checked(request, completion, keep_empty=last and self._model.keep_empty)

    def _transient(self, error: openai.APIStatusError, said: str) -> str:
        """Return the message of a transient error, and pause all calls for its Retry-After. Raise any other."""
        status = error.status_code
        if status < 500 and (status not in _TRANSIENT or error.code == "insufficient_quota"):
            cure = _CURES.get(status, "To change or leave out a parameter, see `extra_body` in docs/providers.md")
            # A fault in one request leaves the others to be asked.
            kind = CallFailedError if status in (400, 413, 422) else BigotokError
            raise kind(f"{self._model.base_url} refused a call ({said}). {cure.format(key=self._model.key_variable)}.")
        if (wait := _retry_after(error.response.headers)) > MAX_RETRY_AFTER:
            raise BigotokError(f"{self._model.base_url} asks for a wait of {wait / 60:.0f} minutes. Run again then.")
        self._quiet_until = max(self._quiet_until, time.monotonic() + wait)
        return said

    def _redacted(self, text: str) -> str:
        """The text with secrets masked, also where only their ends are quoted. Short dummy keys are left."""
        for secret in self._secrets:
            text = re.sub(rf"{re.escape(secret[:3])}[\w-]*\*{{3,}}[\w-]*", "[key]", text.replace(secret, "[key]"))
        return text


def _retry_after(headers: Any) -> float:
    """The Retry-After header in seconds, whether it is a number or a date. 0 if there is none."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return float(parsedate_to_datetime(headers["retry-after"]).timestamp()) - time.time()
    return 0.0
