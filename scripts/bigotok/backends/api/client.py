"""Any server that speaks OpenAI's chat completions, through the official client."""

import asyncio
import json
import logging
import random
import time
from dataclasses import replace
from typing import Any

import openai

from bigotok.backends.api.account import Account
from bigotok.backends.api.breakpoints import takes_breakpoints, with_breakpoint
from bigotok.backends.api.connection import Connection, ErrorResponseError, may_have_arrived
from bigotok.backends.api.parameters import Body, Parameters
from bigotok.backends.api.reply import BadReplyError, EmptyReplyError, ReplyReader, Response, UnknownEndingError
from bigotok.backends.api.server_error import Meaning, ServerError
from bigotok.backends.api.spending import Spending, output_bound
from bigotok.backends.api.warming import Warming
from bigotok.backends.base import Backend
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.calls.completion import Completion, Request
from bigotok.calls.stops import Stops
from bigotok.errors import BigotokError, CallFailedError
from bigotok.store import StoreLocation

log = logging.getLogger(__name__)
# The wait before a retry doubles from the first to the longest, in seconds. A server's Retry-After can lengthen it.
FIRST_WAIT = 0.5
MAX_WAIT = 60.0
MAX_RETRY_AFTER = 900.0  # a longer Retry-After stops the job, which can be resumed
_FAILURES_IN_A_ROW = 3  # for each concurrent slot; after that many the server is taken to be down
_UNKNOWN_ENDINGS = 2  # a call that gets this many unknown finish reasons is not paid for again
_THIRD_ATTEMPT = 2  # attempts count from 0
_REFUSALS = {Meaning.TOO_LONG: "too long", Meaning.FILTERED: "filtered"}


def load(model: Model, pin: PinnedModel, context: int, location: StoreLocation) -> Backend:
    return Endpoint(model, Account(model, location))


class Endpoint:
    """A back end that sends each call as its own HTTP request, with retries. It never uses the API's `n`."""

    def __init__(self, model: Model, account: Account) -> None:
        self._model = model
        self._account = account
        self.window = 2 * model.concurrency
        self._connection = Connection(model)
        self._slots = asyncio.Semaphore(model.concurrency)
        paid_before = [] if model.max_spend is None else account.paid_calls()
        self._spending = Spending(model, paid_before)
        self._reader = ReplyReader(model, f"openai {openai.__version__}")
        self._parameters = Parameters(model)
        self._warming = Warming(waits=model.price is not None and model.price.cached_input is not None)
        self._takes_breakpoints = takes_breakpoints(model)
        self._paused_until = 0.0
        self._failures_in_a_row = 0
        self._has_answered = False  # once it has, a lost connection may be a restart, and is waited out
        self._fatal_error: BigotokError | None = None

    async def complete(self, request: Request) -> Completion:
        """Send the request once a slot is free.

        A `CallFailedError` concerns this call alone. Any other `BigotokError` is fatal: every later call raises it too.
        """
        async with self._warming.turn(request.messages) as warm_length, self._slots:
            chars_warm = warm_length()
            if self._fatal_error:
                raise self._fatal_error
            try:
                completion = await self._with_retries(request)
            except CallFailedError as error:
                self._failures_in_a_row += 1
                if self._failures_in_a_row < _FAILURES_IN_A_ROW * self._model.concurrency:
                    raise
                self._fatal_error = BigotokError(f"{self._failures_in_a_row} calls in a row failed. The last: {error}")
                raise self._fatal_error from None
            except BigotokError as error:
                self._fatal_error = error
                raise
        self._failures_in_a_row = 0
        self._has_answered = True
        return completion._replace(chars_warm=chars_warm)

    async def _with_retries(self, request: Request) -> Completion:
        """Send the request until it succeeds, with exponential back-off and jitter between the attempts."""
        attempt = 0
        unknown_endings = 0
        sends_stops = True
        while True:
            while (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            keep_empty = self._model.keep_empty and attempt == self._model.retries
            try:
                return await self._send_adapting(request, sends_stops=sends_stops, keep_empty=keep_empty)
            except ErrorResponseError as rejection:
                self._require_transient(rejection)
                problem = str(rejection.error)
            except openai.APIConnectionError as error:
                if attempt == _THIRD_ATTEMPT:
                    self._require_a_server(error)
                timed_out = isinstance(error, openai.APITimeoutError)
                problem = (
                    f"no reply within `timeout`, {self._model.timeout:g} s"
                    if timed_out
                    else "no connection, or one that broke"
                )
            except BadReplyError as error:
                if isinstance(error, UnknownEndingError):
                    unknown_endings += 1
                if isinstance(error, EmptyReplyError):
                    sends_stops = False  # the whole reply will show whether it begins with a stop string
                problem = self._connection.masked_error(str(error))
            if attempt == self._model.retries or unknown_endings == _UNKNOWN_ENDINGS:
                raise CallFailedError(f"{self._model.base_url} failed {attempt + 1} times, lastly with {problem}.")
            if attempt == _THIRD_ATTEMPT:
                log.info("A call has failed three times, lastly with %s. Trying on.", problem)
            wait = min(MAX_WAIT, FIRST_WAIT * 2**attempt)
            await asyncio.sleep(wait * random.uniform(0.5, 1))
            attempt += 1

    def _require_a_server(self, error: openai.APIConnectionError) -> None:
        """Raise an error if nothing listens at the address, and nothing has yet answered there."""
        if not self._has_answered and type(error.__cause__).__name__ == "ConnectError":
            raise BigotokError(
                f"cannot connect to {self._model.base_url} ({error.__cause__}). Check `base_url`, and that "
                "the server is running."
            ) from None

    async def _send_adapting(self, request: Request, *, sends_stops: bool, keep_empty: bool) -> Completion:
        """Send the request. While the server refuses a parameter, adapt the request and send it again."""
        as_sent = request if sends_stops else replace(request, stops=Stops())
        body = self._parameters.body(as_sent)
        while True:
            try:
                completion = await self._send(request, body, keep_empty=keep_empty)
            except ErrorResponseError as rejection:
                if rejection.error.meaning is not Meaning.BAD_REQUEST:
                    raise
                adapted = self._parameters.adapted(as_sent, body, rejection.error.text)
                if not adapted:
                    raise
                body = adapted
            else:
                if completion.finish_reason != "refused":
                    self._parameters.confirm(request, body)
                return completion

    async def _send(self, request: Request, body: Body, *, keep_empty: bool) -> Completion:
        """Send the body once, within the spending cap. A reply that is lost or cannot be used still counts as paid."""
        parameters = self._parameters.recorded(body)
        async with self._spending.reserved(request, body.fields):
            started = time.monotonic()
            try:
                response = await self._response(request, body)
            except (openai.APIConnectionError, BadReplyError) as error:
                if may_have_arrived(error):
                    lost = self._reader.lost(request)._replace(parameters=parameters)
                    self._spending.add(lost)
                    self._account.keep_unusable(request, lost)
                raise
            was_queued = (response.completion.service_tier or self._model.service_tier) == "flex"
            completion = response.completion._replace(
                latency=None if was_queued else time.monotonic() - started,
                dropped=self._parameters.dropped(body, response.completion),
                parameters=parameters,
            )
            self._spending.add(completion)
            try:
                self._reader.check(request, response, keep_empty=keep_empty)
            except (BadReplyError, BigotokError):
                self._account.keep_unusable(request, completion)
                raise
        return completion

    async def _response(self, request: Request, body: Body) -> Response:
        """Post the request, and read what comes back.

        An error that settles the call for good, such as a prompt that is too long, is returned as a response.
        Any other is raised.
        """
        sent = {"model": self._model.id, **self._prompt(request), **body.fields}
        if self._model.service_tier:  # which is not among the recorded parameters, since production does not use it
            sent["service_tier"] = self._model.service_tier
        try:
            return self._reader.read(request, await self._connection.post(sent), body.fields.get("stop"))
        except ErrorResponseError as rejection:
            error = rejection.error
            if error.meaning is Meaning.CUT_OFF:
                return Response(self._reader.withheld(request, output_bound(body.fields)), error.message, "length")
            if error.meaning not in _REFUSALS:
                raise
            refusal = self._reader.refusal(f"{_REFUSALS[error.meaning]}: {error.message[:300]}")
            return Response(refusal, error.message, "filtered")

    def _prompt(self, request: Request) -> dict[str, Any]:
        if request.verbatim:
            return {"messages": json.loads(request.verbatim)["messages"]}
        return with_breakpoint(request) if self._takes_breakpoints else {"messages": request.messages}

    def _require_transient(self, rejection: ErrorResponseError) -> None:
        """Raise an error unless the call is worth sending again. If it is, pause all calls for its Retry-After."""
        error = rejection.error
        url = self._model.base_url
        if error.meaning is Meaning.NO_CREDIT:
            raise BigotokError(
                f"the account at {url} is out of credit or quota ({error}). Add some, and run again to resume."
            )
        if error.meaning is Meaning.BAD_REQUEST:
            cure = "To change or leave out a parameter, see `extra_body` in docs/providers.md"
            raise CallFailedError(f"{url} refused a call ({error}). {cure}.")
        if error.meaning is Meaning.DENIED:
            raise BigotokError(f"{url} refused a call ({error}). {self._cure_of_denial(error)}.")
        if rejection.retry_after > MAX_RETRY_AFTER:
            raise BigotokError(f"{url} asks for a wait of {rejection.retry_after / 60:.0f} minutes. Run again then.")
        self._paused_until = max(self._paused_until, time.monotonic() + rejection.retry_after)

    def _cure_of_denial(self, error: ServerError) -> str:
        if error.status == 404:
            return "Check the model's `id`, and `base_url`, which mostly ends in /v1"
        if error.status not in (401, 403):
            return "Check `base_url`"
        variable = self._model.key_variable(str(self._model.base_url))
        if not variable:
            return (
                "It was sent no key, since it is not the HTTPS address of a known provider. Name the variable that "
                "holds its key in the model's entry, as in `api_key_env: MY_API_KEY`"
            )
        permission = ", and that it may use this model" if error.status == 403 else ""
        return f"Check the key in {variable}{permission}"
