"""Any server that speaks OpenAI's chat completions, through the official client."""

import asyncio
import logging
import random
import re
import time
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any, cast

import openai

from bigotok.backends.api.reply import BadReplyError, ReplyReader
from bigotok.backends.api.settings import thinking_body
from bigotok.backends.api.spending import Spending
from bigotok.backends.base import Backend
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.calls.completion import Completion, Request
from bigotok.errors import BigotokError, CallFailedError

log = logging.getLogger(__name__)
FIRST_WAIT, MAX_WAIT = 0.5, 60.0  # seconds, before Retry-After
MAX_RETRY_AFTER = 900.0  # a longer Retry-After stops the job, which can be resumed
_FAILURES_IN_A_ROW = 3  # times the concurrency, after which the server is taken to be down
_TRANSIENT = (408, 409, 425, 429)
MAX_STOPS = 4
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
            base_url=model.base_url, api_key=self._key or "none", timeout=model.timeout, max_retries=0
        )
        self._slots, self._spending = asyncio.Semaphore(model.concurrency), Spending(model, spent)
        self._reader = ReplyReader(model, f"openai {openai.__version__}")
        self._refused: set[str] = set()  # optional parameters that this server does not take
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
            body = self._body(request)
            try:
                return await self._send(request, body, last=attempt == self._model.retries)
            except openai.APIStatusError as error:
                if self._drops_a_parameter(error, body):
                    continue
                problem = self._transient(error)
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

    async def _send(self, request: Request, body: dict[str, Any], *, last: bool) -> Completion:
        async with self._spending.reserved(request):
            started = time.monotonic()
            response = await self._client.chat.completions.with_raw_response.create(
                model=self._model.id, messages=cast(Any, request.messages), extra_body=body
            )
            latency = time.monotonic() - started
            completion = replace(self._reader.read(request, self._redacted(response.text)), latency=latency)
            self._spending.add(completion)
        return self._reader.checked(request, completion, keep_empty=last and self._model.keep_empty)

    def _body(self, request: Request) -> dict[str, Any]:
        """The request's parameters. Guarded stops are left out, since a server would also stop inside thinking."""
        body: dict[str, Any] = {
            "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "top_p": None if request.top_p == 1 and "top_p" in self._refused else request.top_p,
            "top_k": request.top_k or None,
            "repetition_penalty": None if request.repetition_penalty == 1 else request.repetition_penalty,
            "seed": None if request.seed is None or "seed" in self._refused else request.seed % 2**31,
            "stop": None if request.stops.guarded else list(request.stops.strings[:MAX_STOPS]) or None,
        }
        body |= self._model.extra_body | thinking_body(self._model.thinking_args, request.thinking)
        return {name: value for name, value in body.items() if value is not None}

    def _drops_a_parameter(self, error: openai.APIStatusError, body: dict[str, Any]) -> bool:
        """Whether the error rejects an optional parameter. If so, later requests leave it out or rename it."""
        optional = [name for name in ("seed", "max_tokens", "top_p") if name in body.keys() - self._model.extra_body]
        if error.status_code not in (400, 422):
            return False
        for name in optional:
            sign = "max_completion_tokens" if name == "max_tokens" else name
            unknown = name != "max_tokens" or re.search("(?i)unsupported|not supported|instead", error.message)
            if re.search(rf"\b{sign}\b", error.message) and unknown and (name != "top_p" or body[name] == 1):
                if name not in self._refused:
                    log.info("The server does not take `%s`, so it is no longer sent.", name)
                self._refused.add(name)
                return True
        return False

    def _transient(self, error: openai.APIStatusError) -> str:
        """Return the message of a transient error, and pause all calls for its Retry-After. Raise any other."""
        status, said = error.status_code, " ".join(self._redacted(error.message).split())[:400]
        if status < 500 and (status not in _TRANSIENT or error.code == "insufficient_quota"):
            cure = _CURES.get(status, "To change or leave out a parameter, see `extra_body` in docs/own-task.md")
            # A refusal of one prompt, as for its length, leaves the others to be asked.
            kind = CallFailedError if status in (400, 413, 422) else BigotokError
            raise kind(f"{self._model.base_url} refused a call ({said}). {cure.format(key=self._model.key_variable)}.")
        if (wait := _retry_after(error.response.headers)) > MAX_RETRY_AFTER:
            raise BigotokError(f"{self._model.base_url} asks for a wait of {wait / 60:.0f} minutes. Run again then.")
        self._quiet_until = max(self._quiet_until, time.monotonic() + wait)
        return said

    def _redacted(self, text: str) -> str:
        """The text with the API key masked, also where only its ends are quoted. Short dummy keys are left."""
        if not self._key or len(self._key) < 8:
            return text
        return re.sub(rf"{re.escape(self._key[:3])}[\w-]*\*{{3,}}[\w-]*", "[key]", text.replace(self._key, "[key]"))


def _retry_after(headers: Any) -> float:
    """The Retry-After header in seconds, whether it is a number or a date. 0 if there is none."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return float(parsedate_to_datetime(headers["retry-after"]).timestamp()) - time.time()
    return 0.0
