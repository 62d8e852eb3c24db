"""The parameters that are sent with a request. Which of them a server refuses is learnt from its errors."""

import json
import logging
import re
from collections.abc import Hashable
from functools import cache
from typing import Any, NamedTuple

from bigotok.backends.api.providers import candidates, provider_of, thinking_fields, thinking_mode
from bigotok.backends.model import Model
from bigotok.calls.completion import Completion, Request
from bigotok.calls.secrets import revealed
from bigotok.calls.thinking import trace_of
from bigotok.errors import BigotokError

log = logging.getLogger(__name__)
MAX_STOPS = 4
# The parameters that a call can do without. If an error names two of them, the earlier one here is dropped.
_OPTIONAL = ("top_p", "seed", "stop", "temperature")


class Refusals(NamedTuple):
    """What a server has refused of one kind of request."""

    names: frozenset[str] = frozenset()  # of parameters
    thinking: tuple[dict[str, Any], ...] = ()  # guesses at how it takes `think`


class Body(NamedTuple):
    """The fields of an HTTP request, other than the model and the messages, with a note of how they were chosen."""

    fields: dict[str, Any]
    dropped: list[str]  # parameters that the study asks for, and that the server would not take
    thinking: dict[str, Any]  # the fields that are a guess at how this server takes `think`
    on_trial: list[str]  # the fields that only switch a sampler off, and that an unknown server may refuse
    refusals: Refusals  # which the fields avoid


class Parameters:
    """Builds the body of each request to one endpoint, and remembers what the server has refused so far."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._extra = revealed(model.extra_body)
        self._providers = candidates(model.provider, str(model.base_url))
        self._provider = provider_of(model.provider, str(model.base_url))
        self._confirmed: dict[Hashable, Refusals] = {}  # by `_kind_of` request
        self._tell_once = cache(log.info)

    def body(self, request: Request) -> Body:
        """Return the fields to send for the request, without those that the server is known to refuse.

        Raises an error if the provider is known to ignore one of them, or has no way to think as the request asks.
        """
        return self._body(request, self._confirmed.get(_kind_of(request), Refusals()))

    def recorded(self, body: Body) -> str:
        """Return the body's fields as a completion records them: as JSON, without our seed, and with secrets masked."""
        fields = {name: value for name, value in body.fields.items() if name != "seed" or name in self._extra}
        masked = {name: self._model.extra_body[name] for name in fields if fields[name] == self._extra.get(name)}
        return json.dumps(fields | masked, ensure_ascii=False)

    def adapted(self, request: Request, body: Body, error: str) -> Body | None:
        """Return the body without what the server's error seems to refuse, or None if there is nothing to try.

        No other request is affected until `confirm` says that this helped.
        """
        if request.logprobs and re.search(r"(?i)log.?prob", error):
            raise no_logprobs(self._model, f"It said: {error[:300]}")
        if "tools" in body.fields and re.search(r"(?i)tools with reasoning", error):
            raise BigotokError(
                f"{self._model.id} takes no `tools` while it reasons, which it may do by default. Give the strategy "
                f"`effort: none` and no `think`, or remove its `tools`. It said: {error[:300]}"
            )
        names, guesses = body.refusals
        if blamed := self._blamed_parameters(body, error):
            return self._body(request, Refusals(names | blamed, guesses))
        if any(_mentions(error, name) for name in body.thinking):
            return self._body(request, Refusals(names, (*guesses, body.thinking)), f" It said: {error[:300]}")
        if body.on_trial:  # an error may name no parameter
            return self._body(request, Refusals(names.union(body.on_trial), guesses))
        return None

    def confirm(self, request: Request, body: Body) -> None:
        """Note that the server took the body, so that later requests of the same kind leave out what it left out."""
        self._confirmed[_kind_of(request)] = body.refusals
        for name in body.dropped:
            self._tell_once("The server does not take `%s`, so calls are sent without it.", name)

    def dropped(self, body: Body, completion: Completion) -> str | None:
        """Return what the completion records as `dropped`: the parameters that were refused, or that had no effect."""
        names = list(body.dropped)
        has_thought = bool(completion.tokens_reasoning or trace_of(completion.text))
        if has_thought and self._provider.thinking_fixes_temperature and "temperature" in body.fields:
            names.append("temperature")
        return ",".join(names) or None

    def _body(self, request: Request, refusals: Refusals, last_refusal: str = "") -> Body:
        asked = _logged_fields(request.verbatim) if request.verbatim else self._sampling_fields(request)
        dropped = [name for name in _OPTIONAL if name in refusals.names and asked.get(name) is not None]
        thinking, is_guess = self._thinking_fields(request.thinking, refusals, last_refusal)

        # Where two of these steps set one field, the later wins.
        new_names = {"max_tokens": "max_completion_tokens"} if "max_tokens" in refusals.names else {}
        fields = {new_names.get(name, name): value for name, value in asked.items() if name not in dropped}
        fields |= self._provider.always or {}
        fields |= self._extra
        fields |= json.loads(request.output_format or "{}")
        fields |= thinking
        if request.effort:
            fields["reasoning_effort"] = request.effort
        self._require_honoured(fields)

        neutral = {} if request.verbatim else self._neutral_fields(fields, refusals)
        is_unknown_server = len(self._providers) > 1
        return Body(
            fields={name: value for name, value in (fields | neutral).items() if value is not None},
            # A top_p of 1 is every server's default, so nothing is lost by dropping it.
            dropped=[name for name in dropped if name != "top_p" or asked[name] != 1],
            thinking=thinking if is_guess else {},
            on_trial=list(neutral) if is_unknown_server else [],
            refusals=refusals,
        )

    def _sampling_fields(self, request: Request) -> dict[str, Any]:
        fields: dict[str, Any] = {"max_tokens": request.max_tokens, **_optional_fields(request)}
        if request.top_k:
            fields["top_k"] = request.top_k
        if request.repetition_penalty != 1:
            fields[self._provider.penalty_name] = request.repetition_penalty
        if request.logprobs:
            fields["logprobs"] = True
        return fields

    def _neutral_fields(self, fields: dict[str, Any], refusals: Refusals) -> dict[str, Any]:
        """Return the fields that keep the server from applying samplers of its own, beside those that are set."""
        neutral = dict(self._provider.neutral or {})
        if "repeat_penalty" in neutral and fields.get("repetition_penalty"):  # llama.cpp reads only its own name
            neutral["repeat_penalty"] = fields["repetition_penalty"]
        return {name: value for name, value in neutral.items() if name not in fields and name not in refusals.names}

    def _require_honoured(self, fields: dict[str, Any]) -> None:
        """Raise an error if the provider would take one of the fields and silently do otherwise."""
        for name in self._provider.ignores:
            if fields.get(name) not in (None, 0, "auto"):  # which ask for nothing
                setting = "effort" if name == "reasoning_effort" else name
                raise BigotokError(
                    f"the provider at {self._model.base_url} ignores `{setting}`. Remove it, or list the strategy "
                    "under the `strategies` of another model."
                )
        temperature = fields.get("temperature")
        highest = self._provider.max_temperature
        if isinstance(temperature, int | float) and temperature > highest:
            raise BigotokError(
                f"the provider at {self._model.base_url} would use a `temperature` of {highest:g} in place of "
                f"{temperature:g}. Lower it."
            )

    def _blamed_parameters(self, body: Body, error: str) -> set[str]:
        """Return the parameters to leave out next, of those that the error names."""
        adaptable = body.fields.keys() - self._extra  # what `extra_body` sets is sent as it is
        if "max_tokens" in adaptable and _asks_for_max_completion_tokens(error):
            return {"max_tokens"}
        if neutral := {name for name in body.on_trial if _mentions(error, name)}:
            return neutral
        optional = [name for name in _OPTIONAL if name in adaptable and _mentions(error, name)]
        return set(optional[:1])

    def _thinking_fields(self, think: int | None, refusals: Refusals, last_refusal: str) -> tuple[dict[str, Any], bool]:
        """Return the fields that ask for `think`, and whether they are a guess and not the model's `thinking_args`."""
        if think is None:
            return {}, False
        configured = thinking_fields(self._model.thinking_args, think)
        if configured is not None:
            return configured, False
        for provider in self._providers:
            guess = thinking_fields(provider.thinking, think)
            if guess and guess not in refusals.thinking:
                return guess, True
        raise BigotokError(self._no_way_to_think(think) + last_refusal)

    def _no_way_to_think(self, think: int) -> str:
        mode = thinking_mode(think)
        wanted = {"off": "switch thinking off", "on": "switch thinking on", "budget": "give thinking a budget"}[mode]
        if "reasoning_effort" not in self._provider.ignores:
            cure = "Vary `effort` in place of `think`"
        elif mode == "on":
            cure = "Give `think` a budget if the model takes one, leave `think` out"
        else:
            cure = "Leave `think` out"
        return (
            f"{self._model.base_url} takes no way that is known to {wanted} for {self._model.id}. {cure}, or set the "
            "model's `thinking_args` (docs/providers.md)."
        )


def no_logprobs(model: Model, evidence: str) -> BigotokError:
    return BigotokError(
        f"{model.base_url} gives no log-probabilities for {model.id}, which a strategy asks for. {evidence} List that "
        "strategy under the `strategies` of a model that does."
    )


def _kind_of(request: Request) -> Hashable:
    """Return the settings on which a refusal may depend. A server may refuse only some temperatures, for example."""
    return request.temperature, request.thinking, request.effort, request.output_format, request.logprobs


def _logged_fields(verbatim: str) -> dict[str, Any]:
    return {name: value for name, value in json.loads(verbatim).items() if name != "messages"}


def _optional_fields(request: Request) -> dict[str, Any]:
    """Return the request's values for the `_OPTIONAL` parameters. None stands for one that it does not use."""
    seed = None if request.seed is None else request.seed % 2**31
    # A guarded stop must not fire inside thinking, which a server cannot promise. We cut the reply ourselves.
    stops = [] if request.stops.guarded else list(request.stops.strings[:MAX_STOPS])
    return {"top_p": request.top_p, "seed": seed, "stop": stops or None, "temperature": request.temperature}


def _asks_for_max_completion_tokens(error: str) -> bool:
    return "max_completion_tokens" in error and bool(re.search("(?i)unsupported|not supported|instead", error))


def _mentions(error: str, parameter: str) -> bool:
    return bool(re.search(rf"\b{parameter}\b", error))
